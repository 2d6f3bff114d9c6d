"""k-means cost against offline k-means, and the distortion of the coreset."""

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.datasets import K, load
from benchmarks.peers import offline_cost
from benchmarks.support import SEEDS, fit_on, report, report_seeds, summarise
from streamcore.coreset import d2_seeding, kmeans_cost, textbook_coreset


def with_three_levels(points, size, options):
    """A stream would need millions of events. Each of these shards is sifted, and adds a bucket."""
    factor = len(points) / 28 / size / 4
    tall, *others = (
        summarise(part, None, factor, **options) for part in np.array_split(points, 28)
    )
    for other in others:
        tall.merge(other)
    return tall


def bench_cost():
    medians, worst = [], 0
    for name, k in K.items():
        points, default, alone, deep = load(name), [], [], []
        offline = offline_cost(points, k)
        for seed in SEEDS:
            options = {"max_k": max(k, 32), "seed": seed}
            summary = summarise(points, **options)
            sample = summary.coreset()
            tall = with_three_levels(points, len(sample), options)
            assert len({bucket.level for bucket in tall._state.stream.tree}) >= 3
            fits = (
                summary.kmeans(k).centers,
                fit_on(sample.points, sample.weights, k, seed),
                tall.kmeans(k).centers,
            )
            for ratios, centres in zip((default, alone, deep), fits, strict=True):
                ratios.append(kmeans_cost(points, centres) / offline)
        report_seeds(f"{name}: cost / KMeans(n_init=10), default query", default, "<= 1.01")
        report_seeds(f"{name}: from coreset() alone", alone, "<= 1.02")
        report_seeds(f"{name}: three levels", deep, "<= 1.02")
        medians, worst = [*medians, np.median(default)], max(worst, *default)
    report("default query, geometric mean", np.exp(np.log(medians).mean()), "< 1")
    report("default query, worst run", worst, "<= 1.03")


def bench_spambase():
    points = load("spambase")
    for k, published in ((25, 1.540e7), (50, 5.770e6), (100, 2.011e6)):
        costs = [
            summarise(points, max_k=max(k, 32), seed=seed).kmeans(k).cost / published
            for seed in SEEDS
        ]
        report_seeds(f"spambase, k = {k}: cost / published", costs, "<= 1.01")


def hard_sets():
    rng = np.random.default_rng(0)
    outliers = rng.random((50_000, 50))
    outliers[rng.choice(50_000, 5)] += rng.normal(0, 1000, (5, 50))
    corners = np.repeat(np.eye(15), 25_000 // 2 ** np.arange(15), axis=0)
    sizes = np.exp(rng.uniform(0, 9, 50))
    groups = np.repeat(
        rng.uniform(0, 100, (50, 50)), (sizes / sizes.sum() * 50_000).astype(int) + 1, axis=0
    )
    return {
        "far outliers": outliers,
        "shrinking simplex": rng.permutation(corners + rng.uniform(0, 1e-3, corners.shape)),
        "unequal groups": rng.permutation(groups + rng.normal(size=groups.shape)),
    }


def distortion(points, sample, weights, fitted, seed, k=100):
    """With centres fitted on this very sample among those tried, and without them."""
    rng = np.random.default_rng(seed)
    tried = [
        fit_on(sample, weights, k, seed),
        fitted,
        d2_seeding(points, k, seed=rng),
        rng.choice(points, k),
        rng.choice(points, k),
    ]
    ratios = np.array(
        [kmeans_cost(sample, centres, weights) / kmeans_cost(points, centres) for centres in tried]
    )
    ratios = np.maximum(ratios, 1 / ratios)
    return ratios.max(), ratios[1:].max()


def bench_distortion():
    for name, points in hard_sets().items():
        found, fitted = [], KMeans(100, n_init=1, random_state=0).fit(points).cluster_centers_
        for seed in SEEDS:
            tuned = summarise(points, max_k=100, size=4000, seed=seed).coreset()
            uniform = (
                np.random.default_rng(seed).choice(points, 4000, replace=False),
                np.full(4000, len(points) / 4000),
            )
            samples = (
                (tuned.points, tuned.weights),
                textbook_coreset(points, 100, 4000, seed=seed),
                uniform,
            )
            found.append([distortion(points, *sample, fitted, seed) for sample in samples])
        kinds = ("with its own fit", "other centres")
        for kind, (ours, textbook, uniform) in zip(kinds, np.transpose(found), strict=True):
            peers = f"textbook {np.median(textbook):.4g}, uniform {np.median(uniform):.4g}"
            report_seeds(f"distortion, {name}, {kind}", ours, "<= 1.06", peers)


def bench_shards():
    points = load("birch1").repeat(40, axis=0) + np.random.default_rng(0).normal(
        0, 2000, (4_000_000, 2)
    )
    labels = summarise(points, max_k=100).kmeans(100).predict(points)
    orders = {
        "shuffled": np.random.default_rng(0).permutation(len(points)),
        "sorted by cluster": np.argsort(labels),
    }
    for name, order in orders.items():
        ratios = []
        for seed in SEEDS:
            options = {"max_k": 100, "seed": seed}
            shards = [summarise(shard, **options) for shard in np.array_split(points[order], 1024)]
            while len(shards) > 1:
                for left, right in zip(shards[::2], shards[1::2], strict=True):
                    left.merge(right)
                shards = shards[::2]
            assert shards[0].count == len(points)
            costs = [
                kmeans_cost(points, s.kmeans(100).centers)
                for s in (shards[0], summarise(points[order], **options))
            ]
            ratios.append(costs[0] / costs[1])
        report_seeds(f"1,024 merged shards / one stream, {name}", ratios, "<= 1.01")
