"""Any hour and any key of a long stream, against the full data."""

import os
import tempfile

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans

from benchmarks.datasets import load
from benchmarks.support import best_time, in_own_process, report, summarise, timed
from streamcore import Summary
from streamcore.coreset import kmeans_cost

START, HOUR, DAY, K = 1_700_006_400, 3600, 86_400, 8
BATCH = 65_536


def day_of(day, count, width, seed=0):
    """A day's events as they arrive: busier by day, in groups whose mix shifts, and 2% late."""
    rng, fixed = np.random.default_rng([seed, day]), np.random.default_rng(seed)
    phase = np.sort(rng.random(count))
    times = START + DAY * (day + phase + 0.08 * np.sin(2 * np.pi * phase))
    if width == 3:  # Real rows, with heavy tails.
        rows = load("flights")[:, [0, 1, 3]]
        points = rows[rng.integers(len(rows), size=count)] + 0.01 * rng.normal(size=(count, 3))
    else:
        places, spreads = fixed.uniform(-2, 2, (12, width)), fixed.uniform(0.5, 2, 12)
        groups = rng.choice(12, count, p=(shares := 1 / np.arange(1, 13)) / shares.sum())
        groups = np.where(rng.random(count) < 0.2 * phase, day % 12, groups)
        points = places[groups] + spreads[groups, None] * rng.standard_normal((count, width))
    late = rng.random(count) < 0.02
    times[late] = np.maximum(START, times[late] - rng.uniform(0, 6 * HOUR, late.sum()))
    return points, times


def stream_of(count, days, width, seed=0):
    parts = [day_of(day, count // days, width, seed) for day in range(days)]
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def offline_cost(points):
    return kmeans_cost(points, KMeans(K, n_init=10, random_state=0).fit(points).cluster_centers_)


def judge_hours(name, summary, hours):
    """`hours` gives each hour's start and all its points."""
    wrong, errors, zeros, costs = 0, [], 0, []
    whole = summary.kmeans(K)
    starts, weights = whole.over_time("1h")
    by_start = dict(zip(starts.astype("datetime64[s]").astype(int).tolist(), weights, strict=True))
    for start, points in hours:
        own = summary.kmeans(K, since=start, until=start + HOUR)
        (total,) = summary.counts(since=start, until=start + HOUR)
        totals = total["count"], own.weights.sum(), by_start[start].sum()
        wrong += not (total["exact"] and np.allclose(totals, len(points), 1e-9))
        for result, found in ((whole, by_start[start]), (own, own.weights)):
            true = np.bincount(result.predict(points), minlength=K)[result.cluster_ids]
            errors += list(np.abs(found[true >= 50] / true[true >= 50] - 1))
            zeros += np.count_nonzero(found[true >= 50] == 0)
        costs.append(kmeans_cost(points, own.centers) / offline_cost(points))
    report(f"{name}: hours whose total is not exact", wrong, "<= 0", f"of {len(costs)}")
    note = f"p90 {100 * np.quantile(errors, 0.9):.3g}"
    report(f"{name}: % error of a cluster's count, median", 100 * np.median(errors), "<= 4", note)
    report(f"{name}: false zeros", zeros, "<= 0")
    report(f"{name}: an hour's cost / KMeans, median", np.median(costs), "<= 1.03")
    report(f"{name}: the worst", max(costs), "<= 1.10")


def bench_month():
    for width in (3, 16):
        points, times = stream_of(3_000_000, 30, width)
        summary, hours = summarise(points, times), (times - START) // HOUR
        each = ((START + hour * HOUR, points[hours == hour]) for hour in range(30 * 24))
        judge_hours(f"d = {width}", summary, each)
        report(f"d = {width}: megabytes in the summary", summary.nbytes / 1e6)


_INGEST = """
import os
from benchmarks.timeline import day_of
from streamcore import Summary
summary = Summary(history="{folder}/history")
for day in range(90):
    points, times = day_of(day, {count}, 16)
    for start in range(0, len(times), 65_536):
        summary.add(points[start : start + 65_536], times=times[start : start + 65_536])
    summary.save("{folder}/s.sc")
    print(os.path.getsize("{folder}/s.sc"))
"""


def bench_history():
    count = 100_000_000 // 90
    with tempfile.TemporaryDirectory() as folder:
        _, peak, sizes = in_own_process(_INGEST.format(folder=folder, count=count))
        sizes = np.array(sizes.split(), int) / 1e6
        report("history: peak megabytes, with the generator's", peak, "< 600")
        note = f"{sizes[60:].max():.0f} MB against {sizes[:30].max():.0f}"
        ratio = sizes[60:].max() / sizes[:30].max()
        report("history: largest checkpoint, last month / first", ratio, "<= 1.1", note)
        on_disk = sum(entry.stat().st_size for entry in os.scandir(f"{folder}/history"))
        report("history: megabytes of segments", on_disk / 1e6)
        summary = Summary.load(f"{folder}/s.sc")
        starts = START + HOUR * np.random.default_rng(0).integers(89 * 24, size=21)
        spent = [timed(lambda s=s: summary.kmeans(K, since=s, until=s + HOUR))[0] for s in starts]
        report("history: seconds for a warm query of one hour", np.median(spent[1:]), "< 0.1")

        def hours():
            for day in range(0, 89, 8):
                parts = [day_of(each, count, 16) for each in (day, day + 1)]
                points, times = map(np.concatenate, zip(*parts, strict=True))
                for start in START + day * DAY + HOUR * np.arange(24):
                    yield int(start), points[(times >= start) & (times < start + HOUR)]

        judge_hours("history", summary, hours())


def keyed_day(day, count=20_000_000 // 30):
    points, times = day_of(day, count, 8)
    shares = 1 / np.arange(1, 1001)
    keys = np.random.default_rng(day).choice(1000, count, p=shares / shares.sum())
    points += np.random.default_rng(0).normal(0, 2, (1000, 8))[keys]
    return points, times, keys


def add_day(summary, points, times, keys, is_keyed=True):
    names = pa.array([f"t{key}" for key in range(1000)]).take(keys)
    for part in (slice(start, start + BATCH) for start in range(0, len(times), BATCH)):
        keep = {"tenant": names[part]} if is_keyed else None
        summary.add(points[part], times=times[part], keep=keep)


_KEYED = """
from benchmarks.timeline import add_day, keyed_day
from streamcore import Summary
summary = Summary(by="tenant")
for day in range(30):
    add_day(summary, *keyed_day(day))
summary.kmeans(8, where='tenant == "t0"')
"""


def bench_keys():
    report("keys: peak megabytes, with the generator's", in_own_process(_KEYED)[1], "< 1000")
    days = [keyed_day(day) for day in range(30)]

    def ingest(by):
        summary = Summary(by=by)
        for day in days:
            add_day(summary, *day, is_keyed=by is not None)
        summary.coreset()
        return summary

    (keyed, summary), plain = timed(lambda: ingest("tenant")), best_time(lambda: ingest(None), 2)
    report("keys: rate / the unkeyed rate", plain / keyed, ">= 0.5", f"{20 / keyed:.1f} million/s")
    points, times, keys = map(np.concatenate, zip(*days, strict=True))
    true = np.bincount(keys * 30 + ((times - START) // DAY).astype(int), minlength=30_000)
    found = np.zeros(30_000, int)
    for row in summary.counts(by="tenant", every="1d"):
        day = (np.datetime64(row["start"][:-1], "s").astype(int) - START) // DAY
        found[int(row["key"]["tenant"][1:]) * 30 + day] = row["count"] if row["exact"] else -1
    report("keys: daily counts that are not exact", np.count_nonzero(found != true), "<= 0")
    spent, results = timed(lambda: summary.kmeans(K, by="tenant"))
    report("keys: seconds to answer for all 1,000", spent)
    costs = []
    for key in [*range(1, 20), *range(20, 1000, 5)]:
        own = points[keys == key]
        costs.append(kmeans_cost(own, results[f"t{key}"].centers) / offline_cost(own))
    report(f"keys: cost / KMeans, median of {len(costs)} keys", np.median(costs), "<= 1.03")
    report("keys: the worst", max(costs), "<= 1.03", f"p95 {np.quantile(costs, 0.95):.4g}")


def holding(intervals, true):
    """For each estimate, whether its interval holds the truth. Exact figures do not count."""
    low, high = np.reshape(intervals, (-1, 2)).T
    true = np.ravel(true)
    return list(((low <= true + 1e-6) & (true - 1e-6 <= high))[low < high])


def bench_intervals():
    held = {name: [] for name in ("cluster weights", "periods", "top values", "counts")}
    for run in range(200):
        rng = np.random.default_rng(run)
        if run % 5 == 0:
            points, times = stream_of(600_000, 4, (3, 16)[run % 2], run)
            tiers = np.minimum(rng.geometric(0.5, len(times)) + (points[:, 0] > 0), 6)
            summary = Summary(seed=run)
            summary.add(points, times=times, keep={"tier": tiers})
        since = START + rng.uniform(0, 2 * DAY)
        until = since + np.exp(rng.uniform(np.log(HOUR), np.log(DAY)))
        since, until = ((since, until), (since // HOUR * HOUR, until // HOUR * HOUR))[run // 2 % 2]
        filters = {None: tiers > 0, "tier == 2": tiers == 2, "c1 > 0": points[:, 1] > 0}
        where = list(filters)[run % 3]
        asked = {"since": since, "until": until, "where": where}
        rows = filters[where] & (times >= since) & (times < until)
        result = summary.kmeans(K, **asked)
        labels = np.argsort(result.cluster_ids)[result.predict(points[rows])]
        held["cluster weights"] += holding(result.weight_intervals, np.bincount(labels, None, K))
        starts = result.over_time("1h")[0].astype("datetime64[s]").astype(int)
        periods = np.searchsorted(starts, times[rows], "right") - 1
        true = np.bincount(periods * K + labels, minlength=len(starts) * K)
        held["periods"] += holding(result.intervals_over_time("1h"), true)
        for cluster, about in enumerate(result.describe(0)):
            for top in filter(lambda top: top["reliable"], about["top_values"]["tier"]):
                share = np.mean(tiers[rows][labels == cluster] == top["value"])
                held["top values"] += holding(top["share_interval"], share)
        counts = [row["interval"] for row in summary.counts(every="1h", **asked)]
        held["counts"] += holding(counts, np.bincount(periods, minlength=len(starts)))
    for name, each in held.items():
        report(
            f"% of intervals that hold: {name}", 100 * np.mean(each), ">= 85", f"of {len(each):,}"
        )
        report("", 100 * np.mean(each), "<= 97")
