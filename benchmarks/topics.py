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
