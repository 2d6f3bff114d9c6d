"""Kafka ingest against a bare loop on the same client, on a real broker."""

import tempfile
import time

import numpy as np

from benchmarks.bare_loops import PARTITIONS, drain_rate
from benchmarks.support import command, in_own_process, report
from benchmarks.topics import fill
from streamcore.cli.flags import Reading, Rejecting
from streamcore.cli.job import Job
from streamcore.intake.rejects import Rejects
from streamcore.runtime.checkpoints import Checkpointer
from streamcore.runtime.ingest import ingest
from tools.broker import Broker

BACKLOG = 10_000_000
COUNTS = {"confluent": 2_000_000, "python": 300_000}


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
        fill(broker.address, BACKLOG)
        our_rate(broker.address, "confluent", 400_000)
        for client, count in COUNTS.items():
            bare, ours = np.max(
                [
                    (
                        drain_rate(broker.address, client, count),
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
