"""`--tz`: times with no zone, and local periods."""

import json
import pickle
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcore import Summary
from streamcore.records.periods import Step
from streamcore.records.times import TimeStyle, as_times, iso, moment
from tests.serving import served
from tests.support import ok, refused, taken

PARIS, HOUR = "Europe/Paris", 3_600_000_000
ZONES = [
    PARIS,
    "Asia/Kolkata",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "America/Havana",
    "America/St_Johns",
    "-03:30",
]


def hours(*clocks, previous=None):
    """On the night when Paris went from 03:00 back to 02:00, at 01:00 UTC."""
    column = pa.array([f"2024-10-27 {clock}" for clock in clocks])
    return " ".join(iso(time)[11:16] for time in as_times(column, TimeStyle(zone=PARIS), previous))


def test_the_repeated_hour():
    assert hours("02:10", "02:50", "02:20", "02:55", "03:05") == "00:10 00:50 01:20 01:55 02:05"
    assert (
        hours("02:30", "02:29", "02:59", "02:00", "02:58", "02:01")
        == "00:30 00:29 00:59 01:00 00:58 01:01"
    )
    assert hours("01:00", "02:00", "02:00", "03:00") == "23:00 00:00 01:00 02:00"
    assert hours("01:59", "02:00", "02:00", "02:01") == "23:59 00:00 00:00 00:01"
    assert (
        hours("03:10", "02:40", "02:10", "02:40", "02:10", "01:40")
        == "02:10 01:40 01:10 00:40 00:10 23:40"
    )
    assert hours("02:30", previous=moment("2024-10-27T01:10Z", "previous")) == "01:30"


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_batches_do_not_move_the_repeated_hour(batch):
    times = pd.date_range("2024-10-26T23:30Z", periods=50, freq="4min")
    frame = pd.DataFrame({"x": 1.0, "t": times.tz_convert(PARIS).tz_localize(None)})
    summary = Summary(tz=PARIS)
    for start in range(0, len(frame), batch):
        summary.add(frame[start : start + batch], times="t")
    assert [(row["start"][11:], row["count"]) for row in summary.counts(every="1h")] == [
        ("01:00:00+02:00", 8), ("02:00:00+02:00", 15), ("02:00:00+01:00", 15), ("03:00:00+01:00", 12)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("value", "expected"),
    [("2024-03-31 02:30", "2024-03-31T01:30"), ("2024-07-01", "2024-06-30T22:00"), (date(2024, 1, 1), "2023-12-31T23:00"),
     (datetime(2050, 7, 1, 12), "2050-07-01T10:00"), ("2024-07-01T12:00Z", "2024-07-01T12:00"), (0, "1970-01-01T00:00"),
     (pd.Timestamp("2024-07-01 12:00", tz="Asia/Tokyo"), "2024-07-01T03:00"), ("1719835200", "2024-07-01T12:00")],
)  # fmt: skip
def test_only_times_with_no_zone_are_local(value, expected):
    assert iso(moment(value, "since", PARIS))[:16] == expected


@pytest.mark.parametrize("zone", [*ZONES, "Pacific/Apia", "America/Sao_Paulo"])
def test_every_time_is_in_its_period(zone):
    times = np.arange(moment("2010-01-01", ""), moment("2012-01-09", ""), 17 * 60_000_000 + 1)
    for step in (
        *(Step(int(h * HOUR), False, zone) for h in (0.25, 7 / 60, 1, 1.5, 6, 24, 168)),
        Step(1, True, zone),
    ):
        numbers = step.numbers(times)
        assert (np.diff(numbers) >= 0).all()
        assert ((step.starts(numbers) <= times) & (times < step.starts(numbers + 1))).all()


def visits(count=40_000, days=12):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-10-24", tz="UTC") + pd.to_timedelta(
        np.sort(rng.integers(0, days * 86_400, count)), "s"
    )
    return pd.DataFrame(
        {"x": rng.normal(size=count), "t": times, "shop": rng.choice(["a", "b"], count)}
    )


def by_day(frame, zone):
    days = frame.groupby(frame.t.dt.tz_convert(zone).dt.date).size()
    return {str(day): count for day, count in days.items()}


def summary_of(frame, **options):
    summary = Summary(features="x", size=128, max_k=2, **options)
    summary.add(frame, times="t")
    return summary


@pytest.mark.parametrize("zone", ZONES[:4])
@pytest.mark.parametrize("options", [{}, {"by": "shop"}, {"by": "shop", "resolution": "day"}])
def test_local_days_are_exact(zone, options):
    rows = summary_of(frame := visits(), tz=zone, **options).counts(every="day")
    assert {row["start"][:10]: row["count"] for row in rows} == by_day(frame, zone)
    assert all(row["exact"] and row["start"][11:19] == "00:00:00" for row in rows)


def test_days_that_cut_slices_have_intervals():
    summary = summary_of(frame := visits(), by="shop", resolution="day")
    rows, truth = summary.counts(every="day", tz="Asia/Kolkata"), by_day(frame, "Asia/Kolkata")
    assert not any(row["exact"] for row in rows[:10])
    covered = [row["interval"][0] <= truth[row["start"][:10]] <= row["interval"][1] for row in rows]
    assert np.mean(covered) > 0.75


def test_summaries_of_different_zones_merge():
    frame = visits()
    for order in (1, -1):
        zones = ["Asia/Kathmandu", None][::order]
        first, second = (
            summary_of(frame[at::2], by="shop", tz=zone) for at, zone in enumerate(zones)
        )
        first.merge(second)
        rows = first.counts(every="day", tz=PARIS)
        assert {row["start"][:10]: row["count"] for row in rows if row["exact"]} == by_day(
            frame, PARIS
        )


@pytest.mark.parametrize("options", [{"features": "x,hour(paid)"}, {"keep": "paid"}])
def test_those_that_read_another_field_by_their_zones_do_not(options):
    columns = {"x": [1.5, 2], "paid": ["13/01/2024 10:00", "14/01/2024 23:30"]}
    first, second = (Summary(tz=zone, **options) for zone in (PARIS, None))
    for each in (first, second):
        each.add(columns)
    with pytest.raises(ValueError, match="differ in tz"):
        first.merge(second)


def test_an_answer_keeps_its_zone():
    summary = summary_of(frame := visits(5000), tz=PARIS)
    for zone, asked in ((PARIS, {}), ("Asia/Tokyo", {"tz": "Asia/Tokyo"})):
        starts, weights = pickle.loads(pickle.dumps(summary.kmeans(1, **asked))).over_time("day")
        assert dict(
            zip(map(str, starts.astype("M8[D]")), weights[:, 0].round(), strict=True)
        ) == by_day(frame, zone)


def test_the_commands():
    frame = visits()
    frame.assign(t=frame.t.dt.tz_convert(PARIS).dt.strftime("%d.%m.%Y %H:%M:%S")).to_csv(
        "v.csv", index=False
    )
    truth, flags = by_day(frame, PARIS), ("--time", "t", "--tz", PARIS, "--size", 128)
    periods = ok("cluster", "v.csv", *flags, "-k", 2, "--every", "day", "--json").json["periods"]
    assert [each["start"] for each in periods[3:5]] == [
        "2024-10-27T00:00:00+02:00",
        "2024-10-28T00:00:00+01:00",
    ]
    assert [each["count_interval"] for each in periods] == [
        [count, count] for count in truth.values()
    ]
    ok("ingest", "v.csv", *flags, "--state", "s.sc")
    day = "counts", "s.sc", "--since", "2024-10-27", "--until", "2024-10-28", "--json"
    assert ok(*day).json["counts"][0]["count"] == truth["2024-10-27"]
    assert ok(*day, "--tz", "UTC").json["counts"][0]["count"] == by_day(frame, "UTC")["2024-10-27"]
    assert len(ok(*day, "--every", "1h").json["counts"]) == 25
    weeks = ok("query", "s.sc", "-k", 2, "--every", "week", "--tz", "+05:45", "--json").json[
        "periods"
    ]
    assert weeks[1]["start"] == "2024-10-28T00:00:00+05:45"
    for zone in ("Mars", "Europe", "../x", "+25:00", ""):
        refused(2, "--tz must be a zone", *day, "--tz", zone)


def test_patterns_by_local_day():
    frame = visits(3000)
    frame.t.dt.strftime("%Y-%m-%dT%H:%M:%SZ ready").to_csv("a.log", index=False, header=False)
    ok("ingest", "a.log", "--layout", "auto", "--state", "s.sc")
    for source in ("a.log", "s.sc"):
        flags = "patterns", source, "--tz", "Asia/Kathmandu", "--every", "day"
        (found,) = ok(*flags, "--json").json["patterns"]
        assert {p["start"][:10]: p["count"] for p in found["periods"] if p["exact"]} == by_day(
            frame, "Asia/Kathmandu"
        )
        assert (
            f"{frame.t.max().tz_convert('Asia/Kathmandu'):%F %T} Asia/Kathmandu" in ok(*flags).out
        )


@pytest.mark.slow
def test_the_service():
    summary_of(frame := visits(3000), tz=PARIS).save("s.sc")
    with served() as client:
        for zone, asked in ((PARIS, {}), ("Asia/Tokyo", {"tz": "Asia/Tokyo"})):
            for route, key in (("counts", "counts"), ("clusters", "periods")):
                rows = client.get(f"/v1/{route}", params={"every": "day", **asked}).json()[key]
                assert {row["start"][:10]: row["count"] for row in rows} == by_day(frame, zone)
        assert client.get("/v1/counts", params={"tz": "Mars"}).status_code == 400


def test_a_start_and_a_stop_with_no_zone():
    # One message an hour, from midnight UTC on 1 March 2024. Paris is an hour ahead.
    messages = [
        {
            "partition": 0,
            "offset": n,
            "timestamp": 1_709_251_200_000 + n * 3_600_000,
            "value": f'{{"x":{n}}}',
        }
        for n in range(24)
    ]
    lines = [{"streamcore_recording": 1, "topic": "events"}, *messages]
    Path("r.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    noon, two = "2024-03-01T12:00", "2024-03-01T14:00"
    ingest = "ingest", "r.jsonl", "--features", "x", "--state"
    ok(*ingest, "s.sc", "--tz", PARIS, "--start", noon, "--stop", two)
    assert taken() == [11, 12]
    ok("ingest", "--state", "s.sc")
    assert taken() == [11, 12]
    for zone, hours_taken in (([], [12, 13]), (["--tz", "Asia/Tokyo"], [3, 4])):
        ok(*ingest, name := f"{hours_taken[0]}.sc", *zone, "--start", noon, "--stop", two)
        assert taken(name) == hours_taken
    ok("merge", "s.sc", "3.sc", "-o", "both.sc")
    refused(1, "both hold", "merge", "s.sc", "12.sc", "-o", "both.sc")
    for zone, hours_taken in (([], [11, 12]), (["--tz", "UTC"], [12, 13])):
        ok(
            "assign",
            "s.sc",
            "r.jsonl",
            "-k",
            1,
            *zone,
            "--start",
            noon,
            "--stop",
            two,
            "-o",
            "o.csv",
        )
        assert pd.read_csv("o.csv").x.tolist() == hours_taken
    ok("assign", "s.sc", "r.jsonl", "-k", 1, "--tz", "UTC", "--stop", two, "-o", "o.csv")
    assert pd.read_csv("o.csv").x.tolist() == [11, 12, 13]
