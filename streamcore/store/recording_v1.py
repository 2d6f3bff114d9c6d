"""The recording format: a heading, then a line of JSON for each message. See docs/formats.md."""

from typing import Annotated, Any

import msgspec
import pyarrow as pa

from ..errors import DataError

MARK = b'{"streamcore_recording":'
VERSION = 1

Number = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class Heading(msgspec.Struct):
    streamcore_recording: int
    topic: str


class Header(msgspec.Struct, omit_defaults=True, gc=False):
    key: str
    value: str | None = None
    value_base64: bytes | None = None


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    """Bytes that are UTF-8 are written as text, and others in base64. With neither, they are null."""

    partition: Number
    offset: Number
    #: In milliseconds.
    timestamp: Number | None = None
    key: str | None = None
    key_base64: bytes | None = None
    value: str | None = None
    value_base64: bytes | None = None
    headers: tuple[Header, ...] = ()


_LINES = msgspec.json.Decoder(Line)


def heading(topic: str) -> bytes:
    return msgspec.json.encode(Heading(VERSION, topic)) + b"\n"


def recorded_topic(first_line: bytes, name: str) -> str | None:
    """None unless this is the heading of a recording."""
    if not first_line.startswith(MARK):
        return None
    try:
        if (version := msgspec.json.decode(first_line)["streamcore_recording"]) > VERSION:
            raise DataError(
                f"{name} is a recording of version {version}; this streamcore reads up to {VERSION}. Upgrade it"
            )
        return msgspec.json.decode(first_line, type=Heading).topic
    except (msgspec.DecodeError, UnicodeError, TypeError, RecursionError) as error:
        raise DataError(f"{name}:1: the recording's heading is damaged") from error


def lines_for(messages: pa.Table) -> bytes:
    """`messages` has the envelope's fields."""
    columns = [messages[name] for name in ("_partition", "_offset", "_key", "_value", "_headers")]
    times = messages["_timestamp"].cast(pa.int64())
    rows = zip(*(column.to_pylist() for column in (times, *columns)), strict=True)
    return msgspec.json.Encoder().encode_lines(
        Line(
            partition,
            offset,
            time,
            *_split(key),
            *_split(value),
            tuple(Header(header["key"], *_split(header["value"])) for header in headers or ()),
        )
        for time, partition, offset, key, value, headers in rows
    )


def recorded_message(text: bytes) -> tuple[Any, ...] | None:
    """A line's values for the fields of `ENVELOPE`, or None if it is damaged."""
    try:
        line = _LINES.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    key, value = _joined(line.key, line.key_base64), _joined(line.value, line.value_base64)
    headers = [(h.key, _joined(h.value, h.value_base64)) for h in line.headers]
    return line.partition, line.offset, line.timestamp, key, value, headers


def _joined(text: str | None, binary: bytes | None) -> bytes | None:
    return binary if text is None else text.encode()


def _split(data: bytes | None) -> tuple[str | None, bytes | None]:
    try:
        return None if data is None else data.decode(), None
    except UnicodeDecodeError:
        return None, data
