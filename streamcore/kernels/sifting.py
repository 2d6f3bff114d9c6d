"""The sieve's loop: each event's cell and chance, the draw, and the exact totals of what is not drawn.

Each round is cut into a few equal lanes. A lane has its own groups, so threads can take one each.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .hashing import mixed
from .outcomes import OUTCOMES, fill_favours
from .periods import BLOCK, run_length
from .products import assign_by_products
from .sampling import next_uniform, past_limit
from .tails import mark_coming, tail_chance

#: The columns of the table of cells. An event's own chance is rate x weight x (slope x gap + base).
#: Where tails are favoured the table comes twice, since a cell's events in a tail are a group apart.
SLOPE, BASE = range(2)
#: Those of a table of groups. A group is a cell's part of a slice, and holds only the events that
#: were not certain. Its running sum of chances has LEFT to go before its LIMIT.
COUNT, WEIGHT, CODE, LEFT, LIMIT = range(COLUMNS := 5)
#: Those of the table of lanes: how many groups it has, the gain that holds its draws to the rate, and
#: how many rounds it sifted.
GROUPS, GAIN, ROUNDS = range(3)
#: Those of the table of draws. A group is given as its number x the number of lanes + its lane.
ROW, CHANCE, GROUP = range(3)
#: The group of an event that was certain to be drawn. Its row of each table is never used.
NO_GROUP = 0
#: This share of the rate goes to all events alike, whatever their weights and places.
EVEN_SHARE = 0.15
#: Past so many times too many survivors, or too few, the cells no longer fit the stream.
STALE = 5.0
# This share of a slice's draws is open to its events by their cost within it.
_OWN_COST_SHARE = 0.4
# A difference of a few survivors in a short round means nothing.
_FEW = 8.0
# Nor do copies of one point among fewer events than these.
_MANY = 256


@kernel
def sift(
    first_lane: int,
    stop_lane: int,
    ends: Integers,
    older: Array,
    newer: Array,
    weights: Floats | None,
    centres: Array,
    units: Floats,
    axes: Integers,
    harmless: float,
    cells: Floats,
    places: Integers | None,
    slices: Integers,
    wanted: Floats,
    outcomes: Array | None,
    tails: int,
    rate: float,
    seed: int,
    lanes: Floats,
    groups: Floats,
    draws: Floats,
    drawn: Integers,
) -> bool:
    """Draw from these lanes of the rounds that end at `ends`, in each until its cells are stale.

    The points are `older` and then `newer`. With a timeline, `places` gives each event's period,
    `slices` each period's slice, and `wanted` each round's lines from `periods.py`. Events with rare
    `outcomes` are favoured, as are those in the `tails` of the first features. Writes a lane's `draws`
    from its first row on, and their number in `drawn` (rounds, lanes). Returns whether all the values
    were in range.
    """
    width, even, is_in_range = len(cells), EVEN_SHARE * rate, True
    longest = 1
    for number in range(len(ends)):
        longest = max(
            longest, (ends[number] - (ends[number - 1] if number else 0)) // len(lanes) + 1
        )
    labels, gaps = np.zeros(longest, np.int32), np.zeros(longest, np.float32)
    # For each slice that needs one, `index` has a row of its cells' groups. The first row has none.
    index, lines = np.empty((len(slices) + 1) * width, np.uint32), np.empty(2 * len(cells))
    costs, steepness = np.zeros((slices.max() + 1, 2)), np.empty(len(slices))
    favours = np.zeros(OUTCOMES)
    marks, tail_chances = np.zeros(longest, np.uint8), np.zeros(len(slices))
    for lane in range(first_lane, stop_lane):
        own, known, gain = groups[lane], int(lanes[lane, GROUPS]), lanes[lane, GAIN]
        starts, firsts = np.full(len(costs), -1), np.zeros(len(slices), np.uint64)
        table, used = own.reshape(-1), _fill_index(own[:known], slices, index, starts, width)
        done = filled = 0
        while done < len(ends) and 1 / STALE < gain < STALE:
            begin = ends[done - 1] if done else 0
            length, round_lines = ends[done] - begin, wanted[min(done, len(wanted) - 1)]
            start = begin + length * lane // len(lanes)
            stop = begin + length * (lane + 1) // len(lanes)
            split = min(max(start, len(older)), stop)
            if len(centres) and start < split:
                rows = older[start:split]
                is_in_range &= assign_by_products(
                    rows, centres, units, axes, harmless, labels, gaps
                )
            if len(centres) and split < stop:
                rows, at = newer[split - len(older) : stop - len(older)], split - start
                is_in_range &= assign_by_products(
                    rows, centres, units, axes, harmless, labels[at:], gaps[at:]
                )
            for at in range(len(lines)):
                lines[at] = gain * rate * cells[at // 2, at % 2]
            _add_costs(start, stop, gaps, weights, places, slices, costs)
            _fill_steepness(slices, round_lines, rate, costs, steepness)
            if places is not None and tails:
                _fill_tail_chances(round_lines, rate, tail_chances)
                mark_coming(
                    older[start:split],
                    newer[max(0, split - len(older)) : max(0, stop - len(older))],
                    places[start:stop],
                    slices,
                    costs[:, 0],
                    tail_chances,
                    tails,
                    marks,
                )
            spare = 1.0  # The favoured take the place of others, since every survivor takes time.
            if outcomes is not None:
                spare -= fill_favours(outcomes[start:stop], favours[:0], favours)
            state = mixed(mixed(np.uint64(seed + filled)) + np.uint64(lane))
            expected, row, taken = 0.0, np.uint64(start), start
            while True:
                row, chance, expected = _pass_over(
                    row,
                    np.uint64(start),
                    np.uint64(stop),
                    labels,
                    gaps,
                    weights,
                    places,
                    lines,
                    even,
                    rate,
                    round_lines,
                    outcomes,
                    favours,
                    spare,
                    marks,
                    tail_chances,
                    np.uint64(len(centres)),
                    steepness,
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
                    part, cell = slices[period], labels[row - np.uint64(start)]
                    cell += len(centres) * marks[row - np.uint64(start)]
                    used = _with_row(part, index, starts, used, width)
                    firsts[period] = starts[part]
                    group = index[starts[part] + cell]
                    if group == NO_GROUP:
                        # Its first event is drawn, so that its totals have a row, however light it is.
                        group, known, chance = known, known + 1, 1.0
                        index[starts[part] + cell] = group
                        state, limit = next_uniform(state)
                        own[group, COUNT], own[group, WEIGHT] = 0.0, 0.0
                        own[group, CODE] = part * width + cell
                        own[group, LEFT], own[group, LIMIT] = limit, limit
                    state, is_drawn = _add_event(
                        own, group, _weight_of(weights, row), chance, state
                    )
                draws[taken, ROW], draws[taken, CHANCE] = row, min(chance, 1.0)
                draws[taken, GROUP] = group * len(lanes) + lane
                taken, row = taken + is_drawn, row + np.uint64(1)
            if rate < 1:
                gain *= ((rate - even) * (stop - start) + _FEW) / (expected + _FEW)
            if _is_one_point(gaps[: stop - start], harmless):
                gain = STALE
            drawn[done, lane], done, filled = taken - start, done + 1, filled + (length > 0)
        lanes[lane, GROUPS], lanes[lane, GAIN], lanes[lane, ROUNDS] = known, gain, done
    return is_in_range


@kernel
def gather_draws(
    ends: Integers,
    draws: Floats,
    drawn: Integers,
    rows: Integers,
    chances: Floats,
    groups: Integers,
) -> None:
    """Those of all the lanes, in their order of arrival."""
    taken, lanes = 0, drawn.shape[1]
    for number in range(len(ends)):
        begin = ends[number - 1] if number else 0
        for lane in range(lanes):
            start = begin + (ends[number] - begin) * lane // lanes
            for at in range(start, start + drawn[number, lane]):
                rows[taken], chances[taken] = draws[at, ROW], draws[at, CHANCE]
                groups[taken], taken = draws[at, GROUP], taken + 1


@inlined
def _pass_over(
    row: np.uint64,
    start: np.uint64,
    stop: np.uint64,
    labels: Integers,
    gaps: Floats,
    weights: Floats | None,
    places: Integers | None,
    lines: Floats,
    even: float,
    rate: float,
    wanted: Floats,
    outcomes: Array | None,
    favours: Floats,
    spare: float,
    marks: Array,
    tail_chances: Floats,
    first_tail: np.uint64,
    steepness: Floats,
    firsts: Array,
    index: Array,
    table: Floats,
    expected: float,
) -> tuple[np.uint64, float, float]:
    """Add events to their groups, up to one that may be drawn. Returns its row and its chance, and the
    sum of the events' own chances. `labels`, `gaps` and `marks` begin at the row `start`."""
    one, chance = np.uint64(1), 0.0
    while row < stop:
        cell, period = np.uint64(np.uint32(labels[row - start])), np.uint64(0)
        weight, gap = _weight_of(weights, row), gaps[row - start]
        chance = weight * (lines[cell + cell] * gap + lines[cell + cell + one])
        chance = chance if chance < 1 else 1.0
        expected += chance
        chance += even
        if places is not None:
            period = np.uint64(np.uint32(places[row]))
            raised = wanted[period + period] * chance + wanted[period + period + one]
            chance = chance if raised < chance else raised
        least = weight * (steepness[period] * gap)
        if outcomes is not None:
            chance = chance * spare if chance < 1 else chance
            usual = 2 * wanted[period + period + one]
            favoured = favours[outcomes[row]] * (rate if usual < rate else usual)
            least = favoured if favoured > least else least
        if places is not None:
            mark = np.uint64(marks[row - start])
            cell += first_tail * mark
            raised = tail_chances[period] if mark else 0.0
            least = raised if raised > least else least
        chance, cell = least if least > chance else chance, cell + firsts[period]
        at = np.uint64(index[cell]) * np.uint64(COLUMNS)
        left = table[at + np.uint64(LEFT)] - chance
        if not left > 0:
            break
        table[at + np.uint64(LEFT)] = left
        table[at + np.uint64(COUNT)] += 1.0
        table[at + np.uint64(WEIGHT)] += weight
        row += one
    return row, chance, expected


@inlined
def _is_one_point(gaps: Floats, harmless: float) -> bool:
    """Whether most of these are copies of one point with no cell, which would hide the others."""
    if len(gaps) < _MANY or not gaps[-1] > harmless / 100:
        return False
    copies, last = np.int32(0), gaps[-1]
    for row in range(len(gaps)):
        copies = np.int32(copies + (gaps[row] == last))
    return bool(2 * copies > len(gaps))


@inlined
def _add_costs(
    start: int,
    stop: int,
    gaps: Floats,
    weights: Floats | None,
    places: Integers | None,
    slices: Integers,
    costs: Floats,
) -> None:
    """Set each slice's row of `costs` to its count and its cost among these rows."""
    for own in slices:
        costs[own, 0], costs[own, 1] = 0.0, 0.0
    for first in range(start, stop, BLOCK):
        end = min(stop, first + BLOCK)
        step = end - first
        if places is not None:
            step = run_length(places, first, end)
        for row in range(first, end, step):
            own, cost = slices[0], 0.0
            if places is not None:
                own = slices[np.uint32(places[np.uint64(row)])]
            for member in range(row, row + step):
                cost += _weight_of(weights, np.uint64(member)) * gaps[np.uint64(member - start)]
            costs[np.uint32(own), 0] += step
            costs[np.uint32(own), 1] += cost


@inlined
def _fill_steepness(
    slices: Integers, wanted: Floats, rate: float, costs: Floats, steepness: Floats
) -> None:
    """For each period, the least chance for each unit of cost. Where a key or an hour is much tighter
    than the stream, its few distinct events would otherwise count for nothing."""
    for period in range(len(slices)):
        count, cost = costs[slices[period], 0], costs[slices[period], 1]
        draws = _OWN_COST_SHARE * max(rate, 2 * wanted[2 * period + 1]) * count
        steepness[period] = draws / cost if cost > 0 else 0.0


@inlined
def _fill_tail_chances(wanted: Floats, rate: float, chances: Floats) -> None:
    """For each period, the least chance in a tail; or 0 where its events need no more than they have."""
    for period in range(len(chances)):
        own_rate = 2 * wanted[2 * period + 1]
        chance = tail_chance(own_rate)
        chances[period] = chance if own_rate < 1 and chance > rate else 0.0


@inlined
def _add_event(
    groups: Floats, group: int, weight: float, chance: float, state: np.uint64
) -> tuple[np.uint64, bool]:
    """Returns the random state, and whether the event is drawn."""
    groups[group, COUNT] += 1
    groups[group, WEIGHT] += weight
    left, limit = groups[group, LEFT], groups[group, LIMIT]
    if chance < left:
        groups[group, LEFT] = left - chance
        return state, False
    state, mass, limit, is_drawn = past_limit(state, limit - left, limit, chance)
    groups[group, LEFT], groups[group, LIMIT] = limit - mass, limit
    return state, is_drawn


@inlined
def _weight_of(weights: Floats | None, row: np.uint64) -> float:
    if weights is None:
        return 1.0
    return float(weights[row])


@inlined
def _fill_index(
    groups: Floats, slices: Integers, index: Array, starts: Integers, width: int
) -> int:
    """List the groups of these slices. Returns how much of the index is used."""
    used = width
    for cell in range(width):
        index[cell] = NO_GROUP
    for own in slices:
        starts[own] = 0
    per_width = 1 / width
    for group in range(NO_GROUP + 1, len(groups)):
        own = int((groups[group, CODE] + 0.5) * per_width)
        cell = int(groups[group, CODE]) - own * width
        if own < len(starts) and starts[own] >= 0:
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
