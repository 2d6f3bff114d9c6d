"""Any events as the vectors in which their groups are looked for."""

from dataclasses import replace

import numpy as np

from ...._types import Array, Floats
from ....sketch.stored import StoredEvents
from ....spaces.base import Space
from ....spaces.vectors import Euclidean, Manhattan, VectorSpace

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


def rounding_steps(space: Space, events: StoredEvents) -> tuple[Floats, Floats]:
    """For each column, the step that its values were rounded to: where that is plain, as for counts
    and ratings; and wherever it may be so, as for flags."""
    if not isinstance(space, Euclidean | Manhattan):
        return np.zeros(1), np.zeros(1)
    points, gaps = events.points, events.gaps
    real = (
        points[:, at] if gaps is None else points[~gaps[:, at], at] for at in range(points.shape[1])
    )
    steps, values = np.array(list(map(_step_and_values, real))).T
    is_plain = (values >= _FEWEST_STEPS) & (steps <= 1) & (steps <= 1.5 * points.std(axis=0))
    return steps * is_plain, steps


def _step_and_values(column: Array) -> tuple[float, int]:
    """Rounded values repeat, and many of them are just one step apart."""
    values = np.unique(column).astype(np.float64)
    if not 2 <= len(values) <= len(column) / 2:
        return 0.0, len(values)
    steps = np.sort(np.diff(values))
    # A few values may lie between the steps, as where someone put the mean in the gaps.
    equals = np.searchsorted(steps, 1.01 * steps) - np.arange(len(steps))
    step = steps[equals.argmax() if equals.max() >= max(2, len(steps) / 2) else 0]
    adjacent = np.count_nonzero(steps < 1.5 * step)
    return float(step) if adjacent >= len(values) / 4 else 0.0, len(values)


def unrounded(events: StoredEvents, steps: Floats, rng: np.random.Generator) -> StoredEvents:
    """Each value moved to any that would round to it, so that a lattice shows no valleys."""
    if not steps.any():
        return events
    return replace(events, points=events.points + steps * (rng.random(events.points.shape) - 0.5))
