"""A tail's buffer is used again once nothing refers to it.

Fresh memory costs as much to fault in as it does to fill, and each long batch begins a new tail.
"""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from .._types import Array

_SMALLEST, _LARGEST = 1 << 20, 1 << 27
_spare: deque[Array] = deque(maxlen=2)


def recycled(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """As `np.empty`."""
    size, memory = math.prod(shape) * dtype.itemsize, None
    if dtype.hasobject or not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    with suppress(IndexError):
        memory = _spare.pop()
    if memory is None or len(memory) != size:
        memory = np.empty(size, np.uint8)
    # Through a memoryview, every later view has `array` as its base, and so keeps it alive.
    array = np.frombuffer(memory.data, dtype)
    weakref.finalize(array, _spare.append, memory)
    return array.reshape(shape)
