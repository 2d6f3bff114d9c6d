"""Distances from tiled points to centres.

`tiles` is (n / lanes, d, lanes): each tile holds a few points, coordinate by coordinate, so one
instruction serves them all. A gap is the squared Euclidean distance or the Manhattan distance, by
`form`. Gaps are sums of differences: the usual |x|² - 2x·c + |c|² cancels
badly in float32. Outputs have one slot for every lane, padding included.
"""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .lanes import LANE_BYTES, add_gap, fill, gather, if_less, load, store, sum_of

_MOST_MISSES = 5


@kernel
def fill_tiles(rows: Array, origin: Floats, units: Floats, tiles: Array) -> None:
    """Write `(rows - origin) * units` as tiles, padded with the last row."""
    count, width = rows.shape
    lanes = tiles.shape[2]
    for tile in range(len(tiles)):
        first = tile * lanes
        if first + lanes <= count:
            for axis in range(width):
                values = gather(tiles, rows, first * width + axis, width, origin[axis], units[axis])
                store(tiles, (tile * width + axis) * lanes, values)
        else:
            for axis in range(width):
                for lane in range(lanes):
                    value = rows[min(first + lane, count - 1), axis]
                    tiles[tile, axis, lane] = (value - origin[axis]) * units[axis]


@inlined
def four_gaps(tiles: Array, tile: int, centres: Array, first: int, form: Any) -> Any:
    # Four independent sums hide the latency of the multiply-add. Past the end, the last repeats.
    _, width, lanes = tiles.shape
    last = len(centres) - 1
    row_a, row_b = first * width, min(first + 1, last) * width
    row_c, row_d = min(first + 2, last) * width, min(first + 3, last) * width
    a = b = c = d = fill(tiles, 0)
    for axis in range(width):
        values = load(tiles, (tile * width + axis) * lanes)
        a = add_gap(a, values, centres, row_a + axis, form)
        b = add_gap(b, values, centres, row_b + axis, form)
        c = add_gap(c, values, centres, row_c + axis, form)
        d = add_gap(d, values, centres, row_d + axis, form)
    return a, b, c, d


@kernel
def find_nearest(tiles: Array, centres: Array, form: Any, labels: Integers, gaps: Floats) -> None:
    """Each point's nearest centre (the first, in a tie) and the gap to it."""
    lanes = tiles.shape[2]
    for tile in range(len(tiles)):
        best, label = fill(tiles, np.inf), fill(tiles, 0)
        for first in range(0, len(centres), 4):
            a, b, c, d = four_gaps(tiles, tile, centres, first, form)
            label = if_less(a, best, fill(tiles, first), label)
            best = if_less(a, best, a, best)
            label = if_less(b, best, fill(tiles, first + 1), label)
            best = if_less(b, best, b, best)
            label = if_less(c, best, fill(tiles, first + 2), label)
            best = if_less(c, best, c, best)
            label = if_less(d, best, fill(tiles, first + 3), label)
            best = if_less(d, best, d, best)
        store(labels, tile * lanes, label)
        store(gaps, tile * lanes, best)


@kernel
def find_runner_up(tiles: Array, centres: Array, gaps: Floats) -> None:
    """Each point's squared Euclidean gap to its second nearest centre."""
    lanes = tiles.shape[2]
    for tile in range(len(tiles)):
        best = second = fill(tiles, np.inf)
        for first in range(0, len(centres), 4):
            four = four_gaps(tiles, tile, centres, first, None)
            for place in range(min(4, len(centres) - first)):
                gap = four[place]
                loser = if_less(gap, best, best, gap)
                second = if_less(loser, second, loser, second)
                best = if_less(gap, best, gap, best)
        store(gaps, tile * lanes, second)


@kernel
def assign_rows(
    rows: Array,
    origin: Floats,
    units: Floats,
    centres: Array,
    form: Any,
    labels: Integers,
    gaps: Floats,
) -> None:
    """`find_nearest` for row-major points, tiled a few at a time so that they stay in cache."""
    width = rows.shape[1]
    lanes = LANE_BYTES // centres.itemsize
    tiles = np.empty((max(1, 256 // width), width, lanes), centres.dtype)
    step = len(tiles) * lanes
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        used = tiles[: (len(block) + lanes - 1) // lanes]
        fill_tiles(block, origin, units, used)
        find_nearest(used, centres, form, labels[start:], gaps[start:])


@kernel
def fill_gaps(tiles: Array, centres: Array, form: Any, gaps: Floats) -> None:
    """The gap from every centre to every point, into `gaps` (centres, padded n)."""
    lanes, stride = tiles.shape[2], gaps.shape[1]
    last = len(centres) - 1
    for tile in range(len(tiles)):
        for first in range(0, len(centres), 4):
            a, b, c, d = four_gaps(tiles, tile, centres, first, form)
            store(gaps, first * stride + tile * lanes, a)
            store(gaps, min(first + 1, last) * stride + tile * lanes, b)
            store(gaps, min(first + 2, last) * stride + tile * lanes, c)
            store(gaps, min(first + 3, last) * stride + tile * lanes, d)


@kernel
def seed_tiles(
    tiles: Array, count: int, form: Any, uniforms: Floats, sure: int, reach: float, chosen: Integers
) -> int:
    """Seed the first `count` points, each next seed drawn in proportion to its gap to the rest.

    Each of `uniforms` is one draw. After the first `sure` seeds, a draw is taken only if it is of a far
    group: if it brings another point's gap down to `reach` times its own. A few draws in a row that
    are not end the seeding. Writes the seeds' rows to `chosen`, and returns how many.
    """
    _, width, lanes = tiles.shape
    gaps, fresh = np.full(len(tiles) * lanes, np.inf), np.empty(len(tiles) * lanes)
    centre, sums = np.empty(width, tiles.dtype), np.empty(len(tiles))
    seeds, misses, total = 0, 0, 0.0
    for uniform in uniforms:
        row = _drawn_row(gaps, sums, lanes, uniform * total) if seeds else int(uniform * count)
        for axis in range(width):
            centre[axis] = tiles[row // lanes, axis, row % lanes]
        for tile in range(len(tiles)):
            gap = fill(tiles, 0)
            for axis in range(width):
                values = load(tiles, (tile * width + axis) * lanes)
                gap = add_gap(gap, values, centre, axis, form)
            store(fresh, tile * lanes, gap)
        if seeds >= sure:
            close, limit = 0, reach * gaps[row]
            for index in range(count):
                close += fresh[index] <= limit
            misses = 0 if close > 1 else misses + 1
            if misses == _MOST_MISSES:
                break
            if misses:
                continue
        chosen[seeds], seeds, total = row, seeds + 1, 0.0
        gaps[count:] = 0
        for tile in range(len(tiles)):
            gap, known = load(fresh, tile * lanes), load(gaps, tile * lanes)
            gap = if_less(gap, known, gap, known)
            store(gaps, tile * lanes, gap)
            sums[tile] = sum_of(gap)
            total += sums[tile]
        if total == 0 or seeds == len(chosen):
            break
    return seeds


@inlined
def _drawn_row(gaps: Floats, sums: Floats, lanes: int, remaining: float) -> int:
    """The row at which the running sum of the gaps passes `remaining`. `sums` are each tile's."""
    first = row = 0
    for tile in range(len(sums)):
        if sums[tile] > 0:
            first = tile * lanes
            if remaining < sums[tile]:
                break
            remaining -= sums[tile]
    for index in range(first, first + lanes):
        if gaps[index] > 0:
            row, remaining = index, remaining - gaps[index]
            if remaining < 0:
                break
    return row
