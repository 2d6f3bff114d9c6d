"""The k-means coreset of Bachem, Lucic and Krause, "Practical Coreset Constructions for Machine
Learning" (2017), as published. It holds all the points in memory.

>>> points = np.random.default_rng(0).normal(size=(10_000, 2))
>>> sample, weights = textbook_coreset(points, k=4, size=500)
>>> centres = points[:4]
>>> bool(0.8 < kmeans_cost(sample, centres, weights) / kmeans_cost(points, centres) < 1.2)
True
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats
from ..errors import DataError, UsageError
from ..spaces.vectors import Euclidean

Seed: TypeAlias = int | np.random.Generator


def kmeans_cost(points: ArrayLike, centers: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The sum of weight x squared distance to the nearest centre."""
    rows = _matrix(points, "points")
    squares = Euclidean().nearest(rows, _centres_for(rows, centers))[1] ** 2
    return float(squares.sum() if weights is None else squares @ np.asarray(weights, float))


def d2_seeding(points: ArrayLike, k: int, *, seed: Seed = 0) -> Floats:
    """k of the points, each drawn in proportion to its squared distance to those before it.

    There are fewer if the points have fewer distinct values.
    """
    _require(k >= 1, "k must be at least 1")
    rows = _matrix(points, "points")
    return rows[Euclidean().seed(rows, np.random.default_rng(seed).random(k))]


def best_seeding(points: ArrayLike, k: int, *, delta: float = 0.1, seed: Seed = 0) -> Floats:
    """The cheapest of ceil(log2(1/δ)) seedings: within α of optimal with probability 1 - δ."""
    _require(0 < delta < 1, "delta must be between 0 and 1")
    rng, tries = np.random.default_rng(seed), math.ceil(math.log2(1 / delta))
    seedings = [d2_seeding(points, k, seed=rng) for _ in range(tries)]
    return min(seedings, key=lambda centres: kmeans_cost(points, centres))


def approximation_factor(k: int) -> float:
    """α = 16 (log2 k + 2).

    >>> approximation_factor(4)
    64.0
    """
    _require(k >= 1, "k must be at least 1")
    return 16 * (math.log2(k) + 2)


def sensitivities(points: ArrayLike, centers: ArrayLike) -> Floats:
    """An upper bound on each point's share of any cost, times n. Their mean is 6α + 4k."""
    rows = _matrix(points, "points")
    centres = _centres_for(rows, centers)
    cells, distances = Euclidean().nearest(rows, centres)
    costs, sizes = distances**2, np.bincount(cells)[cells]
    per_mean_cost = approximation_factor(len(centres)) / costs.mean() if costs.any() else 0.0
    cell_costs = np.bincount(cells, costs)[cells] / sizes
    bounds: Floats = (2 * costs + 4 * cell_costs) * per_mean_cost + 4 * len(rows) / sizes
    return bounds


def importance_sample(
    points: ArrayLike, importance: ArrayLike, size: int, *, seed: Seed = 0
) -> tuple[Floats, Floats]:
    """`size` independent draws with probability q ∝ `importance`, and their weights 1/(size q)."""
    rows, scores = _matrix(points, "points"), np.asarray(importance, float)
    _require(size >= 1, "size must be at least 1")
    _require(
        scores.shape == (len(rows),) and scores.min() >= 0 and 0 < scores.sum() < np.inf,
        "importance must be one finite, non-negative number for each point, not all zero",
    )
    chances = scores / scores.sum()
    drawn = np.random.default_rng(seed).choice(len(rows), size, p=chances)
    return rows[drawn], 1 / (size * chances[drawn])


def textbook_coreset(
    points: ArrayLike, k: int, size: int, *, delta: float = 0.1, seed: Seed = 0
) -> tuple[Floats, Floats]:
    """Seed, bound the sensitivities and sample. Returns the points and their weights."""
    rng = np.random.default_rng(seed)
    centres = best_seeding(points, k, delta=delta, seed=rng)
    return importance_sample(points, sensitivities(points, centres), size, seed=rng)


def sufficient_size(d: int, k: int, epsilon: float, delta: float, *, constant: float = 1) -> int:
    """constant x (d k³ ln k + k² ln(1/δ)) / ε². The true constant is not known.

    >>> sufficient_size(d=2, k=4, epsilon=0.3, delta=0.1)
    2381
    """
    _require(d >= 1 and k >= 1, "d and k must be at least 1")
    _require(0 < epsilon < 1 and 0 < delta < 1, "epsilon and delta must be between 0 and 1")
    return math.ceil(constant * (d * k**3 * math.log(k) + k**2 * math.log(1 / delta)) / epsilon**2)


def _require(holds: object, message: str) -> None:
    if not holds:
        raise UsageError(message)


def _matrix(values: ArrayLike, name: str) -> Floats:
    rows = np.asarray(values, float)
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise DataError(f"{name} must be a non-empty (n, d) array of finite numbers")
    return rows


def _centres_for(rows: Floats, centers: ArrayLike) -> Floats:
    centres = _matrix(centers, "centers")
    if centres.shape[1] != rows.shape[1]:
        raise DataError(f"centers have {centres.shape[1]} columns, and points {rows.shape[1]}")
    return centres
