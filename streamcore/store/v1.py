"""Version 1 of the state file, on which the later ones build. docs/formats.md describes it.

These structs are the format, so none of their names may change. The runtime's may.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import asdict

from ..records.schema import Schema
from ..records.times import moment
from ..sketch.clock import Clock
from ..sketch.new_events import NewEvents
from ..sketch.rounds import Rounds
from ..sketch.snapshot import Reductions, Snapshot, finished
from ..sketch.stored import StoredEvents
from ..sketch.tail import Tail
from ..sketch.tree import Bucket, Loss
from ..spaces.metrics import Metric
from ..spaces.scaling import Moments
from ..state.input_rows import InputRows
from ..state.lineage import Lineage
from ..state.reject_counts import RejectCounts
from ..state.shape import Shape
from ..state.state import State, Tally
from .columns import events_of, read_table, table_of_events, write_table

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class SavedOptions(msgspec.Struct):
    max_k: Annotated[int, msgspec.Meta(ge=1)]
    size: Annotated[int, msgspec.Meta(ge=2)]
    metric: str
    # From version 3 on it may be "auto" or "none", until there are records.
    scale: Literal["standard", "auto", "none"] | None
    memory: int | None
    retain: int | None
    seed: Annotated[int, msgspec.Meta(ge=0)]

    def migrated(self) -> Shape:
        sizes = self.max_k, self.size
        return Shape(*sizes, self.metric, self.scale, self.memory, self.retain, self.seed)


class SavedFeature(msgspec.Struct, omit_defaults=True):
    field: str
    kind: Literal["number", "log", "onehot", "circle"] = "number"
    values: tuple[str, ...] = ()
    length: int | None = None
    # From version 2 on.
    is_formula: bool = False


class SavedType(msgspec.Struct, omit_defaults=True):
    kind: Literal["text", "number", "boolean"] = "text"
    decimal: Literal[".", ","] | None = None
    order: Literal["dmy", "mdy", "ymd"] | None = None
    form: str | None = None
    gaps: tuple[str, ...] = ()


class SavedTypicalRecords(msgspec.Struct):
    origin: tuple[float, ...]
    units: tuple[Positive, ...]
    sizes: tuple[Positive, ...]
    means: tuple[tuple[float, ...], ...]
    variances: tuple[tuple[Positive, ...], ...]


class SavedSchema(msgspec.Struct, omit_defaults=True):
    features: tuple[SavedFeature, ...] = ()
    text: str | None = None
    time: str | None = None
    weight: str | None = None
    keep: tuple[str, ...] = ()
    where: str | None = None
    fill: tuple[tuple[str, str], ...] = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    bound: bool = False
    # From version 2 on.
    time_format: str | None = None
    label: str | None = None
    fillers: tuple[tuple[float, ...], ...] = ()
    project: Annotated[int, msgspec.Meta(ge=1)] | None = None
    width: int | None = None
    # From version 3 on.
    tz: str | None = None
    types: tuple[tuple[str, SavedType], ...] = ()
    decimal: Literal[".", ","] | None = None
    chosen: tuple[str, ...] = ()
    idle: tuple[tuple[str, float | None], ...] = ()
    typical: SavedTypicalRecords | None = None
    is_keep_given: bool = False

    @classmethod
    def of(cls, s: Schema) -> "SavedSchema":
        return msgspec.convert(s, cls, from_attributes=True)

    def migrated(self) -> Schema:
        return msgspec.convert(self, Schema, from_attributes=True)


class SavedTally(msgspec.Struct):
    rejected: dict[str, int] = {}
    filtered: int = 0
    # From version 3 on.
    overlooked: dict[str, int] = {}
    filled: dict[str, int] = {}

    @classmethod
    def of(cls, tally: Tally) -> "SavedTally":
        return cls(**asdict(tally))

    def migrated(self) -> Tally:
        return Tally(**asdict(self))


class SavedClock(NamedTuple):
    plausible: int | None
    latest: int | None
    ahead: int
    seen: int
    newest: tuple[int, ...] = ()


class SavedBucket(msgspec.Struct):
    bytes: Count
    level: Annotated[int, msgspec.Meta(ge=0, le=1000)]
    loss: tuple[int, int, int] | None


class SavedLeaf(msgspec.Struct):
    """Raw events. Those of all the leaves become the tail."""

    bytes: Count


class SavedStream(msgspec.Struct):
    count: Count
    merged: bool
    clock: SavedClock
    moments: tuple[float, list[float], list[float]] | None
    buckets: list[SavedBucket]
    leaves: Annotated[list[SavedLeaf], msgspec.Meta(min_length=1)]


class Header(msgspec.Struct):
    #: Derived from the rest, so that a reader of the header alone can describe the file.
    info: dict[str, Any]
    options: SavedOptions
    schema: SavedSchema
    tally: SavedTally
    reading: dict[str, Any]
    positions: dict[str, Any]
    stream: SavedStream | None


def decode(head: memoryview, body: memoryview, metric: Metric | None, threads: int | None) -> State:
    """Its events get a timeline when they are first asked about or added to."""
    header = msgspec.json.decode(head, type=Header)
    shape, schema = header.options.migrated(), header.schema.migrated()
    return brought_forward(migrated(header, shape, schema, body, metric, threads), header, head)


def brought_forward(state: State, header: Header, head: memoryview) -> State:
    """Add what versions 1 and 2 did not store: the lineage, the edges of time, and rejects' times."""
    if (stream := state.stream) is None or header.stream is None:
        return state
    if stream.timed:
        forgotten, newest = stream.forgotten, header.info.get("newest")
        if state.shape.retain is not None and newest is not None:
            lost_to = moment(newest, "newest") - state.shape.retain
            forgotten = lost_to if forgotten is None else max(forgotten, lost_to)
        clock = _clock_of(stream, header.stream.clock)
        stream = replace(stream, clock=clock, forgotten=forgotten)
        state = replace(state, stream=stream)
        rejects = RejectCounts(unknown_to=state.now if state.tally.rejected else None)
        state = replace(state, rejects=rejects, last_record_time=state.last_time)
    # Copies of a file are given one origin, and the events tell other files apart.
    origin = hashlib.blake2b(head, digest_size=8)
    origin.update(write_table(table_of_events(stream.tail.events, raw=True)))
    return replace(state, lineage=Lineage.begun(origin.hexdigest(), stream.count))


def _clock_of(stream: Snapshot, saved: SavedClock) -> Clock:
    tree = stream.pending[-1].result().tree
    parts = [*(bucket.events for bucket in tree), stream.tail.events]
    order = np.argsort(np.concatenate([part.sequence for part in parts]), kind="stable")
    times = np.concatenate([part.times for part in parts if part.times is not None])[order]
    clock = Clock().advance(times) if len(times) else Clock()
    # The sample need not hold the very first and last.
    lasts = np.setdiff1d([*saved.newest, *filter(None, (saved.plausible, saved.latest))], times)
    firsts = np.setdiff1d([b.loss.first_clock for b in tree if b.loss] or lasts[:1], times)
    return Clock(*saved[:4])._replace(
        front=clock.front.plus(lasts.astype(np.int64)),
        back=clock.back.plus(-firsts.astype(np.int64)),
        recent=clock.recent,
        judged=clock.judged,
        grain=clock.grain,
    )


def migrated(
    header: Header,
    shape: Shape,
    schema: Schema,
    body: memoryview,
    metric: Metric | None,
    threads: int | None,
) -> State:
    state = State.new(shape, schema, threads, metric)
    stream = None if header.stream is None else _snapshot(state, header.stream, body)
    tally, positions = header.tally.migrated(), header.positions
    # Which records were left out was not stored.
    is_lost = tally.passed or (stream is not None and stream.merged)
    state = replace(state, input_rows=InputRows(unknown_from=0 if is_lost else None))
    return replace(state, stream=stream, tally=tally, reading=header.reading, positions=positions)


def part_sizes(saved: SavedStream) -> list[int]:
    return [*(bucket.bytes for bucket in saved.buckets), *(leaf.bytes for leaf in saved.leaves)]


def tables_in(body: memoryview, sizes: list[int]) -> Iterator[pa.Table]:
    return (read_table(body[a:b]) for a, b in pairwise(np.cumsum([0, *sizes])))


def _snapshot(state: State, saved: SavedStream, body: memoryview) -> Snapshot:
    parts = [events_of(table) for table in tables_in(body, part_sizes(saved))]
    like, timed = parts[-1].points, parts[-1].times is not None
    moments = saved.moments and Moments(saved.moments[0], *map(np.array, saved.moments[1:]))
    shapes = {part.points.shape[1:] for part in parts}
    shapes |= {moments.mean.shape, moments.squares.shape} if moments else set()
    shapes |= {(len(state.schema.names),)} if state.schema.axes else set()
    shapes |= {()} if state.space.is_text else set()
    if len(shapes) > 1 or any((part.times is not None) != timed for part in parts):
        raise ValueError("its parts do not agree")
    if like.ndim == 1 and not (state.space.is_text or state.space.name == "callable"):
        raise ValueError("its points do not suit its metric")
    empty, part = state.empty_stream(like, timed), iter(parts)
    tree = tuple(Bucket(next(part), b.level, b.loss and Loss(*b.loss)) for b in saved.buckets)
    newest = StoredEvents.concat(list(part))
    tail = Tail.of(newest, Rounds().extended(0, NewEvents.of(newest), empty.budget))
    stream = replace(empty, tail=tail, pending=(finished(Reductions(tree)),))
    clock = Clock(*saved.clock[:4])
    return replace(stream, count=saved.count, clock=clock, moments=moments, merged=saved.merged)
