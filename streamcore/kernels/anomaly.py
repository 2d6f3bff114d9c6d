"""Distances to anchors and to segments, and counts of the values above cuts."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel

#: An anchor's number fits in the low bits of its distance.
MOST_ANCHORS = 128
_ROOT_2 = 2**0.5


@kernel
def score_rows(
    rows: Array, anchors: Array, shares: Floats, mass: float, scores: Floats, reasons: Integers
) -> None:
    """Each row's mean distance to the nearest `mass` of the `shares`. `anchors` is (d, anchors).

    This is the distance to a measure (Chazal, Cohen-Steiner and Mérigot 2011), by Manhattan distance.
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


@kernel
def place_in_segments(
    rows: Array,
    axes: Integers,
    middles: Array,
    units: Array,
    costs: Floats,
    reaches: Floats,
    own: Integers,
    beyond: Floats,
    reasons: Integers,
) -> None:
    """Each row's likeliest segment, and its farthest coordinate there as a multiple of the reach.

    Where that is over 1, it replaces the row's `reasons`, in which the columns go by their `axes`.
    `middles` and `units` are (axes, segments). A segment in whose reach the row is comes first,
    since even the far tail of a tight one can be denser than the middle of a broad one.
    """
    width, count = middles.shape
    totals, worsts = np.empty(count, np.float32), np.empty(count, np.float32)
    are_out = np.empty(count, np.bool_)
    for row in range(len(rows)):
        totals[:], worsts[:], are_out[:] = 0, 0, False
        for axis in range(width):
            reach = np.float32(reaches[axis])
            for each in range(count):
                away = abs(rows[row, axis] - middles[axis, each]) * units[axis, each]
                totals[each] += away
                worsts[each] = max(worsts[each], away)
                are_out[each] |= away > reach
        # Laplace's density, with a longer tail for the worst coordinate, so that one wild value
        # does not take a row from its segment.
        segment, least, is_out_of_all = 0, np.inf, are_out.all()
        for each in range(count):
            if are_out[each] and not is_out_of_all:
                continue
            worst = worsts[each]
            misfit = costs[each] + _ROOT_2 * (totals[each] - worst + min(worst, 3))
            if misfit < least and worst > 3:
                misfit += _ROOT_2 * 2 * np.log(worst / 3)
            if misfit < least:
                segment, least = each, misfit
        most, next_most, first, second = 0.0, 0.0, 0, 0
        for axis in range(width):
            offset = (rows[row, axis] - middles[axis, segment]) * units[axis, segment]
            size, code = abs(offset) / reaches[axis], (axes[axis] + 1) * (1 if offset >= 0 else -1)
            if size > most:
                most, next_most, first, second = size, most, code, first
            elif size > next_most:
                next_most, second = size, code
        own[row], beyond[row] = segment, most
        if most > 1:
            reasons[row, 0], reasons[row, 1] = first, second if next_most > max(1, most / 2) else 0


@kernel
def add_above(rows: Array, weights: Floats, cuts: Floats, totals: Floats) -> None:
    """Add each row's weight to the `totals` of the `cuts` (n, d) that its coordinates are above."""
    for row in range(len(rows)):
        for cut in range(len(cuts)):
            for axis in range(cuts.shape[1]):
                totals[cut, axis] += weights[row] * (rows[row, axis] > cuts[cut, axis])
