"""Sampling each slice of some events down to the rows that it may keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from .._types import Floats, Integers
from ..kernels.sharing import SharedJobs
from ..kernels.slices import sample_slices, sort_by_slice
from ..spaces.base import Space
from .cells import Cells
from .grid import Grid, keys_of, rows_and_sums, seconds_of
from .outcomes import outcomes_in
from .reduce import Draw, cells_for, node_rng, weigh_sample
from .settings import TreeSettings
from .stored import StoredEvents
from .timeline import Block

#: Under pressure a slice thins to this many rows, and is then rolled up with its neighbours.
FLOOR = 128
_LONGEST_BLOCK = 65_536
# The sieve aims at each slice's size. Where a leaf is this little over, another draw does not pay.
_NEAR_ENOUGH = 1.3
_PLACE = -1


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
        rates = key_rates(rates, keys)
        widths = seconds_of(grid.starts(slices, ahead=1)) - seconds_of(slices)
        floors = np.maximum(2, min(FLOOR, most) * np.minimum(1, seconds / widths))
        is_widened = (grid.levels(slices) > 0) & np.isfinite(rates)
        sizes = np.minimum(np.maximum(floors, rates * counts), np.where(is_widened, counts, most))
        return np.asarray(np.ceil(sizes), np.int64)

    def first_sample(
        self, leaf: Block, cells: Cells | None, grid: Grid, rates: Floats | None
    ) -> Block:
        """`cells` are those that the tree found for the leaf."""
        slices, places, rows, counts = census([leaf], grid)
        first, last = leaf.events.span
        sizes = self.sizes(grid, rates, slices, counts, (last - first) / 1e6)
        is_short = rates is not None and len(rates) > 0
        # With many keys most slices are small, and thinning the rest would copy them all.
        if self.settings.by and _NEAR_ENOUGH * np.minimum(rows, sizes).sum() >= len(leaf):
            return leaf
        return self._sampled(leaf, places, sizes, cells, is_short)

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
        if cells is None or (
            cells.count > max(2 * settings.max_k, settings.size // 16) and not space.is_text
        ):
            cells = cells_for(events, space, settings.size, settings.max_k, rng)
        # A light cell may be a far event, or a kind of text, so it keeps its row while there is room.
        crowded, count = 0.5 if is_short else np.inf if space.is_text else 0.75, len(events)
        counts = np.empty(0) if events.are_raw else events.counts
        # Text has cells for its rare kinds, among which are its errors.
        outcomes = None if space.is_text else outcomes_in([events.kept], [count])
        tails = 0 if is_short else settings.tails_of(events.points)
        columns = (
            cells.labels.astype(np.int32, copy=False),
            events.own_weights,
            counts,
            cells.distances,
            np.empty(0, np.uint8) if outcomes is None else outcomes,
            events.points if tails else np.empty((0, 0)),
            tails,
        )
        # A slice that is kept whole has a group for each row, and any other two for each of its cells.
        lengths = np.diff(ends)
        room = int(np.where(lengths <= sizes, lengths, 2 * np.minimum(lengths, cells.count)).sum())
        groups, totals = np.empty(count, np.int32), np.zeros((room, 3))
        rows, chances = np.empty(count + 1, np.int64), np.empty(count + 1)
        uniforms, outputs = rng.random(2 * len(sizes)), (groups, totals, rows, chances)
        used, taken = sample_slices(ends, order, sizes, *columns, crowded, uniforms, *outputs)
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

        jobs = [partial(sampled, *run) for run in pairwise(np.unique(np.append(cuts, len(sizes))))]
        return tuple(SharedJobs(jobs, self.settings.threads).start().results())


def key_rates(rates: Floats, keys: Integers) -> Floats:
    """A key that came since memory was last short has no limit."""
    return np.append(rates, np.inf)[np.minimum(keys, len(rates))]


def census(
    blocks: Sequence[Block], grid: Grid, threads: int = 1
) -> tuple[Integers, Integers, Floats, Floats]:
    """The slices, each row's place among them, and each slice's rows and events."""
    # A block's own codes are few enough to stay in the cache.
    own = (
        SharedJobs([partial(grid.slices, block.codes) for block in blocks], threads)
        .start()
        .results()
    )
    slices = np.unique(np.concatenate([slices for slices, _ in own]))
    places = np.concatenate([slices.searchsorted(s).astype(np.int32).take(at) for s, at in own])
    counts = np.concatenate([block.events.counts for block in blocks])
    return slices, places, *rows_and_sums(places, counts, len(slices))


def _in_order(places: Integers) -> tuple[Integers, Integers]:
    """Where each slice's run of rows ends, after a first 0, and the rows in those runs."""
    rows = rows_and_sums(places, np.empty(0), places.max() + 1)[0]
    ends, order = np.append(0, np.cumsum(rows, dtype=np.int64)), np.empty(len(places), np.int64)
    sort_by_slice(places, ends.copy(), order)
    return ends, order
