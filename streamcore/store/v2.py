"""Version 2 of the state file: version 1, with keys, a timeline and a history.

These structs are the format, so none of their names may change. The runtime's may.
"""

from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa

from ..sketch.grid import Grid, keys_of
from ..sketch.keys import Keys
from ..sketch.segments import Segment
from ..sketch.snapshot import Reductions, Snapshot, finished
from ..sketch.timeline import Block, Timeline
from ..sketch.totals import Totals
from ..spaces.metrics import Metric
from ..state.state import State
from . import v1
from .columns import events_of, numbers_of
from .history import History
from .patterns_v2 import SavedPatterns, patterns_of, totals_of
from .v1 import Count

KeyValues = tuple[tuple[bool | int | float | str | None, ...], ...]
Widths = Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]


class SavedTimeline(msgspec.Struct):
    keys: KeyValues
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
    patterns: SavedPatterns | None = None


def decode(head: memoryview, body: memoryview, metric: Metric | None, threads: int | None) -> State:
    header = msgspec.json.decode(head, type=Header)
    return v1.brought_forward(migrated(header, body, metric, threads), header, head)


def migrated(header: Header, body: memoryview, metric: Metric | None, threads: int | None) -> State:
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
            state = replace(state, patterns=patterns_of(patterns, tables, stream.timed))
    if (history := header.history) is None:
        return state
    return state.with_archive(History(history.folder, history.owner, history.home))


def _timeline(saved: SavedTimeline, body: memoryview, stream: Snapshot) -> Timeline:
    sizes = [*saved.figures, *saved.totals, *saved.blocks, *(saved.unwritten or ())]
    tables = v1.tables_in(body, sizes)
    keys = Keys(stream.settings.by, saved.keys, saved.has_other_keys)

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
        is_alike = events.points.shape[1:] == stream.like.shape[1:]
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
