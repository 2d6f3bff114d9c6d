"""Products of float32 rows with tiles, as `distances.py` lays those out.

BLAS would do this as fast, but only for whole matrices, and on threads of its own that fight ours.
"""

from typing import Any

import numpy as np

from .._types import Array, Floats
from .compile import inlined, kernel
from .groups import LANES
from .lanes import add_product, fill, load, store

#: So many sums, with the values that they take, fill the registers of AVX2.
ROWS = 6
# The bytes of rows that stay in the cache while the tiles go by.
_CACHED = 2**18


@inlined
def six_products(tiles: Array, tile: int, rows: Array, chosen: Any) -> Any:
    """The lanes of a tile times each of six rows."""
    width, at = rows.shape[1], tile * rows.shape[1] * LANES
    a = b = c = d = e = f = fill(tiles, 0)
    for axis in range(width):
        lanes = load(tiles, at + axis * LANES)
        a = add_product(a, lanes, rows, chosen[0] * width + axis)
        b = add_product(b, lanes, rows, chosen[1] * width + axis)
        c = add_product(c, lanes, rows, chosen[2] * width + axis)
        d = add_product(d, lanes, rows, chosen[3] * width + axis)
        e = add_product(e, lanes, rows, chosen[4] * width + axis)
        f = add_product(f, lanes, rows, chosen[5] * width + axis)
    return a, b, c, d, e, f


@inlined
def six_from(first: int, count: int) -> Any:
    """Past the end, the last repeats."""
    last = count - 1
    return (
        first,
        min(first + 1, last),
        min(first + 2, last),
        min(first + 3, last),
        min(first + 4, last),
        min(first + 5, last),
    )


@inlined
def store_six(target: Array, chosen: Any, column: int, products: Any) -> None:
    stride = target.shape[1]
    store(target, chosen[0] * stride + column, products[0])
    store(target, chosen[1] * stride + column, products[1])
    store(target, chosen[2] * stride + column, products[2])
    store(target, chosen[3] * stride + column, products[3])
    store(target, chosen[4] * stride + column, products[4])
    store(target, chosen[5] * stride + column, products[5])


@kernel
def fill_products(rows: Array, tiles: Array, products: Array) -> None:
    """Each row times each lane, into the first columns of `products`."""
    step = ROWS * max(1, _CACHED // (4 * ROWS * rows.shape[1]))
    for start in range(0, len(rows), step):
        for tile in range(len(tiles)):
            for first in range(start, min(start + step, len(rows)), ROWS):
                chosen = six_from(first, len(rows))
                found = six_products(tiles, tile, rows, chosen)
                store_six(products, chosen, tile * LANES, found)


@kernel
def make_orthonormal(axes: Floats) -> None:
    """Gram and Schmidt's method, twice over. An axis that adds nothing to those before it becomes zero."""
    for place in range(len(axes)):
        before = _product(axes, place, place)
        for _ in range(2):
            for earlier in range(place):
                _add_multiple(axes, place, earlier, -_product(axes, place, earlier))
        after = _product(axes, place, place)
        factor = 1 / np.sqrt(after) if after > 1e-20 * before else 0.0
        for index in range(axes.shape[1]):
            axes[place, index] = axes[place, index] * factor if factor else 0.0


@inlined
def _product(rows: Floats, first: int, second: int) -> float:
    total, left, right = 0.0, rows[first], rows[second]
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@inlined
def _add_multiple(rows: Floats, target: int, source: int, factor: float) -> None:
    own, other = rows[target], rows[source]
    for index in range(len(own)):
        own[index] += factor * other[index]
