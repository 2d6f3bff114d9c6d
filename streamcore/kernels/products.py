"""Assignment by |x|² - 2x·c + |c|² in float32: half the arithmetic of differences, and less exact."""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .emit import HAS_AVX512
from .groups import GROUP, LANES, add_products, least_tagged, start_group, store_tags, transpose
from .lanes import AHEAD_BYTES, LANE_BYTES, add_square, fill, gather, load, prefetch, store, sum_of

_BLOCK = 2 * LANES
# From this width on, loading whole rows and turning them is faster than picking out each value.
_WORTH_TURNING = 5
#: Rows split at multiples of this give the same answer as in one piece.
RUN = 2048
# The product form errs by about this share of the squared distance from the origin.
_NOISE = np.float32(4 * np.finfo(np.float32).eps)
_SMALLEST, _LARGEST = np.float32(1e-25), np.float32(1e30)
_IDLE = np.zeros(9 * LANES, np.float32)


@kernel
def assign_by_products(
    rows: Array,
    centres: Array,
    units: Floats,
    axes: Integers,
    harmless: float,
    labels: Integers,
    gaps: Array,
) -> bool:
    """Each row's nearest centre on `axes` alone, and its squared distance to that centre.

    A row whose error bound is near its gap is measured again by differences, and if that gap is more
    than `harmless`, from every centre. Returns False if a value is out of float32's range.

    With no gap `harmless`, it gives up as soon as it must return False, or where too many rows are in
    doubt. Otherwise a row's result does not depend on the other rows.
    """
    count, width = rows.shape
    terms = np.zeros(((len(centres) + GROUP - 1) // GROUP, len(axes) + 1, GROUP), np.float32)
    may_give_up, is_in_range = harmless == 0, True
    if not 1e-12 < _fill_terms(centres, units, axes, terms) < 1e24 and may_give_up:
        return False
    depth, partial = len(axes), len(axes) < width
    tiles = _aligned((depth + LANES) * _BLOCK, terms).reshape((depth + LANES, _BLOCK))
    found, winners = _aligned(_BLOCK, terms), _aligned(_BLOCK, labels)
    padded_width = (width + LANES) // LANES * LANES
    shifts = _aligned(2 * padded_width, rows).reshape((2, padded_width))
    for axis in range(width):
        shifts[0, axis], shifts[1, axis] = centres[0, axis], units[axis]
    # Turning reads a little past the last of its rows, so the last ones are turned from a copy.
    turns = _WORTH_TURNING <= depth == width
    padded = np.zeros((_BLOCK + LANES, width * turns), rows.dtype)
    ahead = max(2 * _BLOCK * width, AHEAD_BYTES // rows.itemsize)
    own_units, last, searches, least = shifts[1], np.uint64(depth), 0, np.float32(harmless)
    last_centre = np.int32(len(centres) - 1)
    for first in range(0, count, _BLOCK):
        doubts, filled = 0, min(_BLOCK, count - first)
        if first % RUN == 0:
            searches = 0
        if not turns:
            _fill_block(rows, first, centres, units, axes, tiles)
        elif first + _BLOCK + LANES <= count:
            _turn_block(rows, first, shifts, tiles)
        else:
            for lane in range(filled):
                for axis in range(width):
                    padded[lane, axis] = rows[first + lane, axis]
            _turn_block(padded, 0, shifts, tiles)
        # A later block is fetched during whichever step takes the longer.
        coming = first * width + ahead
        fetched = 0 if partial else _BLOCK * width
        _find_winners(tiles, depth, terms, winners, found, rows, coming, coming + fetched)
        for lane in range(filled):
            row = np.uint64(first + lane)
            labels[row], gaps[row] = min(winners[lane], last_centre), abs(found[lane])
            doubts += not _is_sure(found[lane], least, tiles[last, lane])
        for lane in range(filled if partial or doubts else 0):
            row = np.uint64(first + lane)
            if partial or not _is_sure(found[lane], least, tiles[last, lane]):
                gap = _true_gap(rows, first + lane, centres, labels[row], own_units, ahead)
                if harmless < gap < 8 * _NOISE * tiles[last, lane]:
                    searches += 1
                    labels[row] = _true_nearest(rows, first + lane, centres, own_units)
                    gap = _true_gap(rows, first + lane, centres, labels[row], own_units, 0)
                is_in_range &= gap < _LARGEST
                if may_give_up and (not is_in_range or 0 < gap < _SMALLEST or searches > RUN // 16):
                    return False
                gaps[row] = gap if gap < _LARGEST else _LARGEST
    return is_in_range


def keep_lanes_awake() -> None:
    """An Intel core that has not used its widest lanes for 0.7 ms then runs them at a quarter of their
    speed for a while. This microsecond of idle sums, between two batches, prevents that."""
    if HAS_AVX512:
        _add_squares(_IDLE)


@kernel
def _add_squares(zeros: Array) -> None:
    for step in range(2048):
        lanes = load(zeros, step % 8 * LANES)
        store(zeros, step % 8 * LANES, add_square(lanes, lanes, load(zeros, 8 * LANES), lanes))


@kernel
def _aligned(count: int, like: Array) -> Array:
    """Zeros that start a cache line. A load that straddles two takes twice as long."""
    values = np.zeros(count + LANES, like.dtype)
    first = -np.int64(values.ctypes.data) % LANE_BYTES // values.itemsize
    return values[first : first + count]


@inlined
def _is_sure(gap: float, harmless: Any, square: float) -> Any:
    """Whether the error is a small part of the gap, or of one that does no harm."""
    error = np.float32(100) * _NOISE * square + _SMALLEST
    return ((gap > error) | (harmless > error)) & (gap < _LARGEST)


@inlined
def _fill_terms(centres: Array, units: Floats, axes: Integers, terms: Array) -> float:
    """|c|² and then -2c, for each centre c about the first. Returns the largest |c|²."""
    reach = 0.0
    for centre in range(len(terms) * GROUP):
        group, slot, square = centre // GROUP, centre % GROUP, 0.0
        for place in range(len(axes) if centre < len(centres) else 0):
            axis = axes[place]
            value = (np.float64(centres[centre, axis]) - centres[0, axis]) * units[axis]
            terms[group, place + 1, slot] = -2 * value
            square += value * value
        terms[group, 0, slot] = square if centre < len(centres) else 1e38  # Padding never wins.
        reach = max(reach, square)
    return reach


@inlined
def _turn_block(rows: Array, first: int, shifts: Array, tiles: Array) -> None:
    width = rows.shape[1]
    for half in range(0, _BLOCK, LANES):
        for axis in range(0, width, LANES):
            transpose(tiles, axis * _BLOCK + half, rows, (first + half) * width, axis, shifts)


@inlined
def _fill_block(
    rows: Array, first: int, centres: Array, units: Floats, axes: Integers, tiles: Array
) -> None:
    """The rows from `first` on, axis by axis about the first centre."""
    count, width = rows.shape
    for half in range(0, _BLOCK, LANES):
        start = first + half
        for place in range(len(axes)):
            axis, at = axes[place], place * _BLOCK + half
            origin, unit = np.float64(centres[0, axis]), units[axis]
            if start + LANES <= count:
                store(tiles, at, gather(tiles, rows, start * width + axis, width, origin, unit))
            else:
                for row in range(start, count):
                    tiles[place, row - first] = (rows[row, axis] - origin) * unit


@inlined
def _find_winners(
    tiles: Array,
    depth: int,
    terms: Array,
    winners: Integers,
    gaps: Array,
    rows: Array,
    coming: int,
    end: int,
) -> None:
    """Find the nearest centres and the gaps to them, while `rows` are fetched from `coming` to `end`.

    The rows' squares go after their `depth` axes. A centre's number rides in the lowest bits of its
    gap, so one minimum finds both.
    """
    mask, zero, one = 1, fill(tiles, 0), fill(tiles, 1)
    while mask < len(terms) * GROUP - 1:
        mask = 2 * mask + 1
    left_squares = right_squares = zero
    for place in range(0, depth * _BLOCK, _BLOCK):
        left_squares = add_square(left_squares, load(tiles, place), zero, one)
        right_squares = add_square(right_squares, load(tiles, place + LANES), zero, one)
    line = LANE_BYTES // rows.itemsize
    step = ((end - coming) // len(terms) // line + 1) * line
    left_best, right_best, at = fill(tiles, np.inf), fill(tiles, np.inf), 0
    for number in range(0, len(terms) * GROUP, GROUP):
        stop = min(coming + step, end)
        while coming < stop:
            prefetch(rows, coming)
            coming += line
        left, right = start_group(left_squares, terms, at), start_group(right_squares, terms, at)
        for place in range(depth):
            at += GROUP
            left = add_products(left, load(tiles, place * _BLOCK), terms, at)
            right = add_products(right, load(tiles, place * _BLOCK + LANES), terms, at)
        at += GROUP
        left_best = least_tagged(left_best, left, number, mask)
        right_best = least_tagged(right_best, right, number, mask)
    for half, best, squares in ((0, left_best, left_squares), (LANES, right_best, right_squares)):
        store_tags(winners, half, best, mask)
        store(gaps, half, best)
        store(tiles, depth * _BLOCK + half, squares)


@inlined
def _true_nearest(rows: Array, row: int, centres: Array, units: Array) -> int:
    nearest, smallest = 0, np.inf
    for centre in range(len(centres)):
        gap = _true_gap(rows, row, centres, centre, units, 0)
        if gap < smallest:
            nearest, smallest = centre, gap
    return nearest


@inlined
def _true_gap(rows: Array, row: int, centres: Array, centre: int, units: Array, ahead: int) -> Any:
    width, lanes = rows.shape[1], LANE_BYTES // rows.itemsize
    sums, axis = fill(rows, 0), 0
    while axis + lanes <= width:
        prefetch(rows, row * width + axis + ahead)
        own, other = load(rows, row * width + axis), load(centres, centre * width + axis)
        sums = add_square(sums, own, other, load(units, axis))
        axis += lanes
    gap = sum_of(sums)
    while axis < width:
        place = np.uint64(axis)
        offset = (rows[np.uint64(row), place] - centres[np.uint64(centre), place]) * units[place]
        gap += offset * offset
        axis += 1
    return gap
