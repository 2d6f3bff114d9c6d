"""A topic's position from before its first message, and through a log that is cut back."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.kafka_support import Topic
from tests.support import events, eventually, ok, refused, running, saved_count, stopped, taken

CLIENTS = ("confluent", "python")


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("ending", ["bounded", "killed"])
def test_starting_at_the_latest_on_an_idle_topic(topic, client, ending):
    topic.create(2).send(events(-10, 0), 2)
    ingest = ["ingest", topic.url, "--state", "s.sc", "--start", "latest", *topic.cluster.flags]
    ingest += ["--kafka-client", client, "--features", "x"]
    if ending == "bounded":
        ok(*ingest)
    else:
        with running(*ingest, "--follow"):
            eventually(lambda: os.path.exists("s.sc"))
    topic.send(events(1000), 2)
    # Before the first record any flag may change, and a zone says nothing about where to start.
    ok(*ingest, *(["--tz", "Europe/Paris"] if ending == "bounded" else []))
    assert taken("s.sc") == list(range(1000))


@pytest.mark.parametrize("client", CLIENTS)
def test_shards_of_a_topic_merge_only_if_their_offsets_are_apart(topic, client):
    topic.create(2).send(events(100), 2)
    shards = {
        "early": ("--partitions", 0, "--stop", 20),
        "late": ("--partitions", 0, "--start", 20),
        "other": ("--partitions", 1),
        "again": ("--start", 45),
    }
    for name, flags in shards.items():
        ok(
            "ingest",
            topic.url,
            "--state",
            name,
            "--kafka-client",
            client,
            *topic.cluster.flags,
            *flags,
        )
    ok("merge", "early", "late", "other", "-o", "s.sc")
    assert taken() == list(range(100))
    refused(1, "both hold events of partition", "merge", "s.sc", "again", "-o", "t.sc")


def test_a_first_run_that_fails_leaves_no_state(topic):
    topic.create().send(events(5))
    ingest = ["ingest", topic.url, "--state", "s.sc", *topic.cluster.flags]
    refused(2, "no field 'nope'", *ingest, "--features", "nope")
    assert os.listdir() == []


@pytest.mark.slow
def test_a_log_that_is_cut_back(real_cluster):
    """One restart serves every case: on each topic, 150 messages are read and 50 then lost."""
    broker = real_cluster.broker
    topics = {name: Topic(real_cluster).create() for name in ("refilled", "short", "idle", "whole")}
    segments = {}
    for name, topic in topics.items():
        (segment,) = (broker.folder / "data" / f"{topic.send(events(100)).name}-0").glob("*.log")
        segments[name] = segment, segment.stat().st_size
        topic.send(events(100, 150))

    def ingest(name, client, kind="run"):
        state = f"{name}-{client}-{kind}.sc"
        return ["ingest", topics[name].url, "--kafka-client", client, "--state", state]

    with ExitStack() as stack:
        follow, followers = ["--follow", "--checkpoint-every", "0.1s"], {}
        for client in CLIENTS:
            for name in topics:
                ok(*ingest(name, client))
            ok(*ingest("refilled", client, "latest"), "--start", "latest")
            for kind, flags in (("strict", []), ("lenient", ["--accept-gap"])):
                command = [*ingest("refilled", client, kind), *follow, *flags]
                followers[client, kind] = stack.enter_context(running(*command))
        for client, kind in followers:
            eventually(lambda at=f"refilled-{client}-{kind}.sc": saved_count(at) == 150)
        broker.stop()
        try:
            for name in ("refilled", "short", "idle"):
                os.truncate(*segments[name])
        finally:
            broker.start()
        more = {"refilled": 80, "short": 20, "idle": 0, "whole": 10}
        for name, count in more.items():
            topics[name].send(events(1000, 1000 + count))
        for client in CLIENTS:
            strict, lenient = followers[client, "strict"], followers[client, "lenient"]
            assert strict.wait(120) == 1
            assert "at offset 100" in strict.stderr.read()
            eventually(lambda at=f"refilled-{client}-lenient.sc": saved_count(at) >= 230)
            assert (stopped(lenient), "at offset 100" in lenient.stderr.read()) == (0, True)
            assert taken(f"refilled-{client}-strict.sc") == list(range(150))
            assert taken(f"refilled-{client}-lenient.sc") == [*range(150), *range(1000, 1080)]
    for client in CLIENTS:
        refused(1, "diverges at offset 100", *ingest("refilled", client, "latest"))
        for name, count in more.items():
            command = ingest(name, client)
            if name != "whole":
                before = Path(command[-1]).read_bytes()
                refused(1, "diverges at offset 100", *command)
                assert Path(command[-1]).read_bytes() == before
                assert "Going on from offset 100" in ok(*command, "--accept-gap").err
            assert "warning" not in ok(*command).err
            assert taken(command[-1]) == [*range(150), *range(1000, 1000 + count)]
