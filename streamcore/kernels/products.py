"""Assignment by |x|² - 2x·c + |c|² in float32: half the arithmetic of differences, and less exact."""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .lanes import (
    LANE_BYTES,
    PRODUCTS,
    add_gap,
    add_square,
    fill,
    gather,
    least,
    load,
    plus,
    prefetch,
    store,
    store_tags,
    sum_of,
    tagged,
)

_LANES = 16
#: Two tiles of rows meet four centres at a time: eight sums hide the latency of the multiply-add.
BLOCK, _GROUP = 2 * _LANES, 4


@kernel
def assign_by_products(
    rows: Array,
    centres: Array,
    units: Floats,
    axes: Integers,
    remeasure: bool,
    labels: Integers,
    gaps: Floats,
) -> bool:
    """Each row's nearest centre on `axes` alone, and roughly its squared distance there.

    With `remeasure`, the gap is the true one to that centre. Returns False if float32 overflowed.
    """
    count, width = rows.shape
    terms = np.zeros(((len(centres) + _GROUP - 1) // _GROUP, len(axes) + 1, _GROUP), np.float32)
    _fill_terms(centres, units, axes, terms)
    tiles = np.zeros((len(axes) + 1, BLOCK), np.float32)
    winners, own_units = np.zeros(BLOCK, np.int32), np.zeros(width, rows.dtype)
    for axis in range(width):
        own_units[axis] = units[axis]
    overflows = 0
    for first in range(0, count, BLOCK):
        _fill_block(rows, first, centres, units, axes, tiles)
        _find_winners(tiles, terms, winners, rows, (first + BLOCK) * width)
        for lane in range(min(BLOCK, count - first)):
            row, gap = np.uint64(first + lane), tiles[len(axes), lane]
            labels[row] = min(winners[lane], len(centres) - 1)
            gaps[row] = gap if gap > 1e-30 else 0.0
            overflows += not abs(gap) < 1e30
        for own in range(first, min(first + BLOCK, count) if remeasure else 0):
            gaps[own] = gap = _true_gap(rows, own, centres, labels[own], own_units)
            overflows += not gap < 1e30
    return overflows == 0


@inlined
def _fill_terms(centres: Array, units: Floats, axes: Integers, terms: Array) -> None:
    """|c|² and then -2c, for each centre c about the first. The padding loses to them all."""
    for centre in range(len(terms) * _GROUP):
        group, slot, square = centre // _GROUP, centre % _GROUP, 0.0
        for place in range(len(axes) if centre < len(centres) else 0):
            axis = axes[place]
            value = (np.float64(centres[centre, axis]) - centres[0, axis]) * units[axis]
            terms[group, place + 1, slot] = -2 * value
            square += value * value
        terms[group, 0, slot] = square if centre < len(centres) else 1e38


@inlined
def _fill_block(
    rows: Array, first: int, centres: Array, units: Floats, axes: Integers, tiles: Array
) -> None:
    """The rows from `first` on, axis by axis about the first centre; and last, their squares."""
    count, width = rows.shape
    zero, one = fill(tiles, 0), fill(tiles, 1)
    for half in range(0, BLOCK, _LANES):
        start, square = first + half, zero
        for place in range(len(axes)):
            axis, at = axes[place], place * BLOCK + half
            origin, unit = np.float64(centres[0, axis]), units[axis]
            if start + _LANES <= count:
                store(tiles, at, gather(tiles, rows, start * width + axis, width, origin, unit))
            else:
                for row in range(start, count):
                    tiles[place, row - first] = (rows[row, axis] - origin) * unit
            square = add_square(square, load(tiles, at), zero, one)
        store(tiles, len(axes) * BLOCK + half, square)


@inlined
def _find_winners(tiles: Array, terms: Array, winners: Integers, rows: Array, coming: int) -> None:
    """Replace the squares in `tiles` by the least gaps, while the next block of `rows` is fetched.

    A centre's number rides in the lowest bits of its gap, so one minimum finds both.
    """
    last, mask = (len(tiles) - 1) * BLOCK, 1
    while mask < len(terms) * _GROUP - 1:
        mask = 2 * mask + 1
    line, end = LANE_BYTES // rows.itemsize, coming + BLOCK * rows.shape[1]
    step = ((end - coming) // len(terms) // line + 1) * line
    low_squares, high_squares = load(tiles, last), load(tiles, last + _LANES)
    low_best = high_best = fill(tiles, np.inf)
    at = 0
    for number in range(0, len(terms) * _GROUP, _GROUP):
        stop = min(coming + step, end)
        while coming < stop:
            prefetch(rows, coming)
            coming += line
        low, high = _start(low_squares, terms, at), _start(high_squares, terms, at)
        for place in range(len(tiles) - 1):
            at += _GROUP
            low = _add_products(low, load(tiles, place * BLOCK), terms, at)
            high = _add_products(high, load(tiles, place * BLOCK + _LANES), terms, at)
        at += _GROUP
        low_best = least(low_best, _least_tagged(low, number, mask))
        high_best = least(high_best, _least_tagged(high, number, mask))
    store_tags(winners, 0, low_best, mask)
    store_tags(winners, _LANES, high_best, mask)
    store(tiles, last, low_best)
    store(tiles, last + _LANES, high_best)


@inlined
def _start(squares: Any, terms: Array, at: int) -> Any:
    return (
        plus(squares, terms, at),
        plus(squares, terms, at + 1),
        plus(squares, terms, at + 2),
        plus(squares, terms, at + 3),
    )


@inlined
def _add_products(sums: Any, values: Any, terms: Array, at: int) -> Any:
    return (
        add_gap(sums[0], values, terms, at, PRODUCTS),
        add_gap(sums[1], values, terms, at + 1, PRODUCTS),
        add_gap(sums[2], values, terms, at + 2, PRODUCTS),
        add_gap(sums[3], values, terms, at + 3, PRODUCTS),
    )


@inlined
def _least_tagged(gaps: Any, number: int, mask: int) -> Any:
    return least(
        least(tagged(gaps[0], number, mask), tagged(gaps[1], number + 1, mask)),
        least(tagged(gaps[2], number + 2, mask), tagged(gaps[3], number + 3, mask)),
    )


@inlined
def _true_gap(rows: Array, row: int, centres: Array, centre: int, units: Array) -> Any:
    width, lanes = rows.shape[1], LANE_BYTES // rows.itemsize
    sums, axis = fill(rows, 0), 0
    while axis + lanes <= width:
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
