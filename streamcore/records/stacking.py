"""Blocks of coordinates, put side by side as row-major points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Array
from ..kernels.columns import interleave
from .values import LARGEST_VALUE


class Stacked(NamedTuple):
    points: Array
    #: If so, every value is finite and within the limit. If not, they all may still be.
    is_plainly_usable: bool


def side_by_side(blocks: Sequence[Array]) -> Stacked:
    """Each block is (n, width) floats. The points are float32 only if all the blocks are."""
    dtype = np.float32 if all(block.dtype == np.float32 for block in blocks) else np.float64
    # The kernel is given only addresses, so this list keeps the memory alive.
    alike = [block.astype(dtype, copy=False) for block in blocks]
    addresses, strides = list[int](), list[int]()
    for block in alike:
        if len(block) != len(alike[0]):
            raise ValueError("the blocks have different lengths")
        first, (down, across) = block.ctypes.data, block.strides
        addresses += [first + axis * across for axis in range(block.shape[1])]
        strides += [down] * block.shape[1]
    points = np.empty((len(alike[0]), len(addresses)), dtype)
    sizes = interleave(np.array(addresses, np.int64), np.array(strides, np.int64), points)
    return Stacked(points, sizes <= LARGEST_VALUE)
