"""The recording format: a heading, then a line of JSON for each message. See docs/formats.md."""

from typing import Annotated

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


def heading(topic: str) -> bytes:
    return msgspec.json.encode(Heading(VERSION, topic)) + b"\n"


def topic_of(first_line: bytes, name: str) -> str:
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
    rows = zip(
        messages["_timestamp"].cast(pa.int64()).to_pylist(),
        *(c.to_pylist() for c in columns),
        strict=True,
    )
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


def joined(text: str | None, binary: bytes | None) -> bytes | None:
    return binary if text is None else text.encode()


def _split(data: bytes | None) -> tuple[str | None, bytes | None]:
    try:
        return None if data is None else data.decode(), None
    except UnicodeDecodeError:
        return None, data
