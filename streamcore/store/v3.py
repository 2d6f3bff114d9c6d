"""Version 3 of the state file: version 2, with a lineage, the edges of time, drafts, the sieve,
the times of rejected records, the values of patterns' slots, and what shards know of each other.

These structs are the format, so none of their names may change. The runtime's may.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Floats
from ..sketch.clock import Clock, Reading, Shortfall
from ..sketch.edge import Edge
from ..sketch.new_events import NewEvents
from ..sketch.snapshot import Reductions, Snapshot
from ..sketch.stored import StoredEvents
from ..sketch.tail import Tail
from ..sketch.timeline import Block, Timeline
from ..sketch.tree import Tree
from ..spaces.metrics import Metric
from ..state.info import state_info
from ..state.input_rows import InputRows
from ..state.lag import Span
from ..state.lineage import Extent, Lineage, Run, Share
from ..state.state import Draft, State
from . import v1, v2
from .columns import events_of, table_of_block, table_of_events
from .history import history_of
from .packing import Packing, steady_runs
from .patterns_v2 import saved_patterns, table_of_limits, table_of_totals
from .rejects_v3 import SavedRecordTimes, SavedRejects
from .shards_v3 import SavedStanding
from .sieve_v3 import SavedSieve, saved_sieve, with_sieve
from .slots_v3 import SavedSlots, with_slots
from .v1 import Count

Times = list[Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]]


class SavedEdges(msgspec.Struct):
    #: The trusted times and those astray. Those of the back are negated.
    front: tuple[Times, Times]
    back: tuple[Times, Times]
    recent: Times
    judged: Count
    is_live: bool
    grain: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0


class SavedShare(msgspec.Struct, omit_defaults=True):
    origin: str
    #: Each one's token, and the share's changes and events at its end.
    runs: Annotated[list[tuple[str, Count, Count]], msgspec.Meta(min_length=1)]
    name: str = ""
    where: str | None = None
    #: Each one's stream, name, first, end, trail, opening and seal.
    extents: list[tuple[str, str, int, int, tuple[str, ...], str | None, str | None]] = []

    @classmethod
    def of(cls, share: Share) -> "SavedShare":
        return cls(share.origin, list(share.runs), share.name, share.where, list(share.extents))

    def migrated(self) -> Share:
        runs, extents = (Run(*run) for run in self.runs), (Extent(*each) for each in self.extents)
        return Share(self.origin, tuple(runs), self.name, self.where, tuple(extents))


class SavedLineage(msgspec.Struct):
    own: SavedShare | None
    starts: dict[str, Any]
    merged: list[SavedShare]
    is_complete: bool


class SavedDraft(msgspec.Struct):
    #: The bytes of each table of events.
    tables: list[Count]
    tally: v1.SavedTally
    times: SavedRecordTimes

    @classmethod
    def of(cls, draft: Draft, packing: Packing) -> "SavedDraft":
        sizes = [packing.add(_of_new, events) for events in draft.events]
        return cls(sizes, v1.SavedTally.of(draft.tally), SavedRecordTimes.of(draft.times))


class SavedRows(msgspec.Struct):
    #: In turn, so many records that became events and so many that did not.
    runs: list[tuple[Count, Count]]
    unknown_from: Count | None

    @classmethod
    def of(cls, rows: InputRows) -> "SavedRows":
        taken, passed = (np.diff(each, prepend=0).tolist() for each in (rows.nexts, rows.totals))
        return cls(list(zip(taken, passed, strict=True)), rows.unknown_from)

    def migrated(self) -> InputRows:
        nexts, totals = np.array(self.runs, np.int64).reshape(-1, 2).cumsum(axis=0).T
        return InputRows(nexts, totals, self.unknown_from)


class Header(v2.Header, kw_only=True):
    edges: SavedEdges | None
    lineage: SavedLineage
    drafts: dict[str, SavedDraft]
    rejects: SavedRejects
    sieve: SavedSieve | None = None
    rows: SavedRows | None = None
    slots: SavedSlots | None = None
    shard: SavedStanding | None = None
    #: Of shards that were merged: the time up to which they were complete, and what held them back.
    shortfall: tuple[int | None, tuple[str, ...]] | None = None
    lost: tuple[str, ...] = ()


def encode(state: State, packing: Packing) -> bytes:
    """The header. The tables go to the `packing`, in the order of the body."""
    stream, s, history = state.stream, state.shape, history_of(state)
    tree, timeline = Reductions() if stream is None else stream.reductions()
    saved_stream = None if stream is None else _saved_stream(stream, tree, packing)
    saved_timeline = _saved_timeline(timeline, packing) if timeline else None
    counted = state.patterns and stream and state.patterns.settled.unexpired(stream.horizon)
    patterns = saved_patterns(counted, packing) if counted else None
    drafts = {key: SavedDraft.of(draft, packing) for key, draft in state.drafts.items()}
    rejects = SavedRejects.of(state.settled_rejects(), state.last_record_time, packing)
    slots = SavedSlots.of(counted, packing) if counted else None
    header = Header(
        state_info(state.whole),
        v1.SavedOptions(s.max_k, s.size, s.metric, s.scale, s.memory, s.retain, s.seed),
        v1.SavedSchema.of(state.schema),
        v1.SavedTally.of(state.tally),
        dict(state.reading),
        dict(state.positions),
        saved_stream,
        state.schema.by,
        s.resolution,
        None if stream is None else stream.horizon or stream.forgotten,
        None if stream is None else stream.lacks_to,
        saved_timeline,
        None if history is None else v2.SavedHistory(history.folder, history.owner, history.home),
        s.is_size_open,
        state.schema.apart,
        patterns,
        edges=_saved_edges(stream.clock.settled()) if stream and stream.timed else None,
        lineage=_saved_lineage(state.lineage),
        drafts=drafts,
        rejects=rejects,
        slots=slots,
        sieve=None if stream is None else saved_sieve(stream, packing),
        rows=SavedRows.of(state.input_rows),
        shard=None if state.standing is None else SavedStanding.of(state.standing),
        shortfall=None if stream is None else stream.shortfall,
        lost=() if stream is None else stream.lost,
    )
    return msgspec.json.encode(header)


def decode(head: memoryview, body: memoryview, metric: Metric | None, threads: int | None) -> State:
    header = msgspec.json.decode(head, type=Header)
    sizes = [size for draft in header.drafts.values() for size in draft.tables]
    for part in (header.rejects, header.slots, header.sieve):
        sizes += part.tables if part else []
    split = len(body) - sum(sizes)
    state = v2.migrated(header, body[:split], metric, threads)
    tables = v1.tables_in(body[split:], sizes)
    if (stream := state.stream) is not None and stream.timed:
        if header.edges is None:
            raise ValueError("its parts do not agree")
        stream = replace(stream, clock=_with_edges(stream.clock, header.edges))
    drafts = {
        key: Draft(
            tuple(NewEvents.of(events_of(next(tables))) for _ in draft.tables),
            draft.tally.migrated(),
            draft.times.migrated(),
        )
        for key, draft in header.drafts.items()
    }
    rejects = header.rejects.migrated(tables)
    state = replace(state, rejects=rejects, last_record_time=header.rejects.last_time)
    if header.slots is not None:
        if state.patterns is None:
            raise ValueError("its parts do not agree")
        state = replace(state, patterns=with_slots(state.patterns, header.slots, tables))
    if header.rows is not None:
        state = replace(state, input_rows=header.rows.migrated())
    if stream is not None and header.sieve is not None:
        stream = with_sieve(stream, header.sieve, tables)
    if stream is not None and (header.shortfall or header.lost):
        shortfall = None if header.shortfall is None else Shortfall(*header.shortfall)
        stream = replace(stream, shortfall=shortfall, lost=header.lost)
    return _placed(replace(state, stream=stream, drafts=drafts), header)


def outline(head: memoryview, name: str) -> tuple[State, Span]:
    header, time = msgspec.json.decode(head, type=Header), Reading()
    if header.stream is not None and header.edges is not None:
        clock = _with_edges(Clock(*header.stream.clock[:4]), header.edges)
        time = clock.read(header.options.retain)
    state = v2.migrated(msgspec.structs.replace(header, stream=None), memoryview(b""), None, 1)
    state = _placed(state, header)
    return state, Span(name, state.standing, time, None)


def _placed(state: State, header: Header) -> State:
    standing = None if header.shard is None else header.shard.migrated()
    return replace(state, lineage=_lineage(header.lineage), standing=standing)


def _saved_stream(stream: Snapshot, tree: Tree, packing: Packing) -> v1.SavedStream:
    sums = stream.moments
    buckets = [v1.SavedBucket(packing.add(_of_sample, b.events), b.level, b.loss) for b in tree]
    leaves = [
        v1.SavedLeaf(size) for size in _saved_tail(stream.tail.after(stream.horizon), packing)
    ]
    moments = None if sums is None else (sums.weight, sums.mean.tolist(), sums.squares.tolist())
    clock = v1.SavedClock(*stream.clock[:4])
    return v1.SavedStream(stream.count, stream.merged, clock, moments, buckets, leaves)


def _saved_tail(tail: Tail, packing: Packing) -> Iterator[int]:
    """A row of a tail's arrays is written only once, so a run of them is known by its address."""
    address, stride = tail.points.__array_interface__["data"][0], tail.points.strides[0]
    first = int(tail.sequence[0]) if tail.filled else 0
    for rows in steady_runs(first, tail.filled) or [slice(0, 0)]:
        key = address + rows.start * stride, rows.stop - rows.start
        yield packing.add(_of_tail, (tail, rows), key)


def _saved_timeline(timeline: Timeline, packing: Packing) -> v2.SavedTimeline:
    def sizes(blocks: Sequence[Block]) -> list[int]:
        return [packing.add(_of_block, block) for block in blocks]

    return v2.SavedTimeline(
        timeline.keys.values,
        timeline.keys.is_full,
        timeline.grid.widths,
        timeline.totals_grid.widths,
        (
            packing.add(table_of_limits, timeline.grid.rolled),
            packing.add(table_of_limits, timeline.totals_grid.rolled),
            packing.add(_of_rates, timeline.rates),
        ),
        [packing.add(table_of_totals, run) for run in timeline.totals],
        sizes(timeline.blocks),
        None if timeline.unwritten is None else sizes(timeline.unwritten),
        timeline.unsliced,
        [(s.path, s.first, s.last, s.checksum) for s in timeline.segments],
        timeline.written_to,
    )


def _of_sample(events: StoredEvents) -> pa.Table:
    return table_of_events(events, raw=False)


def _of_new(events: NewEvents) -> pa.Table:
    return table_of_events(events.stored(0), raw=True)


def _of_tail(run: tuple[Tail, slice]) -> pa.Table:
    tail, rows = run
    return table_of_events(tail.rows.view(rows.start, rows.stop).stored(), raw=True)


def _of_block(block: Block) -> pa.Table:
    return table_of_block(block, raw=False)


def _of_rates(rates: Floats) -> pa.Table:
    return pa.table({"rate": rates})


def _saved_edges(clock: Clock) -> SavedEdges:
    front, back = ((e.trusted.tolist(), e.astray.tolist()) for e in (clock.front, clock.back))
    return SavedEdges(front, back, clock.recent.tolist(), clock.judged, clock.is_live, clock.grain)


def _with_edges(clock: Clock, saved: SavedEdges) -> Clock:
    front, back = (
        Edge(np.array(trusted, np.int64), np.array(astray, np.int64))
        for trusted, astray in (saved.front, saved.back)
    )
    recent = np.array(saved.recent, np.int64)
    return clock._replace(
        front=front,
        back=back,
        recent=recent,
        judged=saved.judged,
        is_live=saved.is_live,
        grain=saved.grain,
    )


def _saved_lineage(lineage: Lineage) -> SavedLineage:
    own, merged = lineage.own, list(map(SavedShare.of, lineage.merged.values()))
    starts = dict(lineage.starts)
    return SavedLineage(own and SavedShare.of(own), starts, merged, lineage.is_complete)


def _lineage(saved: SavedLineage) -> Lineage:
    merged = {share.origin: share.migrated() for share in saved.merged}
    own = None if saved.own is None else saved.own.migrated()
    return Lineage(own, saved.starts, merged, saved.is_complete)
