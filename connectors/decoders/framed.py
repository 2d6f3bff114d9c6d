"""Values in the Schema Registry's wire format, which names the schema that wrote each one.

A frame is a zero and a four-byte id, or a one and a GUID. Protobuf adds the message type's place.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from streamcore import SourceError, StreamcoreError
from streamcore.runtime import Decoded, Decoder, Fields, Hints, ReadOptions
from streamcore.toolkit import as_text, flat

from . import descriptors
from .avro import AvroReader, avro_library
from .json import JsonDecoder
from .protobuf import ProtobufReader, message_at, message_named
from .registry import Registered, Registry

_FRAME_BYTES = {b"\0": 5, b"\1": 17}
_NAMES = {"avro": "Avro", "protobuf": "Protobuf", "json": "JSON"}
_UNFRAMED = "the value is not in the Schema Registry wire format"


class Reader(Protocol):
    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded: ...


#: Values by their rows, with their reader and the length of their frame; or why they have none.
Run: TypeAlias = tuple[list[int], Reader | str, int]


def open_avro(options: ReadOptions) -> Decoder:
    avro_library()
    return FramedDecoder(options, "avro")


def open_protobuf(options: ReadOptions) -> Decoder:
    return FramedDecoder(options, "protobuf")


class FramedDecoder(Decoder):
    """Fields are taken by name, whatever the schema. A value in another format is foreign.

    With no `format`, it is that of most of the first values.
    """

    hints = Hints(is_open=True)

    def __init__(self, options: ReadOptions, format: str | None) -> None:
        self.format, self._wanted = format, options.message
        self._files = (
            descriptors.from_file(options.descriptor)
            if options.descriptor and format == "protobuf"
            else []
        )
        self._registry = None if self._files else Registry(options)
        self._schemas: dict[bytes, Registered] = {}
        self._compiled: dict[bytes, Any] = {}
        self._readers: dict[Any, Reader] = {}
        if self._files and self._wanted:
            message_named(self._files, self._wanted)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        frames = _grouped([value[: _FRAME_BYTES.get(value[:1], 0)] for value in values])
        schemas = {frame: self._schema(frame) for frame in frames}
        self.format = self.format or _commonest_format(frames, schemas)
        tables, order, failures = [], list[int](), dict[int, str]()
        for frame, framed in frames.items():
            for rows, reader, start in self._runs(frame, schemas[frame], framed, values):
                if isinstance(reader, str):
                    failures |= dict.fromkeys(rows, reader)
                    continue
                table, failed = reader.decode([values[row][start:] for row in rows], fields)
                failures |= {rows[at]: cause for at, cause in failed.items()}
                order += (
                    [row for at, row in enumerate(rows) if at not in failed] if failed else rows
                )
                tables.append(table)
        if not tables:
            return Decoded(
                pa.table({name: pa.nulls(0) for name in fields.names} if fields else {}), failures
            )
        return Decoded(tables[0] if len(tables) == 1 else _joined(tables, order), failures)

    def _schema(self, frame: bytes) -> Registered | None:
        is_whole = len(frame) == _FRAME_BYTES.get(frame[:1])
        if (
            is_whole
            and self._registry
            and frame not in self._schemas
            and (found := self._registry.schema(frame[1:]))
        ):
            self._schemas[frame] = found
        return self._schemas.get(frame)

    def _runs(
        self, frame: bytes, schema: Registered | None, rows: list[int], values: Sequence[bytes]
    ) -> list[Run]:
        if self._files and not frame:
            return [(rows, self._reader_of(message_named(self._files, self._wanted)), 0)]
        if len(frame) != _FRAME_BYTES.get(frame[:1]):
            return [(rows, _UNFRAMED, 0)]
        if self._files:
            files = self._files
        elif schema is None:
            return [(rows, "the registry has no schema with the value's id", 0)]
        elif schema.format != self.format:
            names = (_NAMES.get(str(name), name) for name in (schema.format, self.format))
            return [
                (
                    rows,
                    "the value is {}, and the topic is read as {} (see --format)".format(*names),
                    0,
                )
            ]
        elif schema.format != "protobuf":
            return [(rows, self._compile(frame, schema), len(frame))]
        else:
            files = self._compile(frame, schema)
        start = len(frame)
        places = _grouped(
            [
                b"\0" if (v := values[row])[start : start + 1] == b"\0" else _place(v, start)
                for row in rows
            ]
        )
        return [
            ([rows[at] for at in own], self._reader_at(files[-1], place), start + len(place))
            for place, own in places.items()
        ]

    def _compile(self, frame: bytes, schema: Registered) -> Any:
        if frame not in self._compiled:
            makers: Any = {
                "avro": AvroReader,
                "protobuf": descriptors.from_registry,
                "json": lambda _: JsonDecoder(),
            }
            try:
                self._compiled[frame] = makers[schema.format](schema)
            except StreamcoreError:
                raise
            except Exception as error:  # Neither library has an error type of its own.
                name = int.from_bytes(frame[1:]) if len(frame) == 5 else frame[1:].hex()
                raise SourceError(f"schema {name} of the registry is not usable: {error}") from None
        return self._compiled[frame]

    def _reader_at(self, file: Any, place: bytes) -> Reader | str:
        message = message_at(file, (_numbers(place)[1:] or [0]) if place else [-1])
        if message is None:
            return "the value names a message type that its schema lacks"
        if self._wanted not in (None, message.name, message.full_name):
            return "the value is of another type than --message"
        return self._reader_of(message)

    def _reader_of(self, message: Any) -> Reader:
        if message not in self._readers:
            self._readers[message] = ProtobufReader(message)
        return self._readers[message]


def _commonest_format(
    frames: dict[bytes, list[int]], schemas: dict[bytes, Registered | None]
) -> str | None:
    formats = Counter(dict.fromkeys(_NAMES, 0))  # Their order breaks a tie.
    for frame, schema in schemas.items():
        if schema is not None:
            formats[schema.format] += len(frames[frame])
    return formats.most_common(1)[0][0] if formats.total() else None


def _grouped(keys: list[bytes]) -> dict[bytes, list[int]]:
    if len(set(keys)) == 1:
        return {keys[0]: list(range(len(keys)))}
    groups: dict[bytes, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return groups


def _place(value: bytes, start: int) -> bytes:
    """A count, and so many indexes. Empty if they are malformed."""
    head = value[start : start + 64]
    ends = [at + 1 for at, byte in enumerate(head) if byte < 0x80]
    count = _numbers(head[: ends[0]])[0] if ends else -1
    return head[: ends[count]] if 0 <= count < len(ends) else b""


def _numbers(data: bytes) -> list[int]:
    """Zigzag varints."""
    numbers, value, shift = [], 0, 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(value >> 1 ^ -(value & 1))
            value = shift = 0
    return numbers


def _joined(tables: list[pa.Table], order: list[int]) -> pa.Table:
    """In the order of their values. A field whose types disagree becomes text."""
    columns, places = {}, np.argsort(order)
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [flat(t[name]) if name in t.column_names else pa.nulls(len(t)) for t in tables]
        try:
            joined = pa.concat_tables(
                [pa.table({name: part}) for part in parts], promote_options="permissive"
            )[0]
        except pa.ArrowException:
            joined = pa.chunked_array(map(as_text, parts))
        columns[name] = joined.take(places)
    return pa.table(columns)
