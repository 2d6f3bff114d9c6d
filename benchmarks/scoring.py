"""Scoring from topic to topic on a real broker: its rate, and its output through kills."""

import os
import subprocess
import sys
import tempfile

from benchmarks.support import command, in_own_process, report
from benchmarks.topics import fill, save_model
from tools.broker import Broker

COUNT = 2_000_000


def bench_rate():
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        runs = range(3)
        fill(broker.address, COUNT, "copy", *(f"scored{n}" for n in runs))
        save_model(model := f"{folder}/m.json")
        url = f"kafka://{broker.address}"
        copy = f"from benchmarks.bare_loops import copy\ncopy({broker.address!r}, 'copy', {COUNT})"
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
