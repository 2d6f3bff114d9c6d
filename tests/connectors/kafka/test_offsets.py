"""Asking where partitions begin and end, while they are added and lose their leaders."""

import time
from contextlib import closing

import pytest

from streamcore.connectors.bounds import EARLIEST, LATEST
from streamcore.connectors.kafka.address import Address
from streamcore.connectors.kafka.clients import confluent, pure
from streamcore.connectors.kafka.shares import ShareEnds
from streamcore.connectors.remote.properties import Properties
from streamcore.runtime import Look, Shard
from streamcore.toolkit import UnavailableError
from tests.kafka_support import Cluster, Topic
from tests.support import events, eventually
from tools.broker import Broker


def consumer_of(topic, library):
    return closing(library.Consumer(Address.parse(topic.url), Properties.read(None), None))


def offsets_of_all(consumer, moment):
    """None in an outage."""
    try:
        return consumer.offsets_at(consumer.describe().partitions, moment)
    except UnavailableError:
        return None


@pytest.mark.usefixtures("real_cluster")
@pytest.mark.parametrize("library", [confluent, pure], ids=["confluent", "python"])
@pytest.mark.parametrize(("moment", "offset"), [(EARLIEST, 0), (LATEST, 2), (2000, 1), (9000, -1)])
def test_partitions_that_are_newer_than_the_client_are_found(topic, library, moment, offset):
    with consumer_of(topic.create(2), library) as consumer:
        assert eventually(lambda: offsets_of_all(consumer, LATEST)) == {0: 0, 1: 0}
        topic.grow(4)
        topic.send(events(8), 4, [1000] * 4 + [2000] * 4)
        assert offsets_of_all(consumer, moment) == dict.fromkeys(range(4), offset)


@pytest.mark.usefixtures("real_cluster")
@pytest.mark.parametrize("library", [confluent, pure], ids=["confluent", "python"])
def test_a_leader_that_is_about_to_take_over_is_waited_for(topic, library):
    """A broker names itself as a new partition's leader a moment before it acts as one."""
    with consumer_of(topic.create(), library) as consumer:
        for count in range(11, 61, 10):
            topic.grow(count)
            assert offsets_of_all(consumer, LATEST) == dict.fromkeys(range(count), 0)


@pytest.mark.slow
@pytest.mark.usefixtures("real_cluster")
def test_a_partition_with_no_leader_is_an_outage_and_not_an_empty_one(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("first")) as first:
        topic = Topic(Cluster(first.address, first)).create()
        with (
            consumer_of(topic, confluent) as one,
            consumer_of(topic, pure) as other,
            Broker(tmp_path_factory.mktemp("second"), beside=first) as second,
        ):
            topic.grow(2, [[2]])
            topic.send(events(4), 2, [1000, 1000, 2000, 2000])
            for consumer in (one, other):
                assert eventually(lambda c=consumer: offsets_of_all(c, 2000)) == {0: 1, 1: 1}
            second.stop(gently=True)
            eventually(lambda: topic.leaders() == [1, -1])
            for consumer in (one, other):
                assert offsets_of_all(consumer, 2000) is None
                assert eventually(lambda c=consumer: c.offsets_at([0], LATEST)) == {0: 2}
            second.start()
            for consumer in (one, other):
                assert eventually(lambda c=consumer: offsets_of_all(c, LATEST)) == {0: 2, 1: 2}


def test_a_shard_spends_little_of_its_time_on_looks_that_fail(monkeypatch):
    """Another shard's partition has no leader for ten minutes, and each look waits for it."""
    now, batches = 1000.0, 0
    monkeypatch.setattr(time, "monotonic", lambda: now)

    def ends_now():
        nonlocal now
        if now < 1600:
            now += 5
            raise UnavailableError("no leader")
        return {0: 7, 1: 3}

    ends = ShareEnds(Shard(0, 2), ends_now, follows=True)
    while not (look := ends.after({0: 7}, has_read=True)):
        now, batches = now + 0.1, batches + 1
    assert (look, now < 1630) == (Look((7, 3), 7), True)
    assert batches * 0.1 > 0.75 * 600
