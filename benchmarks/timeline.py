"""Any hour and any key of a long stream, against the full data."""

import os
import tempfile
import time

import numpy as np

from benchmarks.peers import offline_cost
from benchmarks.streams import DAY, HOUR, START, hour_of, joined, keyed_hour, stream_of, tenants
from benchmarks.support import best_time, in_own_process, report, summarise, timed
from streamcore import Summary
from streamcore.coreset import kmeans_cost
from streamcore.runtime.checkpoints import Checkpointer
from streamcore.sketch.new_events import NewEvents
from streamcore.store.statefile import load_state

K = 8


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
        costs.append(kmeans_cost(points, own.centers) / offline_cost(points, K))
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
from benchmarks.streams import hour_of
from streamcore import Summary
summary = Summary(history="{folder}/history")
for hour in range(90 * 24):
    points, times = hour_of(hour, {count}, 16)
    summary.add(points, times=times)
    if hour % 24 == 23:
        summary.save("{folder}/s.sc")
        print(os.path.getsize("{folder}/s.sc"))
"""


def bench_history():
    count = 100_000_000 / 90 / 24
    with tempfile.TemporaryDirectory() as folder:
        _, peak, sizes = in_own_process(_INGEST.format(folder=folder, count=count))
        sizes = np.array(sizes.split(), int) / 1e6
        report("history: peak megabytes", peak, "< 600")
        note = f"{sizes[60:].max():.0f} MB against {sizes[30:60].max():.0f}"
        ratio = sizes[60:].max() / sizes[30:60].max()
        report("history: largest checkpoint, third month / second", ratio, None, note)
        on_disk = sum(entry.stat().st_size for entry in os.scandir(f"{folder}/history"))
        report("history: megabytes of segments", on_disk / 1e6)
        summary = Summary.load(f"{folder}/s.sc")
        starts = START + HOUR * np.random.default_rng(0).integers(89 * 24, size=21)
        spent = [timed(lambda s=s: summary.kmeans(K, since=s, until=s + HOUR))[0] for s in starts]
        report("history: seconds for a warm query of one hour", np.median(spent[1:]), "< 0.1")

        def hours():
            for day in range(0, 89, 22):
                points, times = joined(hour_of(24 * day + h, count, 16) for h in range(30))
                for start in START + day * DAY + HOUR * np.arange(24):
                    yield int(start), points[(times >= start) & (times < start + HOUR)]

        judge_hours("history", summary, hours())


_KEYED = """
from benchmarks.streams import keyed_hour, tenants
from streamcore import Summary
summary = Summary(by="tenant")
for points, times, keys in map(keyed_hour, range(720)):
    summary.add(points, times=times, keep=tenants(keys))
summary.kmeans(8, where='tenant == "t0"')
"""


def bench_keys():
    report("keys: peak megabytes", in_own_process(_KEYED)[1], "< 1000")
    hours = [keyed_hour(hour) for hour in range(720)]
    batches = [(points, times, tenants(keys)) for points, times, keys in hours]

    def ingest(by):
        summary = Summary(by=by)
        for points, times, keep in batches:
            summary.add(points, times=times, keep=keep if by else None)
        summary.coreset()
        return summary

    (keyed, summary), plain = timed(lambda: ingest("tenant")), best_time(lambda: ingest(None), 2)
    report("keys: rate / the unkeyed rate", plain / keyed, ">= 0.5", f"{20 / keyed:.1f} million/s")
    points, times, keys = joined(hours)
    true = np.bincount(keys * 30 + ((times - START) // DAY).astype(int), minlength=30_000)
    found = np.zeros(30_000, int)
    for row in summary.counts(by="tenant", every="1d"):
        day = (np.datetime64(row["start"][:-1], "s").astype(int) - START) // DAY
        found[int(row["key"]["tenant"][1:]) * 30 + day] = row["count"] if row["exact"] else -1
    report("keys: daily counts that are not exact", np.count_nonzero(found != true), "<= 0")
    spent, results = timed(lambda: summary.kmeans(K, by="tenant"))
    report("keys: seconds to answer for all 1,000", spent, "<= 4.5")
    costs = []
    for key in [*range(1, 20), *range(20, 1000, 5)]:
        own = points[keys == key]
        costs.append(kmeans_cost(own, results[f"t{key}"].centers) / offline_cost(own, K))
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


def bench_checkpoints():
    """With the timeline at its cap."""
    points, times = stream_of(6_000_000, 60, 16)
    with tempfile.TemporaryDirectory() as folder:
        summarise(points, times).save(path := f"{folder}/full.sc")

        def rate(interval):
            checkpointer, done = Checkpointer(load_state(path), print, f"{folder}/s.sc"), 0
            begun = time.monotonic()
            while time.monotonic() < begun + 24:
                stamps = (times[-1] * 1e6 + 200 * (done + np.arange(65_536))).astype(np.int64)
                events = NewEvents(points[done % 5_000_000 :][:65_536], None, stamps)
                checkpointer.update(lambda state, events=events: state.add(events))
                checkpointer.checkpoint_if_due(interval)
                done += 65_536
            return done / (time.monotonic() - begun)

        without, default = np.max([[rate(np.inf), rate(10)] for _ in range(2)], axis=0)
        report(
            "% of throughput that default checkpoints cost", 100 * (1 - default / without), "<= 5"
        )
