"""The Kafka source through its faults, on both clients."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from streamcore import Summary
from streamcore.connectors.kafka import history, reader
from streamcore.connectors.kafka.clients import confluent, pure
from streamcore.connectors.remote.properties import TIMEOUT
from streamcore.toolkit import UnavailableError
from tests.doomed import KILLS, kill_repeatedly
from tests.kafka_support import PASSWORD, Topic
from tests.support import (
    ROOT,
    blobs,
    events,
    eventually,
    ok,
    refused,
    running,
    saved_count,
    stopped,
    taken,
)
from tools.broker import free_port

real = pytest.mark.usefixtures("real_cluster")


@pytest.fixture(params=["confluent", "python"])
def ingest(request, topic):
    return [
        "ingest",
        topic.url,
        "--state",
        "s.sc",
        "--kafka-client",
        request.param,
        *topic.cluster.flags,
    ]


def test_restarts_count_nothing_twice(topic, ingest):
    topic.create().send([{"x": 0}, b"{broken", None, *events(1, 5)])
    assert "partition 0 offset 2: the message is a tombstone" in ok(*ingest).err
    for _ in range(2):
        ok("ingest", "--state", "s.sc")
    assert (taken(), sum(Summary.load("s.sc").rejected.values())) == ([0, 1, 2, 3, 4], 2)


def test_a_poll_that_fails_midway_loses_nothing(topic, ingest, monkeypatch):
    topic.create().send(events(100))
    ok(*ingest)
    topic.send(events(100, 200))
    dropped = []

    def failing_once(poll):
        def failing(consumer, extras, only_one=False):
            polled = poll(consumer, extras, only_one)
            if polled.messages is not None and polled.messages.offsets[0] == 100 and not dropped:
                dropped.append(polled)
                raise UnavailableError("gone for a moment")
            return polled

        return failing

    for library in (confluent, pure):
        monkeypatch.setattr(library.Consumer, "poll", failing_once(library.Consumer.poll))
    ok(*ingest)
    assert (len(dropped), taken()) == (1, list(range(200)))


def test_a_broker_that_leaves_during_a_request_is_an_outage(topic, monkeypatch):
    """Which a run that follows waits out, where it would end at any other error."""

    class Leaving(Consumer):
        def offsets_for_times(self, *arguments):
            raise KafkaException(KafkaError(KafkaError._DESTROY_BROKER))

    topic.create().send(events(100))
    monkeypatch.setattr(confluent.confluent_kafka, "Consumer", Leaving)
    refused(1, "cannot reach Kafka", "cluster", topic.url, "--kafka-client", "confluent")


def stall_once(monkeypatch):
    """Make the next assignment deliver nothing. The list that is returned gets its offsets."""
    stalls = []

    def stalling_once(assign):
        def stalling(consumer, offsets):
            assign(consumer, offsets)
            if not stalls:
                stalls.append(dict(offsets))
                consumer.set_paused(offsets, True)

        return stalling

    for library in (confluent, pure):
        monkeypatch.setattr(library.Consumer, "assign", stalling_once(library.Consumer.assign))
    return stalls


def test_a_client_that_stalls_is_told_its_place_again(topic, ingest, monkeypatch):
    topic.create().send(events(100))
    monkeypatch.setattr(reader, "_STALL", 0.5)
    stalls = stall_once(monkeypatch)
    ok(*ingest)
    assert (stalls, taken()) == ([{0: 0}], list(range(100)))


def test_a_client_that_stalls_while_the_saved_place_is_checked(topic, ingest, monkeypatch):
    topic.create().send(events(100))
    ok(*ingest)
    topic.send(events(100, 200))
    monkeypatch.setattr(history, "TIMEOUT", 1)
    stalls = stall_once(monkeypatch)
    ok(*ingest)
    assert (stalls, taken()) == ([{0: 99}], list(range(200)))


def test_every_codec(topic, ingest):
    topic.create()
    for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        topic.send(events(50 * index, 50 * index + 50), compression_type=codec)
    ok(*ingest)
    assert taken() == list(range(200))


@real
def test_aborted_transactions_and_compaction(topic, ingest):
    topic.create(
        cleanup_policy="compact",
        segment_ms="100",
        min_cleanable_dirty_ratio="0.001",
        delete_retention_ms="0",
    )
    producer = topic.producer(transactional_id=topic.name)
    producer.init_transactions(30)

    def transact(key, number, end):
        producer.begin_transaction()
        producer.produce(topic.name, json.dumps({"x": number}), key)
        producer.flush(30)
        end(30)

    def is_compacted():
        transact("other", -1, producer.abort_transaction)
        Path("s.sc").unlink(missing_ok=True)
        ok(*ingest)
        assert min(taken()) >= 0
        return taken() == [2, 3]

    for key, number in (("a", 1), ("a", 2), ("b", 3)):
        transact(key, number, producer.commit_transaction)
    assert eventually(is_compacted)


@real
def test_a_gap_and_a_topic_made_again(topic, ingest):
    topic.create().send(events(5))
    ok(*ingest)
    topic.send(events(5, 25))
    next(
        iter(topic.cluster.admin.delete_records([TopicPartition(topic.name, 0, 20)]).values())
    ).result()
    assert "--accept-gap" in refused(1, "offset is 5, but the log now starts at 20", *ingest).err
    ok(*ingest, "--accept-gap")
    assert taken() == [*range(5), *range(20, 25)]
    topic.delete()
    topic.create().send(events(40))
    refused(1, "made again", *ingest)
    assert saved_count("s.sc") == 10


@real
def test_a_misspelt_topic_creates_nothing(topic, ingest):
    topic.create()
    refused(1, f"Did you mean {topic.name}", ingest[0], topic.url + "x", *ingest[2:])
    assert (
        topic.name + "x" in topic.cluster.admin.list_topics(timeout=10).topics,
        Path("s.sc").exists(),
    ) == (False, False)


@pytest.mark.parametrize("name", ["confluent", "python"])
def test_an_unreachable_broker(name, monkeypatch):
    monkeypatch.setattr(confluent, "TIMEOUT", TIMEOUT / 10)
    monkeypatch.setattr(pure, "_MS", 500)
    refused(
        1,
        "cannot reach Kafka",
        "cluster",
        f"kafka://127.0.0.1:{free_port()}/t",
        "--kafka-client",
        name,
    )


@real
def test_bounds_shards_and_the_mirrored_group(topic, ingest):
    topic.create(2).send(events(20), 2, times=(1_700_000_000 + np.arange(20)) * 1000)
    ok(
        *ingest,
        "--start",
        "2023-11-14T22:13:24",
        "--stop",
        7,
        "--partitions",
        1,
        "--commit-group",
        topic.name,
    )
    assert taken() == [5, 7, 9, 11, 13]
    monitor = Consumer({"bootstrap.servers": topic.cluster.address, "group.id": topic.name})
    assert monitor.committed([TopicPartition(topic.name, 1)], 30)[0].offset == 7
    monitor.close()


@real
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
@pytest.mark.slow
def test_tls_and_sasl_keep_their_secrets(topic, ingest, mechanism, monkeypatch):
    topic.create().send(events(3))
    Path("client.properties").write_text(
        f"security.protocol=SASL_SSL\nssl.ca.location={topic.cluster.authority}\nsasl.mechanism={mechanism}\n"
        'sasl.jaas.config=Module required \\\n  username="ada" password="${SECRET}";\n'
    )
    ingest = [
        ingest[0],
        f"kafka://{topic.cluster.secure_address}/{topic.name}",
        *ingest[2:],
        "--kafka-config",
        "client.properties",
    ]
    refused(2, "SECRET is not set", *ingest)
    if mechanism == "PLAIN":
        monkeypatch.setattr(confluent, "TIMEOUT", 3)
        monkeypatch.setenv("SECRET", "wrong-secret")
        assert "wrong-secret" not in refused(1, "uthentication", *ingest).err
    monkeypatch.setenv("SECRET", PASSWORD)
    ok(*ingest)
    assert (taken(), PASSWORD.encode() in Path("s.sc").read_bytes()) == ([0, 1, 2], False)


@real
@pytest.mark.slow
def test_following_through_new_partitions_and_a_restart(topic):
    topic.create().send(events(5))
    follow = ["ingest", topic.url, "--follow", "--checkpoint-every", "0.1s", "--kafka-client"]
    with (
        running(*follow, "confluent", "--state", "a.sc") as first,
        running(*follow, "python", "--state", "b.sc") as second,
    ):
        eventually(lambda: saved_count("a.sc") == saved_count("b.sc") == 5)
        topic.grow(2)
        topic.cluster.broker.stop(gently=True)
        try:
            for process in (first, second):
                assert any("cannot reach Kafka" in line for line in process.stderr)
        finally:
            topic.cluster.broker.start()
        topic.send(events(5, 15), 2)
        eventually(lambda: saved_count("a.sc") == saved_count("b.sc") == 15)
        assert (stopped(first), stopped(second)) == (0, 0)
    assert taken("a.sc") == taken("b.sc") == list(range(15))


@real
@pytest.mark.slow
def test_kill_9_leaves_the_summary_of_an_unbroken_read(topic):
    total = 50_000 * min(KILLS, 40)
    times = (
        1_700_000_000_000
        + np.arange(total) // 7
        + np.random.default_rng(0).integers(50, size=total)
    )
    topic.create(3).send([b'{"x":%.3f,"y":%.3f}' % (x, y) for x, y in blobs(total)], 3, times)
    ok("ingest", topic.url, "--size", 256, "--state", "whole.sc", "--kafka-client", "python")
    assert saved_count("whole.sc") == total
    kill_repeatedly([topic.url, "--size", 256], Summary.load("whole.sc"))


@real
@pytest.mark.parametrize("name", ["confluent", "python"])
def test_record_replay_and_assign(topic, name):
    topic.create(2).send([*events(300), b"\xff", None], 2, times=1_700_000_000_000 + np.arange(302))
    copy, labels, flags = (
        Topic(topic.cluster).create(2),
        Topic(topic.cluster).create(),
        ["--kafka-client", name],
    )
    ok("record", topic.url, "-o", "r.gz", *flags)
    ok("replay", "r.gz", "--to", copy.url, *flags)
    question = ["-k", 3, "--size", 8, "--time", "_timestamp", "--keep", "_key,_offset", "--json"]
    first, *others = (
        ok("cluster", source, *question).json for source in (topic.url, "r.gz", copy.url)
    )
    assert (others, first["events"], first["rejected"]) == ([first, first], 300, 2)
    ok("ingest", "r.gz", "--state", "s.sc")
    ok("assign", "s.sc", topic.url, "-k", 2, "-o", labels.url, *flags)
    assert (
        ok("cluster", labels.url, "--features", "cluster", "-k", 2, "--json").json["events"] == 300
    )


def test_plain_text_values(topic):
    topic.create().send([b"took 5 ms", b"took 9 ms"])
    refused(1, "--format text", "cluster", topic.url)
    assert (
        ok("cluster", topic.url, "--format", "text", "--json").json["clusters"][0]["template"]
        == "took <*>"
    )


@pytest.mark.slow
def test_the_example(real_cluster):
    out = subprocess.check_output(
        [sys.executable, ROOT / "examples/kafka_to_query.py", real_cluster.address], text=True
    )
    assert ("3,000 events" in out, "route=/export 100%" in out) == (True, True)
