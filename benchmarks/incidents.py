"""Incidents at the default settings: those of real series, false alarms, and the time of a check."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA, FLIGHT_FEATURES
from benchmarks.streams import DAY, HOUR, START
from benchmarks.support import Summary, command, in_own_process, report, summarise

SKIPPED_HOURS = 72


def spans(summary, **options):
    """Each incident's first second, and the one after its last."""
    return [
        (
            pd.Timestamp(each["since"]).timestamp(),
            pd.Timestamp(each["until"]).timestamp() if each["until"] else np.inf,
        )
        for each in summary.incidents(**options)
    ]


def overlap(one, other, slack=0):
    return one[0] < other[1] + slack and one[1] > other[0] - slack


def joined(hours, start):
    """Hours that are up to three apart are one incident."""
    runs = np.split(hours, np.flatnonzero(np.diff(hours) > 3) + 1) if len(hours) else []
    return [(start + HOUR * run[0], start + HOUR * (run[-1] + 1)) for run in runs]


def bench_counts():
    """Each series becomes events with one feature of noise, whose alarms count too."""
    found = labelled = false = weeks = by_previous = 0
    for path in sorted((DATA / "counts").glob("*.csv.gz")):
        name, table, rng = path.name[:-7], pd.read_csv(path), np.random.default_rng(0)
        counts = (table["count"] / (20 if name == "taxi" else 1)).round().to_numpy(int)
        start = pd.Timestamp(table.hour[0]).timestamp()
        hours = np.repeat(np.arange(len(counts)), counts)
        times = np.sort(start + HOUR * (hours + rng.random(len(hours))))
        ours = spans(summarise(rng.lognormal(size=(len(times), 1)), times))
        ours, labels = (
            [each for each in some if each[1] > start + SKIPPED_HOURS * HOUR]
            for some in (ours, joined(np.flatnonzero(table.incident), start))
        )
        hits = sum(any(overlap(each, label, HOUR) for each in ours) for label in labels)
        wrong = sum(not any(overlap(each, label, HOUR) for label in labels) for each in ours)
        target = ">= 5" if name == "taxi" else None
        report(f"{name}: found, of {len(labels)}", hits, target, f"{wrong} false alarms")
        found, labelled, false = found + hits, labelled + len(labels), false + wrong
        weeks += (len(counts) - SKIPPED_HOURS) / 168
        larger, smaller = (pick(counts[1:], counts[:-1]) for pick in (np.maximum, np.minimum))
        differs = (larger > 1.25 * smaller) & (larger - smaller > 3.9 * np.sqrt(larger + smaller))
        by_previous += (differs & (table.incident[1:] == 0))[SKIPPED_HOURS:].sum()
    report(f"labelled incidents found, of {labelled}", found, ">= 23")
    note = f"{by_previous / weeks:.0f} if each total is set against the hour before"
    report("false alarms a series-week", false / weeks, "<= 0.5", note)


def bench_flights():
    flights = pd.read_csv(DATA / "nycflights13/flights.csv.zip").sort_values("time_hour")
    blizzard = [pd.Timestamp(f"2013-02-{end}Z").timestamp() for end in ("08T12:00", "10T00:00")]
    for name, options in (
        ("features chosen, gaps filled", {}),
        ("features named, gaps rejected", {"features": FLIGHT_FEATURES}),
    ):
        summary = Summary(by="origin", tz="America/New_York", **options)
        summary.add(flights, times="time_hour", on_error="skip")
        ours = spans(summary)
        count = sum(overlap(each, blizzard) for each in ours)
        report(f"flights, {name}: the blizzard's", count, ">= 1")
        report("  and it is not split", count, "<= 1")
        report("  incidents a week", len(ours) / (365 / 7), "<= 1", f"{len(ours)} in all")


def requests(rng, start, seconds, rate, keys, burstiness=0.0):
    """With a daily rhythm, keys of uneven size, and three routes of different speeds."""
    minutes = start + np.arange(0, seconds, 60)
    rates = rate * 60 * (1 + 0.7 * np.sin(2 * np.pi * minutes / DAY))
    rates *= np.exp(burstiness * np.repeat(rng.normal(size=len(minutes)), 30)[: len(minutes)])
    times = np.repeat(minutes, rng.poisson(rates))
    times = np.sort(times + 60 * rng.random(len(times)))
    shares = 1 / np.sqrt(np.arange(1, keys + 1))
    routes = rng.choice(3, len(times), p=[0.6, 0.35, 0.05])
    return pd.DataFrame(
        {
            "time": times,
            "key": rng.choice(keys, len(times), p=shares / shares.sum()),
            "ms": np.array([20, 150, 2000])[routes] * rng.lognormal(0, 0.5, len(times)),
            "bytes": np.array([900, 30_000, 4000])[routes] * rng.lognormal(0, 1, len(times)),
        }
    )


def surge(events, rng):
    return pd.concat([events, events[events.key == 1], events[events.key == 1]])


def outage(events, rng):
    return events[events.key != 2]


def slowdown(events, rng):
    return events.assign(ms=events.ms * np.where(events.key == 0, 3, 1))


def timeouts(events, rng):
    return events.assign(ms=np.where(rng.random(len(events)) < 0.01, 30_000, events.ms))


def bench_made_up():
    """In each stream's second half, each of four faults lasts for two hours."""
    for name, every, days, rate, keys, burstiness, options in (
        ("8 keys, hourly", "1h", 28, 2, 8, 0, {}),
        ("8 keys, bursty, hourly", "1h", 28, 2, 8, 0.2, {}),
        ("8 keys, bursty, by 10 minutes", "10m", 14, 2, 8, 0.2, {}),
        ("8 keys, bursty, by the minute", "1m", 7, 5, 8, 0.1, {"resolution": "1m"}),
        ("100 keys, hourly", "1h", 10, 4, 100, 0.1, {}),
    ):
        rng = np.random.default_rng(0)
        events, planted = requests(rng, START, days * DAY, rate, keys, burstiness), []
        for place, fault in enumerate((surge, outage, slowdown, timeouts)):
            since = (START + days * DAY * (0.5 + 0.11 * place)) // HOUR * HOUR
            during = events.time.between(since, since + 2 * HOUR)
            events = pd.concat([events[~during], fault(events[during], rng)])
            planted.append((since, since + 2 * HOUR))
        summary = Summary(features="ms,bytes", by="key", **options)
        summary.add(events.sort_values("time"), times="time")
        ours = spans(summary, every=every)
        false = sum(not any(overlap(each, fault) for fault in planted) for each in ours)
        counts = [sum(overlap(each, fault) for each in ours) for fault in planted]
        report(f"{name}: faults that are one incident, of 4", counts.count(1), ">= 4", str(counts))
        report("  false alarms a week", false / (days / 7), note=f"{false} in all")


def bench_speed():
    """A whole run of `watch --once`, from the start of its process, for one period that is due."""
    for hours in (3, 30):
        rng = np.random.default_rng(0)
        summary = Summary(features="ms,bytes", by="key", resolution="1m")
        for hour in range(hours):
            summary.add(requests(rng, START + hour * HOUR, HOUR, 200, 1000), times="time")
        with tempfile.TemporaryDirectory() as folder:
            path, alerts = Path(folder, "s.sc"), Path(folder, "alerts.jsonl")
            watch = command(
                "watch", path, "--every", "1m", "--on", "vanished,moved", "-o", alerts, "--once"
            )
            seconds = []
            for minute in range(4):
                events = requests(rng, START + hours * HOUR + 60 * minute, 60, 200, 1000)
                summary.add(outage(events, rng) if minute >= 2 else events, times="time")
                summary.save(path)
                seconds.append(in_own_process(watch)[0])
            sent = [json.loads(line) for line in alerts.read_text().splitlines()]
        name = f"1,000 keys, {summary.count:,} events in {hours} hours"
        report(f"{name}: seconds", max(seconds[1:3]), "< 6")
        report("  with an incident to describe", seconds[3], "< 6", sent[0]["summary"][:60])
