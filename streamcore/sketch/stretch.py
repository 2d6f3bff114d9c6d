"""A stretch of the stream that passes through one sieve, and the weights of its survivors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..kernels.products import keep_lanes_awake
from ..kernels.sifting import CODE, COLUMNS, COUNT, NO_GROUP, STALE, SURE, WEIGHT, sift
from .grid import sums
from .new_events import NewEvents
from .periods import Counting
from .queue import Queue
from .sieve import Sieve
from .stored import StoredEvents
from .timeline import Block

# Without a timeline, all events are of one period in one slice.
_ONE_PERIOD = None, np.zeros((1, COLUMNS)), np.zeros(1)
_WORN = 1.25


class Draws(NamedTuple):
    """For each survivor: its period's code, the chance that it had, and its group."""

    codes: Integers
    chances: Floats
    groups: Integers


class Sifted(NamedTuple):
    stretch: "Stretch"
    rounds: int
    survivors: list[NewEvents]


@dataclass(frozen=True, eq=False)
class Stretch:
    sieve: Sieve
    rate: float
    #: That of the next round.
    seed: int
    #: The earliest time of its events, and of those that the cells were taken from.
    oldest: int | None
    #: What the lines are multiplied by, to hold the survivors to the rate.
    gain: float = 1.0
    #: A row for each, with the columns of `kernels/sifting.py`.
    groups: Floats = field(default_factory=lambda: np.zeros((1, COLUMNS)))
    #: As they came, and with their own weights.
    survivors: tuple[StoredEvents, ...] = ()
    draws: tuple[Draws, ...] = ()

    @property
    def is_stale(self) -> bool:
        return not 1 / STALE < self.gain < STALE

    @property
    def is_thinned(self) -> bool:
        return len(self.groups) > NO_GROUP + 1

    @property
    def drawn(self) -> Draws:
        return Draws(*map(np.concatenate, zip(*self.draws, strict=True)))

    def renewed(self, rate: float) -> "Stretch | None":
        """An empty one with the same sieve, if that still fits the stream well."""
        if not 1 / _WORN < self.gain < _WORN:
            return None
        return Stretch(self.sieve, rate, self.seed, self.oldest, self.gain)

    def sifted(
        self,
        queue: Queue,
        ends: Integers,
        labels: Integers,
        gaps: Floats,
        counting: Counting | None,
    ) -> Sifted:
        """After the rounds that end at these rows, or after as many as leave it stale."""
        count, cells, known = len(labels), self.sieve.cells, len(self.groups)
        periods: tuple[Integers | None, Floats, Floats] = _ONE_PERIOD
        if counting is not None:
            periods = counting.places, counting.figures, counting.counts.slice_counts
        groups = np.empty((known + min(count, len(periods[1]) * (len(cells) + 1)), COLUMNS))
        groups[:known] = self.groups
        rows, chances = np.empty(count + 1, np.int64), np.empty(count + 1)
        owners = np.empty(count + 1, np.int32)
        rounds, taken, known, gain = sift(
            ends,
            labels,
            gaps,
            queue.weights,
            *periods,
            cells,
            groups,
            known,
            self.rate,
            self.gain,
            self.seed,
            rows,
            chances,
            owners,
        )
        rows, survivors = rows[:taken], queue.take(rows[:taken])
        keep_lanes_awake()
        codes = 0 * rows if counting is None else counting.codes[counting.places[rows]]
        stretch = Stretch(
            self.sieve,
            self.rate,
            self.seed + len({0, *ends[:rounds].tolist()}) - 1,  # An empty round is no round.
            self.oldest,
            gain,
            groups[:known],
            (*self.survivors, *(part.stored() for part in survivors)),
            (*self.draws, Draws(codes, chances[:taken].copy(), owners[:taken].copy())),
        )
        return Sifted(stretch, rounds, survivors)

    @cached_property
    def weighed(self) -> Block:
        """The survivors, weighted so that each group keeps its exact totals.

        A group that was not sure of a row would be short on average, so those of a slice are pooled.
        """
        events = StoredEvents.concat(self.survivors)
        codes, chances, owners = self.drawn
        if not self.is_thinned:
            return Block(events, codes)
        pools, chances = self._pools(), np.minimum(chances, 1)
        own = pools.take(owners)

        def calibrated(values: Floats | float, column: int) -> Floats:
            estimates, totals = values / chances, sums(pools, self.groups[:, column], len(pools))
            found = sums(own, estimates, len(pools))
            factors = np.divide(totals, found, np.ones(len(pools)), where=totals > 0)
            return np.asarray(estimates * factors.take(own))

        weights, counts = calibrated(events.weights, WEIGHT), calibrated(1.0, COUNT)
        variance = weights * weights * (1 - np.minimum(chances, 1 / counts))
        tags = 2 * np.random.default_rng(self.seed).integers(1, 2**30, len(pools), np.int32)
        tags[NO_GROUP] = 0
        events = replace(
            events, weights=weights, counts=counts, variance=variance, cells=tags.take(own)
        )
        return Block(events, codes)

    def _pools(self) -> Integers:
        """For each group, the one that it is weighed with: itself, or its slice's pool."""
        width = len(self.sieve.cells) + 1
        slices, cells = np.divmod(self.groups[:, CODE].astype(np.int64), width)
        pools = np.zeros(slices.max() + 1, np.int64)
        pools[slices[cells == width - 1]] = np.flatnonzero(cells == width - 1)
        own = np.where(self.groups[:, SURE] > 0, np.arange(len(slices)), pools[slices])
        own[NO_GROUP] = NO_GROUP
        return own
