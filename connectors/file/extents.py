"""What the saved positions of files, objects and tables say has been read."""

from collections.abc import Iterator
from typing import Any

import msgspec

from streamcore.runtime import Extent, ReadOptions

from ..bounds import EARLIEST, ENDLESS, LATEST, Bound, parse_bounds, parse_partitions
from .following.marks import HASHED_BYTES, Mark
from .lakes import delta, source


def of_files(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    for mark in msgspec.convert(position, list[Mark]):
        yield from _of_mark(mark, mark.origin, options)


def of_objects(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    for url, taken in msgspec.convert(position, source.Position).items():
        if taken.mark is not None and taken.mark.span:
            yield from _of_mark(taken.mark, url, options)
        else:
            yield Extent(f"{url} {taken.tag}", url, 0, 1)


def of_table(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    """Every reader of a table begins with all of its rows."""
    at = msgspec.convert(position, delta.Position)
    if not at.is_snapshot or (at.file, at.row) != (0, 0):
        yield Extent(name, f"the Delta table {name.removeprefix('delta:')}", 0, 1)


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
