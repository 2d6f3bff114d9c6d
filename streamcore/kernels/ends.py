"""The earliest and the latest of many times."""

import numpy as np

from .._types import Integers
from .compile import kernel


@kernel
def fill_ends(times: Integers, length: int, earliest: Integers, latest: Integers) -> None:
    """The least and the greatest of each run of so many times."""
    for run in range(len(earliest)):
        low = high = times[run * length]
        for row in range(run * length, min(len(times), (run + 1) * length)):
            low, high = min(low, times[np.uint64(row)]), max(high, times[np.uint64(row)])
        earliest[run], latest[run] = low, high


@kernel
def keep_latest(times: Integers, sign: int, length: int, tops: Integers, heap: Integers) -> None:
    """Keep the greatest of `sign` x the times in a heap whose first is its least. Each run of `length`
    times has none above its one of `tops`."""
    for step in range(len(tops)):
        # Times mostly rise, so this order passes over the most runs.
        run = len(tops) - 1 - step if sign > 0 else step
        if tops[run] <= heap[0]:
            continue
        for row in range(min(len(times), (run + 1) * length) - 1, run * length - 1, -1):
            value, at = sign * times[np.uint64(row)], 0
            if value <= heap[0]:
                continue
            while 2 * at + 1 < len(heap):
                child = 2 * at + 1
                if child + 1 < len(heap) and heap[child + 1] < heap[child]:
                    child += 1
                if heap[child] >= value:
                    break
                heap[at], at = heap[child], child
            heap[at] = value
