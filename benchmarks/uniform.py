"""The obvious baseline: a uniform sample of the same memory, through the same solver."""

import numpy as np

from benchmarks.datasets import load
from benchmarks.peers import uniform_rows
from benchmarks.streams import with_far_groups
from benchmarks.support import SEEDS, fit_on, mixture, report_seeds, summarise
from streamcore import Summary
from streamcore.coreset import kmeans_cost

K, COUNT, RECENT = 25, 5_000_000, 2000


def streams():
    rng, plain = np.random.default_rng(1), mixture(COUNT, 8, groups=20)
    return {
        "flights": load("flights"),
        "kdd": load("kdd"),
        "mixture": plain,
        "mixture with 5 far groups of 10": with_far_groups(plain, rng),
        "log-normal": np.exp(1.5 * rng.standard_normal((COUNT, 8))),
    }


def cost_over(points, sample, ours, seed):
    return kmeans_cost(points, fit_on(sample, None, K, seed)) / kmeans_cost(points, ours.centers)


def bench_cost():
    for name, points in streams().items():
        whole, small, recent = [], [], []
        for seed in SEEDS:
            summary = summarise(points, seed=seed)
            rows, coreset = uniform_rows(points, summary, seed), summary.coreset()
            whole.append(cost_over(points, points[rows], summary.kmeans(K), seed))
            ours = Summary(seed=seed)
            ours.add(coreset.points, coreset.weights)
            small.append(cost_over(points, points[rows[: len(coreset)]], ours.kmeans(K), seed))
            newest = points[rows[rows >= len(points) - RECENT]]
            ours = summary.kmeans(K, last_events=RECENT)
            recent.append(cost_over(points[-RECENT:], newest, ours, seed))
        held = f"the sample holds {len(rows):,} of {len(points):,}"
        report_seeds(f"{name}: uniform's cost / ours", whole, None, held)
        report_seeds(f"{name}: at the size of coreset()", small, None)
        report_seeds(f"{name}: on the last {RECENT:,} events", recent, None)
