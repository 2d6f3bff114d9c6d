"""Short jobs that the calling thread shares with whichever other threads are free."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

from .threads import pool

Result = TypeVar("Result")


class SharedJobs(Generic[Result]):
    """Helpers begin on the jobs at `start`, and `results` joins in.

    No job waits for a helper, since its core may be busy for longer than all the jobs take.
    """

    def __init__(self, jobs: Sequence[Callable[[], Result]], threads: int) -> None:
        self._waiting, self._others = deque(enumerate(jobs)), threads - 1
        self._results: dict[int, Result] = {}
        self._helpers: list[Future[None]] = []

    def start(self) -> "SharedJobs[Result]":
        while len(self._helpers) < min(self._others, len(self._waiting)):
            self._helpers.append(pool("shared", self._others).submit(self._work))
        return self

    def results(self) -> list[Result]:
        self._work()
        for helper in self._helpers:
            if not helper.cancel():
                helper.result()
        return [result for _, result in sorted(self._results.items())]

    def _work(self) -> None:
        while (taken := self._next()) is not None:
            place, job = taken
            self._results[place] = job()

    def _next(self) -> tuple[int, Callable[[], Result]] | None:
        with suppress(IndexError):
            return self._waiting.popleft()
        return None
