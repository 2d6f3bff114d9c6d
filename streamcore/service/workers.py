"""Slow work off the event loop, with a short queue in front of it."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ..errors import StreamcoreError
from ..kernels.abandon import abandoned_on

Result = TypeVar("Result")


class BusyError(StreamcoreError):
    """Too much is waiting already."""


class Workers:
    """Work whose caller is cancelled leaves the queue. If it `may_abandon`, it stops midway too."""

    def __init__(
        self, what: str, threads: int, most_waiting: int, may_abandon: bool = False
    ) -> None:
        self._what, self._most, self._admitted = what, threads + most_waiting, 0
        self._may_abandon = may_abandon
        self._pool = ThreadPoolExecutor(threads, f"streamcore-{what}")

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._admitted >= self._most:
            raise BusyError(f"{self._most} {self._what} are already in hand: try again shortly")
        unwanted = threading.Event()
        self._admitted += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(abandoned_on(unwanted)(work)))
        finally:
            self._admitted -= 1
            if self._may_abandon:
                unwanted.set()
