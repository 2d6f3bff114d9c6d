"""How far each file has been read, and which file on the disk that is now.

A file is known by its content: the first and the last bytes that were read. So it is still known
after rotation has renamed, copied or compressed it, and another file under its name is not.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from streamcore.errors import DataError, SourceError, StreamcoreError

from .content import Opened

GLANCE = 4096
_MOST_ORPHANS = 1000

Stamp: TypeAlias = tuple[int, int, int]


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    #: Where the file is now. None once it is gone.
    path: str | None
    #: The path that it was first read under.
    origin: str
    inode: int = 0
    #: The file's inode, size and time of change when it was last read to its end.
    stamp: Stamp | None = None
    format: str | None = None
    #: The zip member that is being read.
    member: int = 0
    #: The next byte of the unpacked text, or the next row of a binary format.
    offset: int = 0
    line: int = 1
    #: Whether the last record was taken without its line end.
    unfinished: bool = False
    #: Hashes of the first and last `GLANCE` of `span` bytes: of the file itself if `packed`, else of
    #: its unpacked text.
    span: int = 0
    packed: bool = False
    head: str = ""
    tail: str = ""


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns


def current_stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def last_bytes(opened: Opened, packed: bool, end: int, encoding: str | None) -> bytes:
    """Up to `GLANCE` bytes before `end`."""
    start, data = max(0, end - GLANCE), b""
    if packed or not end:
        return opened.read_at(end - start, start)
    for content in opened.contents(encoding)[:1]:
        for chunk in content.chunks(start, 16 * GLANCE):
            if len(data := data + chunk) >= end - start:
                break
    return data[: end - start]


def likeness(mark: Mark, opened: Opened, encoding: str | None) -> int:
    """2 if this is the marked file, perhaps grown; 1 if it only begins like it; else 0."""
    if not mark.span:
        return 2
    if digest(last_bytes(opened, mark.packed, min(mark.span, GLANCE), encoding)) != mark.head:
        return 0
    return 1 + (digest(last_bytes(opened, mark.packed, mark.span, encoding)) == mark.tail)


def relocate(
    marks: Sequence[Mark], paths: Sequence[str], encoding: str | None
) -> tuple[list[Mark], list[str]]:
    """The marks, each pointing at its file's present path; and what the user should be told."""
    listed, notices = set(paths), []
    fits = [0 if mark.path is None else _fit(mark, mark.path, encoding) for mark in marks]
    claimed = {mark.path for mark, fit in zip(marks, fits, strict=True) if fit == 2}
    unclaimed, moved = [path for path in paths if path not in claimed], []
    for mark, fit in zip(marks, fits, strict=True):
        if fit < 2:
            homes = (
                h
                for h in _possible_homes(mark, unclaimed)
                if h not in claimed and _fit(mark, h, encoding) == 2
            )
            home = next(homes, None)
            if home is None and mark.path in listed and fit == 1:
                raise DataError(
                    f"{mark.path} was rewritten: it begins as the file that was read, but differs before "
                    "the saved position. Ingest it into a new state file, or put the old one back"
                )
            if home is None and mark.path in listed:
                notices.append(
                    f"{mark.path} was replaced or truncated: reading it from its start, as new events"
                )
            claimed.add(home)
            mark = replace(mark, path=home, stamp=None)
        moved.append(mark)
    orphans = [mark for mark in moved if mark.path is None and mark.span][-_MOST_ORPHANS:]
    return orphans + [mark for mark in moved if mark.path is not None], notices


def _fit(mark: Mark, path: str, encoding: str | None) -> int:
    stamp = current_stamp(path)
    if stamp is None or stamp == mark.stamp:
        return 0 if stamp is None else 2
    try:
        opened = Opened(path)
    except SourceError:
        return 2 if path == mark.path and current_stamp(path) else 0  # Reading it will say why not.
    try:
        with closing(opened):
            return likeness(mark, opened, encoding)
    except StreamcoreError:
        return 0


def _possible_homes(mark: Mark, unclaimed: Sequence[str]) -> Iterator[str]:
    """The same file under another name first, then the names that rotation gives."""
    if not mark.span:
        return
    folder, name = os.path.split(mark.origin)
    beside = (
        [os.path.join(folder, n) for n in sorted(os.listdir(folder))]
        if mark.path and os.path.isdir(folder)
        else []
    )
    files = [path for path in dict.fromkeys([*unclaimed, *beside]) if os.path.isfile(path)]
    if mark.path is not None:
        yield from (path for path in files if (current_stamp(path) or [None])[0] == mark.inode)
    prefixes = (
        (name, *(os.path.splitext(name)[0] + joint for joint in "-.")) if mark.path else (name,)
    )
    yield from (path for path in files if os.path.basename(path).startswith(prefixes))
