"""A `State` to and from its file. docs/formats.md describes the format."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa

from ..coreset.clock import Clock
from ..coreset.events import Events
from ..coreset.leaf import Leaf, Rows
from ..coreset.stream import Stream, finished
from ..coreset.tree import Bucket, Loss
from ..errors import StateError, UsageError
from ..events.schema import Schema
from ..events.times import iso
from ..spaces.metrics import Metric
from ..spaces.scaling import Moments
from .columns import read_events, write_events, written_size
from .container import FilePath, pack, read_file, unpack
from .files import UnsyncedError, replacing
from .options import Options
from .state import State, Tally

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class UnsureSaveError(StateError):
    """The file has the new state, which a power cut might still undo."""


class _BucketEntry(msgspec.Struct):
    bytes: Count
    level: Annotated[int, msgspec.Meta(ge=0, le=1000)]
    loss: Loss | None


class _LeafEntry(msgspec.Struct):
    bytes: Count
    rows_spent: Count
    bytes_spent: Count


class _StreamEntry(msgspec.Struct):
    count: Count
    merged: bool
    clock: Clock
    moments: tuple[float, list[float], list[float]] | None
    buckets: list[_BucketEntry]
    leaves: Annotated[list[_LeafEntry], msgspec.Meta(min_length=1, max_length=2)]


class _Header(msgspec.Struct):
    #: Derived from the rest, so that a reader of the header alone can describe the file.
    info: dict[str, Any]
    options: Options
    schema: Schema
    tally: Tally
    reading: dict[str, Any]
    positions: dict[str, Any]
    stream: _StreamEntry | None


def save_state(state: State, path: FilePath) -> None:
    """Replace the file. The caller is its sole writer."""
    pieces = encode_state(state)
    try:
        with replacing(path) as file:
            file.writelines(pieces)
    except UnsyncedError as error:
        raise UnsureSaveError(
            f"{os.fspath(path)} was written, but the disk did not confirm it: {error.strerror}"
        ) from error
    except OSError as error:
        raise StateError(
            f"cannot save {os.fspath(path)}: {error.strerror}. The last saved state is untouched"
        ) from error


def load_state(path: FilePath, metric: Metric | None = None, threads: int | None = None) -> State:
    return decode_state(read_file(path), os.fspath(path), metric, threads)


def encode_state(state: State) -> Iterator[bytes | memoryview]:
    entry, parts, sizes = None, [], []
    if (stream := state.stream) is not None:
        parts = [*((b.events, False) for b in stream.tree), *((e, True) for e in stream.raw)]
        sizes, moments = [written_size(*part) for part in parts], stream.moments
        buckets, leaves = sizes[: len(stream.tree)], sizes[len(stream.tree) :]
        entry = _StreamEntry(
            stream.count,
            stream.merged,
            stream.clock,
            None
            if moments is None
            else (moments.weight, moments.mean.tolist(), moments.squares.tolist()),
            [
                _BucketEntry(size, b.level, b.loss)
                for size, b in zip(buckets, stream.tree, strict=True)
            ],
            [
                _LeafEntry(size, leaf.rows_spent, leaf.bytes_spent)
                for size, leaf in zip(leaves, stream.leaves, strict=True)
            ],
        )
    sources = dict(state.reading), dict(state.positions)
    header = _Header(state_info(state), state.options, state.schema, state.tally, *sources, entry)
    # One part at a time, so that saving needs no second copy of the summary.
    return pack(msgspec.json.encode(header), sum(sizes), (write_events(*part) for part in parts))


def decode_state(
    data: bytes, name: str, metric: Metric | None = None, threads: int | None = None
) -> State:
    header_bytes, body = unpack(data, name)
    try:
        header = msgspec.json.decode(header_bytes, type=_Header)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"{name} is corrupt: {error}") from error
    saved = header.options.metric
    if saved == "callable" and not callable(metric):
        raise UsageError(
            f"{name} uses a metric of your own: open it with Summary.load(path, metric=fn)"
        )
    if saved != "callable" and metric not in (None, saved):
        raise UsageError(f"{name} was built with the {saved} metric, which cannot be changed")
    try:
        state = State.new(header.options, header.schema, threads, metric)
        state = replace(
            state, tally=header.tally, reading=header.reading, positions=header.positions
        )
        return replace(
            state,
            stream=None if header.stream is None else _decode_stream(state, header.stream, body),
        )
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        SyntaxError,
        OSError,
        pa.ArrowException,
        MemoryError,
    ) as error:
        raise StateError(f"{name} is corrupt: {error}") from error


def state_info(state: State) -> dict[str, Any]:
    """What `streamcore info` shows."""
    stream, options = state.stream, state.options
    parts = [] if stream is None else stream.parts
    times = [int(part.times.min()) for part in parts if part.times is not None]
    return {
        "events": state.count,
        "rejected": sum(state.tally.rejected.values()),
        "rejected_by_cause": state.tally.rejected,
        "filtered": state.tally.filtered,
        "weight": float(sum(part.weights.sum() for part in parts)),
        "features": state.feature_names,
        "metric": options.metric,
        "scale": options.scale,
        "max_k": options.max_k,
        "size": options.size,
        "retain_seconds": options.retain and options.retain / 1e6,
        "stored_events": sum(map(len, parts)),
        "buckets": 0 if stream is None else len(stream.tree),
        "nbytes": state.nbytes,
        "oldest": iso(min(times)) if times else None,
        "newest": None if state.now is None else iso(state.now),
        "future_events": 0 if stream is None else stream.time.strays,
        "merged": stream is not None and stream.merged,
        "sources": state.reading.get("sources", []),
    }


def _decode_stream(state: State, entry: _StreamEntry, body: memoryview) -> Stream:
    ends = np.cumsum([0, *(b.bytes for b in entry.buckets), *(leaf.bytes for leaf in entry.leaves)])
    parts = [read_events(body[start:stop]) for start, stop in pairwise(ends)]
    like, timed = parts[-1].points, parts[-1].times is not None
    moments = entry.moments and Moments(entry.moments[0], *map(np.array, entry.moments[1:]))
    shapes = {part.points.shape[1:] for part in parts}
    shapes |= {moments.mean.shape, moments.squares.shape} if moments else set()
    shapes |= {(len(state.schema.names),)} if state.schema.features else set()
    shapes |= {()} if state.space.is_text else set()
    if len(shapes) > 1 or any((part.times is not None) != timed for part in parts):
        raise ValueError("its parts do not agree")
    if like.ndim == 1 and not (state.space.is_text or state.space.name == "callable"):
        raise ValueError("its points do not suit its metric")
    stream = state.empty_stream(like, timed)
    tree = tuple(
        Bucket(part, b.level, b.loss) for part, b in zip(parts, entry.buckets, strict=False)
    )
    raw = zip(parts[len(tree) :], entry.leaves, strict=True)
    *held, leaf = (_leaf(events, spent, stream.budget.leaf_rows) for events, spent in raw)
    return replace(
        stream,
        leaf=leaf,
        held=held[0] if held else None,
        trees=(finished(tree),),
        count=entry.count,
        clock=entry.clock,
        moments=moments,
        merged=entry.merged,
    )


def _leaf(events: Events, entry: _LeafEntry, capacity: int) -> Leaf:
    # A release with longer leaves may have written this one.
    leaf = Leaf.empty(max(capacity, len(events) + 1), events.points, events.times is not None)
    rows = Rows(events.points, events.weights, events.times, events.kept)
    leaf = leaf.append(rows, events.sequence, slice(0, len(events)), entry.bytes_spent)
    return replace(leaf, rows_spent=max(entry.rows_spent, len(events)))
