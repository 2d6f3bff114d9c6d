"""Text formats, read a block of whole records at a time so that each block ends at a position."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamcore import DataError
from streamcore.runtime import Batch, Decoded, Fields, Hints, Reject, Split
from streamcore.toolkit import count_of, places_of

from ...arrays import Integers
from ..bytes.content import Content

LONGEST_RECORD = 32 * 1024 * 1024
#: The bytes of a block that each of Arrow's threads parses.
THREAD_SHARE = 512 * 1024
# Short records cost more memory once parsed than their bytes suggest.
_MOST_RECORDS, _MOST_CELLS = 200_000, 1_000_000
BOM, NEWLINE = b"\xef\xbb\xbf", ord("\n")


class BlockError(Exception):
    """Its arguments are a byte of the block, and why nothing from there on can be trusted."""


@dataclass(frozen=True)
class Parsed:
    """The whole records at the start of a buffer."""

    used: int
    records: pa.Table
    #: Gives the first and last byte of each row. It is called only if a row is rejected.
    spans: Callable[[], Integers]
    #: For each unreadable record: its first byte, its last, and the cause. Where it shares those
    #: bytes with others, also how many rows came before it, and its own bytes.
    failures: Sequence[tuple[Any, ...]] = ()
    #: As a batch's.
    decimals: Mapping[str, Any] | None = None
    #: The first byte of a row of totals, which was left out with all that follows it.
    footer: int | None = None
    #: Where several rows share a span: gives a row's own bytes.
    part: Callable[[int], bytes] | None = None

    @classmethod
    def of(cls, used: int, spans: Integers, decoded: Decoded) -> "Parsed":
        failures = [(*spans[at].tolist(), cause) for at, cause in sorted(decoded.failures.items())]
        failed = list(decoded.failures)
        return cls(used, decoded.records, lambda: np.delete(spans, failed, axis=0), failures)

    @classmethod
    def of_parts(
        cls,
        used: int,
        spans: Integers,
        split: Split,
        decoded: Decoded,
        others: Sequence[tuple[Any, ...]] = (),
    ) -> "Parsed":
        """`spans` are those of the values that were split. `others` are failures beside the parts'."""
        spans, failed = spans[split.origins], sorted(decoded.failures)
        failures = [
            (*spans[at].tolist(), decoded.failures[at], at - earlier, split.parts[at])
            for earlier, at in enumerate(failed)
        ]
        good = np.delete(np.arange(len(spans)), failed)
        return cls(
            used,
            decoded.records,
            lambda: spans[good],
            sorted([*failures, *others], key=lambda failure: failure[0]),
            part=lambda row: split.parts[good[row]],
        )


class BlockParser(ABC):
    hints: Hints | None = Hints()
    #: Whether a record ends with its line.
    by_line = True
    #: Whether the records may be those of a log.
    is_log = False
    #: How many of the usual blocks it takes at once. A log has work to do for each kind in a block.
    block_factor = 1.0
    #: Whether its bytes have no lines, so that a place is a byte.
    is_binary = False
    #: Whether records come in batches, of which the first may be longer than a file's head.
    has_batches = False

    @abstractmethod
    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        """`buffer` starts at a record. If it is `final`, no more bytes will follow it."""


class Block:
    """A parsed block, which can say where its records are: by line, or from its `first_byte`."""

    def __init__(
        self, name: str, data: bytes, first_line: int, parsed: Parsed, first_byte: int | None = None
    ) -> None:
        self._name, self.data, self._first_line, self._parsed = name, data, first_line, parsed
        self._first_byte = first_byte

    @cached_property
    def _spans(self) -> Integers:
        return self._parsed.spans()

    @cached_property
    def _newlines(self) -> Integers:
        return places_of(NEWLINE, self.data, self._parsed.used)

    def _place(self, byte: int) -> str:
        if self._first_byte is not None:
            return f"{self._name} byte {self._first_byte + byte}"
        return f"{self._name}:{self._first_line + int(np.searchsorted(self._newlines, byte))}"

    def _raw(self, row: int) -> str:
        part = self._parsed.part
        return _as_written(part(row) if part else self.data[slice(*self._spans[row])])

    def _reject(self, rows_before: int, start: int, stop: int, cause: str, *own: Any) -> Reject:
        row, raw = own or (rows_before, self.data[start:stop])
        return Reject(row, self._place(start), cause, _as_written(raw))

    def batch(self) -> Batch:
        failures, footer = self._parsed.failures, self._parsed.footer
        starts = [failure[0] for failure in failures]
        rows = np.searchsorted(self._spans[:, 0], starts).tolist() if failures else []
        return Batch(
            self._parsed.records,
            place=lambda row: self._place(self._spans[row, 0]),
            raw=self._raw,
            rejects=[self._reject(row, *each) for row, each in zip(rows, failures, strict=True)],
            notices=[]
            if footer is None
            else [f"{self._place(footer)} holds totals, and is left out"],
            decimals=self._parsed.decimals,
        )


def _as_written(record: bytes) -> str:
    return record.rstrip(b"\r\n").decode(errors="backslashreplace")


class Step(NamedTuple):
    batch: Batch
    used: memoryview
    next_line: int
    #: How many bytes are left for the next step.
    over: int
    #: Whether only the end of the file says that its records are whole.
    is_last: bool


def read_blocks(
    content: Content,
    parser: BlockParser,
    fields: Fields | None,
    offset: int,
    line: int,
    may_grow: bool,
) -> Generator[Step, None, None]:
    """Each batch from `offset` on.

    If the file `may_grow`, a last record that is not known to be whole is left for later.
    """
    most = min(_MOST_RECORDS, _MOST_CELLS // max(1, len(fields.names if fields else ())) + 1)
    buffer, chunks = (
        b"",
        _limited(
            content.chunks(offset, factor=parser.block_factor),
            most,
            b"\n" if parser.by_line else b"{",
        ),
    )

    def place(data: bytes, byte: int) -> str:
        if parser.is_binary:
            return f"{content.name} byte {offset + byte}"
        return f"{content.name}:{line + count_of(NEWLINE, data, byte)}"

    while True:
        chunk = next(chunks, None)
        if chunk is None and not buffer:
            return
        buffer += chunk or b""
        data = buffer if parser.is_binary else content.with_newlines(buffer)
        first_byte = offset if parser.is_binary else None
        is_last = chunk is None and not may_grow
        try:
            parsed = parser.parse(data, fields, final=is_last)
        except BlockError as error:
            raise DataError(f"{place(data, error.args[0])}: {error.args[1]}") from None
        batch = replace(
            Block(content.name, data, line, parsed, first_byte).batch(),
            is_log=parser.is_log,
            hints=parser.hints,
        )
        line += count_of(NEWLINE, data, parsed.used)
        yield Step(
            batch, memoryview(buffer)[: parsed.used], line, len(buffer) - parsed.used, is_last
        )
        buffer, offset = buffer[parsed.used :], offset + parsed.used
        if len(buffer) > LONGEST_RECORD:
            raise DataError(
                f"{place(buffer, 0)}: a record is longer than the limit of {LONGEST_RECORD >> 20} MB"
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
