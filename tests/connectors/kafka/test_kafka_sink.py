"""Writing to a topic while the broker fails each step in turn, or has lost the group's offsets."""

import json
from contextlib import suppress

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from streamcore import SourceError
from streamcore.connectors.kafka.position import Position
from streamcore.runtime import ReadOptions
from streamcore.runtime.plugins import open_sink
from tests.kafka_proxy import LOST, REFUSED, UNANSWERED, proxy_for
from tests.kafka_support import Topic, messages
from tests.sink_support import table
from tests.support import blobs, events, eventually, ok, refused, summary_of

CLIENTS = pytest.mark.parametrize("client", ["confluent", "python"])
STEPS = "InitProducerId", "AddPartitionsToTxn", "Produce", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn"  # fmt: skip


@pytest.fixture
def source(real_cluster):
    return Topic(real_cluster).create()


@pytest.fixture
def target(real_cluster):
    return Topic(real_cluster).create()


@pytest.fixture
def relay(real_cluster):
    with proxy_for(real_cluster.broker) as proxy:
        yield proxy


@pytest.fixture
def score(source, target):
    summary_of([{"x": x} for x, _ in blobs(100)]).kmeans(2).model().save("m.json")
    return "assign", "m.json", source.url, "-o", target.url, "--resume", target.name


def failing_once(step, fault, failed):
    def judge(name):
        if name == step and step not in failed:
            failed.append(step)
            return fault
        return None

    return judge


def resumed(target, client, address=None):
    url = f"kafka://{address or target.cluster.address}/{target.name}"
    return open_sink(url, ReadOptions(resume=target.name, kafka_client=client))


def go_on(output, source, last):
    """As `assign` does, where the message at each offset holds the next number."""
    name, cluster = f"kafka:{source.name}", source.cluster.admin.list_topics(timeout=10).cluster_id
    saved = output.resume([name]).get(name)
    if saved is None:
        output.commit({name: Position(cluster, None, {0: 0})})
    for x in range(saved.offsets[0] + 1 if saved else 1, last + 1):
        output.write(table(x))
        output.commit({name: Position(cluster, None, {0: x})})


def rows(target, last):
    """Once the last is there, since a commit returns before readers can see it."""

    def found():
        xs = [json.loads(message.value())["x"] for message in messages(target)]
        return last in xs and xs

    return eventually(found, 30)


@pytest.mark.slow
@CLIENTS
def test_a_refusal_at_any_step_is_an_error_and_a_rerun_gives_each_row_once(
    source, target, relay, client
):
    with resumed(target, client) as output:
        go_on(output, source, 0)
    for last, step in enumerate(STEPS, 1):
        relay.judge = failing_once(step, REFUSED, [])
        with (
            pytest.raises(SourceError, match=target.name),
            resumed(target, client, relay.address) as output,
        ):
            go_on(output, source, last)
    with resumed(target, client) as output:
        go_on(output, source, 7)
    assert rows(target, 7) == [1, 2, 3, 4, 5, 6, 7]


@CLIENTS
@pytest.mark.slow
def test_a_lost_answer_at_any_step_doubles_nothing(source, target, relay, client):
    with resumed(target, client) as output:
        go_on(output, source, 0)
    failed = []
    for last, step in enumerate(STEPS, 1):
        relay.judge = failing_once(step, UNANSWERED, failed)
        with suppress(SourceError), resumed(target, client, relay.address) as output:
            go_on(output, source, last)
    with resumed(target, client) as output:
        go_on(output, source, 7)
    assert (rows(target, 7), tuple(failed)) == ([1, 2, 3, 4, 5, 6, 7], STEPS)


@CLIENTS
def test_a_run_waits_for_its_groups_coordinator(source, target, relay, client):
    with resumed(target, client) as output:
        go_on(output, source, 1)
    faults = [REFUSED] * 3
    relay.judge = lambda name: faults.pop() if name == "OffsetFetch" and faults else None
    with resumed(target, client, relay.address) as output:
        go_on(output, source, 2)
    assert (rows(target, 2), faults) == ([1, 2], [])


@CLIENTS
def test_with_no_transaction_a_message_arrives_once_or_there_is_an_error(target, relay, client):
    url, options = f"kafka://{relay.address}/{target.name}", ReadOptions(kafka_client=client)
    for x, fault in enumerate((LOST, UNANSWERED)):
        relay.judge = failing_once("Produce", fault, failed := [])
        with open_sink(url, options) as output:
            output.write(table(x))
        assert (rows(target, x), failed) == (list(range(x + 1)), ["Produce"])
    relay.judge = failing_once("Produce", REFUSED, [])
    with pytest.raises(SourceError, match=target.name), open_sink(url, options) as output:
        output.write(table(2))


@CLIENTS
def test_a_run_that_follows_hears_of_a_refusal_before_its_end(real_cluster, client):
    target = Topic(real_cluster).create(max_message_bytes="200")
    output = open_sink(target.url, ReadOptions(kafka_client=client, follow=True))
    output.write(table("x" * 1000))
    with pytest.raises(SourceError, match=target.name):
        eventually(lambda: output.write(table("x")), 20)
    output.close(failed=True)


@CLIENTS
def test_a_second_run_stops_the_first(source, target, client):
    first = resumed(target, client)
    go_on(first, source, 1)
    first.write(table(99))
    with resumed(target, client) as second:
        go_on(second, source, 2)
    with pytest.raises(SourceError, match=r"(?i)fenced"):
        first.close()
    first.close(failed=True)
    assert rows(target, 2) == [1, 2]


@CLIENTS
def test_rows_after_the_last_commit_appear_on_a_clean_close(source, target, client):
    with resumed(target, client) as output:
        go_on(output, source, 1)
        output.write(table(2))
    assert rows(target, 2) == [1, 2]


@pytest.mark.slow
@CLIENTS
def test_offsets_that_kafka_has_dropped_are_not_taken_for_a_first_run(
    source, target, score, client
):
    score = *score, "--kafka-client", client
    source.send(events(2))
    ok(*score)
    rows(target, 1)
    # Expiry leaves the same as this does.
    source.cluster.admin.delete_consumer_groups([target.name])[target.name].result()
    source.send(events(2, 4))
    for flags in ((), ("--start", "latest")):
        refused(1, "has no offsets", *score, *flags)
    assert "has no offsets" in ok(*score, "--start", 2, "--accept-gap").err
    assert ("warning" in ok(*score).err, rows(target, 3)) == (False, [0, 1, 2, 3])


@pytest.mark.slow
@CLIENTS
def test_offsets_out_of_range_are_told(source, target, score, client):
    score, admin = (*score, "--kafka-client", client), source.cluster.admin
    source.send(events(2))
    ok(*score)
    source.send(events(2, 4))
    for done in admin.delete_records([TopicPartition(source.name, 0, 4)]).values():
        done.result()
    refused(1, "a gap of 2 unread offsets", *score)
    assert "a gap of 2 unread offsets" in ok(*score, "--accept-gap").err
    beyond = ConsumerGroupTopicPartitions(target.name, [TopicPartition(source.name, 0, 50)])
    admin.alter_consumer_group_offsets([beyond])[target.name].result()
    refused(1, "the saved offset is 50", *score)
    assert "the saved offset is 50" in ok(*score, "--accept-gap").err
    source.send(events(4, 5))
    ok(*score)
    assert rows(target, 4) == [0, 1, 4]
