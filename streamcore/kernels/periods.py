"""Counting the events of each round by period, and the chance that each period's slice then needs."""

import numpy as np

from .._types import Floats, Integers
from .compile import inlined, kernel

#: The columns of the table of periods: the exact totals, and what the period's slice may keep.
COUNT, WEIGHT, MOST_ROWS, FEWEST_ROWS, KEY_RATE = range(COLUMNS := 5)
# A slice gets this much more than it will keep, as its later events must not be too thin.
# Where its tails are favoured, those take the place of others, since every survivor takes time.
_AMPLE, _AMPLE_WITH_TAILS = 1.5, 1.1
BLOCK = 64


@kernel
def count_rounds(
    ends: Integers,
    places: Integers,
    weights: Floats | None,
    slices: Integers,
    rate: float,
    has_tails: bool,
    periods: Floats,
    slice_counts: Floats,
    wanted: Floats,
) -> None:
    """Add the events to the totals of their `periods`, and to the counts of those periods' `slices`.

    For each round, `wanted` gets a slope and a base for each period: the line from an event's own
    chance to the one that its slice needs. Half of that goes to all events alike.
    """
    ample = _AMPLE_WITH_TAILS if has_tails else _AMPLE
    for number in range(len(ends)):
        start = ends[number - 1] if number else 0
        _count(places, weights, start, ends[number], slices, periods, slice_counts)
        for period in range(len(periods)):
            count = max(1.0, slice_counts[slices[period]])
            most = periods[period, MOST_ROWS] / count
            allowed = max(periods[period, KEY_RATE], periods[period, FEWEST_ROWS] / count)
            half = 1.0 if min(most, allowed) >= 1 else min(ample * most, allowed) / 2
            wanted[number, 2 * period], wanted[number, 2 * period + 1] = half / rate, half


@inlined
def _count(
    places: Integers,
    weights: Floats | None,
    start: int,
    stop: int,
    slices: Integers,
    periods: Floats,
    slice_counts: Floats,
) -> None:
    for first in range(start, stop, BLOCK):
        end = min(stop, first + BLOCK)
        step = run_length(places, first, end)
        for row in range(first, end, step):
            own, weight = np.uint32(places[np.uint64(row)]), float(step)
            if weights is not None:
                weight = 0.0
                for member in range(row, row + step):
                    weight += weights[np.uint64(member)]
            periods[own, COUNT] += step
            periods[own, WEIGHT] += weight
            slice_counts[np.uint32(slices[own])] += step


@inlined
def run_length(places: Integers, first: int, stop: int) -> int:
    """All of these rows if they are of one period, as most blocks are; and otherwise 1."""
    differs = np.int32(0)
    for row in range(first, stop):
        differs = np.int32(differs | (places[np.uint64(row)] ^ places[first]))
    return 1 if differs else stop - first
