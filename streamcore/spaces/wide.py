"""Rows in float32 and on their main axes, where matrix products are many times as fast as differences."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats
from ..kernels.groups import LANES
from ..kernels.panels import fill_products, make_orthonormal
from ..kernels.rows import place_rows
from .tiles import Tiles

# Squares past this could overflow float32.
LARGEST_SQUARE = 1e30
MOST_FOR_AXES = 1536


class Float32Axes(NamedTuple):
    """Coordinates in which float32 serves: about an origin among the points, and of size near 1."""

    origin: Floats
    units: Floats

    @classmethod
    def around(cls, rows: Array, units: Floats) -> "Float32Axes":
        some = rows[:: len(rows) // 64 + 1].astype(float)
        origin = np.median(some, axis=0)
        return cls(origin, units / (np.median(np.abs((some - origin) * units).max(axis=1)) or 1))

    def place(self, rows: Array) -> tuple[Array, Floats]:
        """The rows in float32, and their squares."""
        placed, squares = np.empty(rows.shape, np.float32), np.empty(len(rows))
        place_rows(rows, self.origin, self.units, placed, squares)
        return placed, squares


class Factor:
    """Rows in float32 that others are to be multiplied by."""

    def __init__(self, rows: Array) -> None:
        self.count, width = rows.shape
        self.tiles = Tiles(
            np.ascontiguousarray(rows), np.zeros(width), np.ones(width), np.float32
        ).data

    def times(self, rows: Array) -> Array:
        """`rows @ self.T`, on the calling thread."""
        products = np.empty((len(rows), len(self.tiles) * LANES), np.float32)
        fill_products(np.ascontiguousarray(rows), self.tiles, products)
        return products[:, : self.count]


@np.errstate(over="ignore", invalid="ignore")
def main_axes(rows: Array, depth: int) -> Array:
    """(depth, d): orthonormal axes along which these float32 rows spread most, roughly the widest first.

    There are fewer if the rows are. Two steps of subspace iteration come near enough.
    """
    rows = rows[:: -(-len(rows) // MOST_FOR_AXES)]
    # Each row has about the same say, so that a few far ones take no axes.
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows = np.nan_to_num(rows / np.maximum(lengths, np.median(lengths) or 1), copy=False)
    straight, turned = Factor(rows), Factor(rows.T)
    axes = rows[:: max(1, len(rows) // depth)][:depth]
    for _ in range(2):
        axes = turned.times(straight.times(axes.astype(np.float32))).astype(float)
        make_orthonormal(axes)
    return np.asarray(axes, np.float32)


def on_main_axes(rows: Array, depth: int) -> Array:
    """These float32 rows on at most `depth` axes."""
    if rows.shape[1] <= depth:
        return rows
    return np.ascontiguousarray(Factor(main_axes(rows, depth)).times(rows))
