"""Short jobs that the calling thread shares with whichever other threads are free."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from .threads import pool

Result = TypeVar("Result")


class SharedJobs(Generic[Result]):
    """Helpers begin on the jobs at once, and `results` joins in.

    No job waits for a helper, since its core may be busy for longer than all the jobs take.
    """

    def __init__(self, jobs: Sequence[Callable[[], Result]], threads: int) -> None:
        self._waiting = deque(enumerate(jobs))
        self._results: dict[int, Result] = {}
        helpers = range(min(threads - 1, len(jobs)))
        self._helpers = [pool("sieve", threads - 1).submit(self._work) for _ in helpers]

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
