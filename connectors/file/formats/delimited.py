"""CSV and its relatives. Arrow parses; this finds the records, and sets the bad ones aside."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamcore.runtime import Fields
from streamcore.toolkit import (
    MISSING,
    count_of,
    is_number,
    mask,
    match_field,
    places_of,
    require_field,
    totals_row,
)

from ...arrays import Integers, Mask
from ...decoders.json import NOT_UTF8
from .blocks import NEWLINE, THREAD_SHARE, BlockError, BlockParser, Parsed, whole_lines
from .dialect import SPACES, UNKNOWN, Dialect, with_doubled_quotes
from .footers import footer_start
from .scan import BLANK, UNCLOSED, are_quotes_plain, scan_csv

_NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())})


class Delimited(BlockParser):
    def __init__(self, dialect: Dialect, head: bytes, name: str, decimal: str | None) -> None:
        self._dialect, self._name, self._width = dialect, name, dialect.width
        self._head = head
        #: Whether a column of numbers has had a word, such as NA. Looking for those slows Arrow.
        self._has_words = False
        marks = decimal * dialect.width if decimal else dialect.decimals
        self._decimals: list[Any] = [
            None if mark == UNKNOWN else mark for mark in marks or UNKNOWN * dialect.width
        ]
        self._places = {name: place for place, name in enumerate(dialect.names(head)) if name}

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        """A row of totals waits until it is known to be the last, and is then left out."""
        end = footer_start(buffer, whole_lines(buffer, final), self._dialect.delimiter, self._head)
        if end is None or (final and self._is_disproved(buffer[end:])):
            return self._parse(buffer, fields, final)
        parsed = self._parse(buffer[:end], fields, final)
        return replace(parsed, used=len(buffer), footer=end) if final else parsed

    def _is_disproved(self, footer: bytes) -> bool:
        """A firm may be called Total. The sums can be checked if the first lines are all there are."""
        if not self._head.endswith(footer):
            return False
        rows = self._head[self._dialect.start : -len(footer)] + footer.splitlines()[0]
        parsed = self._parse(rows, None, True)
        return totals_row(parsed.records, parsed.decimals) is None

    def _parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        names = list(self._places) if fields is None else fields.names
        absent = [
            n for n in (fields.optional if fields else ()) if not match_field(n, self._places)
        ]
        names = [name for name in names if name not in absent]
        columns = {name: self._place_of(name) for name in names if self._width}
        numbers = {columns[name] for name in columns if fields and name in fields.numbers}
        text = _single_spaced(buffer) if self._dialect.delimiter == SPACES else buffer
        is_respaced = text is not buffer
        if self._dialect.has_backslashes:
            text = with_doubled_quotes(text)
        parsed = self._parse_clean(text, columns, numbers, final) if fields is not None else None
        parsed = parsed or self._parse_carefully(text, columns, numbers, final, fields is None)
        if self._dialect.has_backslashes:
            parsed = replace(parsed, records=_unescaped(parsed.records))
        parsed = _in_original(parsed, text, buffer) if is_respaced else parsed
        if fields is not None:
            self._refuse_other_header(parsed, buffer, fields)
        records = parsed.records
        for name in absent:
            records = records.append_column(name, pa.nulls(len(records)))
        decimals = {name: self._decimals[place] for name, place in columns.items()}
        return replace(parsed, records=records, decimals=decimals)

    def _refuse_other_header(self, parsed: Parsed, buffer: bytes, fields: Fields) -> None:
        """As where two files were joined. The rows after it would be read into the wrong fields."""
        for name in fields.numbers.intersection(parsed.records.column_names):
            if self._dialect.header is None or (column := parsed.records[name]).type != pa.string():
                continue
            others = [
                each
                for each, at in self._places.items()
                if at != self._place_of(name) and not is_number(each)
            ]
            for row in np.flatnonzero(
                mask(pc.is_in(pc.utf8_trim_whitespace(column), pa.array(others, pa.string())))
            ):
                start, stop = parsed.spans()[row].tolist()
                cells = buffer[start:stop].decode(errors="replace").split(self._dialect.delimiter)
                if not any(is_number(cell.strip()) for cell in cells):
                    raise BlockError(
                        start,
                        "a second header has the columns in another order. Split the file there",
                    )

    def _place_of(self, name: str) -> int:
        return self._places[
            name if name in self._places else require_field(name, list(self._places), self._name)
        ]

    def _parse_clean(
        self, text: bytes, columns: dict[str, int], numbers: set[int], final: bool
    ) -> Parsed | None:
        """The fast way, for a block with no fault, and no line end in a field."""
        used = whole_lines(text, final)
        if not used or not columns or _has_lone_return(text):
            return None
        if b'"' in text:
            data, quotes = np.frombuffer(text, np.uint8, used), places_of(ord('"'), text, used)
            if not are_quotes_plain(data, quotes, ord(self._dialect.delimiter)):
                return None
        try:
            table = self._read_clean(pa.py_buffer(text)[:used], columns, self._typed(numbers))
        except pa.ArrowInvalid:
            return None
        if _may_have_blank_rows(table):
            return None

        def spans() -> Integers:
            all_spans, counts = self._scan(text[:used], True)
            return all_spans[np.flatnonzero(counts != BLANK)]

        return Parsed(used, table, spans)

    def _read_clean(self, data: pa.Buffer, columns: dict[str, int], typed: set[int]) -> pa.Table:
        if not self._has_words:
            with suppress(pa.ArrowInvalid):
                table = self._read(data, columns, typed, pa.string(), False, [""])
                if not any(_has_nan(column) for column in table.columns):
                    return table
            self._has_words = True
        return self._read(data, columns, typed, pa.string(), False)

    def _parse_carefully(
        self, text: bytes, columns: dict[str, int], numbers: set[int], final: bool, sampling: bool
    ) -> Parsed:
        spans, counts = self._scan(text, final)
        used, good = int(spans[-1, 1]) if len(spans) else 0, counts == self._width
        miscounted = np.flatnonzero(~good & (counts != BLANK)).tolist()
        causes = {
            row: _miscount(counts[row], self._width, text[slice(*spans[row])]) for row in miscounted
        }
        try:
            table = self._read(
                _only(text, spans, good), columns, self._typed(numbers), pa.string(), True
            )
        except pa.ArrowInvalid:
            table = self._read(_only(text, spans, good), columns, set(), pa.binary(), True)
            table, garbled = _as_utf8(table, sampling)
            causes |= dict.fromkeys(np.flatnonzero(good)[garbled].tolist(), NOT_UTF8)
            good[list(causes)] = False
        failures = [(*spans[index].tolist(), cause) for index, cause in sorted(causes.items())]
        return Parsed(used, table, lambda: spans[good], failures)

    def _scan(self, text: bytes, final: bool) -> tuple[Integers, Integers]:
        data = np.frombuffer(text, np.uint8)
        ends, counts = np.zeros((2, count_of(NEWLINE, text, len(text)) + 2), np.int64)
        found = scan_csv(data, ord(self._dialect.delimiter), self._width, final, ends[1:], counts)
        return np.column_stack([ends[:found], ends[1 : found + 1]]), counts[:found]

    def _typed(self, numbers: set[int]) -> set[int]:
        return {place for place in numbers if self._decimals[place] != ","}

    def _read(
        self,
        data: pa.Buffer,
        columns: dict[str, int],
        typed: set[int],
        others: pa.DataType,
        quoted: bool,
        nulls: list[str] = _NULLS,
    ) -> pa.Table:
        types = {str(at): pa.float64() if at in typed else others for at in columns.values()}
        if not data.size or not columns:
            return pa.table({name: pa.array([], pa.string()) for name in columns})
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(self._width)],
                # A row longer than a share fails here, and is read again the careful way.
                block_size=data.size + 1 if quoted else THREAD_SHARE,
                use_threads=not quoted,
            ),
            pyarrow.csv.ParseOptions(delimiter=self._dialect.delimiter, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=nulls
            ),
        )
        return pa.table({name: table[str(place)] for name, place in columns.items()})


def _unescaped(table: pa.Table) -> pa.Table:
    columns = [
        pc.replace_substring(c, "\\\\", "\\") if c.type == pa.string() else c for c in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _miscount(found: int, width: int, record: bytes) -> str:
    if b'\\"' in record:
        return "the row's quotes are amiss (if a backslash escapes them, give --backslash)"
    if found == UNCLOSED:
        return "a quote is not closed"
    return f"the row has {'more' if found > width else 'fewer'} fields than the {width} expected"


def _has_nan(column: pa.ChunkedArray) -> bool:
    return column.type == pa.float64() and math.isnan(pc.sum(column, min_count=0).as_py())


def _has_lone_return(text: bytes) -> bool:
    if b"\r" not in text:
        return False
    following = np.frombuffer(text, np.uint8).take(places_of(13, text, len(text)) + 1, mode="clip")
    return bool((following != NEWLINE).any())


def _may_have_blank_rows(table: pa.Table) -> bool:
    blank = np.ones(table.num_rows, bool)
    for column in sorted(table.columns, key=lambda column: column.type == pa.string()):
        if column.type == pa.string():
            column = pc.equal(pc.utf8_trim(column, " \t\x1a\0"), "")
        elif not column.null_count:
            return False
        else:
            column = column.is_null()
        blank &= column.to_numpy()
    return bool(blank.any())


def _only(text: bytes, spans: Integers, good: Mask) -> pa.Buffer:
    """The good records, end to end."""
    data = np.frombuffer(text, np.uint8, spans[-1, 1] if len(spans) else 0)
    if _has_lone_return(text):  # Arrow would end a row there.
        data = np.where((data == 13) & (np.append(data[1:], 0) != 10), np.uint8(32), data)
    return pa.py_buffer(data if good.all() else data[np.repeat(good, spans[:, 1] - spans[:, 0])])


def _as_utf8(table: pa.Table, leniently: bool) -> tuple[pa.Table, list[int]]:
    """The table as text, without the rows that are not UTF-8; and which those are."""
    columns, garbled = {}, set()
    for name in table.column_names:
        try:
            columns[name] = table[name].cast(pa.string())
        except pa.ArrowInvalid:
            cells = table[name].to_pylist()
            texts = [cell.decode(errors="replace") for cell in cells]
            columns[name] = pa.array(texts)
            if not leniently:
                garbled |= {row for row, text in enumerate(texts) if text.encode() != cells[row]}
    readable = np.delete(np.arange(table.num_rows), list(garbled))
    return pa.table(columns).take(readable), sorted(garbled)


def _single_spaced(buffer: bytes) -> bytes:
    return b"\n".join([b" ".join(line.split()) for line in buffer.split(b"\n")])


def _in_original(parsed: Parsed, text: bytes, buffer: bytes) -> Parsed:
    """Move the offsets of `text` to the same lines of `buffer`."""
    theirs, ours = (
        np.array([0, *(match.end() for match in re.finditer(b"\n", data)), len(data)])
        for data in (text, buffer)
    )

    def moved(offsets: object) -> Integers:
        return ours[np.searchsorted(theirs, np.asarray(offsets))]

    failures = [(int(moved(start)), int(moved(end)), why) for start, end, why in parsed.failures]
    return Parsed(int(moved(parsed.used)), parsed.records, lambda: moved(parsed.spans()), failures)
