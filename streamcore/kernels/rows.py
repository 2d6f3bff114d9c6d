"""Loops over row-major points (n, d). Sums are float64 whatever the points' type."""

import numpy as np

from .._types import Array, Floats, Integers, Mask
from .compile import kernel
from .lanes import (
    AHEAD_BYTES,
    LANE_BYTES,
    add_square,
    fence,
    fill,
    load,
    prefetch,
    store_far,
    sum_of,
)


@kernel
def copy_values(source: Array, target: Array, address: int) -> float:
    """Copy flat values to a `target` at this address, as fast as they can be read.

    Returns the sum of their squares, in which any bad value shows.
    """
    lanes, ahead = LANE_BYTES // source.itemsize, AHEAD_BYTES // source.itemsize
    place, total = 0, 0.0
    zero, one, squares = fill(target, 0), fill(target, 1), fill(target, 0)
    while place < len(source):
        if (address + place * source.itemsize) % LANE_BYTES == 0:
            while place + lanes <= len(source):
                prefetch(source, place + ahead)
                values = load(source, place)
                store_far(target, place, values)
                squares = add_square(squares, values, zero, one)
                place += lanes
        if place < len(source):
            target[place] = value = source[place]
            total += value * value
            place += 1
    fence()
    return float(total + sum_of(squares))


@kernel
def scale_to_unit(points: Array, units: Array) -> bool:
    """Write each row over its length. Returns False if a square, or its reciprocal in float32, would
    leave the range."""
    is_in_range = True
    for row in range(len(points)):
        square = 0.0
        for axis in range(points.shape[1]):
            square += np.float64(points[row, axis]) ** 2
        is_in_range &= 1e-60 < square < 1e60
        factor = units.dtype.type(1 / np.sqrt(square))
        for axis in range(points.shape[1]):
            units[row, axis] = points[row, axis] * factor
    return is_in_range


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
def add_moments(
    points: Array, weights: Floats, weight: float, mean: Floats, squares: Floats
) -> float:
    """Add the points to a `mean` and the `squares` about it, which are of this `weight` so far.
    Returns the new weight. `weights` has one value if all have it.

    It goes a point at a time (Welford 1962), so it does not matter where a stream is cut.
    """
    stride = len(weights) > 1
    for row in range(len(points)):
        own = weights[row * stride]
        before, weight = weight, weight + own
        share = own / weight if own else 0.0
        for axis in range(points.shape[1]):
            offset = points[row, axis] - mean[axis]
            mean[axis] += share * offset
            squares[axis] += (share * before * offset) * offset
    return weight


@kernel
def place_rows(
    points: Array, origin: Floats, units: Floats, placed: Array, squares: Floats
) -> None:
    """Write `(points - origin) * units` to `placed`, and each row's square."""
    for row in range(len(points)):
        square = 0.0
        for axis in range(points.shape[1]):
            placed[row, axis] = value = (points[row, axis] - origin[axis]) * units[axis]
            square += value * value
        squares[row] = square
