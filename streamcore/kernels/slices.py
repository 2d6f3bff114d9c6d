"""Sampling many slices of a timeline in one call."""

import numpy as np

from .._types import Floats, Integers
from .compile import kernel
from .sampling import draw_pivotal, fill_rates
from .sensitivity import fill_sensitivities


@kernel
def number_codes(codes: Integers, table: Integers, distinct: Integers, places: Integers) -> int:
    """List the distinct codes as they first come, and give each its place there. Returns how many.

    `table` is zeros, a power of two long and at least twice `distinct`. Gives -1 if that is too short.
    """
    count, place, mask = 0, 0, np.uint64(len(table) - 1)
    for row in range(len(codes)):
        code = codes[row]
        if row == 0 or code != codes[row - 1]:
            mixed = np.uint64(code ^ (code >> 29)) * np.uint64(0x9E3779B97F4A7C15)
            slot = (mixed >> np.uint64(36)) & mask
            while table[slot] != 0 and distinct[table[slot] - 1] != code:
                slot = (slot + np.uint64(1)) & mask
            if table[slot] == 0:
                if count == len(distinct):
                    return -1
                distinct[count], table[slot] = code, count + 1
                count += 1
            place = table[slot] - 1
        places[row] = place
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
        total += values[row]
    rows[place] += count
    totals[place] += total


@kernel
def sort_by_slice(slices: Integers, starts: Integers, order: Integers) -> None:
    """A stable counting sort. `starts` is where each slice's rows go, and is used up."""
    for row in range(len(slices)):
        order[starts[slices[row]]] = row
        starts[slices[row]] += 1


@kernel
def sample_slices(
    ends: Integers,
    sizes: Integers,
    labels: Integers,
    weights: Floats,
    counts: Floats,
    distances: Floats,
    may_pool: bool,
    uniforms: Floats,
    groups: Integers,
    chances: Floats,
) -> int:
    """Draw about `sizes` rows from each run of rows, at least one from each of its groups.

    A group is a cell's part of the slice. Where a slice has too many, the light ones are pooled.
    Writes each row's group, from 1, or 0 in a slice that is kept whole; and its chance, or 0 if it
    was not drawn. Returns the number of groups.
    """
    places, count = np.zeros(labels.max() + 1, np.int32), 1
    for index in range(len(sizes)):
        start, stop, size = ends[index], ends[index + 1], sizes[index]
        if stop - start <= size:
            for row in range(start, stop):
                groups[row], chances[row] = 0, 1.0
            continue
        own, used, weight, events = np.empty(stop - start, np.int32), 0, 0.0, 0.0
        for row in range(start, stop):
            if places[labels[row]] == 0:
                used += 1
                places[labels[row]] = used
            own[row - start] = places[labels[row]] - 1
            weight += weights[row]
            events += counts[row]
        totals, scores, masses = np.zeros((used, 4)), np.empty(len(own)), np.zeros(used)
        fill_sensitivities(own, weights[start:stop], distances[start:stop], totals, scores)
        for row in range(start, stop):
            places[labels[row]] = 0
            # The sensitivities sum to 2. As much again goes by weight and count, for their sums.
            scores[row - start] += weights[row] / weight + counts[row] / events
            masses[own[row - start]] += scores[row - start]
        cell_rows, pooled = np.zeros(used), -1
        joined, least = np.empty(used, np.int32), 4 / size if may_pool and 2 * used > size else 0.0
        filled = 0
        for cell in range(used):
            if masses[cell] < least:
                pooled = cell if pooled < 0 else pooled
            joined[cell] = pooled if masses[cell] < least else cell
            filled += cell_rows[joined[cell]] == 0
            cell_rows[joined[cell]] += totals[cell, 3]
        for row in range(len(own)):
            own[row] = joined[own[row]]
            groups[start + row], chances[start + row] = count + own[row], 0.0
        rates, size = np.zeros(used), max(size, filled)
        fill_rates(own, scores, cell_rows, size, uniforms[2 * index], rates)
        rows, drawn = np.empty(size + used + 1, np.int64), np.empty(size + used + 1)
        seed = int(uniforms[2 * index + 1] * 2**53)
        for place in range(draw_pivotal(own, scores, rates, seed, rows, drawn)):
            chances[start + rows[place]] = drawn[place]
        count += used
    return count
