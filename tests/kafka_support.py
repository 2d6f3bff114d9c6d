"""One broker for all the Kafka tests: the real one where it can run, else librdkafka's mock."""

import json
import subprocess
import uuid
from pathlib import Path

import pytest
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.support import eventually, skip_without
from tools import maven
from tools.broker import Broker, free_port

PASSWORD = "s3cret-horse"


class Cluster:
    def __init__(self, address, broker=None, flags=()):
        self.address, self.broker, self.flags = address, broker, list(flags)
        self.admin = AdminClient({"bootstrap.servers": address, "log_level": 0})


class Topic:
    def __init__(self, cluster, name=None):
        self.cluster, self.name = cluster, name or f"events-{uuid.uuid4().hex[:8]}"
        self.url = f"kafka://{cluster.address}/{self.name}"

    def create(self, partitions=1, **config):
        if self.cluster.broker is not None:
            new = NewTopic(
                self.name, partitions, 1, config={k.replace("_", "."): v for k, v in config.items()}
            )
            self.cluster.admin.create_topics([new])[self.name].result()
            eventually(lambda: self.name in self.cluster.admin.list_topics(timeout=10).topics)
        return self

    def grow(self, partitions, on_brokers=None):
        """`on_brokers` lists the replicas of each new partition."""
        placed = {"replica_assignment": on_brokers} if on_brokers else {}
        more = NewPartitions(self.name, partitions, **placed)
        self.cluster.admin.create_partitions([more])[self.name].result()
        eventually(lambda: len(self.leaders()) == partitions)

    def leaders(self):
        known = self.cluster.admin.list_topics(self.name, 10).topics[self.name].partitions
        return [known[partition].leader for partition in sorted(known)]

    def delete(self):
        self.cluster.admin.delete_topics([self.name])[self.name].result()
        eventually(lambda: self.name not in self.cluster.admin.list_topics(timeout=10).topics)

    def producer(self, **config):
        settings = {key.replace("_", "."): value for key, value in config.items()}
        return Producer({"bootstrap.servers": self.cluster.address, "log_level": 0, **settings})

    def send(self, values, partitions=1, times=None, headers=None, **config):
        producer = self.producer(
            enable_idempotence=True, queue_buffering_max_messages=2_000_000, **config
        )
        for index, value in enumerate(values):
            data = json.dumps(value).encode() if isinstance(value, dict) else value
            time = 0 if times is None else int(times[index])
            producer.produce(
                self.name, data, b"k%d" % index, index % partitions, timestamp=time, headers=headers
            )
            if index % 1_000_000 == 999_999:  # Or the producer's queue fills.
                producer.flush(60)
        assert producer.flush(60) == 0
        return self


def messages(topic, isolation="read_committed"):
    settings = {"group.id": "reader", "isolation.level": isolation, "enable.partition.eof": True}
    consumer = Consumer(
        {"bootstrap.servers": topic.cluster.address, "fetch.wait.max.ms": 10, **settings}
    )
    consumer.assign([TopicPartition(topic.name, 0, 0)])
    found = []
    while not (message := consumer.poll(60)).error():
        found.append(message)
    assert message.error().code() == KafkaError._PARTITION_EOF
    consumer.close()
    return found


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kafka")
    if not maven.available():
        owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = owner.list_topics(timeout=10).brokers.values()
        (folder / "mock.properties").write_text("api.version=2.3\n")
        yield Cluster(
            f"{broker.host}:{broker.port}", flags=["--kafka-config", folder / "mock.properties"]
        )
        return
    secure_port, mutual_port = free_port(), free_port()
    with Broker(
        folder,
        None,
        {"SASL_SSL": secure_port, "SSL": mutual_port},
        _security(folder),
        [("ada", PASSWORD)],
    ) as broker:
        made = Cluster(broker.address, broker)
        made.secure_address, made.authority = f"127.0.0.1:{secure_port}", folder / "cert.pem"
        made.mutual_address = f"127.0.0.1:{mutual_port}"
        yield made


@pytest.fixture
def real_cluster(cluster):
    skip_without(cluster.broker, "a real broker, and so Java and Maven")
    return cluster


@pytest.fixture
def topic(cluster):
    return Topic(cluster)


def _security(folder: Path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -keyout key.pem -out cert.pem"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    subprocess.run([*request.split(), *names], cwd=folder, check=True, capture_output=True)
    (folder / "store.pem").write_text(
        (folder / "key.pem").read_text() + (folder / "cert.pem").read_text()
    )
    modules = "org.apache.kafka.common.security"
    scram = f"{modules}.scram.ScramLoginModule required;"
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "store.pem",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";',
        # The second listener wants a client's certificate.
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "cert.pem",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{modules}.plain.PlainLoginModule required user_ada="{PASSWORD}";',
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "log.cleaner.backoff.ms": 200,
        "log.initial.task.delay.ms": 200,
    }
