"""Scoring from topic to topic, on a real broker."""

import json
import random
import signal
import time
from pathlib import Path

import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.doomed import KILLS, doomed
from tests.kafka_support import Topic, messages
from tests.support import blobs, eventually, ok, refused, summary_of


@pytest.fixture
def topics(real_cluster):
    summary_of([{"x": x, "y": y} for x, y in blobs(500)]).kmeans(4).model().save("m.json")
    return Topic(real_cluster).create(3), Topic(real_cluster).create(1)


@pytest.mark.parametrize("client", ["confluent", "python"])
@pytest.mark.slow
def test_kill_9_while_a_topic_is_scored(topics, client):
    (source, target), rng, total = topics, random.Random(0), 0
    command = ["assign", "m.json", source.url, "-o", target.url, "--resume", target.name, "--kafka-client", client]  # fmt: skip
    producer = source.producer()

    def send():
        nonlocal total
        for n in range(total, total := total + 40):
            value = json.dumps({"n": n, "x": 0, "y": n % 20})
            producer.produce(source.name, value, b"\xff%d" % n, n % 3, headers=[("n", str(n))])
        producer.flush()

    settings = {"group.id": "counter", "isolation.level": "read_uncommitted"}
    counter = Consumer({"bootstrap.servers": target.cluster.address, **settings})
    counter.assign([TopicPartition(target.name, 0, 0)])

    def has_caught_up():
        seen = (json.loads(m.value())["n"] for m in counter.consume(1000, 0.02) if not m.error())
        return total - 1 in list(seen)

    for _ in range(KILLS):
        with doomed(*command, "--follow") as process:
            send()
            eventually(lambda: not process.is_alive() or has_caught_up())
            for _ in range(rng.randrange(8)):
                send()
                time.sleep(rng.uniform(0, 0.15))
        assert process.exitcode == -signal.SIGKILL, Path("stderr.txt").read_text()
    counter.close()
    ok(*command)
    assert "labelled 0 events" in ok(*command).err
    eventually(lambda: len(messages(target)) >= total)
    found = sorted((json.loads(m.value())["n"], m.key(), m.headers()) for m in messages(target))
    assert found == [(n, b"\xff%d" % n, [("n", b"%d" % n)]) for n in range(total)]
    undone = len(messages(target, "read_uncommitted")) - total
    print(f"{KILLS} kills, over {total:,} messages, of which {undone:,} were written again")


def test_a_bad_message_keeps_its_place_on_request(topics):
    source, target = topics
    source.send([{"x": 0, "y": 0}, {"ping": 1}, b"not json", {"x": 20, "y": 0}])
    ok("assign", "m.json", source.url, "-o", target.url, "--resume", target.name, "--keep-unplaced")
    eventually(lambda: messages(target))
    found = [(m.key(), json.loads(m.value())["cluster"] is None) for m in messages(target)]
    assert found == [(b"k0", False), (b"k1", True), (b"k2", True), (b"k3", False)]


def test_what_one_transaction_cannot_cover_is_refused(topics):
    Path("e.csv").write_text("x,y\n1,2\n")
    refused(2, "needs a topic as its source", "assign", "m.json", "e.csv", "-o", topics[1].url, "--resume", "a")  # fmt: skip
    refused(
        2, "--resume writes to", "assign", "m.json", "e.csv", "-o", "o.parquet", "--resume", "a"
    )


def test_alerts_go_to_a_topic(topics):
    from tests.runtime.test_watch import incident

    incident()
    ok("watch", "s.sc", "--last", "10m", "--once", "-o", topics[1].url, "--on", "appeared")
    (message,) = messages(topics[1])
    assert json.loads(message.value())["alert_id"] == message.key().decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "flags", "is_spliced"),
    [
        (b'{"x": 1.50, "y": 2, "s": "\\u00e9", "gap": null} \n', [], True),
        (b'{"x": 1.50, "y": 2}', ["--top", "100%"], True),
        (b'{"x": 1.50, "y": 2}', ["--no-anomaly", "--keep-unplaced"], True),
        (b'{"x": 1.50, "y": 2, "s": "a"}', ["--keep", "x"], False),
        (b'{"x": 1.50, "y": 2, "cluster": "mine"}', [], False),
        (b'{"x": 1.50, "y": "2"}', [], False),
        (b'{"x": 1.50, "y": 2, "a": {"b": 1}}', [], False),
        (b'\xef\xbb\xbf{"x": 1.50, "y": 2}', [], False),
    ],
)
def test_a_spliced_message_says_what_an_encoded_one_does(
    topics, monkeypatch, value, flags, is_spliced
):
    source, target = topics
    source.send([value] * 3)
    ok("assign", "m.json", source.url, "-o", target.url, *flags)
    monkeypatch.setattr("streamcore.connectors.messages.flat_table", lambda *_: None)
    ok("assign", "m.json", source.url, "-o", target.url, *flags)
    found = [message.value() for message in messages(target)]
    assert [b"1.50" in each for each in found] == [is_spliced] * 3 + [False] * 3
    assert list(map(json.loads, found[:3])) == list(map(json.loads, found[3:]))
