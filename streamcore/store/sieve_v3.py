"""What version 3 of the state file holds of the sieve, so that a restart changes nothing.

These structs are the format, so none of their names may change. The runtime's may.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Array
from ..kernels.sifting import CODE, COLUMNS, GAIN, GROUPS, NO_GROUP
from ..sketch.grid import Grid, keys_of
from ..sketch.keys import Keys
from ..sketch.leaf import Leaf
from ..sketch.periods import PeriodCounts
from ..sketch.rounds import Rounds
from ..sketch.sieve import Sieve
from ..sketch.snapshot import Snapshot
from ..sketch.stored import StoredEvents
from ..sketch.stretch import Draws, Stretch
from ..sketch.timeline import Block, Timeline
from ..sketch.totals import Totals
from ..sketch.tree import Loss
from ..spaces.vectors import VectorSpace
from .columns import events_of, numbers_of, table_of_block, table_of_values
from .packing import Packing
from .v1 import Count
from .v2 import KeyValues, Widths

Positive = Annotated[float, msgspec.Meta(gt=0)]


class SavedStretch(msgspec.Struct):
    rate: Positive
    has_survivors: bool
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**62 + 2**61)]
    oldest: int | None
    #: For each lane: how many groups it has, and its gain.
    lanes: Annotated[
        list[tuple[Annotated[int, msgspec.Meta(ge=1)], Positive]], msgspec.Meta(min_length=1)
    ]
    harmless: Positive
    is_blind: bool


class SavedPeriods(msgspec.Struct):
    keys: KeyValues
    has_other_keys: bool
    widths: Widths
    totals_widths: Widths


class SavedSieve(msgspec.Struct):
    #: The tail's rounds.
    ends: list[Count]
    round_load: Count
    has_begun: bool
    #: The leaf.
    rate: Positive
    span: Annotated[int, msgspec.Meta(ge=1, le=2**62)]
    count: Count
    load: Count
    extent: tuple[int, int, int] | None
    is_thinned: bool
    blocks: Count
    stretch: SavedStretch | None
    periods: SavedPeriods | None
    #: The bytes of each: the blocks', the stretch's and then the periods'.
    tables: list[Count]


def saved_sieve(stream: Snapshot, packing: Packing) -> SavedSieve:
    leaf, rounds = stream.leaf.after(stream.horizon), stream.tail.after(stream.horizon).rounds
    sizes = [packing.add(_table_of, block) for block in leaf.blocks]
    saved_stretch = saved_periods = None
    if (stretch := leaf.stretch) is not None:
        lanes = [(int(lane[GROUPS]), lane[GAIN]) for lane in stretch.lanes.tolist()]
        sieve, figures = stretch.sieve, (stretch.seed, stretch.oldest, lanes)
        saved_stretch = SavedStretch(
            stretch.rate, bool(stretch.survivors), *figures, sieve.harmless, sieve.is_blind
        )
        sizes.append(packing.add(_of_centres, sieve))
        lines = sieve.units, sieve.axes, sieve.cells, stretch.groups
        sizes += [packing.add(table_of_values, each) for each in lines]
        if stretch.survivors:
            sizes.append(packing.add(_of_survivors, stretch))
            sizes += [packing.add(table_of_values, each) for each in stretch.drawn[1:]]
    if (periods := leaf.periods) is not None:
        keys, grid = periods.guide.keys, periods.guide.grid
        widths = grid.widths, periods.guide.totals_grid.widths
        saved_periods = SavedPeriods(keys.values, keys.is_full, *widths)
        counts = *periods.totals, periods.slices, periods.slice_counts
        sizes += [
            packing.add(table_of_values, each)
            for each in (grid.rolled, periods.guide.rates, *counts)
        ]
    return SavedSieve(
        list(rounds.ends),
        rounds.load,
        rounds.have_begun,
        leaf.rate,
        leaf.span,
        leaf.count,
        leaf.load,
        leaf.extent,
        leaf.is_thinned,
        len(leaf.ended),
        saved_stretch,
        saved_periods,
        sizes,
    )


def with_sieve(stream: Snapshot, saved: SavedSieve, tables: Iterator[pa.Table]) -> Snapshot:
    ends = [0, *saved.ends, stream.tail.filled]
    _require(ends == sorted(ends))
    rounds = Rounds(tuple(saved.ends), saved.round_load, saved.has_begun)
    blocks = tuple(_block(_next(tables), stream) for _ in range(saved.blocks))
    stretch = None if saved.stretch is None else _stretch(saved.stretch, tables, stream)
    periods = None if saved.periods is None else _periods(saved.periods, tables, stream)
    _require(stream.is_sliced or periods is None)
    if stretch is not None:
        slices = 1 if periods is None else max(1, len(periods.slices))
        _require(stretch.groups[..., CODE].max() < slices * len(stretch.sieve.cells))
    extent = saved.extent and Loss(*saved.extent)
    figures = saved.rate, saved.span, saved.count, saved.load
    leaf = Leaf(*figures, blocks, stretch, extent, saved.is_thinned, periods)
    return replace(stream, tail=replace(stream.tail, rounds=rounds), leaf=leaf)


def _table_of(block: Block) -> pa.Table:
    return table_of_block(block, raw=block.events.are_raw)


def _of_centres(sieve: Sieve) -> pa.Table:
    return table_of_values(sieve.centres.astype(float))


def _of_survivors(stretch: Stretch) -> pa.Table:
    return _table_of(Block(StoredEvents.concat(stretch.survivors), stretch.drawn.codes))


def _next(tables: Iterator[pa.Table]) -> pa.Table:
    table = next(tables, None)
    _require(table is not None)
    return table


def _array(tables: Iterator[pa.Table], dtype: type, *shape: int) -> Array:
    return numbers_of(_next(tables), "value", dtype).reshape(shape or -1)


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("its sieve does not agree with its other parts")


def _block(table: pa.Table, stream: Snapshot) -> Block:
    events = events_of(table)
    is_alike = events.points.shape[1:] == stream.like.shape[1:]
    _require(is_alike and (events.times is not None) == stream.timed)
    return Block(events, numbers_of(table, "code", np.int64))


def _stretch(saved: SavedStretch, tables: Iterator[pa.Table], stream: Snapshot) -> Stretch:
    """Compiled code indexes with these, and so they are checked."""
    centres, units, axes = (_array(tables, kind) for kind in (np.float64, np.float64, np.int64))
    cells = _array(tables, np.float64, -1, 2)
    groups = _array(tables, np.float64, len(saved.lanes), max(saved.lanes)[0], COLUMNS)
    sieve = Sieve.open()
    if isinstance(space := stream.settings.space, VectorSpace):
        like = space.embed(stream.like)
        centres = centres.reshape(-1, like.shape[1]).astype(like.dtype)
        _require(len(cells) in (len(centres), 2 * len(centres)))
        _require(len(cells) and len(units) == like.shape[1] >= len(axes) > 0)
        _require(0 <= axes.min() <= axes.max() < len(units))
        sieve = Sieve(centres, units, axes, saved.harmless, cells, saved.is_blind)
    _require(not groups[:, NO_GROUP].any() and (groups[..., CODE] >= 0).all())
    lanes = np.array([(count, gain, 0) for count, gain in saved.lanes], float)
    stretch = Stretch(sieve, saved.rate, saved.seed, saved.oldest, lanes, groups)
    _require(not stretch.is_stale)
    if not saved.has_survivors:
        return stretch
    block = _block(_next(tables), stream)
    chances, owners = (_array(tables, kind, len(block)) for kind in (np.float64, np.int32))
    _require(((owners >= NO_GROUP) & (owners < groups[..., CODE].size)).all())
    return replace(stretch, survivors=(block.events,), draws=(Draws(block.codes, chances, owners),))


def _periods(saved: SavedPeriods, tables: Iterator[pa.Table], stream: Snapshot) -> PeriodCounts:
    keys, grid = Keys(stream.settings.by, saved.keys, saved.has_other_keys), Grid.new(saved.widths)
    if len(rolled := _array(tables, np.int64)):
        grid = grid._replace(rolled=rolled.reshape(-1, len(saved.widths) - 1))
    guide = Timeline(keys, grid, Grid.new(saved.totals_widths), rates=_array(tables, np.float64))
    codes = _array(tables, np.int64)
    totals = Totals(codes, *(_array(tables, np.float64, len(codes)) for _ in range(2)))
    _require(((keys_of(codes) >= 0) & (keys_of(codes) < len(keys))).all())
    slices = _array(tables, np.int64)
    return PeriodCounts(guide, totals, slices, _array(tables, np.float64, len(slices)))
