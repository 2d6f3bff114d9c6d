"""What the sieve knows of the timeline: the exact totals of a leaf's events, and how full slices are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..kernels.periods import COLUMNS, COUNT, FEWEST_ROWS, KEY_RATE, MOST_ROWS, WEIGHT, count_rounds
from .grid import Grid, boundary, keys_of, numbered_after, pack
from .key_memo import KeyMemo
from .keys import OTHERS
from .queue import Queue
from .settings import TreeSettings
from .thinning import FLOOR, key_rates
from .timeline import Timeline
from .totals import Totals


class Counted(NamedTuple):
    """The periods of some events that are about to be sifted."""

    #: With these events.
    counts: "PeriodCounts"
    #: Each event's period; and each period's code and slice.
    places: Integers
    codes: Integers
    slices: Integers
    #: For each round, the chances that the slices need, as `count_rounds` gives them.
    wanted: Floats
    #: How many features have their tails favoured. None has once memory is short.
    tails: int


class PeriodCounts(NamedTuple):
    #: A timeline with no events. It has every key so far; and the grid and the rates of one leaf
    #: earlier, so that the sieve need not wait for the last leaf to be sliced.
    guide: Timeline
    #: Of the leaf's events, in the order that the periods first came.
    totals: Totals
    #: The slices that this leaf or the one before had events in, and how many each has had.
    slices: Integers
    slice_counts: Floats
    memo: KeyMemo = KeyMemo()

    @classmethod
    def following(cls, timeline: Timeline) -> "PeriodCounts":
        none = Totals.none()
        finest = Grid.new(timeline.totals_grid.widths)
        guide = Timeline(timeline.keys, timeline.grid, finest, rates=timeline.rates)
        return cls(guide, none, none.codes, none.counts)

    def for_next_leaf(self, timeline: Timeline, settings: TreeSettings) -> "PeriodCounts":
        """`timeline` is the one before this leaf."""
        following = PeriodCounts.following(replace(timeline, keys=self.guide.keys))
        starts = _grid_of(self.guide, settings).starts(self.totals.codes)
        recent = np.flatnonzero(np.bincount(numbered_after(self.slices, starts)[1]))
        slices, places = _grid_of(timeline, settings).slices(self.slices[recent])
        counts = np.bincount(places, self.slice_counts[recent], len(slices)).astype(float)
        return following._replace(slices=slices, slice_counts=counts, memo=self.memo)

    def counting(
        self,
        queue: Queue,
        ends: Integers,
        rate: float,
        tails: int,
        settings: TreeSettings,
    ) -> Counted:
        """For the rounds that end at these rows."""
        guide, memo, numbers = self.guide, self.memo, None
        if settings.by:
            memo, keys, numbers = memo.numbering(guide.keys, queue.kept(settings.by), queue.count)
            guide = guide if keys is guide.keys else replace(guide, keys=keys)
        codes, places = _periods(queue, numbers, guide)
        grid = _grid_of(self.guide, settings)
        every, totalled = numbered_after(self.totals.codes, codes)
        slices, sliced = numbered_after(self.slices, grid.starts(codes))
        totals = Totals(every, *(_padded(each, len(every)) for each in self.totals[1:]))
        figures, most = np.empty((len(codes), COLUMNS)), settings.slice_size(grid.widths[0])
        figures[:, COUNT], figures[:, WEIGHT] = totals.counts[totalled], totals.weights[totalled]
        figures[:, FEWEST_ROWS] = min(FLOOR, most)
        figures[:, MOST_ROWS], figures[:, KEY_RATE] = most, np.inf
        if settings.archive is None and len(guide.rates):
            tails = 0
            figures[:, KEY_RATE] = rates = key_rates(guide.rates, keys_of(codes))
            figures[(grid.levels(codes) > 0) & np.isfinite(rates), MOST_ROWS] = np.inf
        seen = _padded(self.slice_counts, len(slices))
        wanted = np.empty((len(ends), 2 * len(codes)))
        count_rounds(ends, places, queue.weights, sliced, rate, tails > 0, figures, seen, wanted)
        totals.counts[totalled], totals.weights[totalled] = figures[:, COUNT], figures[:, WEIGHT]
        counts = PeriodCounts(guide, totals, slices, seen, memo)
        return Counted(counts, places, codes, sliced, wanted, tails)

    def added_to(self, timeline: Timeline) -> Timeline:
        """The timeline with these keys and totals."""
        timeline = replace(timeline, keys=self.guide.keys)
        return timeline.with_totals(self.totals) if len(self.totals.codes) else timeline

    def after(self, horizon: int) -> "PeriodCounts":
        ends = self.guide.totals_grid.spans(self.totals.codes)[1]
        return self._replace(totals=self.totals.where(ends > horizon))


def _periods(queue: Queue, numbers: Integers | None, guide: Timeline) -> tuple[Integers, Integers]:
    """The distinct codes of the events with these keys, and each one's place there."""
    if queue.parts[0].times is None:
        return guide.periods_of(np.zeros(queue.count, np.int64), numbers)
    if numbers is None:  # In a busy stream, most batches lie within one period.
        first, last = boundary(np.array(queue.span) // 1_000_000, guide.totals_grid.widths[0])
        if first == last:
            return pack(np.array([OTHERS]), first), np.zeros(queue.count, np.int32)
    assert queue.times is not None
    return guide.periods_of(queue.times, numbers)


def _grid_of(guide: Timeline, settings: TreeSettings) -> Grid:
    """A history's slices are never rolled up, nor thinned for want of memory."""
    return guide.grid if settings.archive is None else Grid.new(guide.grid.widths)


def _padded(values: Floats, count: int) -> Floats:
    return np.concatenate([values, np.zeros(count - len(values))])
