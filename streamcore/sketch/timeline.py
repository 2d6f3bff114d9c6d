"""The timeline: for each key and calendar period, exact totals and a small sample of its own.

It covers the same events as the tree. Nothing here changes once built: see `slicer.py`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._types import Floats, Integers, Mask
from .expiry import Expiry
from .grid import (
    ALL_TIME,
    DAY,
    HOUR,
    MINUTE,
    Grid,
    boundary,
    keys_of,
    ladder,
    numbered,
    pack,
    with_keys,
)
from .keys import Keys, values_in
from .segments import Segment
from .settings import TreeSettings
from .stored import StoredEvents
from .totals import Runs, Totals, bytes_of, unexpired, with_run
from .tree import Tree

#: A row's code and cell, beyond what the tree counts for it.
_ROW_BYTES = 12


@dataclass(frozen=True, eq=False)
class Block:
    """Stored events of any number of slices. A slice's totals are spread over its rows."""

    events: StoredEvents
    #: Each event's key, and the start of the narrowest period that it is in.
    codes: Integers

    @classmethod
    def concat(cls, blocks: Sequence["Block"]) -> "Block":
        codes = np.concatenate([block.codes for block in blocks])
        events = StoredEvents.concat([block.events for block in blocks])
        # Otherwise Arrow joins the chunks again for each `take`.
        kept = None if events.kept is None else events.kept.combine_chunks()
        return cls(replace(events, kept=kept), codes)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def nbytes(self) -> int:
        return self.events.nbytes + _ROW_BYTES * len(self)

    @cached_property
    def key_span(self) -> tuple[int, int]:
        return int(keys_of(self.codes).min()), int(keys_of(self.codes).max())

    def take(self, rows: Integers) -> "Block":
        return Block(self.events.take(rows), self.codes[rows])

    def view_or_take(self, rows: Integers) -> "Block":
        """As `take` for rows in order, but with no copy if they are one run."""
        if rows[-1] - rows[0] >= len(rows):
            return self.take(rows)
        run = slice(rows[0], rows[-1] + 1)
        return Block(self.events.view(run), self.codes[run])

    def where(self, mask: Mask) -> "Block":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def after(self, horizon: int) -> "Block":
        if not len(self) or self.events.span[0] > horizon:
            return self
        return self._expiry.rest(self.events.clock, horizon, self.where)

    @cached_property
    def _expiry(self) -> "Expiry[Block]":
        return Expiry()


@dataclass(frozen=True, eq=False)
class Timeline:
    keys: Keys
    #: The periods of the samples, and those of the totals, which are narrower while they fit.
    grid: Grid
    totals_grid: Grid
    blocks: tuple[Block, ...] = ()
    totals: Runs = ()
    #: The rows that each key may keep for each event, once memory has been short.
    rates: Floats = field(default_factory=lambda: np.empty(0))
    #: The span of the times that were sampled away before there was a timeline.
    unsliced: tuple[int, int] | None = None
    #: With a history, the samples that are never rolled up: on the disk, and on their way there.
    segments: tuple[Segment, ...] = ()
    unwritten: tuple[Block, ...] | None = None
    #: The second up to which slices have been written, and why the last attempt failed.
    written_to: int | None = None
    fault: str | None = None

    @classmethod
    def of_tree(cls, tree: Tree, settings: TreeSettings, timed: bool) -> "Timeline":
        """The first timeline of a stream. Only one from an old state file has a tree by then."""
        widths = finest = ladder((settings.resolution or HOUR) if timed else ALL_TIME)
        if timed and not settings.by:  # With keys, most minutes would hold one event.
            finest = (*(w for w in (MINUTE, HOUR) if widths[0] < 0 or widths[0] % w == 0), *widths)
        if timed and (grain := settings.zone_grain) and (finest[0] < 0 or finest[0] % HOUR == 0):
            # So that local periods have exact totals.
            finest = (*(w for w in (900, 1800, HOUR) if w >= grain), *finest)
        timeline = cls(Keys(settings.by), Grid.new(widths), Grid.new(tuple(dict.fromkeys(finest))))
        timeline, blocks = timeline.coded([b.events for b in tree if len(b.events)])
        for block in blocks:
            timeline = timeline.with_totals(
                Totals(block.codes, block.events.counts, block.events.weights)
            )
        ends = [end for bucket in tree if bucket.loss for end in bucket.loss[:2]]
        unsliced = (min(ends), max(ends)) if ends else None
        return replace(timeline, blocks=tuple(blocks), unsliced=unsliced)

    @property
    def nbytes(self) -> int:
        return sum(b.nbytes for b in (*self.blocks, *(self.unwritten or ()))) + self.totals_bytes

    @property
    def totals_bytes(self) -> int:
        return bytes_of(self.totals)

    def periods_of(self, clock: Integers, numbers: Integers | None) -> tuple[Integers, Integers]:
        """The distinct codes of events at these times and with these keys, and each one's place there."""
        width, tick = self.totals_grid.widths[0], self._tick
        ticks, places = numbered(clock, tick * 1_000_000)  # Few are distinct.
        keys = 0 * ticks
        if numbers is not None:
            pairs = np.multiply(numbers, len(ticks), dtype=np.int64)
            pairs, places = numbered(np.add(pairs, places, out=pairs))
            keys, ticks = pairs // len(ticks), ticks[pairs % len(ticks)]
        codes = pack(keys, boundary(ticks * tick, width))
        if tick != width:
            codes, wider = numbered(codes)
            places = wider.take(places)
        return codes, places

    def coded(self, parts: Sequence[StoredEvents]) -> tuple["Timeline", list[Block]]:
        """The parts as blocks, and the timeline with any keys that are new in them."""
        keys, blocks = self.keys, []
        for events in parts:
            keys, numbers = keys.of(values_in(events, keys.fields))
            codes, places = self.periods_of(events.clock, numbers if keys.fields else None)
            blocks.append(Block(events, codes.take(places)))
        return self if keys is self.keys else replace(self, keys=keys), blocks

    def with_totals(self, added: Totals) -> "Timeline":
        return replace(self, totals=with_run(self.totals, added, self.totals_grid))

    def with_block(self, block: Block) -> "Timeline":
        """As it is, with no thinning. Its totals are not added."""
        unwritten = None if self.unwritten is None else (*self.unwritten, block)
        return replace(self, blocks=(*self.blocks, block), unwritten=unwritten)

    def with_history(self) -> "Timeline":
        """The samples so far wait to be written, as coarse as they have become."""
        if self.unwritten is not None:
            return self
        if not len(self.grid.rolled):
            return replace(self, unwritten=self.blocks)
        # In narrower slices than they were drawn from, their kinds' counts are no longer exact.
        blurred = (Block(replace(b.events, cells=b.events.tags & ~1), b.codes) for b in self.blocks)
        return replace(self, unwritten=tuple(blurred))

    def after(self, horizon: int | None) -> "Timeline":
        """The timeline without what has expired."""
        if horizon is None:
            return self

        def live(blocks: Sequence[Block]) -> tuple[Block, ...]:
            return tuple(b.after(horizon) for b in blocks if b.events.span[1] > horizon)

        return replace(
            self,
            blocks=live(self.blocks),
            totals=self._totals_after(horizon),
            segments=tuple(segment for segment in self.segments if segment.last > horizon),
            unwritten=self.unwritten and live(self.unwritten),
            unsliced=self.unsliced if self.unsliced and self.unsliced[1] > horizon else None,
        )

    def _totals_after(self, horizon: int) -> Runs:
        """The same runs for as long as no period ends, so that a save need not look at them again."""
        tick = (horizon + 1) // (self._tick * 1_000_000)
        if (last := self._unexpired.get(tick)) is None:
            self._unexpired.clear()
            last = self._unexpired[tick] = unexpired(self.totals, self.totals_grid, horizon)
        return last

    @cached_property
    def _unexpired(self) -> dict[int, Runs]:
        return {}

    @property
    def _tick(self) -> int:
        """The seconds of which every period is made."""
        width = self.totals_grid.widths[0]
        return math.gcd(width, DAY) if width > 0 else DAY

    def plus(self, other: "Timeline") -> "Timeline":
        """Both timelines' slices, each as wide as the wider of the two."""
        keys, sides = self.keys.union(other.keys), (self, other)
        numbers = [keys.renumbering(side.keys) for side in sides]

        def blocks(*parts: Sequence[Block]) -> tuple[Block, ...]:
            return tuple(
                Block(block.events, with_keys(block.codes, own))
                for part, own in zip(parts, numbers, strict=True)
                for block in part
            )

        totals_grid = Grid.widest([self.totals_grid, other.totals_grid], numbers, len(keys))
        runs = [run.renumbered(numbers[side]) for side in (0, 1) for run in sides[side].totals]
        spans = [end for side in sides for end in side.unsliced or ()]
        finest = [side.with_history().unwritten or () for side in sides]
        has_history = self.unwritten is not None or other.unwritten is not None
        return Timeline(
            keys,
            Grid.widest([self.grid, other.grid], numbers, len(keys)),
            totals_grid,
            blocks(self.blocks, other.blocks),
            (Totals.joined(runs, totals_grid),) if runs else (),
            unsliced=(min(spans), max(spans)) if spans else None,
            segments=self.segments + other.segments,
            unwritten=blocks(*finest) if has_history else None,
            written_to=self.written_to,
        )
