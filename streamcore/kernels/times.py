"""Counts since 1970 to microseconds, in one pass that also checks them.

Each returns whether every count is at least `least` and below `limit`. If not, `times` is of no use.
"""

import numpy as np

from .._types import Floats, Integers
from .compile import kernel


@kernel
def scale_whole(
    counts: Integers, nanoseconds: int, least: int, limit: int, times: Integers
) -> bool:
    """One count is so many `nanoseconds`: 1, or a multiple of 1,000."""
    outside, factor = 0, nanoseconds // 1000
    for place in range(len(counts)):
        count = counts[place]
        outside |= (count < least) | (count >= limit)
        times[place] = count * factor if factor else np.uint64(count) // np.uint64(1000)
    return outside == 0


@kernel
def scale_rounding(
    counts: Floats, nanoseconds: int, least: int, limit: int, times: Integers
) -> bool:
    inside, factor = 0, float(nanoseconds // 1000)
    for place in range(len(counts)):
        count = counts[place]
        is_inside = (count >= least) & (count < limit)
        inside += is_inside
        times[place] = np.int64(np.rint(count * factor if is_inside else 0.0))
    return inside == len(counts)
