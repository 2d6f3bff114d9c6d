"""Weighted k-means: search on a small sample, then polish on all the stored events."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.progress import stage
from ..sketch.stored import StoredEvents
from ..spaces.levels import are_many
from ..spaces.tiles import suits_float32
from ..spaces.vectors import Cosine, VectorSpace
from .breathing import improve
from .lloyd import Problem, typical_row

_POLISH_TOLERANCE = 2e-5
# That of a balanced fit, as `fit_many` takes it.
_STEEP_PRICE = 8
# From these multiply-adds in a pass, or these centres, hundreds of passes take too long.
_LONG_SEARCH, _MOST_TO_SEARCH = 10**9, 1000


class Centres(NamedTuple):
    points: Array
    #: Each event's nearest centre and its distance, if the solver has them.
    nearest: tuple[Integers, Floats] | None = None


def has_many_centres(events: StoredEvents, k: int) -> bool:
    """Whether `fit_many_centres` is the solver for these."""
    width = events.points.shape[1]
    return are_many(k, width) and (len(events) * k * width >= _LONG_SEARCH or k >= _MOST_TO_SEARCH)


def fit_many_centres(
    space: VectorSpace,
    events: StoredEvents,
    k: int,
    rng: np.random.Generator,
    is_high_effort: bool,
    price: float = 0.0,
    is_balanced: bool = False,
) -> Centres | None:
    """None if the points' scales are beyond float32. There are fewer than k if they run out.

    `price` is as for `fit_many`.
    """
    # A command with a small k would only start later for loading these.
    from .balance import balanced_centres
    from .many_centres import fit_many

    grouping = fit_many(
        space, events, k, rng, is_high_effort, _STEEP_PRICE if is_balanced else price
    )
    if grouping is None:
        return None
    centres, guesses = (
        balanced_centres(grouping, rng) if is_balanced else (grouping.means()[0], grouping.labels)
    )
    del grouping  # It may hold a copy of the points.
    with stage("finding each event's cluster"):
        return _with_none_idle(
            space, events, centres, *space.by_levels(centres)(events.points, guesses)
        )


def _with_none_idle(
    space: VectorSpace, events: StoredEvents, centres: Floats, labels: Integers, distances: Floats
) -> Centres:
    """A centre that is no event's nearest moves to the costliest event."""
    for _ in range(len(centres)):
        idle = np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0)
        costs = events.weights * distances**2 if len(idle) else np.zeros(1)
        if not len(rows := np.argsort(-costs)[: min(len(idle), np.count_nonzero(costs))]):
            break
        idle = idle[: len(rows)]
        centres[idle] = space.embed(events.points[rows])
        rivals, own = space.by_levels(centres[idle])(events.points)
        if not (won := (own < distances) | ((own == distances) & (idle[rivals] < labels))).any():
            break
        labels[won], distances[won] = idle[rivals[won]], own[won]
    return Centres(centres, (labels, distances))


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
    tolerance = max(_POLISH_TOLERANCE, 0.1 * k / len(events))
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
