"""Weighted k-means: search on a small sample, then polish on all the stored events."""

import numpy as np

from .._types import Array, Floats
from ..coreset.stored import StoredEvents
from ..spaces.tiles import suits_float32
from ..spaces.vectors import Cosine, VectorSpace
from .breathing import improve
from .lloyd import Problem, typical_row

_POLISH_TOLERANCE = 2e-5


def fit_kmeans(
    space: VectorSpace, sample: StoredEvents, events: StoredEvents, k: int, rng: np.random.Generator
) -> Floats:
    """Centres for `events`, of which `sample` is a coreset. Fewer than k if the points run out."""
    problem, centres, dtype = seeded_problem(space, sample, k, rng)
    if len(centres) < k and sample is not events:
        return fit_kmeans(space, events, events, k, rng)
    centres = improve(problem, centres, rng).centres
    if sample is events:
        return problem.descend(centres, 0.0).centres
    whole = _problem(space, space.embed(events.points), events.weights, dtype)
    # Sampling error is about k / n, and steps far below it only fit the sample.
    return whole.descend(centres, max(_POLISH_TOLERANCE, 0.1 * k / len(events))).centres


def seeded_problem(
    space: VectorSpace, events: StoredEvents, k: int, rng: np.random.Generator
) -> tuple[Problem, Floats, type]:
    """The problem in float32 if its seeds show that to be precise enough, else in float64."""
    rows, weights = space.embed(events.points), events.weights
    squares = np.square((rows - typical_row(rows)) * space.units_for(rows)).sum(axis=1)
    weight, spread, reach = weights.sum(), (weights * squares).sum(), squares.max()
    if suits_float32(weight, spread, spread, reach):
        problem = _problem(space, rows, weights, np.float32)
        centres = problem.seed(k, rng)
        if suits_float32(weight, problem.assign(centres).cost, spread, reach):
            return problem, centres, np.float32
    problem = _problem(space, rows, weights, np.float64)
    return problem, problem.seed(k, rng), np.float64


def _problem(space: VectorSpace, rows: Array, weights: Floats, dtype: type) -> Problem:
    spherical = isinstance(space, Cosine)
    return Problem(rows, weights, space.units_for(rows), dtype, spherical, space.threads)
