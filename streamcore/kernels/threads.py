"""Thread pools for the kernels.

Numba's own `parallel=True` can abort the process when two threads enter it, so kernels stay serial
and are spread over these pools.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from .abandon import stop_if_abandoned

# Below this many multiply-adds, waking another thread costs more than it saves.
_WORTH_A_THREAD = 8_000_000

_pools: dict[tuple[str, int], ThreadPoolExecutor] = {}


def default_threads() -> int:
    """The cores that this process may use, up to the eight that one producer can keep busy."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, 8)


def pool(purpose: str, threads: int) -> ThreadPoolExecutor:
    """A first-in, first-out pool. Purposes have their own, so no query queues ahead of ingest."""
    key = (purpose, threads)
    if key not in _pools:
        _pools.setdefault(key, ThreadPoolExecutor(threads, f"streamcore-{purpose}"))
    return _pools[key]


def split_range(task: Callable[[int, int], None], length: int, work: int, threads: int) -> None:
    """Run `task(start, stop)` over `range(length)`, on as many threads as `work` pays for."""
    stop_if_abandoned()
    parts = max(1, min(threads, work // _WORTH_A_THREAD))
    first, *others = pairwise(length * part // parts for part in range(parts + 1))
    running = [pool("query", threads - 1).submit(task, *span) for span in others]
    task(*first)
    for future in running:
        future.result()


def _finish_before_fork() -> None:
    # A child has none of the parent's threads, so work left in a pool would never end there.
    while _pools:
        _pools.popitem()[1].shutdown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_before_fork)
