"""Rejected records are counted once, by cause and time, however they came."""

import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcore import Summary
from streamcore.intake.batches import Intake
from streamcore.intake.pieces import Piece
from streamcore.intake.rejects import Rejects
from streamcore.records.batch import Batch, Reject
from streamcore.state.rejected import rejected_in_time
from streamcore.store.container import Contents
from streamcore.store.statefile import load_state
from streamcore.summary import state_of
from tests.releases import RELEASES
from tests.serving import served
from tests.support import HOUR, START, ok, state_bytes

MISSING, DAY = "x is missing", 24 * HOUR
FLAGS = "--features", "x", "--time", "t"


def cells(source):
    """By cause, first second after START, and width."""
    found = rejected_in_time(load_state(source) if isinstance(source, str) else state_of(source))
    counts = Counter()
    for number, first, last, count in zip(*found[1:5], strict=True):
        counts[found.causes[number], first // 10**6 - START, (last + 1 - first) // 10**6] += count
    return counts


def by_time(source):
    counts = Counter()
    for (_, first, _), count in cells(source).items():
        counts[first] += count
    return counts


def added(summary, seconds, x=np.nan):
    frame = pd.DataFrame({"t": START + np.array(seconds, float), "x": x})
    summary.add(frame, times="t", on_error="skip")
    return summary


def new(**options):
    return Summary(**{"features": "x", "size": 64, "max_k": 2, **options})


def append(text, name="e.jsonl"):
    with open(name, "a") as file:
        file.write(text)


def line(second, x=1, **more):
    return json.dumps({"t": START + second, "x": x, **more}) + "\n"


@pytest.mark.parametrize("runs", [1, 7])
def test_a_file_gives_the_same_counts_in_any_number_of_runs(runs, rng):
    lines, expected, last = ["{broken\n", line(0, on=1)], Counter({0: 1}), 0
    for kind in rng.choice(["good", "gap", "broken", "timeless", "filtered"], 200):
        second = int(rng.integers(5 * HOUR))
        last = last if kind in ("broken", "timeless") else second
        expected[last // 60 * 60] += kind not in ("good", "filtered")
        timeless = '{"t": "soon", "x": 1, "on": 1}\n'
        timed = line(second, 1 if kind == "good" else None, on=int(kind != "filtered"))
        lines.append({"broken": "{broken\n", "timeless": timeless}.get(kind, timed))
    for part in np.array_split(lines, runs):
        append("".join(part))
        ok("ingest", "e.jsonl", "--state", "s.sc", *FLAGS, "--where", "on == 1")
    assert by_time("s.sc") == +expected
    by_cause = Counter()
    for (cause, _, _), count in cells("s.sc").items():
        by_cause[cause] += count
    assert by_cause == Summary.load("s.sc").rejected


@pytest.mark.parametrize("batch", [7, 400, 3000])
def test_old_minutes_roll_up_alike_whatever_the_batches_and_restarts(batch, rng):
    seconds = np.arange(3000) * 600.0 + rng.integers(0, DAY, 3000)
    seconds[rng.random(3000) < 0.1] = seconds[:9] = np.nan
    x = np.where(rng.random(3000) < 0.7, np.nan, 1)
    whole, summary = added(new(memory="1MB"), seconds, x), new(memory="1MB")
    for start in range(0, 3000, batch):
        added(summary, seconds[start : start + batch], x[start : start + batch])
        summary = pickle.loads(pickle.dumps(summary)) if start % 100 == 0 else summary
    found = cells(summary)
    assert found == cells(whole)
    assert {width for _, _, width in found} == {60, HOUR, DAY}
    times = pd.Series(seconds).ffill().bfill().to_numpy()
    for cause, own in ((MISSING, np.isnan(x)), ("t is missing", np.isnan(seconds) & (x == 1))):
        spans = [(first, width) for each, first, width in found if each == cause]
        exact = [((times[own] >= a) & (times[own] < a + width)).sum() for a, width in spans]
        assert [found[cause, *span] for span in spans] == exact
        assert sum(exact) == own.sum()


def test_arrays_and_an_event_of_no_weight():
    summary = Summary()
    summary.add([[1.0], [2.0]], [1, 0], np.array([START, START + 60]))
    summary.add([[1.0], [np.inf]], times=np.array([np.nan, START + 120]), on_error="skip")
    assert by_time(summary) == {60: 1, 120: 1}


def test_those_with_no_time_before_them_wait_for_the_first():
    summary = pickle.loads(pickle.dumps(added(new(), [np.nan] * 3)))
    assert not cells(summary)
    assert cells(added(summary, [130, 500], 1)) == {(MISSING, 120, 60): 3}


def test_a_summary_without_times_has_no_cells():
    summary = added(new(), [0])
    summary.add(pd.DataFrame({"x": [1, np.nan]}), on_error="skip")
    assert (cells(summary), summary.rejected) == ({}, {MISSING: 2})


def test_wild_times_move_nothing_and_leave_the_minutes_alone(rng):
    summary = added(added(new(memory="1MB", retain="5000w"), [0, 60], 1), [0, 60])
    added(summary, rng.uniform(-3e9, -1e8, 20_000))
    added(summary, rng.uniform(1e10, 9e10, 20_000))
    found = cells(summary)
    assert state_of(summary).now == (START + 60) * 10**6
    assert (found[MISSING, 0, 60], found[MISSING, 60, 60], found.total()) == (1, 1, 40_002)
    assert state_of(summary).rejects.nbytes < 100_000


@pytest.mark.parametrize(("resolution", "width"), [("10s", 10), ("90s", 30), ("1d", 60)])
def test_cells_fit_within_the_summarys_periods(resolution, width):
    summary = added(new(resolution=resolution), [0, 61], [1, np.nan])
    assert cells(summary) == {(MISSING, 60, width): 1}


def test_a_finer_resolution_does_not_narrow_what_was_counted():
    summary = added(new(), [0, 75], [1, np.nan])
    summary._state = state_of(summary).reshaped(state_of(new(resolution="10s")).shape)
    assert cells(added(summary, [95, 135])) == {(MISSING, 60, 60): 2, (MISSING, 130, 10): 1}


def test_expired_counts_go():
    summary = added(added(new(retain="1h"), [0, 50 * 60]), [0], 1)
    assert by_time(summary) == {0: 1, 3000: 1}
    added(summary, np.arange(5000), 1).save("s.sc")
    assert by_time(summary) == {3000: 1}
    assert len(load_state("s.sc").rejects.totals[0].codes) == 1


def test_a_merge_counts_each_once():
    first, second = added(new(), [0, 60], [1, np.nan]), added(new(), [np.nan, 0, 60], 1)
    added(second, [60])
    for other in (second, pickle.loads(pickle.dumps(second)), added(new(), [np.nan])):
        first.merge(other)
    assert cells(first) == {(MISSING, 60, 60): 3, ("t is missing", 0, 60): 1}
    timeless = added(new(), [np.nan])
    timeless.merge(first)
    assert cells(timeless) == cells(first) + Counter({(MISSING, 0, 60): 1})
    assert rejected_in_time(state_of(first).emptied()).causes == ()


def test_a_draft_counts_until_it_is_withdrawn_and_once_when_it_stands():
    for text, expected in (
        (line(0) + line(60) + line(120, None)[:9], {60: 1}),
        (line(120, None)[9:-1], {120: 1}),
        ("\n" + line(180)[:9], {120: 2}),
        (line(180)[9:] + "{broken", {120: 1, 180: 1}),
        ("\n" + line(240), {120: 1, 180: 1}),
    ):
        append(text)
        ok("ingest", "e.jsonl", "--state", "s.sc", *FLAGS)
        assert by_time("s.sc") == expected


def test_posts():
    with served(*FLAGS) as client:
        for events in ([{"t": START + 60, "x": 1}], [7, {"t": START, "x": 1}, {"t": START + 120}]):
            assert client.post("/v1/events", json=events).status_code == 200
    assert by_time("s.sc") == {60: 1, 120: 1}


@pytest.mark.parametrize(("time", "second"), [("t", 0), ("_timestamp", 120)])
def test_a_broken_message_has_its_timestamp_if_that_is_the_time(topic, time, second):
    topic.create().send([{"t": START, "x": 1}, b"{broken"], 1, [START * 1000, (START + 120) * 1000])
    ok("ingest", topic.url, "--state", "s.sc", "--features", "x", "--time", time)
    assert by_time("s.sc") == {second: 1}


def test_causes_are_bounded_as_in_the_tally():
    state = state_of(added(new(), [0], 1))
    broken = [Reject(0, "here", f"cause {number}", "") for number in range(150)]
    state = Intake([Piece(Batch(pa.table({}), rejects=broken), None)], Rejects()).apply(state)
    found = rejected_in_time(state)
    assert dict(zip(found.causes, found.counts, strict=True)) == state.tally.rejected


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_an_earlier_releases_rejects_are_unknown_up_to_its_newest_event(release):
    assert rejected_in_time(load_state(release / "levels.sc")).unknown_to is None
    data = (release / "levels.sc").read_bytes()
    version, head, body = Contents.of(data, "old")
    header = json.loads(bytes(head)) | {"tally": {"rejected": {MISSING: 5}}}
    Path("old.sc").write_bytes(state_bytes(version, json.dumps(header).encode(), body))
    old = Summary.load("old.sc")
    merged = pickle.loads(pickle.dumps(old))
    merged._state = state_of(merged).emptied()
    merged.merge(old)
    merged.save("s.sc")
    for state in (state_of(old), load_state("s.sc")):
        found = rejected_in_time(state)
        assert (found.unknown_to, found.causes) == (state_of(old).now, ())
