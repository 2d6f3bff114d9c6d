"""Version 2 of the state file: version 1, with keys, a timeline and a history.

These structs are the format, so none of their names may change. The runtime's may.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa

from ..coreset.grid import Grid, keys_of
from ..coreset.keys import Keys
from ..coreset.segments import Segment
from ..coreset.snapshot import Reductions, Snapshot, finished
from ..coreset.timeline import Block, Timeline
from ..coreset.totals import Totals
from ..engine.info import state_info
from ..engine.state import State
from ..spaces.metrics import Metric
from . import v1
from .columns import events_of, numbers_of, table_of_events, write_table, written_size
from .container import pack
from .history import History, history_of
from .ledger_v2 import SavedLedger, ledger_of, ledger_tables, saved_ledger, totals_of
from .v1 import Count

Widths = Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]


class SavedTimeline(msgspec.Struct):
    keys: tuple[tuple[bool | int | float | str | None, ...], ...]
    has_other_keys: bool
    widths: Widths
    totals_widths: Widths
    #: The bytes of each table: three of figures by key, and then these.
    figures: tuple[Count, Count, Count]
    totals: list[Count]
    blocks: list[Count]
    unwritten: list[Count] | None
    unsliced: tuple[int, int] | None
    #: Each one's path, first and last microsecond, and checksum.
    segments: list[tuple[str, int, int, int]]
    written_to: int | None


class SavedHistory(msgspec.Struct):
    folder: str
    owner: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")]
    home: str | None


class Header(v1.Header):
    by: tuple[str, ...]
    resolution: int | None
    forgotten: int | None
    lacks_to: int | None
    timeline: SavedTimeline | None
    history: SavedHistory | None
    is_size_open: bool = False
    apart: tuple[str, ...] = ()
    patterns: SavedLedger | None = None


def encode(state: State) -> Iterator[bytes | memoryview]:
    stream, s, history = state.stream, state.shape, history_of(state)
    tables = [] if stream is None else _tables(stream)
    ledger = state.ledger and stream and state.ledger.settled.unexpired(stream.horizon)
    tables += ledger_tables(ledger) if ledger else []
    sizes = [written_size(table) for table in tables]
    size = iter(sizes)
    header = Header(
        state_info(state),
        v1.SavedOptions(s.max_k, s.size, s.metric, s.scale, s.memory, s.retain, s.seed),
        v1.SavedSchema.of(state.schema),
        v1.SavedTally(state.tally.rejected, state.tally.filtered),
        dict(state.reading),
        dict(state.positions),
        None if stream is None else _saved_stream(stream, size),
        state.schema.by,
        s.resolution,
        None if stream is None else stream.forgotten,
        None if stream is None else stream.lacks_to,
        _saved_timeline(stream.timeline, size) if stream and stream.timeline else None,
        None if history is None else SavedHistory(history.folder, history.owner, history.home),
        s.is_size_open,
        state.schema.apart,
        saved_ledger(ledger, list(size)) if ledger else None,
    )
    # The tables share the summary's memory, and are copied one at a time.
    return pack(2, msgspec.json.encode(header), sum(sizes), map(write_table, tables))


def decode(head: memoryview, body: memoryview, metric: Metric | None, threads: int | None) -> State:
    header = msgspec.json.decode(head, type=Header)
    shape = msgspec.structs.replace(
        header.options.migrated(),
        resolution=header.resolution,
        is_size_open=header.is_size_open and header.stream is None,
    )
    schema = msgspec.structs.replace(header.schema.migrated(), by=header.by, apart=header.apart)
    state = v1.migrated(header, shape, schema, body, metric, threads)
    if state.stream is not None and header.stream is not None:
        rest, saved = body[sum(v1.part_sizes(header.stream)) :], header.timeline
        timeline = None if saved is None else _timeline(saved, rest, state.stream)
        reductions = finished(Reductions(state.stream.pending[-1].result().tree, timeline))
        stream = replace(
            state.stream,
            pending=(reductions,),
            forgotten=header.forgotten,
            lacks_to=header.lacks_to,
        )
        state = replace(state, stream=stream)
        if (patterns := header.patterns) is not None:
            tables = v1.tables_in(body[len(body) - sum(patterns.tables) :], patterns.tables)
            state = replace(state, ledger=ledger_of(patterns, tables, stream.timed))
    if (history := header.history) is None:
        return state
    return state.with_archive(History(history.folder, history.owner, history.home))


def _tables(stream: Snapshot) -> list[pa.Table]:
    tables = [table_of_events(bucket.events, raw=False) for bucket in stream.tree]
    tables += [table_of_events(events, raw=True) for events in stream.raw]
    if (timeline := stream.timeline) is not None:
        grids = timeline.grid, timeline.totals_grid
        tables += [pa.table({"rolled": grid.rolled.ravel()}) for grid in grids]
        tables.append(pa.table({"rate": timeline.rates}))
        for run in timeline.totals:
            tables.append(pa.table(list(run), names=["code", "count", "weight"]))
        for block in (*timeline.blocks, *(timeline.unwritten or ())):
            table = table_of_events(block.events, raw=False)
            tables.append(table.append_column("code", pa.array(block.codes)))
    return tables


def _saved_stream(stream: Snapshot, size: Iterator[int]) -> v1.SavedStream:
    sums = stream.moments
    buckets = [v1.SavedBucket(next(size), bucket.level, bucket.loss) for bucket in stream.tree]
    leaves = [v1.SavedLeaf(next(size), leaf.rows_spent, leaf.bytes_spent) for leaf in stream.leaves]
    moments = None if sums is None else (sums.weight, sums.mean.tolist(), sums.squares.tolist())
    clock = v1.SavedClock(*stream.clock)
    return v1.SavedStream(stream.count, stream.merged, clock, moments, buckets, leaves)


def _saved_timeline(timeline: Timeline, size: Iterator[int]) -> SavedTimeline:
    return SavedTimeline(
        timeline.keys.values,
        timeline.keys.is_full,
        timeline.grid.widths,
        timeline.totals_grid.widths,
        (next(size), next(size), next(size)),
        [next(size) for _ in timeline.totals],
        [next(size) for _ in timeline.blocks],
        None if timeline.unwritten is None else [next(size) for _ in timeline.unwritten],
        timeline.unsliced,
        [(s.path, s.first, s.last, s.checksum) for s in timeline.segments],
        timeline.written_to,
    )


def _timeline(saved: SavedTimeline, body: memoryview, stream: Snapshot) -> Timeline:
    sizes = [*saved.figures, *saved.totals, *saved.blocks, *(saved.unwritten or ())]
    tables, keys = (
        v1.tables_in(body, sizes),
        Keys(stream.settings.by, saved.keys, saved.has_other_keys),
    )

    def grid(widths: tuple[int, ...]) -> Grid:
        rolled = numbers_of(next(tables), "rolled", np.int64)
        return (
            Grid(widths, rolled.reshape(-1, len(widths) - 1)) if len(rolled) else Grid.new(widths)
        )

    def codes(table: pa.Table) -> np.ndarray:
        found = numbers_of(table, "code", np.int64)
        if not 0 <= keys_of(found).min() <= keys_of(found).max() < len(keys):
            raise ValueError("a slice has no key")
        return found

    def totals(table: pa.Table) -> Totals:
        return totals_of(table)._replace(codes=codes(table))

    def block(table: pa.Table) -> Block:
        events = events_of(table)
        is_alike = events.points.shape[1:] == stream.leaf.points.shape[1:]
        if not is_alike or (events.times is not None) != stream.timed:
            raise ValueError("its parts do not agree")
        return Block(events, codes(table))

    grids = grid(saved.widths), grid(saved.totals_widths)
    rates = numbers_of(next(tables), "rate", np.float64)
    runs = tuple(totals(next(tables)) for _ in saved.totals)
    blocks = tuple(block(next(tables)) for _ in saved.blocks)
    unwritten = None if saved.unwritten is None else tuple(map(block, tables))
    segments = tuple(Segment(*segment) for segment in saved.segments)
    return Timeline(
        keys, *grids, blocks, runs, rates, saved.unsliced, segments, unwritten, saved.written_to
    )
