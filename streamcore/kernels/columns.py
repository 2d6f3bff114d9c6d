"""Columns that lie anywhere in memory, turned into row-major points."""

from typing import Any

import numpy as np

from .._types import Array, Integers
from .compile import kernel
from .emit import intrinsic, types

#: So many rows are written at a time. They stay in the cache until every column has been by.
_TILE = 64


@intrinsic
def _value_at(typing: Any, like: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(like.dtype).as_pointer()
        return builder.load(builder.inttoptr(arguments[1], pointer), align=1)

    return like.dtype(like, types.intp), emit


@kernel
def interleave(addresses: Integers, strides: Integers, points: Array) -> float:
    """Fill `points` from columns of their type, each given by its first address and its stride.

    Returns the sum of the values' sizes, in which any bad value shows.
    """
    (count, width), total = points.shape, 0.0
    values = points.reshape(-1)
    for start in range(0, count, _TILE):
        rows = min(_TILE, count - start)
        tile = values[start * width : (start + rows) * width]
        for axis in range(width):
            stride = strides[axis]
            first = addresses[axis] + start * stride
            for row in range(rows):
                tile[np.uint64(row * width + axis)] = _value_at(points, first + row * stride)
        for place in range(len(tile)):
            total += abs(tile[place])
    return total
