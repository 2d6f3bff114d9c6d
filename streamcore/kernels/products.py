"""Assignment by |x|² - 2x·c + |c|² in float32: half the arithmetic of differences, and less exact."""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel
from .lanes import (
    PRODUCTS,
    SQUARES,
    add_gap,
    fill,
    gather,
    if_less,
    load,
    store,
    store_tags,
    tagged,
)

#: Centres are taken this many at a time, which hides the latency of the multiply-add.
GROUP = 8
LANES = 16


@kernel
def assign_by_products(
    rows: Array,
    origin: Floats,
    units: Floats,
    axes: Integers,
    terms: Array,
    labels: Integers,
    gaps: Floats,
) -> None:
    """Each row's nearest centre on `axes` alone, and roughly its squared distance there.

    `terms` is (centres / GROUP, axes + 1, GROUP): -2c for each centre c about `origin`, then |c|².
    A centre's number rides in the lowest bits of its distance, so one minimum finds both.
    """
    count, width = rows.shape
    used, mask = len(axes), 1
    while mask < len(terms) * GROUP - 1:
        mask = 2 * mask + 1
    tile, zero = np.empty((used, LANES), np.float32), np.zeros(1, np.float32)
    one = fill(tile, 1)
    for first in range(0, count, LANES):
        norm = fill(tile, 0)
        for place in range(used):
            axis = axes[place]
            if first + LANES <= count:
                store(
                    tile,
                    place * LANES,
                    gather(tile, rows, first * width + axis, width, origin[axis], units[axis]),
                )
            else:
                for lane in range(LANES):
                    tile[place, lane] = (
                        rows[min(first + lane, count - 1), axis] - origin[axis]
                    ) * units[axis]
            norm = add_gap(norm, load(tile, place * LANES), zero, 0, SQUARES)
        best, at = fill(tile, np.inf), 0
        for number in range(0, len(terms) * GROUP, GROUP):
            a = b = c = d = e = f = g = h = norm
            for place in range(used + 1):
                x = load(tile, place * LANES) if place < used else one
                a, b = add_gap(a, x, terms, at, PRODUCTS), add_gap(b, x, terms, at + 1, PRODUCTS)
                c, d = (
                    add_gap(c, x, terms, at + 2, PRODUCTS),
                    add_gap(d, x, terms, at + 3, PRODUCTS),
                )
                e, f = (
                    add_gap(e, x, terms, at + 4, PRODUCTS),
                    add_gap(f, x, terms, at + 5, PRODUCTS),
                )
                g, h = (
                    add_gap(g, x, terms, at + 6, PRODUCTS),
                    add_gap(h, x, terms, at + 7, PRODUCTS),
                )
                at += GROUP
            low = _least(_least_of_two(a, b, number, mask), _least_of_two(c, d, number + 2, mask))
            high = _least(
                _least_of_two(e, f, number + 4, mask), _least_of_two(g, h, number + 6, mask)
            )
            best = _least(_least(low, high), best)
        store_tags(labels, first, best, mask)
        store(gaps, first, if_less(best, fill(tile, 1e-30), fill(tile, 0), best))


@kernel
def _least(first: Any, second: Any) -> Any:
    return if_less(first, second, first, second)


@kernel
def _least_of_two(first: Any, second: Any, number: int, mask: int) -> Any:
    return _least(tagged(first, number, mask), tagged(second, number + 1, mask))


@kernel
def fill_own_gaps(
    rows: Array, units: Floats, centres: Floats, labels: Integers, gaps: Floats
) -> None:
    """Each row's true squared distance to the centre that it is labelled with."""
    for row in range(len(rows)):
        label, gap = np.uint32(labels[row]), 0.0
        for axis in range(rows.shape[1]):
            gap += ((rows[row, axis] - centres[label, axis]) * units[axis]) ** 2
        gaps[row] = gap
