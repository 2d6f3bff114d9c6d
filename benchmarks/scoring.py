"""Scoring from topic to topic on a real broker: its rate, and its output through kills."""

import os
import subprocess
import sys
import tempfile

from benchmarks.kafka import PARTITIONS, fill
from benchmarks.support import Summary, command, in_own_process, mixture, report
from tools.broker import Broker

COUNT = 2_000_000
_COPY = """
import confluent_kafka as kafka
shared = {{"bootstrap.servers": {address!r}}}
consumer = kafka.Consumer(shared | {{"group.id": "bare", "fetch.queue.backoff.ms": 10, "enable.auto.commit": False}})
producer = kafka.Producer(shared | {{"linger.ms": 20, "enable.idempotence": True}})
consumer.assign([kafka.TopicPartition("events", p, 0) for p in range({partitions})])
seen = 0
while seen < {count}:
    for message in (polled := consumer.consume(10_000, 0.05)):
        while True:
            try:
                producer.produce("copy", message.value(), message.key(), headers=message.headers())
                break
            except BufferError:
                producer.poll(0.01)
    producer.poll(0)
    seen += len(polled)
producer.flush()
"""


def bench_rate():
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        runs = range(3)
        fill(broker.address, COUNT, "copy", *(f"scored{n}" for n in runs))
        (summary := Summary()).add(dict(zip("abcdefgh", mixture(100_000, 8).T, strict=True)))
        summary.kmeans(32).model().save(model := f"{folder}/m.json")
        url = f"kafka://{broker.address}"
        copy = _COPY.format(address=broker.address, partitions=PARTITIONS, count=COUNT)
        bare = min(in_own_process(copy)[0] for _ in runs)
        scorings = (
            command("assign", model, f"{url}/events", "-o", f"{url}/scored{n}", "--resume", n)
            for n in runs
        )
        ours = min(in_own_process(scoring)[0] for scoring in scorings)
    note = f"{COUNT / ours:,.0f} against {COUNT / bare:,.0f} a second"
    report("scoring / a bare loop that copies the topic", bare / ours, ">= 0.6", note)


def bench_kills():
    test = "tests/runtime/test_scoring_topics.py::test_kill_9_while_a_topic_is_scored[confluent]"
    settings = {"STREAMCORE_KILLS": "100", "STREAMCORE_REQUIRE_REAL": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs", test], env=os.environ | settings, check=False
    )
    report("scoring through 100 kills: failures", done.returncode, "<= 0")
