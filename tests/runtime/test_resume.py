"""Files resume and follow, with each event counted once."""

import gzip
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from streamcore import Summary
from tests.doomed import KILLS, kill_repeatedly
from tests.support import (
    blobs,
    eventually,
    ok,
    refused,
    running,
    saved_count,
    stopped,
    taken,
)


def append(path, numbers, end="\n"):
    with open(path, "a") as file:
        file.write("\n".join(f'{{"x": {number}}}' for number in numbers) + end)


def test_a_rerun_takes_only_what_is_new():
    Path("a.csv").write_text("x\n0\n1")
    ok("ingest", "a.csv", "--state", "s.sc", "--features", "x")
    with open("a.csv", "a") as file:
        file.write("\n2\nbad\n")
    assert "a.csv:5" in ok("ingest", "--state", "s.sc").err
    shutil.copy("a.csv", "b.csv")
    for _ in range(2):
        ok("ingest", "*.csv", "--state", "s.sc", "--features", "x")
    assert taken() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("source", ["app.jsonl", "app.jsonl*"])
@pytest.mark.parametrize("rotation", ["rename", "copy", "compress"])
def test_rotation_between_runs(source, rotation):
    append("app.jsonl", range(3))
    ok("ingest", source, "--state", "s.sc")
    append("app.jsonl", [3])
    if rotation == "rename":
        os.rename("app.jsonl", "app.jsonl.1")
    else:
        data = Path("app.jsonl").read_bytes()
        Path("app.jsonl.1").write_bytes(gzip.compress(data) if rotation == "compress" else data)
        Path("app.jsonl").write_text("")
    append("app.jsonl", range(4, 20))
    for _ in range(2):
        ok("ingest", "--state", "s.sc")
    assert taken() == list(range(20))


def test_a_replaced_file_is_noticed():
    append("a.jsonl", range(2000))
    ok("ingest", "a.jsonl", "--state", "s.sc")
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().replace("1999", "7777"))
    refused(1, "was rewritten", "ingest", "--state", "s.sc")
    Path("a.jsonl").write_text('{"x": -1}\n')
    assert "replaced" in ok("ingest", "--state", "s.sc").err
    assert taken() == list(range(-1, 2000))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_following(number):
    def reaches(count):
        eventually(lambda: saved_count("s.sc") >= count or process.poll() is not None)

    with running(
        "ingest", "*.jsonl", "--state", "s.sc", "--follow", "--checkpoint-every", "0.1s"
    ) as process:
        append("a.jsonl", range(2), '\n{"x": ')
        reaches(2)
        with open("a.jsonl", "a") as file:
            file.write("2}\n")
        append("a.jsonl", [3])
        os.rename("a.jsonl", "a.jsonl.1")
        append("a.jsonl", [4, 5])
        reaches(6)
        Path("a.jsonl").write_text('{"x": 6}\n')
        append("b.jsonl", [7])
        reaches(8)
        assert stopped(process, number) == 0, process.stderr.read()
    assert (taken(), Summary.load("s.sc").rejected) == (list(range(8)), {})


def test_kill_9_leaves_the_summary_of_an_unbroken_run():
    total = 500_000 * min(KILLS, 40)
    pyarrow.csv.write_csv(pa.table(list(np.round(blobs(total).T, 3)), names=["x", "y"]), "e.csv")
    ok("ingest", "e.csv", "--size", 512, "--state", "whole.sc")
    assert saved_count("whole.sc") == total
    kill_repeatedly(["e.csv", "--size", 512], Summary.load("whole.sc"))
