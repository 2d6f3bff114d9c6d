"""Now, coverage and a watch's progress, under a few stray times and under real gaps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.support import HOUR, PLACES, START, blobs, ok, summary_of

YEAR = 365 * 24 * HOUR


def steady(minutes, first=0, rate=2):
    """Times at so many a second."""
    return START + 60 * first + np.arange(60 * minutes * rate) / rate


def saved(times, points=None, **options):
    summary = summary_of(blobs(len(times)) if points is None else points, times=times, **options)
    summary.save("s.sc")
    return summary


def recent(summary, last="10m"):
    return summary.counts(last=last)[0]["count"]


def changes(*flags):
    return ok("query", "s.sc", "-k", 4, "--changes", "--json", *flags).json


@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
@pytest.mark.parametrize(
    ("ahead", "retain"), [(HOUR, None), (8 * HOUR, "2h"), (YEAR, None), (80 * YEAR, "30d")]
)
@pytest.mark.parametrize("places", [[0], [3000], [7199], range(100, 7000, 50)], ids=str)
def test_strays_are_kept_and_move_nothing(ahead, retain, places):
    times = steady(60)
    times[list(places)] += ahead + HOUR
    summary = saved(times, retain=retain)
    in_range = (times > START + 50 * 60 - 1) & (times < START + HOUR)
    for each in (summary, Summary.load("s.sc")):
        assert recent(each) == pytest.approx(in_range.sum(), abs=2)
        assert each.counts()[0]["count"] == 7200
    assert ok("info", "s.sc", "--json").json["future_events"] == len(places)


def test_ingest_and_queries_report_a_stray():
    times = steady(60)
    times[3000] += 8 * HOUR
    pd.DataFrame({"x": 1, "t": times}).to_csv("a.csv", index=False)
    said = "1 event is stamped in the future"
    assert said in ok("ingest", "a.csv", "--time", "t", "--state", "s.sc").err
    assert said in ok("counts", "s.sc", "--last", "10m").err


@pytest.mark.parametrize("gap", [2 * HOUR, YEAR])
def test_a_real_gap_is_believed(gap):
    assert recent(saved(np.append(steady(60), gap + steady(1, 60)))) == 120


@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
def test_now_depends_neither_on_batches_nor_on_restarts():
    rng = np.random.default_rng(0)
    times = steady(30) + 8 * HOUR * (rng.random(3600) < 0.03)
    saved(times)
    whole, summary = ok("info", "s.sc", "--json").json, Summary()
    for part in np.split(times, np.sort(rng.choice(3600, 25, replace=False))):
        summary.add(blobs(len(part)), times=part)
        summary.save("s.sc")
        summary = Summary.load("s.sc")
    parts = ok("info", "s.sc", "--json").json
    assert [parts[name] == whole[name] for name in ("newest", "future_events")] == [True] * 2


def test_a_watch_is_neither_set_off_nor_blinded_by_a_stray():
    summary, watch = Summary(), ("watch", "s.sc", "--last", "10m", "--once", "-o", "alerts.jsonl")
    for first in range(0, 70, 10):
        times, points = steady(10, first), blobs(1200, first, PLACES[:2])
        if first == 20:
            times[-1] += 8 * HOUR
        if first == 50:
            points[::6] += 100
        summary.add(points, times=times)
        summary.save("s.sc")
        ok(*watch)
    sent = [json.loads(line) for line in Path("alerts.jsonl").read_text().splitlines()]
    assert {(each["change"], each["since"][11:16]) for each in sent} == {("appeared", "00:50")}


@pytest.mark.parametrize("count", [90, 9000], ids=["stored", "sampled"])
@pytest.mark.parametrize(
    ("since", "until"), [(120, 180), (30, 90)], ids=["past the end", "before the start"]
)
def test_flat_traffic_shows_no_change_where_a_range_overhangs(count, since, until):
    times = START + np.arange(150 * count) * (60 / count)
    saved(times, size=512, max_k=4)
    answer = changes("--since", START + 60 * since, "--until", START + 60 * until)
    assert (answer["changes"], answer["comparable"]) == ([], True)
    assert answer["weight"] == pytest.approx(count * (min(until, 150) - since), rel=0.05)


def test_a_stray_in_the_past_does_not_stretch_the_baseline():
    times = steady(90)
    times[4000] -= YEAR
    saved(times)
    assert changes("--last", "1h")["changes"] == []


def test_a_real_rise_is_found_in_an_unfinished_range():
    saved(np.append(steady(120), steady(20, 120, rate=6)))
    answer = changes("--since", START + 2 * HOUR, "--until", START + 3 * HOUR)
    assert [each["change"] for each in answer["changes"]] == ["grew"] * 4


def test_equal_events_have_not_moved_however_they_are_scaled():
    rng, places = np.random.default_rng(0), [[0.1, 7.3], [1 / 3, 2.2], [5.7, 0.9], [9.1, 4.4]]
    saved(steady(20), np.array(places)[rng.integers(4, size=2400)], scale="standard")
    assert changes("--last", "10m")["changes"] == []


def test_a_watch_that_catches_up_sees_a_gap_in_a_sampled_stream():
    summary, watch = Summary(size=256, max_k=4), ("watch", "s.sc", "--last", "10m", "--once")
    for first in (0, 90):
        summary.add(blobs(48_000, first), times=steady(40, first, rate=20))
        summary.save("s.sc")
        ok(*watch, "--against", "previous", "-k", 4, "-o", "alerts.jsonl")
    sent = [json.loads(line) for line in Path("alerts.jsonl").read_text().splitlines()]
    found = {(each["change"], each["since"][11:16]) for each in sent}
    assert found == {("vanished", "00:40"), ("appeared", "01:30")}
