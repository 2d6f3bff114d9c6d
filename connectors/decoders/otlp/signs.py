"""Telling a request by its first bytes. This needs no library, and the request may be cut short."""

import re
from collections.abc import Iterator
from typing import NamedTuple

#: The tag of a Protobuf request's one field, which repeats.
RESOURCE_LOGS = 0x0A
# That of the scopes in a resource, and of the records in a scope.
_MEMBERS = 0x12
# A record's time, severity and observed time. Spans and metrics nest alike, but have none of these.
_ONLY_IN_LOGS = {0x09, 0x10, 0x59}
_VARINT, _SIZED, _FIXED_WIDTHS = 0, 2, {1: 8, 5: 4}
_LONGEST_VARINT = 10
# Protobuf's first tag is a newline and its length may be a brace, so a key must follow.
_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?[ \t\r\n]*\{[ \t\r\n]*(?:\}|"\w+")')
_REQUEST = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"resource(?:Logs|Spans|Metrics)"\s*:')


class WireField(NamedTuple):
    tag: int
    #: Where its value is. The end is past that of the data, if that is cut short.
    start: int
    stop: int


def is_request(data: bytes) -> bool:
    """Whether these bytes can be nothing else."""
    return _REQUEST.match(data) is not None or (is_protobuf(data) and _has_log_record(data))


def is_protobuf(request: bytes) -> bool:
    return request[:1] == b"\n" and not _OBJECT.match(request)


def wire_fields(data: bytes, start: int, stop: int) -> Iterator[WireField]:
    """Those of the message in `data[start:stop]`, for as long as they make sense."""
    while start < min(stop, len(data)):
        tag, start = _varint(data, start)
        if (kind := tag & 7) in _FIXED_WIDTHS:
            end = start + _FIXED_WIDTHS[kind]
        elif kind == _VARINT:
            end = _varint(data, start)[1]
        elif kind == _SIZED:
            size, start = _varint(data, start)
            end = start + size
        else:
            return
        yield WireField(tag, start, end)
        start = end


def _has_log_record(data: bytes) -> bool:
    def within(outer: Iterator[WireField], tag: int) -> Iterator[WireField]:
        for field in outer:
            if field.tag == tag:
                yield from wire_fields(data, field.start, field.stop)

    of_resources = within(wire_fields(data, 0, len(data)), RESOURCE_LOGS)
    of_records = within(within(of_resources, _MEMBERS), _MEMBERS)
    return any(field.tag in _ONLY_IN_LOGS for field in of_records)


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """The number and its end. One that has no end is taken to reach past the data."""
    number = 0
    for place, byte in enumerate(data[start : start + _LONGEST_VARINT]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, start + place + 1
    return number, len(data) + 1
