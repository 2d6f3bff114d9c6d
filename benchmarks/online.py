"""Ranges, error bars, the choice of k, and ingest under queries."""

import itertools
import threading
import time

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.datasets import K, flight_times, load
from benchmarks.support import SEEDS, Summary, mixture, report, report_seeds, summarise
from streamcore.coreset import kmeans_cost

DAY = 86_400


def range_ratios(summaries, window, k, **question):
    offline = KMeans(k, n_init=10, random_state=0).fit(window).inertia_
    return [
        kmeans_cost(window, summary.kmeans(k, **question).centers) / offline
        for summary in summaries
    ]


def bench_windows():
    # The worst moment: a leaf of 102,400 has just been reduced, and only the next quarter is raw.
    count, rng = 59 * 102_400 + 25_600, np.random.default_rng(0)
    groups, progress = rng.integers(10, size=count), np.linspace(0, 1, count)[:, None]
    start, travel = rng.uniform(-10, 10, (2, 10, 4))
    points = start[groups] + progress * travel[groups] + rng.normal(size=(count, 4))
    summaries = [summarise(points, seed=seed) for seed in SEEDS]
    for last in (20_000, 40_000, 200_000, 1_000_000, 3_000_000):
        report_seeds(
            f"the last {last:,} drifting events / KMeans",
            range_ratios(summaries, points[-last:], 10, last_events=last),
            "<= 1.02",
        )
    for share in (0.001, 0.01, 0.1):
        oldest = points[: int(share * count)]
        timed_summaries = [summarise(points, np.arange(count), seed=seed) for seed in range(3)]
        try:
            report_seeds(
                f"the oldest {share:.1%} / KMeans",
                range_ratios(timed_summaries, oldest, 10, until=len(oldest)),
                None,
            )
        except ValueError as error:
            print(f"the oldest {share:.1%}: {error}")


def bench_flights():
    points, times = load("flights"), flight_times()
    summaries = [summarise(points, times, seed=seed) for seed in SEEDS]
    for name, span in (("day", DAY), ("week", 7 * DAY), ("month", 30 * DAY)):
        ratios = range_ratios(summaries, points[times > times.max() - span], 25, last=span)
        report_seeds(
            f"flights, the last {name} / KMeans", ratios, "<= 1.05", "(worst must be <= 1.08)"
        )


def bench_intervals():
    held, widths = [], []
    sets = [name for name in K if name != "fashion"]
    for name, seed in itertools.product(sets, range(10)):
        # Repeated with noise, so that no range is exact.
        points, k = load(name), K[name]
        if name.startswith("birch"):
            points = np.random.default_rng(0).permutation(
                np.tile(points, (8, 1))
            ) + np.random.default_rng(1).normal(0, 100, (800_000, 2))
        summary, count = (
            summarise(points, np.arange(len(points)), max_k=max(k, 32), seed=seed),
            len(points),
        )
        for first, end in ((0, count), (count // 4, count), (count // 2, count), (0, count // 2)):
            result = summary.kmeans(k, since=first, until=end)
            assert not result.exact
            low, high = result.cost_interval
            held.append(low <= kmeans_cost(points[first:end], result.centers) <= high)
            widths.append((high - low) / 2 / result.cost)
    by_set = ", ".join(
        f"{name} {share:.0%}"
        for name, share in zip(sets, np.reshape(held, (len(sets), -1)).mean(axis=1), strict=True)
    )
    report(
        f"cost_interval holds the true cost, % of {len(held)} runs",
        100 * np.mean(held),
        ">= 88",
        by_set,
    )
    report("its median half-width, %", 100 * np.median(widths), "<= 5")


def bench_auto():
    right = []
    for groups, width in itertools.product(range(2, 31), (2, 8)):
        rng, places = np.random.default_rng(groups), []
        while len(places) < groups:
            place = rng.uniform(0, 20 * groups ** (1 / width), width)
            places += [place] if all(np.linalg.norm(place - other) > 8 for other in places) else []
        shares = rng.uniform(1, 4, groups)
        points = rng.choice(places, 20_000, p=shares / shares.sum()) + rng.normal(
            size=(20_000, width)
        )
        right.append(summarise(points).kmeans("auto").k == groups)
    report(f"k='auto' finds the true k, % of {len(right)} mixtures", 100 * np.mean(right), ">= 90")


def bench_under_queries():
    batch = mixture(200_000, 16)

    def rate(asking):
        summary, done = Summary(), threading.Event()
        summary.add(batch)
        summary.kmeans(25)

        def ask_each_second():
            while asking and not done.wait(1 - time.monotonic() % 1):
                summary.kmeans(25)

        threading.Thread(target=ask_each_second).start()
        begun = time.monotonic()
        while time.monotonic() - begun < 8:
            summary.add(batch)
        done.set()
        return summary.count / (time.monotonic() - begun)

    report("ingest under one query a second / alone", rate(True) / rate(False), ">= 0.7")
