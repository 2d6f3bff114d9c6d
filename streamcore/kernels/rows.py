"""Loops over row-major points (n, d). Sums are float64 whatever the points' type."""

import numpy as np

from .._types import Array, Floats, Integers, Mask
from .compile import kernel


@kernel
def all_within(values: Array, limit: float) -> bool:
    """Whether every one of the flat `values` is a number of at most this magnitude."""
    outside = 0
    for index in range(len(values)):
        outside += not abs(values[index]) <= limit
    return outside == 0


@kernel
def add_offsets(
    points: Array, weights: Floats, labels: Integers, wanted: Mask, centres: Floats, sums: Floats
) -> None:
    """For the `wanted` centres, add to `sums` (k, d + 1) weight x (point - centre), then weight.

    Summing offsets keeps the digits that a large common value would take.
    """
    width = points.shape[1]
    for row in range(len(points)):
        label = np.uint32(labels[row])
        if wanted[label]:
            weight = weights[row]
            for axis in range(width):
                sums[label, axis] += weight * (points[row, axis] - centres[label, axis])
            sums[label, width] += weight


@kernel
def add_squares(points: Array, weights: Floats, mean: Floats, squares: Floats) -> None:
    """Add weight x (point - mean)² to `squares` (d,)."""
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            squares[axis] += weights[row] * (points[row, axis] - mean[axis]) ** 2
