"""How widely each column of weighted rows is spread, in ways that a few wild values do not move."""

from collections.abc import Sequence

import numpy as np

from .._types import Array, Floats
from .scaling import Moments


def quantiles_of(rows: Array, weights: Floats, levels: Sequence[float] | Floats) -> Floats:
    """(levels, columns)."""
    columns = np.ascontiguousarray(rows.T, np.float64)
    order = np.argsort(columns, axis=1)
    reached = np.cumsum(weights[order], axis=1) / weights.sum()
    places = np.column_stack([(reached[:, :-1] < level).sum(axis=1) for level in levels])
    return np.take_along_axis(columns, np.take_along_axis(order, places, 1), 1).T


def steps_of(rows: Array) -> Floats:
    """The usual step between a column's distinct values: 1 for counts, and 0 for a constant."""
    gaps = np.diff(np.sort(rows.T.astype(np.float64), axis=1), axis=1)
    return np.array([np.median(each[each > 0]) if each.any() else 0.0 for each in gaps])


def steps_around(rows: Floats) -> tuple[Floats, Floats]:
    """For each value, the steps down and up to the next. One much longer than those beside it is
    empty space, and counts only as they do. So counts have their steps after a log too."""
    down, up = np.zeros(rows.shape), np.zeros(rows.shape)
    for axis, column in enumerate(rows.T):
        values, places = np.unique(column, return_inverse=True)
        if len(gaps := np.diff(values)):
            beside = np.pad(gaps, 1, constant_values=np.inf)
            longest = np.maximum(2 * np.minimum(beside[:-2], beside[2:]), np.median(gaps))
            steps = np.pad(np.minimum(gaps, longest), 1, "edge")
            down[:, axis], up[:, axis] = steps[places], steps[places + 1]
    return down, up


def deviations_of(rows: Array, weights: Floats) -> Floats:
    """Standard deviations."""
    return Moments.of(np.ascontiguousarray(rows), weights).deviations()


def middles_and_spreads(rows: Array, weights: Floats) -> tuple[Floats, Floats]:
    """Medians, and deviations with the far tails pulled in, which is 0 for a column nearly constant."""
    lowest, low, middle, high, highest = quantiles_of(
        rows, weights, (0.005, 0.05, 0.5, 0.95, 0.995)
    )

    def within(start: Floats, end: Floats) -> Floats:
        margin = (end - start) / 2
        return deviations_of(np.clip(rows, start - margin, end + margin), weights)

    # The second keeps the spread of a column that is nearly all zeros from vanishing.
    return middle, np.maximum(within(low, high), within(lowest, highest) / 4)
