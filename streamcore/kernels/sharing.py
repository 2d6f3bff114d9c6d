"""Short jobs that the calling thread shares with whichever other threads are free."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Generic, TypeVar

from .._types import Array
from .abandon import stop_if_abandoned
from .progress import advance

Result = TypeVar("Result")
RUN_BYTES = 2**21
# After so many blocks, whoever waits hears how far the work has got, and may stop it.
_BLOCKS_A_ROUND = 128


class _Helpers:
    """Threads that wait for work. An executor's futures would take a tenth of a batch's time."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._count = 0

    def call(self, work: Callable[[], None], threads: int) -> None:
        with suppress(RuntimeError):  # No thread can be started, and the caller does the jobs.
            while self._count < threads:
                threading.Thread(target=self._serve, name="streamcore-helper", daemon=True).start()
                self._count += 1
        for _ in range(min(threads, self._count)):
            self._calls.put(work)

    def _serve(self) -> None:
        while True:
            with suppress(Exception):  # Whoever wants the result gets the error.
                self._calls.get()()


_helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.forget)


class SharedJobs(Generic[Result]):
    """Helpers take the jobs in order from `start` on, and whoever wants their results joins in.

    No job waits for a helper, since its core may be busy for longer than all the jobs take.
    """

    def __init__(self, jobs: Sequence[Callable[[], Result]], threads: int) -> None:
        self._waiting, self._idle = deque(enumerate(jobs)), min(threads - 1, len(jobs))
        self._results: dict[int, Result] = {}
        self._errors: dict[int, BaseException] = {}
        #: Each is held until its job has ended.
        self._ends = [threading.Lock() for _ in jobs]
        for end in self._ends:
            end.acquire()

    def start(self) -> "SharedJobs[Result]":
        _helpers.call(self._work, self._idle)
        self._idle = 0
        return self

    def results(self) -> list[Result]:
        self._work()
        for place, end in enumerate(self._ends):
            with end:
                if place in self._errors:
                    raise self._errors[place]
        return [self._results[place] for place in range(len(self._ends))]

    def _work(self) -> None:
        while True:
            try:
                place, job = self._waiting.popleft()
            except IndexError:
                return
            self._run(place, job)

    def _run(self, place: int, job: Callable[[], Result]) -> None:
        try:
            self._results[place] = job()
        except BaseException as error:
            self._errors[place] = error
            raise
        finally:
            self._ends[place].release()


def in_runs(task: Callable[[slice], Result], rows: Array, threads: int) -> list[Result]:
    """The results of a task on runs of these rows. Only many megabytes are worth cutting up."""
    if rows.nbytes <= 2 * RUN_BYTES or threads == 1:
        return [task(slice(None))]
    step = max(1, RUN_BYTES // rows[0].nbytes)
    jobs = [partial(task, slice(start, start + step)) for start in range(0, len(rows), step)]
    return SharedJobs(jobs, threads).start().results()


def in_blocks(task: Callable[[slice], object], count: int, step: int, threads: int) -> None:
    """Run a long task on each block of `range(count)`."""
    jobs = [partial(task, slice(start, start + step)) for start in range(0, count, step)]
    for first in range(0, len(jobs), _BLOCKS_A_ROUND):
        stop_if_abandoned()
        advance(first, len(jobs))
        SharedJobs(jobs[first : first + _BLOCKS_A_ROUND], threads).start().results()
