"""Adding events to a timeline, and keeping it within its memory.

Each step depends only on the events before it, so batches, threads and restarts change nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..kernels.slices import sample_slices, sort_by_slice
from ..spaces.base import Space
from .cells import Cells
from .grid import HOUR, Grid, fair_share, keys_of, rows_and_sums, seconds_of, sums
from .keys import Found
from .reduce import Draw, Reduced, cells_for, node_rng, weigh_sample
from .settings import TreeSettings
from .stored import StoredEvents
from .timeline import TOTAL_BYTES, Block, Timeline, Totals

# Under pressure a slice thins to this many rows, and is then rolled up with its neighbours.
_FLOOR = 128
# Pressure is relieved to this share of the memory, so that it is seldom.
_RELIEVED = 0.7
# A fast stream adds to one slice again and again: so many small blocks are then joined.
_JOINED, _SMALL_BLOCK = 8, 16_384
_LONGEST_BLOCK = 65_536
# A sample this many times a slice's own adds little to its error.
_AMPLE = 4
_PLACE = -1


class _Arrival(NamedTuple):
    leaf: StoredEvents
    reduced: Reduced
    #: Those of the leaf's narrowest periods, and each event's place among them.
    totals: Totals
    periods: Integers


@dataclass(frozen=True)
class Slicer:
    """Works on a timeline at one moment of the stream."""

    settings: TreeSettings
    space_for: Callable[[StoredEvents], Space]
    #: The bytes that the timeline may take.
    memory: int
    #: The time by which slices count as closed, if there are times.
    closed: int | None
    #: The events before this step.
    count: int

    def take(
        self, timeline: Timeline, leaf: StoredEvents, reduced: Reduced, found: Found
    ) -> Timeline:
        """`reduced` is what the tree made of the leaf, and `found` are its keys."""
        timeline, codes, places = self._prepared(timeline).periods_of(leaf, found)
        totals = Totals(codes, *rows_and_sums(places, leaf.weights, len(codes)))
        timeline, arrival = timeline.with_totals(totals), _Arrival(leaf, reduced, totals, places)
        added = self._first_sample(arrival, timeline.grid, timeline.rates)
        blocks = self._tidied((*timeline.blocks, added), timeline.grid, timeline.rates)
        if (unwritten := timeline.unwritten) is not None:
            grid = Grid.new(timeline.grid.widths)
            added = self._first_sample(arrival, grid, None) if len(timeline.rates) else added
            unwritten = self._tidied((*unwritten, added), grid, None)
        return self.settle(replace(timeline, blocks=blocks, unwritten=unwritten))

    def settle(self, timeline: Timeline, is_merged: bool = False) -> Timeline:
        """Write what has closed, and come within the memory."""
        timeline = self._prepared(timeline)
        if timeline.unwritten:
            timeline = self._written(timeline)
        if timeline.totals_bytes > self.memory // 4:
            timeline = _with_fewer_totals(timeline, self.memory // 4)
        room = self.memory - timeline.totals_bytes
        if timeline.unwritten is not None:
            room //= 8  # These samples serve only for wide ranges, and when a segment is lost.
        if sum(block.nbytes for block in timeline.blocks) > room:
            return self._relieved(timeline, _RELIEVED * room)
        if is_merged and timeline.blocks:
            return replace(timeline, blocks=self._repacked(timeline))
        return timeline

    def _prepared(self, timeline: Timeline) -> Timeline:
        return timeline if self.settings.archive is None else timeline.with_history()

    def _sizes(
        self, grid: Grid, rates: Floats | None, slices: Integers, counts: Floats, seconds: float
    ) -> Integers:
        """The rows that each slice may keep, of events that came in so many `seconds`."""
        most, keys = self.settings.slice_size(grid.widths[0]), keys_of(slices)
        if rates is None or not len(rates):
            return np.full(len(slices), most)
        rates = np.append(rates, np.inf)[np.minimum(keys, len(rates))]
        widths = seconds_of(grid.starts(slices, ahead=1)) - seconds_of(slices)
        floors = np.maximum(2, min(_FLOOR, most) * np.minimum(1, seconds / widths))
        is_widened = (grid.levels(slices) > 0) & np.isfinite(rates)
        sizes = np.minimum(np.maximum(floors, rates * counts), np.where(is_widened, counts, most))
        return np.asarray(np.ceil(sizes), np.int64)

    def _first_sample(self, arrival: _Arrival, grid: Grid, rates: Floats | None) -> Block:
        """A slice of which the tree's sample has plenty is drawn from that, and not from the leaf."""
        leaf, (bucket, drawn, cells), totals, periods = arrival
        slices, wider = grid.slices(totals.codes)
        counts, weights = sums(wider, totals.counts), sums(wider, totals.weights)
        sizes = self._sizes(grid, rates, slices, counts, np.ptp(leaf.clock) / 1e6)
        is_short, own = rates is not None and len(rates) > 0, wider[periods[drawn]]
        is_ample = sums(own, None, len(slices)) >= _AMPLE * np.maximum(sizes, _AMPLE)
        if cells is None or self.settings.space.is_text or 2 * counts[is_ample].sum() < len(leaf):
            block = Block(leaf, totals.codes.take(periods))
            return self._sampled(block, wider.take(periods), sizes, cells, is_short)
        useful = is_ample[own]
        bucket, drawn, own = bucket.where(useful), drawn[useful], own[useful]
        factors = weights[own] / sums(own, bucket.weights)[own]
        bucket = replace(
            bucket,
            weights=bucket.weights * factors,
            counts=bucket.counts * counts[own] / sums(own, bucket.counts)[own],
            variance=bucket.variance * factors**2,
        )
        others = drawn[:0] if is_ample.all() else np.flatnonzero((~is_ample)[wider].take(periods))
        rows = np.concatenate([drawn, others])
        block = Block(StoredEvents.concat([bucket, leaf.take(others)]), totals.codes[periods[rows]])
        cells = Cells(cells.labels[rows], cells.distances[rows], cells.count)
        return self._sampled(block, wider[periods[rows]], sizes, cells, is_short)

    def _thinned(self, block: Block, grid: Grid, rates: Floats | None) -> Block:
        slices, places, _, counts = _census([block], grid)
        sizes = self._sizes(grid, rates, slices, counts, np.inf)
        return self._sampled(block, places, sizes, None, rates is not None and len(rates) > 0)

    def _sampled(
        self, block: Block, places: Integers, sizes: Integers, cells: Cells | None, is_short: bool
    ) -> Block:
        """A copy, in the order of its slices, with about `sizes` rows of each."""
        events, settings = block.events, self.settings
        ends, order = _in_order(places)
        if (np.diff(ends) <= sizes).all():
            return block.take(order)
        rng, space = node_rng(settings.seed, _PLACE, events), self.space_for(events)
        cells = cells or cells_for(events, space, settings.size, settings.max_k, rng)
        columns = (
            cells.labels[order].astype(np.int32),
            events.weights[order],
            np.ones(len(order)) if events.are_raw else events.counts[order],
            cells.distances[order],
        )
        groups, chances = np.empty(len(order), np.int32), np.empty(len(order))
        # Each kind of text keeps its own count, while the memory lasts.
        may_pool = is_short or not space.is_text
        uniforms = rng.random(2 * len(sizes))
        count = sample_slices(ends, sizes, *columns, may_pool, uniforms, groups, chances)
        # A row of a slice that is kept whole is a group of its own, and so stays as it is.
        untouched = np.flatnonzero(groups == 0)
        groups[untouched] = count + np.arange(len(untouched))
        taken, count = np.flatnonzero(chances), count + len(untouched)
        rows, own = order[taken], np.empty_like(groups)
        own[order] = groups
        totals = rows_and_sums(own, events.weights, count)[::-1]
        sample = weigh_sample(events, space, cells, Draw(own, *totals, rows, chances[taken]), rng)
        return Block(sample, block.codes[rows])

    def _tidied(
        self, blocks: Sequence[Block], grid: Grid, rates: Floats | None
    ) -> tuple[Block, ...]:
        last = blocks[-_JOINED:]
        if len(last) < _JOINED or max(map(len, last)) >= _SMALL_BLOCK:
            return tuple(blocks)
        return *blocks[:-_JOINED], self._thinned(Block.concat(last), grid, rates)

    def _relieved(self, timeline: Timeline, nbytes: float) -> Timeline:
        """Each key gets a fair share: up to half for its slices' floors, the rest by their counts."""
        slices, places, rows, counts = _census(timeline.blocks, timeline.grid)
        row_bytes = sum(block.nbytes for block in timeline.blocks) / len(places)
        wants = sums(keys_of(slices), rows)
        share = max(1.0, fair_share(wants, nbytes / row_bytes))
        floor = int(max(1, min(_FLOOR, self.settings.size, share // 2)))
        over = wants[keys_of(slices)] > share
        grid = (
            timeline.grid.rolled_up(slices[over], rows[over], floor, share / 2)
            if over.any()
            else timeline.grid
        )
        slices, wider = grid.slices(slices)
        keys, rows, counts = keys_of(slices), sums(wider, rows), sums(wider, counts)

        def sizes_at(rates: Floats) -> Floats:
            return np.minimum(rows, np.maximum(floor, np.floor(rates[keys] * counts)))

        low, high = np.full(len(wants), -60.0), np.zeros(len(wants))
        for _ in range(14):
            middle = (low + high) / 2
            fits = sums(keys, sizes_at(np.exp2(middle))) <= share
            low, high = np.where(fits, middle, low), np.where(fits, high, middle)
        rates = np.where(wants > share, np.exp2(low), np.inf)
        blocks = self._chunks(
            timeline.blocks, wider.take(places), sizes_at(rates).astype(np.int64), True
        )
        earlier = np.pad(timeline.rates, (0, len(rates)), constant_values=np.inf)[: len(rates)]
        return replace(
            timeline, grid=grid, blocks=blocks, rates=np.where(wants > share, rates, earlier)
        )

    def _repacked(self, timeline: Timeline) -> tuple[Block, ...]:
        slices, places, _, counts = _census(timeline.blocks, timeline.grid)
        sizes = self._sizes(timeline.grid, None, slices, counts, np.inf)
        # A slice that was rolled up keeps what pressure left it.
        sizes = np.where(timeline.grid.levels(slices) > 0, len(places), sizes)
        return self._chunks(timeline.blocks, places, sizes, False)

    def _chunks(
        self, blocks: Sequence[Block], places: Integers, sizes: Integers, is_short: bool
    ) -> tuple[Block, ...]:
        """Sampled a run of slices at a time, each run with cells of its own."""
        ends = np.append(0, np.cumsum(np.bincount(places)))
        cuts = np.searchsorted(ends, range(0, len(places), _LONGEST_BLOCK))
        owners = np.split(places, np.cumsum([len(block) for block in blocks[:-1]], dtype=int))
        spans = [(own.min(), own.max()) for own in owners]

        def sampled(first: int, stop: int) -> Block:
            parts, numbers = [], []
            for block, own, (low, high) in zip(blocks, owners, spans, strict=True):
                if (
                    low < stop
                    and high >= first
                    and len(rows := np.flatnonzero((own >= first) & (own < stop)))
                ):
                    parts.append(block.briefly(rows))
                    numbers.append(own[rows] - np.int32(first))
            return self._sampled(
                Block.concat(parts), np.concatenate(numbers), sizes[first:stop], None, is_short
            )

        return tuple(starmap(sampled, pairwise(np.unique(np.append(cuts, len(sizes))))))

    def _written(self, timeline: Timeline) -> Timeline:
        """At most one segment for each hour of the stream's time, unless much is waiting."""
        archive, grid = self.settings.archive, Grid.new(timeline.grid.widths)
        if archive is None or self.closed is None:
            return timeline
        hour = self.closed // 1_000_000 // HOUR * HOUR
        waiting = timeline.unwritten or ()
        is_crowded = sum(block.nbytes for block in waiting) > self.memory // 8
        if hour == timeline.written_to and not is_crowded:
            return timeline
        block = Block.concat(waiting)
        slices, places = grid.slices(block.codes)
        ends = seconds_of(grid.starts(slices, ahead=1))[places] * 1_000_000
        is_closed = ends <= self.closed
        if is_crowded and 2 * is_closed.sum() < len(block):
            is_closed[:] = True
        if not is_closed.any():
            return timeline
        closed = self._thinned(block.where(is_closed), grid, None)
        span = (
            int(seconds_of(slices)[places[is_closed]].min()) * 1_000_000,
            int(ends[is_closed].max()) - 1,
        )
        try:
            segment = archive.write(closed.events, span, self.settings.names, self.count)
        except OSError as error:
            if block.nbytes > self.memory // 2:  # The samples thin, since they cannot leave.
                halves = np.ceil(sums(places, None) / 2).astype(np.int64)
                timeline = replace(timeline, unwritten=self._chunks([block], places, halves, True))
            return replace(timeline, fault=f"cannot write {error.filename}: {error.strerror}")
        rest = () if is_closed.all() else (block.where(~is_closed),)
        segments = *timeline.segments, segment
        return replace(timeline, segments=segments, unwritten=rest, written_to=hour, fault=None)


def _census(blocks: Sequence[Block], grid: Grid) -> tuple[Integers, Integers, Floats, Floats]:
    """The slices, each row's place among them, and each slice's rows and events."""
    slices, places = grid.slices(np.concatenate([block.codes for block in blocks]))
    counts = np.concatenate([block.events.counts for block in blocks])
    return slices, places, *rows_and_sums(places, counts, len(slices))


def _in_order(places: Integers) -> tuple[Integers, Integers]:
    """Where each slice's run of rows ends, after a first 0, and the rows in those runs."""
    ends, order = np.append(0, np.cumsum(np.bincount(places))), np.empty(len(places), np.int64)
    sort_by_slice(places, ends.copy(), order)
    return ends, order


def _with_fewer_totals(timeline: Timeline, nbytes: int) -> Timeline:
    totals, grid = Totals.joined(timeline.totals, timeline.totals_grid), timeline.totals_grid
    if len(totals.codes) > (room := _RELIEVED * nbytes / TOTAL_BYTES):
        share = max(1.0, fair_share(sums(keys_of(totals.codes), None), room))
        grid = grid.rolled_up(totals.codes, np.ones(len(totals.codes)), 1, share)
    return replace(timeline, totals_grid=grid, totals=(Totals.joined([totals], grid),))
