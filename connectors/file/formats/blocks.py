"""Text formats, read a block of whole records at a time so that each block ends at a position."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamcore import DataError
from streamcore.runtime import Batch, Decoded, Fields, Hints, Reject

from ...arrays import Integers
from ..bytes.content import Content
from .search import NEWLINE, count_of, places_of

LONGEST_RECORD = 32 * 1024 * 1024
#: The bytes of a block that each of Arrow's threads parses.
THREAD_SHARE = 512 * 1024
# Short records cost more memory once parsed than their bytes suggest.
_MOST_RECORDS, _MOST_CELLS = 200_000, 1_000_000
BOM = b"\xef\xbb\xbf"


class BlockError(Exception):
    """Its arguments are a byte of the block, and why nothing from there on can be trusted."""


@dataclass(frozen=True)
class Parsed:
    """The whole records at the start of a buffer."""

    used: int
    records: pa.Table
    #: Gives the first and last byte of each row. It is called only if a row is rejected.
    spans: Callable[[], Integers]
    #: For each unreadable record: its first byte, its last, and the cause.
    failures: Sequence[tuple[Any, ...]] = ()
    #: As a batch's.
    decimals: Mapping[str, Any] | None = None
    #: The first byte of a row of totals, which was left out with all that follows it.
    footer: int | None = None

    @classmethod
    def of(cls, used: int, spans: Integers, decoded: Decoded) -> "Parsed":
        failures = [(*spans[at].tolist(), cause) for at, cause in sorted(decoded.failures.items())]
        failed = list(decoded.failures)
        return cls(used, decoded.records, lambda: np.delete(spans, failed, axis=0), failures)


class BlockParser(ABC):
    hints: Hints | None = Hints()
    #: Whether a record ends with its line.
    by_line = True
    #: Whether the records may be those of a log.
    is_log = False

    @abstractmethod
    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        """`buffer` starts at a record. If it is `final`, no more bytes will follow it."""


class Block:
    """A parsed block, which can say where its records are."""

    def __init__(self, name: str, data: bytes, first_line: int, parsed: Parsed) -> None:
        self._name, self.data, self._first_line, self._parsed = name, data, first_line, parsed

    @cached_property
    def _spans(self) -> Integers:
        return self._parsed.spans()

    @cached_property
    def _newlines(self) -> Integers:
        return places_of(NEWLINE, self.data, self._parsed.used)

    def _place(self, byte: int) -> str:
        return f"{self._name}:{self._first_line + int(np.searchsorted(self._newlines, byte))}"

    def _raw(self, start: int, stop: int) -> str:
        return self.data[start:stop].rstrip(b"\r\n").decode(errors="backslashreplace")

    def batch(self) -> Batch:
        failures, footer = self._parsed.failures, self._parsed.footer
        starts = [failure[0] for failure in failures]
        rows = np.searchsorted(self._spans[:, 0], starts).tolist() if failures else []
        return Batch(
            self._parsed.records,
            place=lambda row: self._place(self._spans[row, 0]),
            raw=lambda row: self._raw(*self._spans[row]),
            rejects=[
                Reject(row, self._place(start), cause, self._raw(start, stop))
                for row, (start, stop, cause) in zip(rows, failures, strict=True)
            ],
            notices=[]
            if footer is None
            else [f"{self._place(footer)} holds totals, and is left out"],
            decimals=self._parsed.decimals,
        )


class Step(NamedTuple):
    batch: Batch
    used: memoryview
    next_line: int
    #: How many bytes are left for the next step.
    over: int
    #: Whether only the end of the file says that its records are whole.
    is_last: bool


def read_blocks(
    content: Content, parser: BlockParser, fields: Fields, offset: int, line: int, may_grow: bool
) -> Iterator[Step]:
    """Each batch from `offset` on.

    If the file `may_grow`, a last record that is not known to be whole is left for later.
    """
    most = min(_MOST_RECORDS, _MOST_CELLS // max(1, len(fields.names)) + 1)
    buffer, chunks = b"", _limited(content.chunks(offset), most, b"\n" if parser.by_line else b"{")
    while True:
        chunk = next(chunks, None)
        if chunk is None and not buffer:
            return
        buffer += chunk or b""
        data = content.with_newlines(buffer)
        is_last = chunk is None and not may_grow
        try:
            parsed = parser.parse(data, fields, final=is_last)
        except BlockError as error:
            line += data.count(b"\n", 0, error.args[0])
            raise DataError(f"{content.name}:{line}: {error.args[1]}") from None
        batch = replace(
            Block(content.name, data, line, parsed).batch(),
            is_log=parser.is_log,
            hints=parser.hints,
        )
        line += count_of(NEWLINE, data, parsed.used)
        yield Step(
            batch, memoryview(buffer)[: parsed.used], line, len(buffer) - parsed.used, is_last
        )
        buffer = buffer[parsed.used :]
        if len(buffer) > LONGEST_RECORD:
            raise DataError(
                f"{content.name}:{line}: a record is longer than the limit of {LONGEST_RECORD >> 20} MB"
            )
        if chunk is None:
            return


def _limited(chunks: Iterator[bytes], most: int, mark: bytes) -> Iterator[bytes]:
    """Cut so that none has more than about `most` records, each of which has one `mark`."""
    for chunk in chunks:
        parts = count_of(ord(mark), chunk, len(chunk)) // most + 1
        step = len(chunk) // parts + 1
        yield from (chunk[start : start + step] for start in range(0, len(chunk) or 1, step))


def whole_lines(buffer: bytes, final: bool) -> int:
    return len(buffer) if final else buffer.rfind(b"\n") + 1


def line_column(buffer: bytes, used: int) -> tuple[pa.Array, Integers]:
    """The lines of `buffer[:used]`, ends included, without copying; and their offsets."""
    ends = places_of(NEWLINE, buffer, used) + 1
    unfinished = [used] if used > (ends[-1] if len(ends) else 0) else []
    offsets = np.concatenate([[0], ends, unfinished]).astype(np.int32)
    return column_at(buffer, offsets), offsets


def column_at(buffer: bytes, offsets: Integers) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(buffer)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
