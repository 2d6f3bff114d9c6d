"""Values for the gaps that vary as real ones do, for judging how many groups there are.

Filled values lie on a few typical ones, and those piles would pass for groups. So each is drawn
again from the real value of a neighbour, as in a hot deck (Andridge and Little 2010).
"""

from dataclasses import replace

import numpy as np

from ...._types import Array, Floats
from ....sketch.stored import StoredEvents
from ....spaces.spreads import deviations_of
from ....spaces.vectors import VectorSpace

#: Wide tables have many gaps, so they get fewer donors.
_FEWEST_DONORS, _MOST_DONORS, _MOST_PAIRS = 256, 2048, 50_000_000
_MOST_NEIGHBOURS, _DONORS_FOR_EACH = 16, 24
#: In steps to the next value among the neighbours. Without it, one donor's copies would be a pile.
_BLUR = 2
#: A column with real values in less than this share of the events has no say.
_LEAST_REAL = 0.2


def with_donated_values(
    space: VectorSpace, events: StoredEvents, rng: np.random.Generator
) -> StoredEvents:
    if (gaps := events.gaps) is None:
        return events
    points = events.points.copy()
    rows = ((points - points.mean(axis=0)) * space.units_for(points)).astype(np.float32)
    wanted = np.clip(_MOST_PAIRS // gaps.sum(), _FEWEST_DONORS, _MOST_DONORS)
    donors = rng.permutation(len(points))[:wanted]
    # Each event's own square is left out, since it is the same for all of its donors.
    squares = np.square(rows[donors]).sum(axis=1) - 2 * rows @ rows[donors].T
    for axis in np.flatnonzero(gaps.any(axis=0)):
        takers, can_give = np.flatnonzero(gaps[:, axis]), ~gaps[donors, axis]
        if can_give.mean() < _LEAST_REAL:
            points[:, axis] = points[:, axis].mean()
            continue
        givers = donors[can_give]
        # Neighbours are near in all the other coordinates.
        own, theirs = rows[takers, axis], rows[givers, axis]
        apart = squares[takers][:, can_give] - theirs**2 + 2 * np.outer(own, theirs)
        count = min(_MOST_NEIGHBOURS, len(givers) // _DONORS_FOR_EACH + 1)
        values = events.points[givers[np.argpartition(apart, count - 1)[:, :count]], axis]
        points[takers, axis] = _one_of_each(values, rng)
        points[:, axis] = _no_wider_than(points[:, axis], events.points[:, axis], events.weights)
    return replace(events, points=points)


def _one_of_each(values: Array, rng: np.random.Generator) -> Floats:
    """One from each row, blurred by its shorter step so that it strays into no valley."""
    if (count := values.shape[1]) == 1:
        return values[:, 0]
    values = np.sort(values)
    steps = np.pad(np.diff(values), ((0, 0), (1, 1)), "edge")
    chosen = np.arange(len(values)), rng.integers(count, size=len(values))
    return rng.normal(values[chosen], _BLUR * np.minimum(steps[:, :-1], steps[:, 1:])[chosen])


def _no_wider_than(column: Array, before: Array, weights: Floats) -> Array:
    """So that the column has no more say than it will have in the fit."""
    now, then = deviations_of(np.column_stack([column, before]), weights)
    mean = np.average(column, weights=weights)
    return column if now <= then else np.asarray(mean + (column - mean) * then / now)
