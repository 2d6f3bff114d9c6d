"""The state file: atomic, checked, single-writer, and readable for good."""

import json
import os
import random
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from streamcore import StateError, StreamcoreError, Summary
from streamcore.store.container import Contents
from streamcore.store.files import sole_writer
from tests.support import ROOT, blobs, content, ok, refused, state_bytes, summary_of

FORMATS = ROOT / "tests/data/formats"


@pytest.fixture
def saved():
    summary = Summary(size=16, scale="standard")
    summary.add(blobs(400), times=np.arange(400), keep={"n": list(map(str, range(400)))})
    summary.save("s.sc")
    return Path("s.sc").read_bytes()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:10], "cut short"),
        (lambda data: b"", "empty"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "checksum"),
        (lambda data: data[:8] + b"\x04" + data[9:], "newer"),
    ],
)
def test_a_damaged_file_is_refused_and_left(saved, damage, words):
    Path("s.sc").write_bytes(damage(saved))
    Path("e.csv").write_text("1,2\n")
    for command in (["query", "s.sc"], ["info", "s.sc"], ["ingest", "e.csv", "--state", "s.sc"]):
        refused(1, words, *command)
    assert Path("s.sc").read_bytes() == damage(saved)


@pytest.mark.parametrize(("reaches", "least"), [([2000], 100), ([2000, 10**6], 75)])
def test_damage_under_a_good_checksum_never_crashes(saved, reaches, least):
    rng, refusals = random.Random(0), 0
    for _ in range(300):
        header, body = map(bytearray, Contents.of(saved, "s.sc")[1:])
        part = rng.choice([header, body])
        part[rng.randrange(min(len(part), rng.choice(reaches)))] = rng.choice(b'\x00\xff09-",')
        Path("s.sc").write_bytes(state_bytes(2, header, body))
        try:
            assert Summary.load("s.sc").count >= 0
        except StreamcoreError:
            refusals += 1
    assert refusals > least


def test_a_full_disk_leaves_the_last_state(saved):
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    summary = summary_of(blobs(9000))
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(StateError, match="cannot save"):
            summary.save("s.sc")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (Path("s.sc").read_bytes(), os.listdir()) == (saved, ["s.sc"])


def test_a_second_writer_is_refused_but_not_a_reader(saved):
    with sole_writer("s.sc"):
        refused(1, "another writer", "ingest", "e.csv", "--state", "s.sc")
        with pytest.raises(StateError, match="another writer"):
            Summary().save("s.sc")
        assert Summary.load("s.sc").count == 400


def test_text_and_empty_summaries_round_trip():
    summary = summary_of([f"line {n % 7} é" for n in range(999)], metric="tokens", size=16)
    summary.save("s.sc")
    assert content(Summary.load("s.sc")) == content(summary)
    Summary().save("s.sc")
    assert (Summary.load("s.sc").count, len(Summary.load("s.sc").coreset())) == (0, 0)


@pytest.mark.parametrize("name", ["vectors", "text"])
def test_version_1_opens_whole(name):
    """These files are never regenerated: they are what a release wrote."""
    expected = json.loads((FORMATS / "v1.json").read_text())[name]
    summary = Summary.load(FORMATS / f"v1-{name}.sc")
    parts = summary._state.stream.parts
    assert [summary.count, summary.rejected, sum(map(len, parts))] == expected["counts"]
    assert sum(part.weights.sum() for part in parts) == pytest.approx(summary.count)
    assert (
        ok("query", FORMATS / f"v1-{name}.sc", "-k", 1, "--json").json["features"]
        == expected["features"]
    )


def test_a_version_1_recording_opens_whole():
    answer = ok("cluster", FORMATS / "v1-recording.jsonl", "-k", 1, "--keep", "_key", "--json").json
    assert (answer["clusters"][0]["center"], answer["events"], answer["rejected"]) == ([2.0], 2, 2)
