"""Kafka ingest against a bare loop on the same client, on a real broker."""

import tempfile
import time

import confluent_kafka
import kafka
import msgspec
import numpy as np
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.support import command, in_own_process, mixture, report
from streamcore.cli.flags import Reading, Rejecting
from streamcore.cli.job import Job
from streamcore.intake.rejects import Rejects
from streamcore.runtime.checkpoints import Checkpointer
from streamcore.runtime.ingest import ingest
from tools.broker import Broker

PARTITIONS, BACKLOG = 4, 10_000_000
COUNTS = {"confluent": 2_000_000, "python": 300_000}


def fill(address, count=BACKLOG, *empty):
    admin = AdminClient({"bootstrap.servers": address})
    for name in ("events", *empty):
        admin.create_topics([NewTopic(name, PARTITIONS, 1)])[name].result()
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": address, "linger.ms": 50, "queue.buffering.max.messages": 200_000}
    )
    values = [
        msgspec.json.encode(dict(zip("abcdefgh", row, strict=True)))
        for row in mixture(100_000, 8).round(4).tolist()
    ]
    for _ in range(count // len(values)):
        for index, value in enumerate(values):
            producer.produce("events", value, partition=index % PARTITIONS)
        producer.flush()


def bare_rate(address, client):
    decode, seen = msgspec.json.Decoder().decode, 0
    if client == "confluent":
        consumer = confluent_kafka.Consumer(
            {
                "bootstrap.servers": address,
                "group.id": "bare",
                "fetch.queue.backoff.ms": 10,
                "enable.auto.commit": False,
            }
        )
        consumer.assign(
            [
                confluent_kafka.TopicPartition("events", partition, 0)
                for partition in range(PARTITIONS)
            ]
        )
    else:
        consumer = kafka.KafkaConsumer(
            bootstrap_servers=address, auto_offset_reset="earliest", max_poll_records=20_000
        )
        consumer.assign(
            [kafka.TopicPartition("events", partition) for partition in range(PARTITIONS)]
        )
    begun = time.perf_counter()
    while seen < COUNTS[client]:
        if client == "confluent":
            for message in (polled := consumer.consume(10_000, 0.05)):
                decode(message.value())
        else:
            for message in (
                polled := [record for run in consumer.poll(200).values() for record in run]
            ):
                decode(message.value)
        seen += len(polled)
    seconds = time.perf_counter() - begun
    consumer.close()
    return seen / seconds


def our_rate(address, client, count, path=None):
    """From the first request to the last checkpoint. The interpreter's start is left out, as above."""
    job = Job(
        [f"kafka://{address}/events"],
        Reading(kafka_client=client, stop=str(count // PARTITIONS)),
        Rejecting(),
    )
    checkpointer = Checkpointer(job.new_state(), lambda _: None, path)
    sources, begun = job.sources(checkpointer.state), time.perf_counter()
    ingest(checkpointer, sources, Rejects(), print)
    assert checkpointer.state.count == count
    return count / (time.perf_counter() - begun)


def bench_kafka():
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        fill(broker.address)
        our_rate(broker.address, "confluent", 400_000)
        for client, count in COUNTS.items():
            bare, ours = np.max(
                [
                    (
                        bare_rate(broker.address, client),
                        our_rate(broker.address, client, count, f"{folder}/s.sc"),
                    )
                    for _ in range(2)
                ],
                axis=0,
            )
            report(
                f"{client}: ingest / a bare loop",
                ours / bare,
                ">= 0.8",
                f"{ours:,.0f} against {bare:,.0f} a second",
            )
        saving, unsaved = (
            our_rate(broker.address, "confluent", BACKLOG // 2, path)
            for path in (f"{folder}/s.sc", None)
        )
        report("default checkpoints: % of throughput lost", 100 * (1 - saving / unsaved), "<= 5")
        url = f"kafka://{broker.address}/events"
        early, late = (
            in_own_process(
                command("ingest", url, "--state", f"{folder}/{n}.sc", "--stop", n // PARTITIONS)
            )[1]
            for n in (BACKLOG // 5, BACKLOG)
        )
        report(
            "peak memory after 10 million / after 2 million",
            late / early,
            "<= 1.15",
            f"{late:.0f} MB",
        )
