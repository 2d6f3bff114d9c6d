"""The distance to a measure (Chazal, Cohen-Steiner and Mérigot 2011), by Manhattan distance."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel

#: An anchor's number fits in the low bits of its distance.
MOST_ANCHORS = 128


@kernel
def score_rows(
    rows: Array, anchors: Array, shares: Floats, mass: float, scores: Floats, reasons: Integers
) -> None:
    """Each row's mean distance to the nearest `mass` of the `shares`. `anchors` is (d, anchors).

    `reasons` (n, 2) gets the two coordinates that gave the most: 1 + their place, negated where the
    row is below its neighbours. The second is 0 if it gave under half as much as the first.
    """
    width, count = anchors.shape
    distances, gaps, sides = np.empty(count, np.float32), np.empty(width), np.empty(width)
    keys, taken = distances.view(np.int32), np.int32(2**31 - 1)
    for row in range(len(rows)):
        distances[:] = 0
        for axis in range(width):
            for anchor in range(count):
                distances[anchor] += abs(rows[row, axis] - anchors[axis, anchor])
        # Positive floats order as their bits do, so one integer minimum finds the nearest.
        for anchor in range(count):
            keys[anchor] = np.int32(keys[anchor] & -MOST_ANCHORS | anchor)
        gaps[:], sides[:], left = 0, 0, mass
        for _ in range(count):
            least = taken
            for anchor in range(count):
                least = min(least, keys[anchor])
            nearest = least & MOST_ANCHORS - 1
            keys[nearest], share = taken, min(left, shares[nearest])
            for axis in range(width):
                offset = rows[row, axis] - anchors[axis, nearest]
                gaps[axis] += share * abs(offset)
                sides[axis] += share * offset
            if (left := left - share) <= 1e-12:
                break
        total, first, second = 0.0, 0, -1
        for axis in range(width):
            total += gaps[axis]
            if gaps[axis] > gaps[first]:
                first, second = axis, first
            elif axis != first and (second < 0 or gaps[axis] > gaps[second]):
                second = axis
        scores[row] = total / mass
        reasons[row, 0] = (first + 1) * (1 if sides[first] >= 0 else -1)
        is_telling = second >= 0 and 2 * gaps[second] >= gaps[first]
        reasons[row, 1] = (second + 1) * (1 if sides[second] >= 0 else -1) if is_telling else 0
