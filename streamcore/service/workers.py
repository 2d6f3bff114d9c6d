"""Slow work off the event loop, with a short queue in front of it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ..errors import StreamcoreError

Result = TypeVar("Result")


class BusyError(StreamcoreError):
    """Too much is waiting already."""


class Workers:
    def __init__(self, what: str, threads: int, most_waiting: int) -> None:
        self._what, self._most, self._admitted = what, threads + most_waiting, 0
        self._pool = ThreadPoolExecutor(threads, f"streamcore-{what}")

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._admitted >= self._most:
            raise BusyError(f"{self._most} {self._what} are already in hand: try again shortly")
        self._admitted += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._admitted -= 1
