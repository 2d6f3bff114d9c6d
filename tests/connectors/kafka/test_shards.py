"""Shards of a topic on a real broker, through kills, a stall and a change of N."""

import json
import os
import random
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from streamcore import Summary
from tests.doomed import KILLS, doomed
from tests.shard_support import held, lagging, run_shards
from tests.support import HOUR, START, events, eventually, ok, running, saved_count, stopped

pytestmark = pytest.mark.usefixtures("real_cluster")


def await_saved(process, path, count):
    """If the process has died, fail at once with its last words."""
    eventually(lambda: process.poll() is not None or saved_count(path) == count)
    assert process.poll() is None, process.stderr.read()


@pytest.mark.slow
@pytest.mark.parametrize("client", ["confluent", "python"])
def test_new_partitions_find_their_shards(topic, client):
    """There are more shards than partitions at first."""
    topic.create(2).send(events(0, 20), 2)
    flags = topic.url, "--features", "x", "--kafka-client", client
    run_shards(3, *flags)
    assert [saved_count(f"shards/{n}-of-3.sc") for n in range(3)] == [10, 10, 0]
    following = "--state", "shards", "--shard", "2/3", "--follow", "--checkpoint-every", "0.1s"
    with running("ingest", *following) as process:
        time.sleep(1)
        topic.grow(6)
        topic.send(events(20, 80), 6)
        await_saved(process, "shards/2-of-3.sc", 20)
        # It looks at the others' partitions only after it has read its own.
        eventually(lambda: len(lagging()) == 2)
        assert stopped(process) == 0
    assert [about[:9] for about in lagging()] == ["shard 0/3", "shard 1/3"]
    run_shards(2, *flags)
    assert (held(), lagging()) == (list(range(80)), [])


@pytest.mark.parametrize("client", ["confluent", "python"])
def test_a_shard_reads_on_when_only_another_gains_a_partition(topic, client):
    topic.create(2).send(events(0, 20), 2)
    flags = topic.url, "--features", "x", "--kafka-client", client, "--checkpoint-every", "0.1s"
    with running("ingest", *flags, "--state", "shards/", "--shard", "1/2", "--follow") as process:
        await_saved(process, "shards/1-of-2.sc", 10)
        topic.grow(3)
        # A shard looks at all the partitions after it has read, so the second lot follows a look.
        for count in (20, 30):
            topic.send(events(30), 3)
            await_saved(process, "shards/1-of-2.sc", count)
        assert stopped(process) == 0


@pytest.mark.slow
def test_from_latest_is_from_the_first_runs_start(topic):
    """And a partition that is added later is read whole, also if N has changed by then."""
    topic.create(2).send(events(-9, 0), 2)
    flags = topic.url, "--features", "x", "--start", "latest"
    run_shards(2, *flags)
    topic.send(events(0, 20), 2)
    run_shards(2, *flags)
    assert held() == list(range(20))
    topic.grow(4)
    topic.send(events(20, 60), 4)
    run_shards(4, *flags)
    assert (held(), lagging()) == (list(range(60)), [])


class Shop:
    """Steady traffic on all but the last partitions, which stay idle. So all of one shard of 8 does."""

    def __init__(self, topic):
        self.topic, self.rng, self.counts = topic.create(24), np.random.default_rng(0), []
        self.busy = [partition for partition in range(24) if partition % 8 != 7]

    def trade(self, hours, an_hour=1500):
        producer = self.topic.producer(queue_buffering_max_messages=1_000_000)
        for _ in range(hours):
            count = self.rng.poisson(an_hour)
            times = START + HOUR * (len(self.counts) + np.sort(self.rng.random(count)))
            columns = times.round(3), self.rng.normal(size=count), self.rng.choice(self.busy, count)
            for t, x, partition in zip(*(each.tolist() for each in columns), strict=True):
                event = {"t": t, "x": x + 20 * (partition % 2), "tenant": f"t{partition % 4}"}
                producer.produce(self.topic.name, json.dumps(event), partition=partition)
            self.counts.append(count)
        assert producer.flush(60) == 0

    def is_read(self):
        facts = ok("info", "shards", "--json").json
        return facts["events"] == sum(self.counts) and not facts["lagging"]


@pytest.mark.slow
def test_kill_9_a_stall_and_a_change_of_n_lose_nothing_and_raise_no_incident(topic):
    shop, rng, processes = Shop(topic), random.Random(0), {}
    flags = "--features", "x", "--time", "t", "--by", "tenant", "--size", 256, "--max-k", 4
    flags += "--state", "shards/", "--follow", "--checkpoint-every", "0.2s"

    def start(number, among):
        command = doomed("ingest", topic.url, *flags, "--shard", f"{number}/{among}")
        processes[number] = stack.enter_context(command)

    def watch():
        ok("watch", "shards", "--once", "--silence", "1d", "-o", "alerts.jsonl")
        return Path("alerts.jsonl").read_text() if Path("alerts.jsonl").exists() else ""

    with ExitStack() as stack:
        shop.trade(72)
        for number in range(8):
            start(number, 8)
        eventually(lambda: len(list(Path("shards").glob("*.sc"))) == 8 and shop.is_read())
        for _ in range(KILLS):
            shop.trade(1)
            time.sleep(rng.uniform(0, 0.3))
            processes[number := rng.randrange(8)].kill()
            processes[number].join()
            assert not watch()
            start(number, 8)
        eventually(shop.is_read)

        os.kill(processes[3].pid, signal.SIGSTOP)
        os.kill(processes[7].pid, signal.SIGSTOP)
        stalled_at = len(shop.counts)
        shop.trade(5)
        (about,) = eventually(lambda: [each for each in lagging() if "3/8" in each])
        eventually(
            lambda: lagging() == [about] and Summary.load("shards").count > sum(shop.counts[:-1])
        )
        counts = ok("counts", "shards", "--every", "1h", "--json").json
        assert [row["count"] for row in counts["counts"]] == shop.counts[: stalled_at - 1]
        changes = ok("changes", "shards", "--json").json
        assert (changes["changes"], about in changes["warnings"][0], watch()) == ([], True, "")
        for number in (3, 7):
            os.kill(processes[number].pid, signal.SIGCONT)

        processes[5].kill()
        for process in processes.values():
            process.terminate()
            process.join()
        shop.trade(3)
        for number in range(6):
            start(number, 6)
            assert not watch()
        shop.trade(3)
        eventually(shop.is_read)
        assert (watch(), ok("incidents", "shards", "--json").json["incidents"]) == ("", [])
        counts = ok("counts", "shards", "--every", "1h", "--json").json["counts"]
        assert [(row["count"], row["exact"]) for row in counts] == [(n, True) for n in shop.counts]

        shop.trade(3, an_hour=700)
        eventually(shop.is_read)
        assert '"shrank"' in watch()
    print(f"{KILLS} kills, over {sum(shop.counts):,} events")
