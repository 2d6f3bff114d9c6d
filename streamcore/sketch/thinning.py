"""Sampling each slice of some events down to the rows that it may keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..kernels.slices import sample_slices, sort_by_slice
from ..spaces.base import Space
from .cells import Cells
from .grid import Grid, keys_of, rows_and_sums, seconds_of, sums
from .reduce import Draw, Reduced, cells_for, node_rng, weigh_sample
from .settings import TreeSettings
from .stored import StoredEvents
from .timeline import Block
from .totals import Totals

#: Under pressure a slice thins to this many rows, and is then rolled up with its neighbours.
FLOOR = 128
_LONGEST_BLOCK = 65_536
# A sample this many times a slice's own adds little to its error.
_AMPLE = 4
_PLACE = -1


class Arrival(NamedTuple):
    leaf: StoredEvents
    reduced: Reduced
    #: Those of the leaf's narrowest periods, and each event's place among them.
    totals: Totals
    periods: Integers


@dataclass(frozen=True)
class Thinner:
    settings: TreeSettings
    space_for: Callable[[StoredEvents], Space]

    def sizes(
        self, grid: Grid, rates: Floats | None, slices: Integers, counts: Floats, seconds: float
    ) -> Integers:
        """The rows that each slice may keep, of events that came in so many `seconds`."""
        most, keys = self.settings.slice_size(grid.widths[0]), keys_of(slices)
        if rates is None or not len(rates):
            return np.full(len(slices), most)
        rates = np.append(rates, np.inf)[np.minimum(keys, len(rates))]
        widths = seconds_of(grid.starts(slices, ahead=1)) - seconds_of(slices)
        floors = np.maximum(2, min(FLOOR, most) * np.minimum(1, seconds / widths))
        is_widened = (grid.levels(slices) > 0) & np.isfinite(rates)
        sizes = np.minimum(np.maximum(floors, rates * counts), np.where(is_widened, counts, most))
        return np.asarray(np.ceil(sizes), np.int64)

    def first_sample(self, arrival: Arrival, grid: Grid, rates: Floats | None) -> Block:
        """A slice of which the tree's sample has plenty is drawn from that, and not from the leaf."""
        leaf, (bucket, drawn, cells), totals, periods = arrival
        slices, wider = grid.slices(totals.codes)
        counts, weights = sums(wider, totals.counts), sums(wider, totals.weights)
        sizes = self.sizes(grid, rates, slices, counts, (leaf.span[1] - leaf.span[0]) / 1e6)
        is_short, drawn_periods = rates is not None and len(rates) > 0, periods.take(drawn)
        own = wider.take(drawn_periods)
        is_ample = sums(own, None, len(slices)) >= _AMPLE * np.maximum(sizes, _AMPLE)
        if cells is None or self.settings.space.is_text or 2 * counts[is_ample].sum() < len(leaf):
            block = Block(leaf, totals.codes.take(periods))
            return self._sampled(block, wider.take(periods), sizes, cells, is_short)
        if len(slices) > 1:  # The tree's sample has the totals of the whole leaf only.
            useful = is_ample[own]
            bucket, drawn, own = bucket.where(useful), drawn[useful], own[useful]
            bucket = bucket.scaled(weights[own] / sums(own, bucket.weights)[own])
            bucket = replace(
                bucket, counts=bucket.counts * counts[own] / sums(own, bucket.counts)[own]
            )
            others = np.flatnonzero((~is_ample)[wider].take(periods))
            bucket = StoredEvents.concat([bucket, leaf.take(others)])
            drawn = np.append(drawn, others)
            own = wider.take(drawn_periods := periods.take(drawn))
        cells = Cells(cells.labels.take(drawn), cells.distances.take(drawn), cells.count)
        return self._sampled(
            Block(bucket, totals.codes.take(drawn_periods)), own, sizes, cells, is_short
        )

    def thinned(self, block: Block, grid: Grid, rates: Floats | None) -> Block:
        slices, places, _, counts = census([block], grid)
        sizes = self.sizes(grid, rates, slices, counts, np.inf)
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
        # Each kind of text keeps its own count, while the memory lasts.
        may_pool, count = is_short or not space.is_text, len(events)
        counts = np.empty(0) if events.are_raw else events.counts
        columns = (
            cells.labels.astype(np.int32, copy=False),
            events.own_weights,
            counts,
            cells.distances,
        )
        # A slice has no more groups than rows, nor more rows drawn than its size or its cells.
        room = int(np.minimum(np.diff(ends), np.maximum(sizes, cells.count)).sum()) + 1
        groups, totals = np.empty(count, np.int32), np.zeros((room, 3))
        rows, chances = np.empty(count + 1, np.int64), np.empty(count + 1)
        uniforms, outputs = rng.random(2 * len(sizes)), (groups, totals, rows, chances)
        used, taken = sample_slices(ends, order, sizes, *columns, may_pool, uniforms, *outputs)
        draw = Draw(groups, totals[:used], rows[:taken], chances[:taken])
        return Block(weigh_sample(events, space, cells, draw, rng), block.codes[draw.rows])

    def chunks(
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
                    parts.append(block.view_or_take(rows))
                    numbers.append(own[rows] - np.int32(first))
            return self._sampled(
                Block.concat(parts), np.concatenate(numbers), sizes[first:stop], None, is_short
            )

        return tuple(starmap(sampled, pairwise(np.unique(np.append(cuts, len(sizes))))))


def census(blocks: Sequence[Block], grid: Grid) -> tuple[Integers, Integers, Floats, Floats]:
    """The slices, each row's place among them, and each slice's rows and events."""
    slices, places = grid.slices(np.concatenate([block.codes for block in blocks]))
    counts = np.concatenate([block.events.counts for block in blocks])
    return slices, places, *rows_and_sums(places, counts, len(slices))


def _in_order(places: Integers) -> tuple[Integers, Integers]:
    """Where each slice's run of rows ends, after a first 0, and the rows in those runs."""
    rows = rows_and_sums(places, np.empty(0), places.max() + 1)[0]
    ends, order = np.append(0, np.cumsum(rows, dtype=np.int64)), np.empty(len(places), np.int64)
    sort_by_slice(places, ends.copy(), order)
    return ends, order
