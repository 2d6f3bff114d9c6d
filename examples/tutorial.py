"""Why coresets work: the figures and numbers of docs/tutorial.md.

python examples/tutorial.py [FOLDER [SEEDS]]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from streamcore import Summary, plot
from streamcore.coreset import (
    approximation_factor,
    best_seeding,
    kmeans_cost,
    sufficient_size,
    textbook_coreset,
)

EPSILON, DELTA = 0.3, 0.1
SHARES = (0.05, 0.1, 0.2, 0.4, 0.8)
SETS = {
    "small": (make_blobs(100, centers=4, cluster_std=0.8, random_state=0)[0], 4),
    "large": (make_blobs(10_000, centers=100, cluster_std=0.8, random_state=0)[0], 100),
}


def fit(points, weights, k, seed):
    """The same solver for every sampler, so that only the samples are compared."""
    exact = Summary(max_k=k, size=len(points) + 2, seed=seed)
    exact.add(points, weights)
    return exact.kmeans(min(k, len(np.unique(points, axis=0)))).centers


def tuned_coreset(points, k, size, seed):
    summary = Summary(max_k=k, size=size, seed=seed)
    summary.add(points)
    coreset = summary.coreset()
    return coreset.points, coreset.weights


def costs_at(points, k, size, seed):
    sample, weights = textbook_coreset(points, k, size, delta=DELTA, seed=seed)
    samples = {
        "textbook, unweighted": (sample, None),
        "textbook, weighted": (sample, weights),
        "tuned": tuned_coreset(points, k, size, seed),
    }
    return {name: kmeans_cost(points, fit(*sampled, k, seed)) for name, sampled in samples.items()}


def study(name, points, k, seeds, folder):
    optimal = KMeans(k, n_init=10, random_state=0).fit(points)
    rough = best_seeding(points, k, delta=DELTA)
    ratio, alpha = kmeans_cost(points, rough) / optimal.inertia_, approximation_factor(k)
    print(f"{name}: D² seeding costs {ratio:.2f} times the optimum; the bound α is {alpha:.1f}")

    figure, (seeding, chances, curve) = plt.subplots(1, 3, figsize=(15, 4.4), layout="constrained")
    seeding.scatter(*points.T, s=2000 / len(points) + 2, color="silver")
    seeding.scatter(
        *optimal.cluster_centers_.T, facecolors="none", edgecolors="C0", label="optimal"
    )
    seeding.scatter(*rough.T, marker="x", color="red", linewidths=1.2, label="D² seeding")
    seeding.set_title(f"Cost ratio {ratio:.2f}, against α = {alpha:.1f}")
    seeding.legend()
    plot.sensitivity_map(points, rough, ax=chances)

    sizes = [int(share * len(points)) for share in SHARES]
    runs = [[costs_at(points, k, size, seed) for seed in range(seeds)] for size in sizes]
    theory = sufficient_size(2, k, EPSILON, DELTA)
    print(f"  sizes {sizes}; in theory, with a constant of 1: {theory:,}")
    for sampler in runs[0][0]:
        ratios = (
            np.array([[run[sampler] for run in at_size] for at_size in runs]) / optimal.inertia_
        )
        medians = np.median(ratios, axis=1)
        within = np.quantile(ratios, 1 - DELTA, axis=1) <= 1 + 3 * EPSILON
        enough = next((size for size, holds in zip(sizes, within, strict=True) if holds), "none")
        print(
            f"  {sampler}: median ratios {medians.round(3).tolist()}; enough for 1 + 3ε: {enough}"
        )
        curve.semilogx(sizes, medians, "o-", label=sampler)
    curve.axhline(1, color="grey")
    curve.axhline(1 + 3 * EPSILON, color="grey", linestyle="--", label="1 + 3ε")
    curve.set_xticks(sizes, map(str, sizes))
    curve.minorticks_off()
    curve.set(
        xlabel=f"coreset size (theory asks for {theory:,})", title="Cost on all points ÷ optimum"
    )
    curve.legend()
    figure.savefig(folder / f"tutorial-{name}.png", dpi=80)


if __name__ == "__main__":
    out = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    for set_name, (data, clusters) in SETS.items():
        study(set_name, data, clusters, int(sys.argv[2]) if len(sys.argv) > 2 else 20, out)
