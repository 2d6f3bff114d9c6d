"""A stretch of the stream that passes through one sieve, and the weights of its survivors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..kernels.sharing import SharedJobs
from ..kernels.sifting import (
    COLUMNS,
    COUNT,
    GAIN,
    GROUPS,
    NO_GROUP,
    ROUNDS,
    STALE,
    WEIGHT,
    gather_draws,
    sift,
)
from ..spaces.base import Space
from .grid import sums
from .new_events import Check, NewEvents
from .periods import Counted
from .queue import Queue
from .sieve import Sieve
from .stored import StoredEvents
from .timeline import Block

# Without a timeline, all events are of one period in one slice.
_ONE_PERIOD = None, np.zeros(1, np.int32), np.zeros((1, 2))
# A sieve whose gain is off by more than this is not used for another leaf.
_WORN = 1.25


class Sharing(NamedTuple):
    """How the work of one call is done. None of it changes the result."""

    threads: int
    #: Gives the other threads their next work.
    meanwhile: Callable[[], object]
    check: Check | None


class Drawing(NamedTuple):
    """The tables that `sift` has filled in."""

    lanes: Floats
    groups: Floats
    draws: Floats
    drawn: Integers

    @property
    def fewest_rounds(self) -> int:
        return int(min(self.lanes[:, ROUNDS].tolist()))

    @property
    def most_rounds(self) -> int:
        return int(max(self.lanes[:, ROUNDS].tolist()))


class Draws(NamedTuple):
    """For each survivor: its period's code, the chance that it had, and its group."""

    codes: Integers
    chances: Floats
    groups: Integers


@dataclass(frozen=True, eq=False)
class Stretch:
    sieve: Sieve
    rate: float
    #: That of the next round.
    seed: int
    #: The earliest time of its events, and of those that the cells were taken from.
    oldest: int | None
    #: A row for each lane, and a table of groups for each, as `kernels/sifting.py` has them.
    lanes: Floats
    groups: Floats
    #: As they came, and with their own weights.
    survivors: tuple[StoredEvents, ...] = ()
    draws: tuple[Draws, ...] = ()

    @classmethod
    def new(cls, sieve: Sieve, rate: float, seed: int, oldest: int | None, lanes: int) -> "Stretch":
        figures = np.zeros((lanes, 3))
        figures[:, GROUPS], figures[:, GAIN] = NO_GROUP + 1, 1.0
        return cls(sieve, rate, seed, oldest, figures, np.zeros((lanes, 1, COLUMNS)))

    @property
    def is_stale(self) -> bool:
        return not all(1 / STALE < gain < STALE for gain in self.lanes[:, GAIN].tolist())

    @property
    def is_thinned(self) -> bool:
        return len(self.groups[0]) > NO_GROUP + 1

    @cached_property
    def drawn(self) -> Draws:
        return Draws(*map(np.concatenate, zip(*self.draws, strict=True)))

    def renewed(self, rate: float) -> "Stretch | None":
        """An empty one with the same sieve, if that still fits the stream well."""
        if not 1 / _WORN < self.lanes[:, GAIN].mean() < _WORN:
            return None
        return Stretch.new(self.sieve, rate, self.seed, self.oldest, len(self.lanes))

    def drawing(
        self, queue: Queue, ends: Integers, counted: Counted | None, space: Space, sharing: Sharing
    ) -> Drawing:
        """From the rounds that end at these rows."""
        sieve, count, (lanes, known, _) = self.sieve, int(ends[-1]), self.groups.shape
        periods = (
            _ONE_PERIOD if counted is None else (counted.places, counted.slices, counted.wanted)
        )
        room = min(count // lanes + len(ends), len(periods[1]) * len(sieve.cells))
        groups, drawn = np.empty((lanes, known + room, COLUMNS)), np.empty((len(ends), lanes), int)
        groups[:, :known] = self.groups
        drawing = Drawing(self.lanes.copy(), groups, np.empty((count, 3)), drawn)
        points = sieve.rows_of(queue, space, sharing.threads, sharing.check)
        cells = sieve.centres, sieve.units, sieve.axes, sieve.harmless, sieve.cells
        outcomes = queue.outcomes if counted is not None and len(sieve.centres) else None
        tails = 0 if counted is None else counted.tails
        given: list[Any] = [ends, *points, queue.weights, *cells, *periods, outcomes, tails]
        given += self.rate, self.seed, *drawing
        parts = min(lanes, sharing.threads)
        shares = pairwise(lanes * part // parts for part in range(parts + 1))
        jobs = SharedJobs([partial(sift, *share, *given) for share in shares], parts).start()
        sharing.meanwhile()
        if not all(jobs.results()) and sharing.check is not None:
            sharing.check()
        return drawing

    def with_drawing(
        self, drawing: Drawing, queue: Queue, ends: Integers, counted: Counted | None
    ) -> tuple["Stretch", list[NewEvents]]:
        """After the rounds that end at these rows, which every lane has sifted; and their survivors."""
        lanes, groups, draws, drawn = drawing
        count, known = (
            int(drawn[: len(ends)].sum()),
            [int(each) for each in lanes[:, GROUPS].tolist()],
        )
        rows, chances, owners = (
            np.empty(count, np.int64),
            np.empty(count),
            np.empty(count, np.int32),
        )
        gather_draws(ends, draws, drawn, rows, chances, owners)
        for lane, own in enumerate(known):
            groups[lane, own : max(known)] = 0
        survivors = queue.take(rows)
        codes = 0 * rows if counted is None else counted.codes.take(counted.places.take(rows))
        stretch = Stretch(
            self.sieve,
            self.rate,
            self.seed + len({0, *ends.tolist()}) - 1,  # An empty round is no round.
            self.oldest,
            lanes,
            groups[:, : max(known)],
            (*self.survivors, *(part.stored() for part in survivors)),
            (*self.draws, Draws(codes, chances, owners)),
        )
        return stretch, survivors

    @cached_property
    def weighed(self) -> Block:
        """The survivors, weighted so that each group keeps its exact totals."""
        events, (codes, chances, owners) = StoredEvents.concat(self.survivors), self.drawn
        if not self.is_thinned:
            return Block(events, codes)
        groups = self.groups.transpose(1, 0, 2).reshape(-1, COLUMNS)

        def calibrated(values: Floats | float, totals: Floats) -> Floats:
            estimates = values / chances
            found = sums(owners, estimates, len(groups))
            factors = np.divide(totals, found, np.ones(len(groups)), where=totals > 0)
            return np.asarray(estimates * factors.take(owners))

        weights = calibrated(events.weights, groups[:, WEIGHT])
        counts = calibrated(1.0, groups[:, COUNT])
        variance = weights * weights * (1 - np.minimum(chances, 1 / counts))
        tags = 2 * np.random.default_rng(self.seed).integers(1, 2**30, len(groups), np.int32)
        tags = np.where(groups[:, COUNT] > 0, tags, 0).take(owners)
        events = replace(events, weights=weights, counts=counts, variance=variance, cells=tags)
        return Block(events, codes)
