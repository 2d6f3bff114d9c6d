"""Many centres on wide vectors, where matrix products are many times as fast as differences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.abandon import stop_if_abandoned
from ..kernels.rows import place_rows, settle_nearest
from ..kernels.threads import split_range
from .base import BLOCK_DISTANCES

# Squares past this could overflow float32.
LARGEST_SQUARE = 1e30


def is_large(centres: int, width: int) -> bool:
    return width >= 64 and centres >= 128 and centres * width >= 2**15


def blocks(count: int, width: int) -> Iterator[slice]:
    step = max(256, BLOCK_DISTANCES // width)
    for start in range(0, count, step):
        stop_if_abandoned()
        yield slice(start, start + step)


class Float32Axes(NamedTuple):
    """Coordinates in which float32 serves: about an origin among the points, and of size near 1."""

    origin: Floats
    units: Floats

    @classmethod
    def around(cls, rows: Array, units: Floats) -> "Float32Axes":
        some = rows[:: len(rows) // 64 + 1].astype(float)
        origin = np.median(some, axis=0)
        return cls(origin, units / (np.median(np.abs((some - origin) * units).max(axis=1)) or 1))

    def place(self, rows: Array, spare: int = 0) -> tuple[Array, Floats]:
        """The rows in float32, with so many more columns to fill; and their squares."""
        placed = np.empty((len(rows), len(self.units) + spare), np.float32)
        squares = np.empty(len(rows))
        place_rows(rows, self.origin, self.units, placed, squares)
        return placed, squares


def nearest_by_products(
    rows: Array, centres: Array, units: Floats, threads: int
) -> tuple[Integers, Floats]:
    """Exact labels and squared distances: products only rule centres out, beyond their own error."""
    float32, scaled = Float32Axes.around(centres, units), np.asarray(centres * units, float)
    labels, gaps = np.empty(len(rows), np.int32), np.empty(len(rows))
    # A sum of d products errs by at most this share of |x|² + |c|².
    error = (rows.shape[1] + 16) * 2.0**-22
    terms, squares = float32.place(centres, spare=1)
    with np.errstate(over="ignore", invalid="ignore"):
        terms[:, :-1] *= -2
        terms[:, -1] = np.where(squares < LARGEST_SQUARE, squares * (1 - error), np.nan)
    parts = list(blocks(len(rows), max(len(centres), rows.shape[1])))

    @np.errstate(over="ignore", invalid="ignore")
    def run(start: int, stop: int) -> None:
        for part in parts[start:stop]:
            stop_if_abandoned()
            placed, own_squares = float32.place(rows[part], spare=1)
            placed[:, -1] = 1
            lows = placed @ terms.T
            labels[part] = best = lows.argmin(axis=1)
            reach = np.where(
                own_squares < LARGEST_SQUARE, own_squares + squares[best] + 1e-25, np.nan
            )
            ceilings = (lows[np.arange(len(best)), best] + 2 * error * reach).astype(np.float32)
            settle_nearest(rows[part], units, scaled, lows, ceilings, labels[part], gaps[part])

    split_range(run, len(parts), rows.size * len(centres), min(threads, len(parts)))
    return labels, gaps
