"""What the saved positions of files, objects and tables say has been read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from streamcore.runtime import Extent, ReadOptions, Shard

from ..bounds import EARLIEST, ENDLESS, LATEST, Bound, parse_bounds, parse_partitions
from .following.marks import HASHED_BYTES, Mark
from .lakes import delta, source


def of_files(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    def read(marks: Any) -> Iterator[Extent]:
        for mark in msgspec.convert(marks or [], list[Mark]):
            yield from _of_mark(mark, mark.origin, options)

    return _past(read(start), read(position))


def of_objects(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    def read(objects: Any) -> Iterator[Extent]:
        for url, taken in msgspec.convert(objects or {}, source.Position).items():
            if taken.mark is not None and taken.mark.span:
                yield from _of_mark(taken.mark, url, options)
            else:
                yield Extent(f"{url} {taken.tag}", url, 0, 1)

    return _past(read(start), read(position))


def of_table(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    """Every reader of a table begins with all the rows of its share, unless it took over from others."""
    at, hashes = (
        msgspec.convert(position, delta.Position),
        (options.own_shard or Shard(0, 1)).hashes,
    )
    if not at.is_snapshot or (at.file, at.row) != (0, 0):
        table = f"the Delta table {name.removeprefix('delta:')}"
        yield Extent(name, table, *hashes, (str(len(at.inherited)),))


def _past(inherited: Iterable[Extent], extents: Iterable[Extent]) -> Iterator[Extent]:
    """Without what earlier shards had read when this one took over."""
    by_stream: defaultdict[str, list[Extent]] = defaultdict(list)
    for extent in inherited:
        by_stream[extent.stream].append(extent)
    for extent in extents:
        ends = (other.end for other in by_stream[extent.stream] if extent.overlaps(other))
        yield extent._replace(first=max(ends, default=extent.first))


def _of_mark(mark: Mark, name: str, options: ReadOptions) -> Iterator[Extent]:
    """By the rule that tells a file's copies when it is followed."""
    if not mark.span:
        return
    opening = mark.head if mark.span >= HASHED_BYTES or mark.packed else None
    stream = mark.rungs[0] if mark.rungs else f"{mark.head} {mark.tail} {mark.span}"
    extent = Extent(stream, name, 0, mark.span, mark.rungs, opening, mark.tail)
    if mark.file_format is None or mark.file_format.name != "recording":
        yield extent
        return
    # Shards of a recording read all of its bytes, and take different messages from them.
    start, stop = parse_bounds(options)
    first, end = _place(start, 0), _place(stop, ENDLESS)
    chosen = parse_partitions(options.partitions)
    for trail in [()] if chosen is None else [(str(partition),) for partition in sorted(chosen)]:
        yield extent._replace(first=first, end=end, trail=trail, seal=None)


def _place(bound: Bound | None, otherwise: int) -> int:
    if bound is None:
        return otherwise
    if bound.time is None:
        return bound.offset or 0
    return {EARLIEST: 0, LATEST: ENDLESS}.get(bound.time, bound.time)
