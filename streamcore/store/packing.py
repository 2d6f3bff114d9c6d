"""Collecting the parts of one save, and knowing those that the file has already."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import IO, NamedTuple, TypeVar

import pyarrow as pa

from .columns import write_table, written_size
from .layout import Bytes, Piece, Save, has_bytes, save_bytes, save_size

Source = TypeVar("Source")

# The header is cut at these keys, whose values can be long and seldom change together.
_SEAMS = b'"positions":', b'"stream":', b'"keys":', b'"has_other_keys":', b'"segments":', b'"edges":', b'"lineage":', b'"drafts":'  # fmt: skip
_WORTH_CUTTING = 16_384
_LONGEST_RUN = 16_384


class Part(NamedTuple):
    size: int
    #: Its place in the file, or what gives its bytes. Tables are copied only as they are written.
    content: Piece | Callable[[], Bytes]
    #: What it was made of. Holding those keeps their ids from being given to anything else.
    sources: object = None
    key: Hashable = None


class Packing:
    """With a `file` and its last `save`, it adds to that. `known` are the parts of that save, by key."""

    def __init__(
        self,
        file: IO[bytes] | None = None,
        save: Save | None = None,
        known: Mapping[Hashable, Part] | None = None,
    ) -> None:
        self._file, self._known = file, known or {}
        self._by_size: defaultdict[int, list[Piece]] = defaultdict(list)
        for piece in (*save.header, *save.body) if save else ():
            self._by_size[piece.size].append(piece)
        self._header, self._body, self._placed = list[Part](), list[Part](), list[Piece]()

    def add(self, make: Callable[[Source], pa.Table], source: Source, key: Hashable = None) -> int:
        """Returns the table's bytes. `source` never changes, so its table is made only once.

        A `key` stands for a source that is made anew each time, in place of its identity.
        """
        key = make, id(source) if key is None else key
        if (part := self._known.get(key)) is None:
            table = make(source)
            part = Part(*self._found(written_size(table), partial(write_table, table)), source, key)
        self._body.append(part)
        return part.size

    def end_with(self, header: bytes) -> None:
        self._header = [
            Part(*self._found(len(each), partial(bytes, each))) for each in _cut(header)
        ]

    @property
    def size(self) -> int:
        """The bytes that this save adds to a file."""
        return save_size(sum(filter(None, self._new_sizes)), len(self._parts))

    @property
    def whole_size(self) -> int:
        return save_size(sum(part.size for part in self._parts), len(self._parts))

    def written_at(self, start: int) -> Iterator[Bytes]:
        contents = (part.content for part in self._parts)
        parts = (each if isinstance(each, Piece) else each() for each in contents)
        return save_bytes(start, self._new_sizes, parts, len(self._header), self._placed)

    def outcome(self, start: int) -> tuple[Save, dict[Hashable, Part]]:
        """Once it has been written: what the next packing goes by."""
        header, body = self._placed[: len(self._header)], self._placed[len(self._header) :]
        placed = zip(self._body, body, strict=True)
        known = {part.key: Part(part.size, piece, *part[2:]) for part, piece in placed}
        return Save(start, start + self.size, header, body), known

    @property
    def _parts(self) -> list[Part]:
        return self._header + self._body

    @property
    def _new_sizes(self) -> list[int | None]:
        return [None if isinstance(part.content, Piece) else part.size for part in self._parts]

    def _found(
        self, size: int, give: Callable[[], Bytes]
    ) -> tuple[int, Piece | Callable[[], Bytes]]:
        """A state that was just loaded, or a table that was made again, is known by its bytes."""
        if self._file is not None and (alike := self._by_size.get(size)):
            data = give()
            for piece in alike:
                if has_bytes(self._file, piece, data):
                    return size, piece
        return size, give


def steady_runs(first: int, count: int) -> list[slice]:
    """Cuts for so many items, numbered from `first`, that mostly stay as items come and go at the ends.

    Each run is a power of two long, and begins at a multiple of its length. So there are few of them.
    """
    runs, start = [], 0
    while start < count:
        number = (first + start) | _LONGEST_RUN
        length = min(number & -number, 1 << (count - start).bit_length() - 1)
        runs.append(slice(start, start := start + length))
    return runs


def _cut(header: bytes) -> Iterable[bytes]:
    cuts = {0, len(header)}
    for seam in _SEAMS if len(header) > _WORTH_CUTTING else ():
        place = header.find(seam)
        while place > 0:
            cuts.add(place)
            place = header.find(seam, place + 1)
    return (header[start:end] for start, end in pairwise(sorted(cuts)))
