"""The obvious baseline: a uniform sample of the same memory, through the same solver."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from benchmarks.datasets import load
from benchmarks.peers import uniform_rows
from benchmarks.streams import with_far_groups
from benchmarks.support import SEEDS, fit_on, mixture, report, report_seeds, summarise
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


def bench_models(size=2000, components=8):
    """Each error is against the same model on all the flights, and is the mean of 15 seeds."""
    points = load("flights")
    covariance = PCA().fit(points).get_covariance()
    # The hour is a whole number, on which a component with no floor to its variance would collapse.
    options = {"reg_covar": 1e-3, "n_init": 4, "tol": 1e-4, "max_iter": 300, "random_state": 0}
    best = GaussianMixture(components, **options).fit(points).score(points)
    errors = []
    for seed in range(15):
        coreset = summarise(points, seed=seed).coreset(size=size)
        sample = points[np.random.default_rng(seed).choice(len(points), size, replace=False)]
        pcas = coreset.pca(), PCA().fit(sample)
        mixtures = (
            coreset.gaussian_mixture(components, **options),
            GaussianMixture(components, **options).fit(sample),
        )
        errors.append(
            [
                [np.linalg.norm(each.get_covariance() - covariance) for each in pcas],
                [best - each.score(points) for each in mixtures],
            ]
        )
    for what, (ours, uniform) in zip(
        ("PCA's covariance", "a mixture's log-likelihood"), np.mean(errors, axis=0), strict=True
    ):
        report(
            f"flights, {what}: uniform's error / ours",
            uniform / ours,
            note=f"{uniform:.4f} against {ours:.4f}",
        )
