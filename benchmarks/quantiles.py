"""Quantiles by key and hour against the full data, beside a KLL sketch for each key and hour."""

import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
from datasketches import kll_floats_sketch

from benchmarks.datasets import FLIGHT_FEATURES, flight_times, flights
from benchmarks.streams import DAY, HOUR, START
from benchmarks.support import best_time, report
from streamcore import Summary

LATENCIES = {
    "log-normal 0.6": lambda rng, count: rng.lognormal(4, 0.6, count),
    "log-normal 1": lambda rng, count: rng.lognormal(4, 1, count),
    "5% slow": lambda rng, count: rng.lognormal(np.where(rng.random(count) < 0.05, 6.5, 4), 0.4),
    "0.6% stalled": lambda rng, count: rng.lognormal(
        np.where(rng.random(count) < 0.006, 7, 4), 0.4
    ),
    "Pareto 2": lambda rng, count: 20 * (1 + rng.pareto(2, count)),
}
_KLL_DEFAULT, _KLL_MOST = 200, 65_535
_FEW = 0.1


def requests(latencies, keys=8, hours=96, count=6_000_000):
    """Tenants of unequal size and speed, which all slow down by day."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, keys + 1)
    tenants = rng.choice(keys, count, p=shares / shares.sum())
    times = np.sort(rng.uniform(0, hours * HOUR, count))
    slowness = rng.lognormal(0, 0.5, keys)[tenants] * (1 + 0.2 * np.sin(2 * np.pi * times / DAY))
    columns = {
        "latency": LATENCIES[latencies](rng, count) * slowness,
        "bytes": rng.lognormal(8, 1, count),
        "cpu": rng.normal(50, 10, count),
        "key": pd.Categorical.from_codes(tenants, [f"t{key}" for key in range(keys)]),
        "t": START + times,
    }
    return pd.DataFrame(columns)


def summary_of(frame, **options):
    summary, table = Summary(by="key", **options), pa.table(frame)
    for start in range(0, len(table), 65_536):
        summary.add(table[start : start + 65_536], times="t")
    return summary


def judge(name, frame, summary, field="latency", has_ties=False, has_target=True):
    """Only the figures that are estimates count. The target is for a feature by key and hour."""
    periods = frame[field].groupby([frame.key, (frame.t // HOUR * HOUR).astype(int)])
    values = {group: own.to_numpy() for group, own in periods}
    found = pd.DataFrame(summary.quantiles(field, by="key", every="1h"))
    starts = pd.to_datetime(found.start).dt.as_unit("s").astype(int)
    found["group"] = [(key["key"], start) for key, start in zip(found.key, starts, strict=True)]
    found["true"] = [
        np.quantile(values[group], q, method="inverted_cdf")
        for group, q in zip(found.group, found.q, strict=True)
    ]
    wrong = np.count_nonzero(found.exact & (found.value != found.true))
    report(f"{name}: wrong exact figures", wrong, "<= 0", f"of {found.exact.sum()}")
    p50, p99 = (found[~found.exact & (found.q == q)] for q in (0.5, 0.99))
    # Where nearly all figures are exact or withheld, the few estimates say little.
    has_target = has_target and p99.value.count() > _FEW * np.count_nonzero(found.q == 0.99)
    most, fewest_covered, most_covered = ("<= 3", ">= 87", "<= 95") if has_target else [None] * 3
    if (withheld := p99.value.isna()).any():
        report("  % of the estimates of p99 that are withheld", 100 * withheld.mean())
    p50, p99 = p50[p50.value.notna()], p99[~withheld]
    note = f"of {len(p99)} estimates; p50 {_error(p50.value, p50.true):.2g}"
    report("  % error of p99, median", _error(p99.value, p99.true), most, note)
    report(
        "  % of its intervals that cover", _covered(p99), fewest_covered, f"p50 {_covered(p50):.3g}"
    )
    # With ties, an interval's end is often the true value itself.
    if has_target and not has_ties:
        report("  % that cover, at most", _covered(p99), most_covered)
    fair = _kll_size(list(values.values()), summary.nbytes)
    for k, what in ((_KLL_DEFAULT, "its default k"), (fair, f"equal memory, k = {fair}")):
        sketches = {group: _sketch(own, k) for group, own in values.items()}
        theirs = [sketches[group].get_quantile(0.99, inclusive=True) for group in p99.group]
        megabytes = sum(len(each.serialize()) for each in sketches.values()) / 1e6
        note = f"{megabytes:.3g} MB for one field; the summary has {summary.nbytes / 1e6:.3g}"
        report(f"  % error of KLL at {what}", _error(theirs, p99.true), note=note)


def _error(found, true):
    gaps = np.abs(np.array(found, float) - true)
    return 100 * np.median(gaps / np.maximum(np.abs(true), 1e-300))


def _covered(found):
    lows, highs = np.array(found.interval.tolist(), float).T  # An open end becomes NaN.
    return 100 * np.mean(~(found.true < lows) & ~(found.true > highs))


def _sketch(values, k):
    sketch = kll_floats_sketch(k)
    sketch.update(values.astype(np.float32))
    return sketch


def _kll_size(groups, nbytes):
    """The largest k at which the sketches of one field fit in the whole summary's memory."""
    some = groups[:: len(groups) // 50 + 1]
    low, high = 8, _KLL_MOST
    while high > 1.05 * low + 1:
        middle = round((low * high) ** 0.5)
        taken = np.mean([len(_sketch(each, middle).serialize()) for each in some]) * len(groups)
        low, high = (middle, high) if taken <= nbytes else (low, middle)
    return low


def bench_distributions():
    for latencies in LATENCIES:
        frame = requests(latencies)
        judge(latencies, frame, summary_of(frame))
    frame = requests("log-normal 0.6")
    frame["latency"] = (frame.latency / 4).round()
    judge("whole numbers", frame, summary_of(frame), has_ties=True)


def bench_roles():
    frame = requests("log-normal 1")
    judge("log-normal 1, the only feature", frame, summary_of(frame, features="latency"))
    kept = summary_of(frame, features="bytes,cpu", keep="latency")
    judge("log-normal 1, a kept field", frame, kept, has_target=False)
    with tempfile.TemporaryDirectory() as folder:
        judge("log-normal 1, with a history", frame, summary_of(frame, history=folder))


def bench_many_keys():
    frame = requests("log-normal 1", keys=1000, hours=100)
    summary = summary_of(frame)
    judge("1,000 keys", frame, summary)
    seconds = best_time(lambda: summary.quantiles("latency", by="key", every="1h"), 2)
    report("seconds for 1,000 keys by 100 hours", seconds, "<= 10")


def bench_flights():
    """An airport's hour is too small to be sampled, so the year is played in two days."""
    times = flight_times()
    played = START + (times - times.min()) / (np.ptp(times) + 1) * 2 * DAY
    frame = flights()[FLIGHT_FEATURES].assign(key=flights().origin, t=played)
    frame = frame.sort_values("t", kind="stable").reset_index(drop=True)
    summary = summary_of(frame)
    for field in ("dep_delay", "arr_delay", "air_time"):
        judge(f"flights, {field}", frame, summary, field, has_ties=True)
