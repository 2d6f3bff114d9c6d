"""Finding the cell and the gap of each event in a queue, on all threads."""

from bisect import bisect_left
from functools import partial
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.sharing import SharedJobs
from ..spaces.base import Space
from .new_events import Check
from .queue import Queue
from .sieve import Sieve

# A job reads about so many bytes, which is long enough to hide the cost of handing it over.
_JOB_BYTES, _FEWEST_JOB_ROWS, _MOST_JOB_ROWS = 2**21, 1024, 16_384


class Measured(NamedTuple):
    """Of the first rows of a tail. It only saves time, and is not saved."""

    sieve: Sieve
    labels: Integers
    gaps: Floats


class Measuring:
    """Other threads go on ahead, past the rows that are due, while this one sifts."""

    def __init__(
        self,
        sieve: Sieve,
        queue: Queue,
        start: int,
        known: Measured | None,
        space: Space,
        threads: int,
        check: Check | None,
    ) -> None:
        """For the rows from `start` on."""
        self.sieve, self._space, self._check = sieve, space, check
        self._labels, self._gaps = (
            np.empty(queue.count, np.int32),
            np.empty(queue.count, np.float32),
        )
        if known is not None and known.sieve is sieve:
            start = len(known.labels)
            self._labels[:start], self._gaps[:start] = known.labels, known.gaps
        self._firsts, jobs = [], []
        for part in queue.view(start, queue.count).parts:
            points = part.points
            step = min(max(_JOB_BYTES // points.strides[0], _FEWEST_JOB_ROWS), _MOST_JOB_ROWS)
            for first in range(0, len(points), step):
                self._firsts.append(start + first)
                jobs.append(partial(self._measure, points[first : first + step], start + first))
            start += len(points)
        is_worth_sharing = queue.count > 2 * _FEWEST_JOB_ROWS and not sieve.is_open
        self._jobs = SharedJobs(jobs, threads if is_worth_sharing else 1).start()

    def rows(self, start: int, stop: int) -> tuple[Integers, Floats]:
        self._jobs.results(bisect_left(self._firsts, stop))
        return self._labels[start:stop], self._gaps[start:stop]

    def rest(self, start: int) -> Measured:
        return Measured(self.sieve, *self.rows(start, len(self._labels)))

    def drop(self) -> None:
        self._jobs.drop()

    def _measure(self, points: Array, first: int) -> None:
        own = slice(first, first + len(points))
        self.sieve.measure(points, self._space, self._check, self._labels[own], self._gaps[own])
