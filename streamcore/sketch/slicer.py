"""Adding events to a timeline, and keeping it within its memory.

Each step depends only on the events before it, so batches, threads and restarts change nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats
from .cells import Cells
from .filled import with_filled_column
from .grid import HOUR, Grid, fair_share, keys_of, sums
from .settings import TreeSettings
from .thinning import FLOOR, Thinner, census
from .timeline import Block, Timeline
from .totals import RELIEVED, within

# A fast stream adds to one slice again and again: so many small blocks are then joined.
_JOINED, _SMALL_BLOCK = 8, 16_384


@dataclass(frozen=True)
class Slicer:
    """Works on a timeline at one moment of the stream."""

    settings: TreeSettings
    thinner: Thinner
    #: The bytes that the timeline may take.
    memory: int
    #: The time by which slices count as closed, if there are times.
    closed: int | None
    #: The events before this step.
    count: int

    def take(self, timeline: Timeline, leaf: Block, cells: Cells | None) -> Timeline:
        """The timeline has the leaf's keys and totals already. `cells` are the tree's for the leaf."""
        timeline = self._prepared(timeline)
        added = self.thinner.first_sample(leaf, cells, timeline.grid, timeline.rates)
        blocks = self._tidied((*timeline.blocks, added), timeline.grid, timeline.rates)
        if (unwritten := timeline.unwritten) is not None:
            grid = Grid.new(timeline.grid.widths)
            added = (
                self.thinner.first_sample(leaf, cells, grid, None) if len(timeline.rates) else added
            )
            unwritten = self._tidied((*unwritten, added), grid, None)
        return self.settle(replace(timeline, blocks=blocks, unwritten=unwritten))

    def settle(self, timeline: Timeline, is_merged: bool = False) -> Timeline:
        """Write what has closed, and come within the memory."""
        timeline = self._prepared(timeline)
        if timeline.unwritten:
            timeline = self._written(timeline)
        totals, grid = within(timeline.totals, timeline.totals_grid, self.memory // 4)
        timeline = replace(timeline, totals=totals, totals_grid=grid)
        room = self.memory - timeline.totals_bytes
        if timeline.unwritten is not None:
            room //= 8  # These samples serve only for wide ranges, and when a segment is lost.
        if sum(block.nbytes for block in timeline.blocks) > room:
            return self.relieved(timeline, RELIEVED * room)
        if is_merged and timeline.blocks:
            return replace(timeline, blocks=self._repacked(timeline))
        return timeline

    def _prepared(self, timeline: Timeline) -> Timeline:
        return timeline if self.settings.archive is None else timeline.with_history()

    def _tidied(
        self, blocks: Sequence[Block], grid: Grid, rates: Floats | None
    ) -> tuple[Block, ...]:
        last = blocks[-_JOINED:]
        if len(last) < _JOINED or max(map(len, last)) >= _SMALL_BLOCK:
            return tuple(blocks)
        return *blocks[:-_JOINED], self.thinner.thinned(Block.concat(last), grid, rates)

    def relieved(self, timeline: Timeline, nbytes: float) -> Timeline:
        """Each key gets a fair share: up to half for its slices' floors, the rest by their counts."""
        slices, places, rows, counts = census(timeline.blocks, timeline.grid, self.settings.threads)
        row_bytes = sum(block.nbytes for block in timeline.blocks) / len(places)
        wants = sums(keys_of(slices), rows)
        share = max(1.0, fair_share(wants, nbytes / row_bytes))
        floor = int(max(1, min(FLOOR, self.settings.size, share // 2)))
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
        blocks = self.thinner.chunks(
            timeline.blocks, wider.take(places), sizes_at(rates).astype(np.int64), True
        )
        earlier = np.pad(timeline.rates, (0, len(rates)), constant_values=np.inf)[: len(rates)]
        return replace(
            timeline, grid=grid, blocks=blocks, rates=np.where(wants > share, rates, earlier)
        )

    def _repacked(self, timeline: Timeline) -> tuple[Block, ...]:
        slices, places, _, counts = census(timeline.blocks, timeline.grid)
        sizes = self.thinner.sizes(timeline.grid, None, slices, counts, np.inf)
        # A slice that was rolled up keeps what pressure left it.
        sizes = np.where(timeline.grid.levels(slices) > 0, len(places), sizes)
        return self.thinner.chunks(timeline.blocks, places, sizes, False)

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
        firsts, lasts = (ends[places] for ends in grid.spans(slices))
        is_closed = lasts < self.closed
        if is_crowded and 2 * is_closed.sum() < len(block):
            is_closed[:] = True
        if not is_closed.any():
            return timeline
        closed = self.thinner.thinned(block.where(is_closed), grid, None).events
        if self.settings.marks_gaps:  # So that every segment has the same columns.
            closed = replace(closed, kept=with_filled_column(closed.kept, len(closed)))
        span = int(firsts[is_closed].min()), int(lasts[is_closed].max())
        try:
            segment = archive.write(closed, span, self.settings.names, self.count)
        except OSError as error:
            if block.nbytes > self.memory // 2:  # The samples thin, since they cannot leave.
                share = RELIEVED * self.memory / 2 / block.nbytes
                sizes = np.ceil(share * sums(places, None)).astype(np.int64)
                timeline = replace(
                    timeline, unwritten=self.thinner.chunks([block], places, sizes, True)
                )
            return replace(timeline, fault=f"cannot write {error.filename}: {error.strerror}")
        rest = () if is_closed.all() else (block.where(~is_closed),)
        segments = *timeline.segments, segment
        return replace(timeline, segments=segments, unwritten=rest, written_to=hour, fault=None)
