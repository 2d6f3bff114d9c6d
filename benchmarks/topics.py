"""A topic of generated JSON messages, and a model to score them with."""

import confluent_kafka
import msgspec
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.bare_loops import PARTITIONS
from benchmarks.support import mixture
from streamcore import Summary

FIELDS = "abcdefgh"


def create(address, *names):
    admin = AdminClient({"bootstrap.servers": address})
    for name in names:
        admin.create_topics([NewTopic(name, PARTITIONS, 1)])[name].result()


def exists(address, name):
    return name in AdminClient({"bootstrap.servers": address}).list_topics(timeout=30).topics


def committed_count(address, name):
    """Found by reading them, since a transaction's markers take offsets too."""
    settings = {"group.id": "count", "enable.partition.eof": True, "fetch.queue.backoff.ms": 10}
    consumer = confluent_kafka.Consumer(
        {"bootstrap.servers": address, "enable.auto.commit": False} | settings
    )
    consumer.assign([confluent_kafka.TopicPartition(name, each, 0) for each in range(PARTITIONS)])
    count, ended = 0, set()
    while len(ended) < PARTITIONS:
        for message in consumer.consume(10_000, 0.05):
            if message.error() is None:
                count += 1
            elif message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                ended.add(message.partition())
            else:
                raise confluent_kafka.KafkaException(message.error())
    consumer.close()
    return count


def fill(address, count, *empty):
    """Write `count` messages to the topic `events`, and create the `empty` topics."""
    create(address, "events", *empty)
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": address, "linger.ms": 50, "queue.buffering.max.messages": 200_000}
    )
    values = [
        msgspec.json.encode(dict(zip(FIELDS, row, strict=True)))
        for row in mixture(100_000, 8).round(4).tolist()
    ]
    for _ in range(count // len(values)):
        for index, value in enumerate(values):
            producer.produce("events", value, partition=index % PARTITIONS)
        producer.flush()


def save_model(path):
    (summary := Summary()).add(dict(zip(FIELDS, mixture(100_000, 8).T, strict=True)))
    summary.kmeans(32).model().save(path)
