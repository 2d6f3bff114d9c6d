"""Sampling many slices of a timeline in one call."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel
from .draws import value_at
from .outcomes import OUTCOMES, fill_favours
from .sampling import draw_spread, fill_rates
from .sensitivity import fill_sensitivities
from .tails import mark_sampled, tail_chance

_BLOCK = 64


@kernel
def number_codes(
    values: Integers, step: int, table: Integers, distinct: Integers, places: Integers
) -> int:
    """List the distinct codes, `values // step`, as they first come, and give each value its code's
    place there. Returns how many.

    `table` is zeros, a power of two long and at least twice `distinct`. Gives -1 if that is too short.
    """
    count, place, mask, low = 0, 0, np.uint64(len(table) - 1), 0
    for first in range(0, len(values), _BLOCK):
        stop, reach = min(len(values), first + _BLOCK), np.uint64(0)
        for row in range(first, stop):
            reach = max(reach, np.uint64(values[np.uint64(row)] - low))
        if first and reach < np.uint64(step):  # Times mostly come in long runs of one code.
            for row in range(first, stop):
                places[np.uint64(row)] = place
            continue
        for row in range(first, stop):
            value = values[np.uint64(row)]
            if row == 0 or np.uint64(value - low) >= np.uint64(step):
                code = value if step == 1 else value // step
                low = code * step
                mixed = np.uint64(code ^ (code >> 29)) * np.uint64(0x9E3779B97F4A7C15)
                slot = (mixed >> np.uint64(36)) & mask
                while table[slot] != 0 and distinct[np.uint32(table[slot] - 1)] != code:
                    slot = (slot + np.uint64(1)) & mask
                if table[slot] == 0:
                    if count == len(distinct):
                        return -1
                    distinct[count], table[slot] = code, count + 1
                    count += 1
                place = table[slot] - 1
            places[np.uint64(row)] = place
    return count


@kernel
def find_firsts(numbers: Integers, firsts: Integers) -> int:
    """Where each number first comes, of some that first come in order. Returns how many there are."""
    count = 0
    for row in range(len(numbers)):
        firsts[np.uint64(count)] = row
        count += numbers[row] == count
    return count


@kernel
def add_up(places: Integers, values: Floats, rows: Floats, totals: Floats) -> None:
    """Count each place's rows, and sum their values. A run of one place stays in registers."""
    place, count, total = places[0], 0.0, 0.0
    for row in range(len(places)):
        if places[row] != place:
            rows[np.uint32(place)] += count
            totals[np.uint32(place)] += total
            place, count, total = places[row], 0.0, 0.0
        count += 1.0
        total += value_at(values, row)
    rows[place] += count
    totals[place] += total


@kernel
def sort_by_slice(slices: Integers, starts: Integers, order: Integers) -> None:
    """A stable counting sort. `starts` is where each slice's rows go, and is used up."""
    own, place = slices[0], starts[slices[0]]
    for row in range(len(slices)):
        if slices[row] != own:  # A run of one slice stays in registers.
            starts[own], own = place, slices[row]
            place = starts[own]
        order[np.uint64(place)] = row
        place += 1


@kernel
def sample_slices(
    ends: Integers,
    order: Integers,
    sizes: Integers,
    labels: Integers,
    weights: Floats,
    counts: Floats,
    distances: Floats,
    outcomes: Array,
    points: Array,
    tails: int,
    crowded: float,
    uniforms: Floats,
    groups: Integers,
    totals: Floats,
    rows: Integers,
    chances: Floats,
) -> tuple[int, int]:
    """Draw about `sizes` rows from each run of `order`, at least one from each of its groups.

    A group is a cell's part of the slice. Where a slice has more than `crowded` for each of its
    rows, the light ones are pooled. In one that is kept whole, each row is a group. Writes each row's group; each group's `totals` of
    weight, events and rows; and the rows drawn, with their chances. Returns how many groups and rows.
    Rows with rare `outcomes` are favoured, if any are given. So are those in the `tails` of the first
    features, which add to the size, and are a group apart from the rest of their cell.
    """
    places, count, taken = np.zeros(labels.max() + 1, np.int32), 0, 0
    favours = np.zeros(OUTCOMES)
    for index in range(len(sizes)):
        members, size = order[ends[index] : ends[index + 1]], sizes[index]
        if len(members) <= size:
            for row in members:
                groups[row], rows[taken], chances[taken] = count, row, 1.0
                totals[count, 0], totals[count, 1] = value_at(weights, row), value_at(counts, row)
                totals[count, 2] = 1.0
                count, taken = count + 1, taken + 1
            continue
        own, figures = np.empty(len(members), np.int32), np.empty((2, len(members)))
        used, weight, events = 0, 0.0, 0.0
        for place in range(len(members)):
            row = np.uint64(members[place])
            label = np.uint32(labels[row])
            if places[label] == 0:
                used += 1
                places[label] = used
            own[place] = places[label] - 1
            figures[0, place], figures[1, place] = value_at(weights, row), distances[row]
            weight += value_at(weights, row)
            events += value_at(counts, row)
        cells, scores = np.zeros((used, 4)), np.empty(len(own), np.float32)
        fill_sensitivities(own, figures[0], figures[1], np.ones(1), cells, scores)
        per_weight, per_event = 1 / weight, 1 / events
        marks, masses = mark_sampled(points, members, counts, tails), np.zeros((2 * used, 4))
        in_tail, added = tail_chance(size / events), 0.0
        if len(outcomes):
            fill_favours(outcomes[members], counts[members] if len(counts) else counts, favours)
        for place in range(len(members)):
            own[place] += used * marks[place]
            row, cell = np.uint64(members[place]), np.uint32(own[place])
            places[np.uint32(labels[row])], groups[row] = 0, count + cell
            # The sensitivities sum to 2. As much again goes by weight and count, for their sums.
            scores[place] += value_at(weights, row) * per_weight + value_at(counts, row) * per_event
            if len(outcomes):
                favoured = 4 * favours[outcomes[row]] * value_at(counts, row) * per_event
                scores[place] = max(scores[place], favoured)
            if marks[place]:
                chance = min(1.0, in_tail * value_at(counts, row))
                lack = max(0.0, chance - scores[place] * size / 4)
                scores[place], added = scores[place] + lack * 4 / size, added + lack
            masses[cell, 0] += value_at(weights, row)
            masses[cell, 1] += value_at(counts, row)
            masses[cell, 2] += 1.0
            masses[cell, 3] += scores[place]
        least = 4 / size if used > crowded * size else 0.0
        used, size = used * (2 if tails else 1), min(size + int(added), len(members))
        joined, cell_rows, filled = np.empty(used, np.int32), np.zeros(used), 0
        pooled = -1
        for first in range(used):
            pooled = first if pooled < 0 and masses[first, 3] < least else pooled
            joined[first] = group = pooled if masses[first, 3] < least else first
            filled += cell_rows[group] == 0 < masses[first, 2]
            cell_rows[group] += masses[first, 2]
            for column in range(3):
                totals[count + group, column] += masses[first, column]
        for place in range(len(members) if pooled >= 0 else 0):
            own[place] = joined[own[place]]
            groups[members[place]] = count + own[place]
        rates, seed = np.zeros(used), int(uniforms[2 * index + 1] * 2**53)
        fill_rates(own, scores, cell_rows, max(size, filled), uniforms[2 * index], rates)
        for _ in range(draw_spread(own, scores, rates, seed, rows[taken:], chances[taken:])):
            rows[taken] = members[rows[taken]]
            taken += 1
        count += used
    return count, taken
