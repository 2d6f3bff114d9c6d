"""A save adds what has changed. No moment of that can cost a reader, a copy or a crash anything."""

import os
import random
import resource
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from streamcore import StateError, Summary
from streamcore.store import saving
from streamcore.store.saving import Saver
from streamcore.summary import state_of
from tests.support import HOUR, START, content, ok, summary_of_frame, traffic

FRAME = traffic(90_000, 200)
OPTIONS = {"size": 512, "by": "tenant", "keep": "status"}


@pytest.fixture
def summary():
    return summary_of_frame(FRAME[:80_000], **OPTIONS)


def post(summary, saver, rows=50):
    """Returns the file's size afterwards."""
    summary.add(FRAME[summary.count : summary.count + rows], times="t")
    saver.save(state_of(summary))
    return os.path.getsize("s.sc")


def test_a_small_change_adds_little_to_the_file(summary):
    summary.save("s.sc")
    before = Path("s.sc").read_bytes()
    loaded = Summary.load("s.sc")
    loaded.add(FRAME[80_000:80_050], times="t")
    loaded.save("s.sc")
    after = Path("s.sc").read_bytes()
    assert (after[100 : len(before)], len(after) - len(before) < len(before) / 100) == (
        before[100:],
        True,
    )
    assert content(Summary.load("s.sc")) == content(loaded)


@pytest.mark.parametrize("retain", [None, "100h"])
def test_every_save_opens_as_it_was_and_the_file_stays_small(retain):
    summary = summary_of_frame(FRAME[:60_000], **OPTIONS, retain=retain)
    saver, rng, inodes = Saver("s.sc"), random.Random(0), []
    for _ in range(60):
        size = post(summary, saver, rng.choice([1, 7, 100, 1500]))
        assert content(Summary.load("s.sc")) == content(summary)
        assert size <= 1.5 * len(saving.encode_state(state_of(summary))) + 24
        inodes.append(os.stat("s.sc").st_ino)
    rewrites = np.count_nonzero(np.diff(inodes))
    assert 0 < rewrites < 30


def test_a_log_saves_what_changed_and_opens_with_the_same_slots():
    lines = [f"user u{n % 97} bought {n % 13} items in {n * 7 % 1000} ms" for n in range(40_000)]
    summary, saver, sizes = Summary(metric="tokens", size=256), Saver("s.sc"), []
    for start, stop in zip(
        [0, *range(36_000, 40_000, 400)], range(36_000, 40_001, 400), strict=True
    ):
        summary.add(lines[start:stop], times=START + np.arange(start, stop))
        saver.save(state_of(summary))
        sizes.append(os.path.getsize("s.sc"))
        assert list(Summary.load("s.sc").patterns()) == list(summary.patterns())
    assert 0 < np.median(np.diff(sizes)) < sizes[0] / 4


def test_a_torn_save_loses_only_itself(summary):
    saver = Saver("s.sc")
    post(summary, saver)
    acknowledged, expected = post(summary, saver), content(summary)
    end, whole, rng = post(summary, saver), Path("s.sc").read_bytes(), random.Random(0)
    for cut in (acknowledged, acknowledged + 1, end - 1, *rng.sample(range(acknowledged, end), 12)):
        hole = min(512, end - cut)
        for torn in (
            whole[:cut],
            whole[:cut] + bytes(end - cut),
            whole[:cut] + b"\xaa" * hole + whole[cut + hole :],
        ):
            Path("s.sc").write_bytes(torn)
            assert (torn == whole) or content(Summary.load("s.sc")) == expected
    resumed = Summary.load("s.sc")
    post(resumed, Saver("s.sc"), 10)
    assert content(Summary.load("s.sc")) == content(resumed)


@pytest.mark.parametrize("how", ["the last save", "finishing", "age"])
def test_a_copy_that_lacks_a_sure_save_is_refused(summary, how, monkeypatch):
    saver = Saver("s.sc")
    post(summary, saver)
    end = post(summary, saver)
    if how == "the last save":
        summary.add(FRAME[-5:], times="t")
        summary.save("s.sc")
    elif how == "finishing":
        saver.finish(state_of(summary))
    else:
        monkeypatch.setattr(saving, "_POINTER_AGE", 0)
        post(summary, saver)
        post(summary, saver)
        post(summary, saver)
    whole = Path("s.sc").read_bytes()
    Path("s.sc").write_bytes(whole[: end - 1])
    with pytest.raises(StateError, match="cut short"):
        Summary.load("s.sc")
    Path("s.sc").write_bytes(whole[:90_000] + bytes([whole[90_000] ^ 1]) + whole[90_001:])
    with pytest.raises(StateError, match="checksum"):
        Summary.load("s.sc")


def test_a_copy_or_a_read_at_any_moment_is_a_saved_state(summary):
    saver, counts = Saver("s.sc"), []
    post(summary, saver)
    writer = threading.Thread(target=lambda: [post(summary, saver) for _ in range(150)])
    writer.start()
    while writer.is_alive():
        shutil.copy("s.sc", "copy.sc")
        counts += [Summary.load(path).count for path in ("copy.sc", "s.sc")]
    assert (counts == sorted(counts), {count % 50 for count in counts}) == (True, {0})
    assert len(set(counts)) > 2


def test_a_hard_link_stays_as_it_was(summary):
    saver = Saver("s.sc")
    post(summary, saver)
    os.link("s.sc", "backup.sc")
    post(summary, saver)
    assert (Summary.load("backup.sc").count, Summary.load("s.sc").count) == (80_050, 80_100)


def test_a_full_disk_leaves_the_last_save(summary):
    saver, limits = Saver("s.sc"), resource.getrlimit(resource.RLIMIT_FSIZE)
    size, handler = post(summary, saver), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + 1000, limits[1]))
    try:
        with pytest.raises(StateError, match="untouched"):
            post(summary, saver)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (os.path.getsize("s.sc"), Summary.load("s.sc").count) == (size, 80_050)
    post(summary, saver)
    assert content(Summary.load("s.sc")) == content(summary)


def test_an_expired_event_leaves_the_bytes_of_the_file():
    summary, saver = Summary(retain="10h", size=4096), Saver("s.sc")

    def has_secret_after(hour):
        summary.add(
            np.zeros((200, 1)),
            times=START + HOUR * hour + np.arange(200),
            keep={"who": ["x"] * 200},
        )
        saver.save(state_of(summary))
        return b"top secret" in Path("s.sc").read_bytes()

    summary.add([[1.0]], times=[START], keep={"who": ["top secret"]})
    summary.add(
        np.zeros((70_000, 1)),
        times=START + 7200 + np.arange(70_000) / 4,
        keep={"who": ["x"] * 70_000},
    )
    assert [has_secret_after(hour) for hour in (9.8, 10.1)] == [True, True]
    saver.finish(state_of(summary))
    assert b"top secret" not in Path("s.sc").read_bytes()


def test_a_private_source_gets_a_new_file():
    Path("open.csv").write_text("x\n" + "1\n" * 9000)
    Path("closed.csv").write_text("x\n2\n")
    os.chmod(".", 0o755)
    os.chmod("closed.csv", 0o600)
    ok("ingest", "open.csv", "--features", "x", "--state", "s.sc")
    os.chmod("s.sc", 0o644)
    with open("s.sc", "rb") as eavesdropper:
        ok("ingest", "closed.csv", "--state", "s.sc")
        Path("seen.sc").write_bytes(eavesdropper.read())
    assert (Summary.load("seen.sc").count, os.stat("s.sc").st_mode & 0o77) == (9000, 0)
