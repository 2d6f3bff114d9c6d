"""Finding the events that are among their slice's highest in one of the first few features.

A slice's p99 rests on those, and a sample that goes by all the features at once has too few of them.
An event's *mark* is 1 if it is in such a tail, and otherwise 0.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .draws import value_at

#: So many features have their tails favoured.
MOST_TAILS = 4
# A tail is a little more than the top 1%. The sieve's is wider, as it goes by a glance at so many events.
_SHARE, _GLANCED_SHARE, _GLANCE = 0.014, 0.02, 256
# A tail's odds are so many times its slice's rate.
_FAVOUR = 10.0
_FIRST, _FILLED, _STOP = range(3)
_HALVINGS = 24


@inlined
def tail_chance(rate: float) -> float:
    """For a slice that is sampled at this rate. It makes p99 err about as much in any size of slice."""
    return _FAVOUR * rate / (1 + _FAVOUR * rate)


@kernel
def mark_sampled(points: Array, members: Integers, counts: Floats, tails: int) -> Array:
    """The marks of one slice's rows, which stand for `counts` events each."""
    values, own = np.empty((tails, len(members)), points.dtype), np.empty(len(members), np.float32)
    marks, total = np.zeros(len(members), np.uint8), 0.0
    for place in range(len(members) if tails else 0):
        row = np.uint64(members[place])
        own[place] = value_at(counts, row)
        total += own[place]
        for axis in range(tails):
            values[axis, place] = points[row, axis]
    for axis in range(tails):
        limit = _tail_start(values[axis], own, _SHARE * total)
        for place in range(len(members)):
            marks[place] |= values[axis, place] > limit
    return marks


@kernel
def mark_coming(
    older: Array,
    newer: Array,
    places: Integers,
    slices: Integers,
    counts: Floats,
    chances: Floats,
    tails: int,
    marks: Array,
) -> None:
    """Mark the events of `older` and then `newer`, in the periods whose tails have `chances` above 0.

    `places` gives each event's period, `slices` each period's slice, and `counts` each slice's events.
    """
    spots, room = np.zeros((len(counts), 3), np.uint32), 0
    for period in range(len(slices)):
        own = slices[period]
        if chances[period] > 0 and spots[own, _STOP] == 0:
            spots[own, _FIRST] = spots[own, _FILLED] = room
            room += min(int(counts[own]), _GLANCE)
            spots[own, _STOP] = room
    if room == 0:
        marks[:] = 0
        return
    glance, ones = np.empty((tails, room), newer.dtype), np.ones(_GLANCE, np.float32)
    room = _fill_glance(older, places, slices, spots, room, glance)
    _fill_glance(newer, places[len(older) :], slices, spots, room, glance)
    limits = np.full((len(counts), MOST_TAILS), np.inf, newer.dtype)
    for own in range(len(counts)):
        first, stop = spots[own, _FIRST], spots[own, _STOP]
        for axis in range(tails if first < stop else 0):
            wanted = _GLANCED_SHARE * (stop - first) + 1
            limits[own, axis] = _tail_start(glance[axis, first:stop], ones, wanted)
    _mark(older, places, slices, limits, tails, marks)
    _mark(newer, places[len(older) :], slices, limits, tails, marks[len(older) :])


@inlined
def _fill_glance(
    points: Array, places: Integers, slices: Integers, spots: Array, room: int, glance: Floats
) -> int:
    """Copy each slice's first events to its spot. Returns the room that is left."""
    for row in range(len(points)):
        if room == 0:
            break
        own = np.uint32(slices[np.uint32(places[row])])
        at = spots[own, _FILLED]
        if at < spots[own, _STOP]:
            for axis in range(len(glance)):
                glance[axis, at] = points[row, axis]
            spots[own, _FILLED], room = at + 1, room - 1
    return room


@inlined
def _mark(
    points: Array, places: Integers, slices: Integers, limits: Floats, tails: int, marks: Array
) -> None:
    last = np.uint64(tails - 1)
    for row in range(len(points)):
        own, mark = np.uint32(slices[np.uint32(places[row])]), False
        # A loop of fixed length is unrolled. A tail that is not wanted has no limit.
        for axis in range(MOST_TAILS):
            mark |= points[row, min(np.uint64(axis), last)] > limits[own, axis]
        marks[row] = mark


@inlined
def _tail_start(values: Floats, counts: Floats, wanted: float) -> float:
    """A value above which lie `wanted` of the counts, or a few more. Many ties are left below it."""
    low = high = values[0]
    for row in range(1, len(values)):
        high = values[row] if values[row] > high else high
        low = values[row] if values[row] < low else low
    above_low = np.inf
    for _ in range(_HALVINGS if low < high else 0):
        middle, above = low / 2 + high / 2, np.float32(0)
        for row in range(len(values)):
            above += counts[row] * np.float32(values[row] > middle)
        if above < wanted:
            high = middle
            continue
        low, above_low = middle, float(above)
        if above <= 1.3 * wanted + 1:
            break
    return float(low if above_low <= 3 * wanted + 1 else high)
