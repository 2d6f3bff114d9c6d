"""`against`: the range before, the same range long ago, any other range, or another file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import DataError, Summary, UsageError
from tests.serving import served
from tests.support import HOUR, PLACES, START, blobs, ok, refused, summary_of

DAY = 24 * HOUR


def told(changes):
    return [(c["change"], round(c["before"]), round(c["after"])) for c in changes]


def hourly(counts, start=START, **options):
    times = [start + HOUR * (at + np.arange(count) / count) for at, count in enumerate(counts)]
    summary = summary_of(blobs(sum(counts), 0, PLACES[:1]), times=np.concatenate(times), **options)
    summary.save("s.sc")
    return summary


def test_a_daily_peak_is_a_change_from_the_hour_before_but_not_from_the_day_before():
    summary = hourly(([100] * 9 + [600] + [100] * 14) * 2)
    peak = {"since": START + 33 * HOUR, "until": START + 34 * HOUR, "k": 1}
    assert told(summary.changes(**peak, against="previous")) == [("grew", 100, 600)]
    assert summary.changes(**peak) == []
    found = summary.changes(**peak, against="1d")
    assert (found, found.total["before"], found.total["exact"]) == ([], 600, True)
    assert found.baseline == {"since": "2023-11-15T09:00:00Z", "until": "2023-11-15T10:00:00Z"}


def test_a_day_ago_is_by_the_local_clocks():
    start = pd.Timestamp("2024-03-30", tz="Europe/Paris").timestamp()
    summary = hourly([50] * 48, start, tz="Europe/Paris")
    found = summary.changes(since="2024-03-31T09:00", until="2024-03-31T10:00", against="1d", k=1)
    assert found.baseline["since"] == "2024-03-30T09:00:00+01:00"
    short = summary.changes(since="2024-03-31T12:00", until="2024-03-31T23:00", against="1d", k=1)
    assert short.total["before"] == short.total["after"] == 550


@pytest.mark.parametrize("between", ["..", "/"])
def test_another_range_is_compared_by_rate(between):
    hourly([300, 300, 300, 50, 900, 300])
    against = "--against", f"2023-11-15T00:00{between}2023-11-15T03:00"
    flags = "--since", START + 4 * HOUR, "--until", START + 5 * HOUR, "-k", 1, *against
    (change,) = ok("changes", "s.sc", *flags, "--json").json["changes"]
    assert (told([change]), change["scaled"], change["exact"]) == (
        [("grew", 300, 900)],
        True,
        False,
    )
    assert "weight ~300 to 900" in ok("changes", "s.sc", *flags).out
    assert "no change" in ok("changes", "s.sc", "--since", START + 5 * HOUR, "-k", 1, *against).out


def test_a_baseline_that_makes_no_sense_is_refused():
    summary = hourly([300] * 4)
    for code, words, *flags in (
        (2, "overlaps the range", "--last", "2h", "--against", "1h"),
        (1, "nothing in the baseline, 1w,", "--last", "1h", "--against", "1w"),
        (2, "must start before it ends", "--last", "1h", "--against", "2023-11-15..2023-11-14"),
        (2, "there is no file 'old.sc'", "--against", "old.sc"),
        (2, "--last-events has no times", "--last-events", 9, "--against", "1h"),
        (2, "--half-life needs a baseline", "--half-life", "1h", "--against", "s.sc"),
        (2, "s.sc has settled it", "--features", "x"),
    ):
        refused(code, words, "changes", "s.sc", *flags)
    with pytest.raises(UsageError, match="against='1h' needs the events' times"):
        summary_of(blobs(99)).changes(last="1m", against="1h")
    with pytest.raises(DataError, match="is of other features"):
        summary.changes(against=summary_of(np.ones((9, 3))))
    with pytest.raises(DataError, match="holds no events"):
        summary.changes(against=Summary())


@pytest.mark.slow
def test_a_server_opens_no_file_for_its_callers():
    hourly([300] * 3).save("other.sc")
    with served() as client:
        refusal = client.get("/v1/changes?last=1h&against=other.sc")
        assert (refusal.status_code, refusal.json()["detail"][:24]) == (
            400,
            "against must be usual, p",
        )
        assert client.get("/v1/changes?last=1h&against=2h").json()["total"]["before"] == 300


@pytest.mark.parametrize(
    ("counts", "hours"),
    [([600] * 5, 1), ([30] * 96, 24), ([30] * 10, 5)],
    ids=["hour", "day", "half"],
)
def test_with_no_range_the_latest_that_holds_enough(counts, hours):
    extent = hourly(counts).changes().range
    length = pd.Timestamp(extent["until"]) - pd.Timestamp(extent["since"])
    assert length.total_seconds() == pytest.approx(hours * HOUR, rel=0.01)


def test_with_no_times_the_later_half():
    found = summary_of(np.vstack([blobs(500, 0, PLACES[:2]), blobs(500, 1, PLACES[1:3])])).changes()
    assert sorted(change["change"] for change in found) == ["appeared", "vanished"]
    assert found.range == {"first_event": 501, "last_event": 1000}


def table(path, count, seed, extra=0):
    points = np.vstack([blobs(count, seed, PLACES[:2]), blobs(extra, seed, PLACES[3:])])
    frame = pd.DataFrame(points * [1, 1000], columns=["size", "bytes"])
    frame.sample(frac=1, random_state=0).to_csv(path, index=False)


@pytest.mark.parametrize("new", ["new.csv", "new.sc"])
@pytest.mark.parametrize("old", ["old.csv", "old.sc"])
def test_another_table_is_compared_by_shares_in_the_same_units(new, old):
    table("old.csv", 4000, 0), table("new.csv", 1000, 1, extra=100), table("same.csv", 900, 2)
    for name in ("old", "new"):
        ok(
            "ingest",
            f"{name}.csv",
            "--state",
            f"{name}.sc",
            "--features",
            "size,bytes",
            "--scale",
            "standard",
        )
    report = ok("changes", new, "--against", old, "--json").json
    assert (told(report["changes"]), report["baseline"]["source"]) == ([("appeared", 0, 100)], old)
    assert ok("changes", "same.csv", "--against", old, "--json").json["changes"] == []


def log(path, day, seconds, *kinds):
    """Each kind is a text, and how many of it come a minute."""
    timed = sorted(
        (60 * n / rate, text.format(name=["ann", "bob", "cy", "di", "ed"][n % 5], n=n))
        for text, rate in kinds
        for n in range(int(seconds / 60 * rate))
    )
    stamps = (pd.Timestamp(day) + pd.Timedelta(seconds=at) for at, _ in timed)
    Path(path).write_text(
        "".join(f"{s:%Y-%m-%d %H:%M:%S} {t}\n" for s, (_, t) in zip(stamps, timed, strict=True))
    )


def test_another_log_is_compared_by_rate_whatever_its_own_patterns_are_called():
    served_, cached = "INFO request {n} was served", "INFO the cache of {n} is warm"
    log(
        "old.log",
        "2024-03-01",
        3600,
        ("INFO user {name} has logged in", 10),
        (served_, 60),
        (cached, 20),
    )
    log(
        "new.log",
        "2024-03-02",
        600,
        ("INFO user bob has logged in", 10),
        (served_, 180),
        ("ERROR disk {n} is full", 0.2),
    )
    changes = ok("changes", "new.log", "--against", "old.log", "--json").json["changes"]
    assert {c["template"]: (c["change"], c["new"], c["after"]) for c in changes} == {
        "<*> INFO request <*> was served": ("grew", False, 1800),
        "<*> ERROR disk <*> is full": ("appeared", True, 2),
        "<*> INFO the cache of <*> is warm": ("vanished", False, 0),
    }
    assert next(c["before"] for c in changes if c["change"] == "grew") == pytest.approx(600, abs=2)


def test_python_takes_a_summary_or_its_path():
    old, new = summary_of(blobs(900, 0, PLACES[:3])), summary_of(blobs(600, 1, PLACES[:2]))
    old.save("old.sc")
    verdicts = [
        [c["change"] for c in new.changes(against=each)] for each in (old, "old.sc", Path("old.sc"))
    ]
    assert verdicts == [["grew", "grew", "vanished"]] * 3


def test_a_folder_called_previous_is_not_the_baseline():
    hourly([300] * 3)
    Path("previous").mkdir()
    assert ok("changes", "s.sc", "--last", "1h", "--json").json["total"]["before"] == 300


def test_python_says_what_is_wrong_with_a_baseline():
    summary = hourly([30] * 72)
    for against, words in (("old.sc", "there is no file 'old.sc'"), (np.ones(3), "not a ndarray")):
        with pytest.raises(UsageError, match=words):
            summary.changes(against=against)
    with pytest.raises(UsageError, match="against='1d' needs the events' times"):
        summary_of(blobs(99)).changes(against="1d")
    assert summary.changes(against="6h").total["after"] == 180
    with pytest.warns(UserWarning, match="begins after the newest event"):
        future = summary.changes(since="2030-01-01")
    assert (future.baseline, str(future)) == (None, "not compared")


def test_the_quiet_start_of_a_log_counts_toward_its_length():
    log("old.log", "2024-03-01", 3600, ("INFO request {n} was served", 20))
    log("quiet.log", "2024-03-02 00:00", 2400, ("INFO request {n} was served", 0.5))
    log("busy.log", "2024-03-02 00:40", 600, ("INFO request {n} was served", 98))
    Path("new.log").write_text(Path("quiet.log").read_text() + Path("busy.log").read_text())
    for source in ("new.log", "n*.log"):
        outcome = ok("changes", source, "--against", "old.log", "--json")
        assert (outcome.json["changes"], outcome.json["range"]["since"]) == (
            [],
            "2024-03-02T00:00:00Z",
        )
        assert "as a log in the layout" in outcome.err


def test_a_filter_on_two_sources_does_not_hide_a_change_in_how_much_passes_it():
    for name, rare in (("old", 400), ("new", 100)):
        frame = pd.DataFrame(blobs(4000, rare, PLACES[:1]), columns=["x", "y"])
        # The rare events of the new file come in a quarter of its time.
        tiers = np.where((frame.index % 10 == 0) & (frame.index < 10 * rare), "rare", "usual")
        frame.assign(tier=tiers, t=START + frame.index).to_csv(f"{name}.csv", index=False)
    flags = (
        "new.csv",
        "--against",
        "old.csv",
        "--where",
        'tier == "rare"',
        "--features",
        "x,y",
        "--json",
    )
    for times in ((), ("--time", "t")):
        assert told([ok("changes", *flags, *times).json["total"]]) == [("shrank", 400, 100)]


def test_a_tables_own_time_is_found_whatever_the_order_of_its_rows():
    frame = pd.DataFrame(
        np.vstack([blobs(600, 0, PLACES[:1]), blobs(600, 1, PLACES[:2])]), columns=["x", "y"]
    )
    frame["seen"] = pd.to_datetime(START + np.arange(1200), unit="s")
    frame[::-1].assign(time=1.5).to_csv("e.csv", index=False)
    outcome = ok("changes", "e.csv", "--json")
    assert "taking seen as the time" in outcome.err
    assert sorted(change["change"] for change in outcome.json["changes"]) == ["appeared", "shrank"]
    frame.assign(born=frame["seen"]).to_csv("two.csv", index=False)
    assert "first_event" in ok("changes", "two.csv", "--json").json["range"]


@pytest.mark.parametrize("step", [1, 900])
def test_a_busy_file_ends_one_step_after_its_last_time_however_round_that_is(step):
    def busy(last, count):
        times = np.repeat(START + last - step * np.arange(count)[::-1], 500)
        return summary_of(blobs(len(times), 0, PLACES[:1]), times=times)

    busy(DAY, 20).save("old.sc")
    found = busy(2 * DAY + step, 10).changes(against="old.sc", k=1)
    assert (list(found), found.total["before"]) == ([], pytest.approx(5000))
