"""Any events as the vectors in which their groups are looked for."""

from dataclasses import replace

import numpy as np

from .._types import Array, Floats
from ..coreset.stored import StoredEvents
from ..spaces.base import Space
from ..spaces.vectors import Euclidean, Manhattan, VectorSpace

_FEWEST_STEPS = 4


def as_vectors(
    space: Space, events: StoredEvents, landmarks: int, rng: np.random.Generator
) -> tuple[VectorSpace, StoredEvents]:
    """Other events get coordinates from their distances to some landmarks (de Silva and Tenenbaum's
    landmark scaling)."""
    if isinstance(space, VectorSpace):
        return space, events
    chosen = space.seed(events.points, rng.random(landmarks))
    squares = np.square(space.distances(events.points, events.points[chosen]))
    squares -= squares[:, chosen].mean(axis=1, keepdims=True)
    among = squares[:, chosen]
    spreads, axes = np.linalg.eigh((among.mean(axis=0) - among) / 2)
    # Negative spreads show how far the metric is from Euclidean. Axes no larger are mostly error.
    kept = spreads > max(-spreads[0], 1e-9 * spreads[-1])
    points = squares.T @ (axes[:, kept] / np.sqrt(spreads[kept])) / -2
    return Euclidean(), replace(events, points=points if kept.any() else squares.T.copy())


def rounding_steps(space: Space, points: Array) -> tuple[Floats, Floats]:
    """For each column, the step that its values were rounded to: where that is plain, as for counts
    and ratings; and wherever it may be so, as for flags."""
    if not isinstance(space, Euclidean | Manhattan):
        return np.zeros(1), np.zeros(1)
    gaps = np.diff(np.sort(points, axis=0), axis=0).astype(np.float64)
    values = np.count_nonzero(gaps, axis=0) + 1
    steps = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    # Rounded values repeat, and many of them are just one step apart.
    adjacent = np.count_nonzero((gaps > 0) & (gaps < 1.5 * steps), axis=0)
    steps[(values > len(points) / 2) | (adjacent < values / 4)] = 0
    is_plain = (values >= _FEWEST_STEPS) & (steps <= 1) & (steps <= 1.5 * points.std(axis=0))
    return steps * is_plain, steps


def unrounded(events: StoredEvents, steps: Floats, rng: np.random.Generator) -> StoredEvents:
    """Each value moved to any that would round to it, so that a lattice shows no valleys."""
    if not steps.any():
        return events
    return replace(events, points=events.points + steps * (rng.random(events.points.shape) - 0.5))
