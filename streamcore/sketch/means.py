"""Tilting a sample's weights toward each cell's true mean."""

import numpy as np

from .._types import Array, Floats, Integers

#: With more dimensions a cell has too few samples for each, and tilting adds error.
WIDEST = 3
_RIDGE = 0.1
_MOST_TILT = 5


def match_means(
    points: Array, weights: Floats, labels: Integers, rows: Integers, sampled: Floats
) -> Floats:
    """New weights for the `rows`, which now weigh `sampled`. Each cell keeps its total."""
    totals, own = np.bincount(labels, weights), labels[rows]
    shares = sampled / totals[own]

    def per_cell(values: Array) -> Floats:
        """The weighted mean of the sampled rows' `values` in each cell."""
        return np.column_stack([np.bincount(own, shares * each, len(totals)) for each in values.T])

    sums = np.column_stack([np.bincount(labels, weights * column) for column in points.T])
    means = per_cell(points[rows])
    offsets = points[rows] - means[own]
    gaps = sums / np.where(totals > 0, totals, 1)[:, None] - means
    # In units of the cell's own spread. Where that is only rounding, nothing is tilted.
    spreads = np.sqrt(per_cell(offsets**2).mean(axis=1))[:, None]
    spreads[spreads <= 1e-9 * np.abs(means).max(axis=1, keepdims=True)] = np.inf
    offsets, gaps = offsets / spreads[own], gaps / spreads
    # The regression estimator (Deville and Särndal 1992), with a ridge and bounded factors.
    scatter = np.stack([per_cell(offsets * axis[:, None]) for axis in offsets.T], axis=1)
    slopes = np.linalg.solve(scatter + _RIDGE * np.eye(points.shape[1]), gaps[..., None])[own, :, 0]
    tilted = sampled * np.clip(1 + (offsets * slopes).sum(axis=1), 1 / _MOST_TILT, _MOST_TILT)
    matched: Floats = tilted * (totals[own] / np.bincount(own, tilted)[own])
    return matched
