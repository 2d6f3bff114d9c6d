"""What holds real events is no more open than what they came from."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from streamcore import Summary
from tests.serving import served
from tests.support import blobs, ok, summary_of, traffic


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def source(permissions, name="a.csv", seed=0):
    traffic(30_000, seed=seed).to_csv(name, index=False)
    with open(name, "a") as file:
        file.write("bad\n")
    os.chmod(name, permissions)
    return name


INGEST = "ingest", "--features", "x,y", "--time", "t", "--size", 256, "--max-k", 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "permissions",
    [0o600, *(pytest.param(each, marks=pytest.mark.slow) for each in (0o640, 0o644))],
    ids=oct,
)
def test_all_that_is_made_from_a_source_is_as_open_as_it_is(permissions):
    name = source(permissions)
    ok(*INGEST, name, "--state", "s.sc", "--history", "past", "--rejects", "bad.jsonl")
    ok("merge", "s.sc", "-o", "merged.sc")
    ok("export", "s.sc", "-o", "sample.csv")
    ok("pick", "s.sc", "-n", 2, "-o", "picked.csv")
    ok("pick", name, "-n", 2, "--features", "x", "-o", "whole.csv")
    ok("query", "s.sc", "-k", 2, "--save-model", "model.json", "--plot", "map.svg")
    ok("assign", "s.sc", name, "-k", 2, "-o", "labelled.parquet")
    ok("assign", "s.sc", name, "-k", 2, "-o", "resumed.csv", "--resume", "job")
    ok("watch", "s.sc", "--last", "1h", "--once", "-o", "alerts.jsonl")
    Summary.load("s.sc").save("saved.sc")
    with served() as client:
        client.get("/v1/clusters", params={"k": 2}).raise_for_status()
    made = [path for path in Path().rglob("*") if path.is_file()]
    assert {"s.sc.ids", "past"} <= {path.parts[0] for path in made}
    assert any(".watch-" in path.name for path in made)
    assert {str(path): oct(mode(path)) for path in made if mode(path) != permissions} == {}


def test_a_state_closes_up_when_it_takes_a_closed_source_and_never_opens_again():
    ok(*INGEST, source(0o644), "--state", "s.sc", "--history", "past")
    ok(*INGEST, source(0o644, "b.csv", 1), "--state", "b.sc")
    ok("ingest", source(0o600, "c.csv", 2), "--state", "s.sc")
    ok("ingest", source(0o644, "d.csv", 3), "--state", "s.sc")
    ok("merge", "b.sc", "s.sc", "-o", "b.sc")
    assert {mode(path) for path in ("s.sc", "b.sc", *Path("past").iterdir())} == {0o600}


def test_an_open_file_in_a_closed_folder_is_closed():
    Path("private").mkdir(0o700)
    for state in ("s.sc", "private/s.sc"):
        ok(*INGEST, source(0o644, "private/a.csv"), "--state", state)
    assert (mode("s.sc"), mode("private/s.sc")) == (0o600, 0o644)


def test_events_with_no_file_behind_them_are_closed_to_others():
    summary = summary_of(blobs(10))
    summary.save("arrays.sc")
    command = [sys.executable, "-m", "streamcore", "ingest", "-", "--state", "pipe.sc"]
    subprocess.run(command, input=b"x,y\n1,2\n3,4\n", check=True, capture_output=True)
    with served() as client:
        client.post("/v1/events", json=[{"x": 1}]).raise_for_status()
    assert [mode(path) for path in ("arrays.sc", "pipe.sc", "s.sc")] == [0o600] * 3
    os.chmod("arrays.sc", 0o644)
    summary.save("arrays.sc")
    assert mode("arrays.sc") == 0o640
