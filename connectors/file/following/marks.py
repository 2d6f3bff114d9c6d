"""How far each file has been read. A list of marks is the file source's saved position."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count, islice
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from ..formats.file_format import FileFormat

#: How many bytes `head` and `tail` cover. Agreement on fewer may be chance.
HASHED_BYTES = 4096
#: How many files that are gone are remembered, in case their bytes turn up again.
MOST_ORPHANS = 10_000

Stamp: TypeAlias = tuple[int, int, int]


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    #: Where the file is now. None once it is gone.
    path: str | None
    #: The name that its writer writes to.
    origin: str
    inode: int = 0
    #: The file's inode, size and time of change when it was last read to its end.
    stamp: Stamp | None = None
    file_format: FileFormat | None = msgspec.field(default=None, name="layout")
    #: In a position that was saved with no `file_format`.
    format_name: str | None = msgspec.field(default=None, name="format")
    #: The zip member that is being read.
    member: int = 0
    #: The next byte of the unpacked text, or the next row of a binary format.
    offset: int = 0
    line: int = 1
    #: Whether the last record was taken without its line end.
    unfinished: bool = False
    #: Hashes of the first and last `HASHED_BYTES` of `span` bytes: of a whole binary file if
    #: `packed`, else of the text that was read. `span` is 0 until a record has been.
    span: int = 0
    packed: bool = False
    head: str = ""
    tail: str = ""
    #: Hashes of the first 1, 2, 4... lines, by which a shorter copy is known.
    rungs: tuple[str, ...] = ()
    #: The same for a file and its copies.
    family: int = 0
    #: The path that the file has just left, while it is sought under other names.
    left: str | None = None
    #: Whether it was seen to leave its origin.
    moved: bool = False
    #: A file rotated before its source was first read. `head` is the hash of its opening.
    skipped: bool = False
    #: No file, but a location whose files rotated so far have been marked as skipped.
    watched: bool = False
    #: If the last record was taken as a draft: its key, and the offset and line where it begins.
    draft: tuple[str, int, int] | None = None

    @property
    def progress(self) -> tuple[int, int, int]:
        return self.span, self.member, self.offset


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns


def current_stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def inherited(positions: Iterable[Any], is_own: Callable[[str], bool]) -> list[Mark]:
    """The marks of one shard's files, from the last of these positions to have read each."""
    by_origin: dict[str, list[Mark]] = {}
    first_family = 0
    for marks in (msgspec.convert(position, list[Mark]) for position in positions):
        own: defaultdict[str, list[Mark]] = defaultdict(list)
        for mark in marks:
            if mark.watched or is_own(mark.origin):
                family = mark.family and first_family + mark.family
                own[f"{mark.watched} {mark.origin}"].append(replace(mark, family=family))
        by_origin |= own
        first_family += max((mark.family for mark in marks), default=0)
    return [mark for marks in by_origin.values() for mark in marks]


class Book:
    """The marks by number, indexed so that the work for one file does not grow with the rest."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        marks = list(marks)
        self._marks: dict[int, Mark] = {}
        self._index: defaultdict[Hashable, dict[int, None]] = defaultdict(dict)
        self._numbers = count(1)
        self._families = count(1 + max((mark.family for mark in marks), default=0))
        self._position: list[Mark] | None = None
        for mark in marks:
            self.put(None, mark)

    def __getitem__(self, number: int) -> Mark:
        return self._marks[number]

    @property
    def position(self) -> list[Mark]:
        """The same list until a mark changes."""
        if self._position is None:
            self._position = list(self._marks.values())
        return self._position

    def find(self, *key: Hashable, latest: int | None = None) -> list[int]:
        """The numbers under one of `_keys`, from the last one put."""
        return list(islice(reversed(self._index.get(key, {})), latest))

    def marks(self, *key: Hashable) -> list[Mark]:
        return [self._marks[number] for number in self.find(*key)]

    def at(self, path: str) -> int | None:
        return next(iter(self._index.get(("path", path), ())), None)

    def put(self, number: int | None, mark: Mark) -> int:
        """Add a mark, or replace the one with this number."""
        if mark.span and not mark.family:
            mark = replace(mark, family=next(self._families))
        if number is None:
            number = next(self._numbers)
        elif self._marks[number] == mark:
            return number
        else:
            self._unlist(number)
        self._marks[number], self._position = mark, None
        for key in _keys(mark):
            self._index[key][number] = None
        return number

    def drop(self, number: int) -> None:
        self._unlist(number)
        del self._marks[number]
        self._position = None

    def give_up(self, number: int) -> None:
        """Stop seeking a file."""
        if self[number].span:
            self.put(number, replace(self[number], left=None))
        else:
            self.drop(number)
        if len(orphans := self._index[("orphan",)]) > MOST_ORPHANS:
            self.drop(next(iter(orphans)))

    def _unlist(self, number: int) -> None:
        for key in _keys(self._marks[number]):
            del self._index[key][number]
            if not self._index[key]:
                del self._index[key]


def _keys(mark: Mark) -> Iterator[tuple[Hashable, ...]]:
    if mark.watched:
        yield ("watched", mark.origin)
        return
    yield ("origin", mark.origin)
    if mark.path is not None:
        yield from (("present",), ("path", mark.path))
    elif mark.left is not None:
        yield from (("sought",), ("left", mark.left), ("inode", mark.inode))
    else:
        yield ("orphan",)
    if mark.path is None and mark.stamp is not None:
        yield ("stamp", mark.stamp)
    if mark.skipped:
        yield ("skipped", mark.head)
    if mark.span:
        yield from (("family", mark.family), ("head", mark.head))
        yield from (("rung", rung) for rung in set(mark.rungs))
        if not mark.rungs and mark.span < HASHED_BYTES:
            yield from (("rungless",), ("rungless", mark.span))
