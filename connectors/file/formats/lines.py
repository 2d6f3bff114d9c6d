"""JSON Lines, and logs."""

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streamcore.runtime import Decoder, Fields, ReadOptions
from streamcore.toolkit import COLOUR_CODE, mask

from ...arrays import Integers, Mask
from ...decoders.json import JsonDecoder
from ...decoders.layouts import STAMPED, TRACE
from ...decoders.text import TextDecoder, texts_of
from .blocks import THREAD_SHARE, BlockParser, Parsed, column_at, line_column, whole_lines

_STAMPED, _TRACE = (f"^(?:{COLOUR_CODE})*(?:{start})" for start in (STAMPED, TRACE))
#: A runaway entry is ended here, rather than refused.
LONGEST_ENTRY = 1024 * 1024
# After this many blocks in a row that Arrow could not take, trying only wastes time.
_MOST_MISSES = 8
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class ValueLines(BlockParser):
    """One value a line, for any decoder."""

    is_log = True

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self.hints = decoder, decoder.hints

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used = whole_lines(buffer, final)
        lines, spans = filled_lines(*line_column(buffer, used))
        return Parsed.of(
            used, spans, self._decoder.decode(lines.to_numpy(zero_copy_only=False).tolist(), fields)
        )


class JsonLines(ValueLines):
    """Arrow reads a block in which each wanted field has one plain type; any other goes line by line."""

    def __init__(self) -> None:
        super().__init__(JsonDecoder())
        self._misses = 0

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        if fields and self._misses < _MOST_MISSES:
            used = whole_lines(buffer, final)
            if used and (parsed := _uniform(buffer, used, fields)) is not None:
                self._misses = 0
                return parsed
            self._misses += 1
        return super().parse(buffer, fields, final)


def _uniform(buffer: bytes, used: int, fields: Fields) -> Parsed | None:
    _, offsets = line_column(buffer, used)
    # Arrow reads objects whatever the line ends, and lets other values through as empty rows.
    if (np.frombuffer(buffer, np.uint8)[offsets[:-1]] != ord("{")).any():
        return None
    try:
        first = msgspec.json.decode(buffer[: offsets[1]], type=dict)
        types = [
            (n, pa.float64() if n in fields.numbers else _TYPES[type(first[n])])
            for n in fields.names
        ]
        table = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(buffer)[:used]),
            pyarrow.json.ReadOptions(block_size=THREAD_SHARE),
            pyarrow.json.ParseOptions(
                explicit_schema=pa.schema(types),
                unexpected_field_behavior="ignore",
            ),
        )
        table.validate(full=True)  # Its parser lets text through that is not UTF-8.
    except (pa.ArrowException, msgspec.DecodeError, KeyError, UnicodeError, RecursionError):
        return None
    if table.num_rows != len(offsets) - 1 or any(column.null_count for column in table.columns):
        return None
    return Parsed(used, table, lambda: np.column_stack([offsets[:-1], offsets[1:]]))


def is_stamped(head: bytes) -> bool:
    """Whether a log's entries begin with a time."""
    return bool(
        mask(
            pc.match_substring_regex(texts_of(pa.array(head[:4096].split(b"\n")), {}), _STAMPED)
        ).any()
    )


class TextLog(BlockParser):
    is_log = True

    def __init__(self, stamped: bool, options: ReadOptions) -> None:
        self._decoder, self._multiline = TextDecoder(options), options.multiline
        self._stamped, self.hints = stamped, self._decoder.hints

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used = whole_lines(buffer, final)
        entries, offsets = line_column(buffer, used)
        if self._multiline and used:
            starts = np.union1d(offsets[:1], offsets[:-1][self._begins_entry(entries)])
            # The last entry may have lines still to come.
            is_ended = final or used - starts[-1] > LONGEST_ENTRY
            offsets = np.append(starts, offsets[-1]) if is_ended else starts
            entries, used = column_at(buffer, offsets), int(offsets[-1])
        entries, spans = filled_lines(entries, offsets)
        if self._multiline:
            entries = pc.replace_substring(entries, "\r\n", "\n")
        return Parsed.of(used, spans, self._decoder.decode_column(entries, fields))

    def _begins_entry(self, lines: pa.Array) -> Mask:
        if (pattern := self._decoder.pattern) is not None:
            texts = [line.decode(errors="replace").rstrip("\r\n") for line in lines.to_pylist()]
            matches = pattern.search(pa.array(texts, pa.string()))
            return matches.is_matched | matches.is_slow
        if self._stamped:
            return mask(pc.match_substring_regex(texts_of(lines, {}), _STAMPED))
        return ~mask(pc.match_substring_regex(lines, _TRACE))


def filled_lines(lines: pa.Array, offsets: Integers) -> tuple[pa.Array, Integers]:
    """The lines that are not blank, and their spans."""
    spans = np.column_stack([offsets[:-1], offsets[1:]])
    first_bytes = np.frombuffer(lines.buffers()[2], np.uint8)[offsets[:-1]]
    suspects = np.flatnonzero(first_bytes <= 32)
    blank = suspects[mask(pc.match_substring_regex(lines.take(suspects), r"^[\s\x1a\x00]*$"))]
    if not len(blank):
        return lines, spans
    return lines.take(np.delete(np.arange(len(spans)), blank)), np.delete(spans, blank, axis=0)
