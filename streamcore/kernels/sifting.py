"""The sieve's loop: each event's chance, the draw, and the exact totals of what is not drawn."""

import numpy as np

from .._types import Floats, Integers
from .compile import inlined, kernel
from .sampling import next_uniform, past_limit
from .slices import add_up

#: The columns of the table of cells. An event's own chance is weight x (slope x gap + base).
SLOPE, BASE, SEEN = range(3)
#: Those of the table of periods: the exact totals, the slice, and what that slice may keep.
COUNT, WEIGHT, SLICE, MOST_ROWS, FEWEST_ROWS, KEY_RATE = range(6)
#: Those of the table of groups, after their COUNT and WEIGHT. A group is a cell's part of a slice,
#: and holds only the events that were not certain. It is SURE of a row once its chances sum to 1.
CODE, MASS, LIMIT, SURE = range(2, 6)
#: The group of an event that was certain to be drawn.
NO_GROUP = -1
#: This share of the rate goes to all events alike, whatever their weights and places.
EVEN_SHARE = 0.15
#: Past so many times too many survivors, or too few, the cells no longer fit the stream.
STALE = 3.0
# A slice gets this much more than it will keep, as its later events must not be too thin.
_AMPLE = 1.5
# A difference of a few survivors in a short round means nothing.
_FEW = 8.0


@kernel
def sift(
    ends: Integers,
    labels: Integers,
    gaps: Floats,
    weights: Floats,
    places: Integers,
    periods: Floats,
    slice_counts: Floats,
    cells: Floats,
    groups: Floats,
    known_groups: int,
    rate: float,
    gain: float,
    seed: int,
    rows: Integers,
    chances: Floats,
    owners: Integers,
) -> tuple[int, int, int, float]:
    """Draw from the rounds of events that end at `ends`, until the cells are stale.

    `weights` has one value if all have it. `places` gives each event's row of `periods`, and is empty
    without a timeline. Writes the `rows` drawn, with their chances and their groups. Returns how many
    rounds were sifted, rows drawn and groups known; and the `gain` that holds the draws to the `rate`.
    """
    index = _index_of(groups, known_groups)
    wanted, fresh = np.zeros(len(periods)), np.zeros((2, len(periods)))
    stride, is_sliced = np.uint64(len(weights) > 1), len(places) > 0
    even, per_rate, width = EVEN_SHARE * rate, 0.5 / rate, len(cells) + 1
    start = taken = done = 0
    for stop in ends:
        done += 1
        if stop == start:
            continue
        if is_sliced:
            own_weights = weights[start:stop] if stride else weights[:0]
            add_up(places[start:stop], own_weights, fresh[COUNT], fresh[WEIGHT])
            _count_round(fresh, periods, slice_counts, wanted)
        state, expected = _mixed(seed), 0.0
        for place in range(start, stop):
            row = np.uint64(place)
            cell, weight = np.uint32(labels[row]), weights[row * stride]
            chance = gain * weight * (cells[cell, SLOPE] * gaps[row] + cells[cell, BASE])
            chance = chance if chance < 1 else 1.0
            expected += chance
            chance, first_code = chance + even, 0
            if is_sliced:
                period = np.uint32(places[row])
                chance = max(chance, wanted[period] * (0.5 + per_rate * chance))
                first_code = np.int64(periods[period, SLICE]) * width
            # A far event that was made a cell's centre has no gap to show for it.
            cells[cell, SEEN] = seen = cells[cell, SEEN] + 1
            if chance * seen < 1:
                chance = 1 / seen
            group, is_drawn = NO_GROUP, True
            if chance < 1:
                slot = _slot_of(first_code + cell, index, groups)
                if index[slot] == 0:
                    # A slice's first event that is in doubt is drawn, so that it has a row for all
                    # the groups that are too light to be sure of one.
                    code, pool = first_code + cell, first_code + width - 1
                    if index[_slot_of(pool, index, groups)] == 0:
                        code, chance = pool, 1.0
                    slot = _slot_of(code, index, groups)
                    state, groups[known_groups, LIMIT] = next_uniform(state)
                    groups[known_groups, CODE] = code
                    groups[known_groups, COUNT] = groups[known_groups, WEIGHT] = 0.0
                    groups[known_groups, MASS] = groups[known_groups, SURE] = 0.0
                    index[slot] = known_groups = known_groups + 1
                own = np.uint32(index[slot] - 1)
                groups[own, COUNT] += 1
                groups[own, WEIGHT] += weight
                before, limit = groups[own, MASS], groups[own, LIMIT]
                if before + chance < limit:
                    groups[own, MASS] = before + chance
                    continue
                groups[own, SURE] = max(groups[own, SURE], 1 > chance >= 1 - before)
                state, groups[own, MASS], groups[own, LIMIT], is_drawn = past_limit(
                    state, before, limit, chance
                )
                group = own
            at = np.uint64(taken)
            rows[at], chances[at], owners[at] = place, min(chance, 1.0), group
            taken += is_drawn
        if rate < np.inf:
            gain *= ((rate - even) * (stop - start) + _FEW) / (expected + _FEW)
        start, seed = stop, seed + 1
        if not 1 / STALE < gain < STALE:
            break
    return done, taken, known_groups, gain


@inlined
def _count_round(fresh: Floats, periods: Floats, slice_counts: Floats, wanted: Floats) -> None:
    """Add a round's totals to its periods and slices, and then find the chance that each one needs."""
    for period in range(len(periods)):
        slice_counts[int(periods[period, SLICE])] += fresh[COUNT, period]
        for total in (COUNT, WEIGHT):
            periods[period, total] += fresh[total, period]
            fresh[total, period] = 0.0
    for period in range(len(periods)):
        count = max(1.0, slice_counts[int(periods[period, SLICE])])
        most = periods[period, MOST_ROWS] / count
        allowed = max(periods[period, KEY_RATE], periods[period, FEWEST_ROWS] / count)
        wanted[period] = 2.0 if min(most, allowed) >= 1 else min(_AMPLE * most, allowed)


@kernel
def _index_of(groups: Floats, known: int) -> Integers:
    """A hash table of the known groups' numbers from 1, with room for all that `groups` holds."""
    size = 2
    while size < 2 * len(groups):
        size *= 2
    index = np.zeros(size, np.int32)
    for group in range(known):
        index[_slot_of(np.int64(groups[group, CODE]), index, groups)] = group + 1
    return index


@inlined
def _slot_of(code: int, index: Integers, groups: Floats) -> np.uint64:
    """Where this code's group is in the index, or would go."""
    mask = np.uint64(len(index) - 1)
    slot = (np.uint64(code) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & mask
    while index[slot] != 0 and groups[np.uint32(index[slot] - 1), CODE] != code:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def _mixed(seed: int) -> np.uint64:
    """So that neighbouring seeds give unrelated streams."""
    state = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15)
    return (state ^ (state >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
