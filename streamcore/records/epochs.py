"""The quick way from counts since 1970 to microseconds, for a column in which none is odd."""

import numpy as np

from .._types import Array, Integers
from ..kernels.times import scale_rounding, scale_whole

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
#: The counts that are taken to have each unit, where none is named. They end in the year 5138.
_SIZES = {
    "s": (0, 10**11),
    "ms": (10**11, 10**14),
    "us": (10**14, 10**17),
    "ns": (10**17, 2**63 - 1),
}


def plain_microseconds(counts: Array, unit: str | None = None) -> Integers | None:
    """From int64 or float64. None if a count is a gap or out of range, or its size shows another unit.

    >>> plain_microseconds(np.array([1.5, 2])), plain_microseconds(np.array([1, 10**12]))
    (array([1500000, 2000000]), None)
    """
    is_whole, least = counts.dtype.kind == "i", 0
    if unit is None and len(counts):
        first = counts[0].item()
        unit = next((each for each, (_, limit) in _SIZES.items() if first < limit), None)
        least = _SIZES[unit][0] if unit else 0
    if unit not in _SIZES or (unit == "ns" and not is_whole):
        return None
    counts, times = np.ascontiguousarray(counts).view(), np.empty(len(counts), np.int64)
    counts.flags.writeable = False  # So that one compiled form serves all arrays.
    scale = scale_whole if is_whole else scale_rounding
    return times if scale(counts, _NANOSECONDS[unit], least, _SIZES[unit][1], times) else None
