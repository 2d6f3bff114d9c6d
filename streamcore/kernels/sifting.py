"""The sieve's loop: each event's chance, the draw, and the exact totals of what is not drawn."""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .hashing import mixed
from .sampling import next_uniform, past_limit

#: The columns of the table of cells. An event's own chance is rate x weight x (slope x gap + base).
SLOPE, BASE = range(2)
#: Those of the table of periods: the exact totals, the slice, and what that slice may keep.
COUNT, WEIGHT, SLICE, MOST_ROWS, FEWEST_ROWS, KEY_RATE = range(6)
#: Those of the table of groups, after their COUNT and WEIGHT. A group is a cell's part of a slice,
#: and holds only the events that were not certain. It is SURE of a row once its chances sum to 1.
CODE, LEFT, LIMIT, SURE = range(2, 6)
COLUMNS = 6
#: The group of an event that was certain to be drawn. Its row of the table is never used.
NO_GROUP = 0
#: This share of the rate goes to all events alike, whatever their weights and places.
EVEN_SHARE = 0.15
#: Past so many times too many survivors, or too few, the cells no longer fit the stream.
STALE = 5.0
# A slice gets this much more than it will keep, as its later events must not be too thin.
_AMPLE = 1.5
# A difference of a few survivors in a short round means nothing.
_FEW = 8.0
_BLOCK = 64


@kernel
def sift(
    ends: Integers,
    labels: Integers,
    gaps: Floats,
    weights: Floats | None,
    places: Integers | None,
    periods: Floats,
    slice_counts: Floats,
    cells: Floats,
    groups: Floats,
    known: int,
    rate: float,
    gain: float,
    seed: int,
    rows: Integers,
    chances: Floats,
    owners: Integers,
) -> tuple[int, int, int, float]:
    """Draw from the rounds of events that end at `ends`, until the cells are stale.

    `places` gives each event's row of `periods`, if there is a timeline. Writes the `rows` drawn, with
    their chances and their groups. Returns how many rounds were sifted, rows drawn and groups known;
    and the `gain` that holds the draws to the `rate`.
    """
    width, table = len(cells) + 1, groups.reshape(-1)
    # For each slice that needs one, `index` has a row of its cells' groups. The first row has none.
    index, has_group = np.empty((len(periods) + 1) * width, np.uint32), np.zeros(width, np.bool_)
    starts, firsts = np.full(len(slice_counts), -1), np.zeros(len(periods), np.uint64)
    used = _fill_index(groups[:known], periods, index, starts, has_group)
    lines, wanted = np.empty(2 * len(cells)), np.zeros(2 * len(periods))
    even, start, taken, done = EVEN_SHARE * rate, 0, 0, 0
    for stop in ends:
        done += 1
        if stop == start:
            continue
        if places is not None:
            _count_round(places, weights, start, stop, periods, slice_counts)
            _fill_wanted(periods, slice_counts, rate, wanted)
        for at in range(len(lines)):
            lines[at] = gain * rate * cells[at // 2, at % 2]
        state, expected, row = mixed(np.uint64(seed)), 0.0, np.uint64(start)
        while True:
            row, chance, expected = _pass_over(
                row,
                np.uint64(stop),
                labels,
                gaps,
                weights,
                places,
                lines,
                even,
                wanted,
                firsts,
                index,
                table,
                expected,
            )
            if row == stop:
                break
            group, is_drawn = NO_GROUP, True
            if chance < 1:
                period = 0
                if places is not None:
                    period = places[row]
                own, cell = int(periods[period, SLICE]), labels[row]
                used = _with_row(own, index, starts, used, width)
                firsts[period] = starts[own]
                group = index[starts[own] + cell]
                if group == NO_GROUP:
                    group, known = known, known + 1
                    state = _begin_group(
                        group, own, cell, groups, index[starts[own] :], has_group, state
                    )
                    chance = max(chance, groups[group, SURE])
                state, is_drawn = _add_event(groups[group], _weight_of(weights, row), chance, state)
            rows[taken], chances[taken], owners[taken] = row, chance, group
            taken, row = taken + is_drawn, row + np.uint64(1)
        if rate < 1:
            gain *= ((rate - even) * (stop - start) + _FEW) / (expected + _FEW)
        start, seed = stop, seed + 1
        if not 1 / STALE < gain < STALE:
            break
    return done, taken, known, gain


@inlined
def _pass_over(
    row: np.uint64,
    stop: np.uint64,
    labels: Integers,
    gaps: Floats,
    weights: Floats | None,
    places: Integers | None,
    lines: Floats,
    even: float,
    wanted: Floats,
    firsts: Array,
    index: Array,
    table: Floats,
    expected: float,
) -> tuple[np.uint64, float, float]:
    """Add events to their groups, up to one that may be drawn. Returns its row and its chance, and the
    sum of the events' own chances. Nearly all the sieve's time is spent here."""
    one, chance = np.uint64(1), 0.0
    while row < stop:
        cell = np.uint64(np.uint32(labels[row]))
        chance = lines[cell + cell] * gaps[row] + lines[cell + cell + one]
        chance *= _weight_of(weights, row)
        chance = chance if chance < 1 else 1.0
        expected += chance
        chance += even
        if places is not None:
            period = np.uint64(np.uint32(places[row]))
            raised = wanted[period + period] * chance + wanted[period + period + one]
            chance, cell = chance if raised < chance else raised, cell + firsts[period]
        else:
            cell += firsts[0]
        at = np.uint64(index[cell]) * np.uint64(COLUMNS)
        left = table[at + np.uint64(LEFT)] - chance
        if not left > 0:
            break
        table[at + np.uint64(LEFT)] = left
        table[at + np.uint64(COUNT)] += 1.0
        table[at + np.uint64(WEIGHT)] += _weight_of(weights, row)
        row += one
    return row, chance, expected


@inlined
def _begin_group(
    group: int,
    own: int,
    cell: int,
    groups: Floats,
    index: Array,
    has_group: Array,
    state: np.uint64,
) -> np.uint64:
    """For an event of this cell in the slice `own`, whose row `index` begins with.

    The first in a cell is sure to be drawn, since a far event that was made a centre has no gap to
    show for it. So is the first in a slice, which begins a pool for the groups that lack a row.
    """
    pool = len(has_group) - 1
    place = pool if has_group[cell] and index[pool] == NO_GROUP else cell
    state, limit = next_uniform(state)
    groups[group, COUNT], groups[group, WEIGHT] = 0.0, 0.0
    groups[group, CODE] = own * len(has_group) + place
    groups[group, LEFT], groups[group, LIMIT] = limit, limit
    groups[group, SURE] = place == pool or not has_group[cell]
    index[place], has_group[place] = group, True
    return state


@inlined
def _add_event(
    group: Floats, weight: float, chance: float, state: np.uint64
) -> tuple[np.uint64, bool]:
    """Returns the random state, and whether the event is drawn."""
    group[COUNT] += 1
    group[WEIGHT] += weight
    if chance < group[LEFT]:
        group[LEFT] -= chance
        return state, False
    before = group[LIMIT] - group[LEFT]
    group[SURE] = max(group[SURE], before + chance >= 1)
    state, mass, limit, is_drawn = past_limit(state, before, group[LIMIT], chance)
    group[LEFT], group[LIMIT] = limit - mass, limit
    return state, is_drawn


@inlined
def _weight_of(weights: Floats | None, row: np.uint64) -> float:
    if weights is None:
        return 1.0
    return float(weights[row])


@inlined
def _fill_index(
    groups: Floats, periods: Floats, index: Array, starts: Integers, has_group: Array
) -> int:
    """List the groups of the slices that these periods are in, and mark the cells that have a group in
    any slice. Returns how much of the index is used."""
    used = width = len(has_group)
    for cell in range(width):
        index[cell] = NO_GROUP
    for period in range(len(periods)):
        starts[int(periods[period, SLICE])] = 0
    per_width = 1 / width
    for group in range(NO_GROUP + 1, len(groups)):
        own = int((groups[group, CODE] + 0.5) * per_width)
        cell = int(groups[group, CODE]) - own * width
        has_group[cell] = True
        if starts[own] >= 0:
            used = _with_row(own, index, starts, used, width)
            index[starts[own] + cell] = group
    return used


@inlined
def _with_row(own: int, index: Array, starts: Integers, used: int, width: int) -> int:
    if starts[own] > 0:
        return used
    starts[own] = used
    for at in range(used, used + width):
        index[at] = NO_GROUP
    return used + width


@inlined
def _count_round(
    places: Any,
    weights: Floats | None,
    start: int,
    stop: int,
    periods: Floats,
    slice_counts: Floats,
) -> None:
    """Add a round's events to the totals of their periods and slices. Most come in runs of one."""
    for first in range(start, stop, _BLOCK):
        end, period, differs = min(stop, first + _BLOCK), places[first], np.int32(0)
        for row in range(first, end):
            differs = np.int32(differs | (places[np.uint64(row)] ^ period))
        step = 1 if differs else end - first
        for row in range(first, end, step):
            own, weight = np.uint32(places[np.uint64(row)]), float(step)
            if weights is not None:
                weight = 0.0
                for member in range(row, row + step):
                    weight += weights[np.uint64(member)]
            periods[own, COUNT] += step
            periods[own, WEIGHT] += weight
            slice_counts[np.uint32(periods[own, SLICE])] += step


@inlined
def _fill_wanted(periods: Floats, slice_counts: Floats, rate: float, wanted: Floats) -> None:
    """For each period, the line from an event's own chance to the one that its slice needs. Half of
    that goes to all events alike."""
    for period in range(len(periods)):
        count = max(1.0, slice_counts[int(periods[period, SLICE])])
        most = periods[period, MOST_ROWS] / count
        allowed = max(periods[period, KEY_RATE], periods[period, FEWEST_ROWS] / count)
        half = 1.0 if min(most, allowed) >= 1 else min(_AMPLE * most, allowed) / 2
        wanted[2 * period], wanted[2 * period + 1] = half / rate, half
