"""Weighted k-means: search on a small sample, then polish on all the stored events."""

from collections.abc import Callable

import numpy as np

from .._types import Array, Floats
from ..sketch.stored import StoredEvents
from ..spaces.tiles import suits_float32
from ..spaces.vectors import Cosine, VectorSpace
from ..spaces.wide import is_large
from .breathing import improve
from .lloyd import Problem, typical_row
from .many_centres import WideProblem, fit_many

_POLISH_TOLERANCE, _WIDE_TOLERANCE = 2e-5, 1e-3
# The multiply-adds of one pass, from which hundreds of passes take too long.
_LONG_SEARCH = 10**9


def fit_kmeans(
    space: VectorSpace,
    coreset: Callable[[], StoredEvents],
    events: StoredEvents,
    k: int,
    rng: np.random.Generator,
    is_one_of_many: bool = False,
) -> Floats:
    """Centres for `events`, of which `coreset` gives a sample. Fewer than k if the points run out."""
    # Sampling error is about k / n, and steps far below it only fit the sample.
    tolerance, width = max(_POLISH_TOLERANCE, 0.1 * k / len(events)), events.points.shape[1]
    if is_large(k, width) and len(events) * k * width >= _LONG_SEARCH:
        rows, spherical = space.embed(events.points), isinstance(space, Cosine)
        wide = WideProblem(
            rows, events.weights, space.units_for(rows), np.float64, spherical, space.threads
        )
        if (found := fit_many(wide, k, min(tolerance, _WIDE_TOLERANCE), rng)) is not None:
            return found
    sample = coreset()
    problem, centres, dtype = seeded_problem(space, sample, k, rng)
    if len(centres) < k and sample is not events:
        return fit_kmeans(space, lambda: events, events, k, rng, is_one_of_many)
    centres = improve(problem, centres, rng, is_one_of_many).centres
    if sample is events:
        return problem.descend(centres, 0.0).centres
    whole = _problem(space, space.embed(events.points), events.weights, dtype)
    return whole.descend(centres, tolerance).centres


def polish(space: VectorSpace, events: StoredEvents, centres: Floats) -> Floats:
    """The best centres near these."""
    problem = _problem(space, space.embed(events.points), events.weights, np.float64)
    return problem.descend(centres, _POLISH_TOLERANCE).centres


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
