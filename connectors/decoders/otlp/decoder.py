"""A request split into flat JSON records, which are then read as any shipper's are."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from streamcore.runtime import ReadOptions, Split

from ..shipped import ShippedDecoder
from .encodings import Encoding, Json, Protobuf, UnreadableError
from .signs import is_protobuf, is_request

_ENCODE = msgspec.json.Encoder().encode
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEVELS = "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"
_NUMBERED_LEVELS = 4
_ALIASES = {
    "service": ("service.name",),
    "host": ("host.name",),
    "status": ("http.response.status_code", "http.status_code"),
}
# Each record repeats its resource's attributes, so a small request could flatten to gigabytes.
_MOST_BYTES, _ALWAYS_ALLOWED, _MOST_GROWTH = 256 << 20, 16 << 20, 100


class OtlpDecoder(ShippedDecoder):
    """`otlp_json` and `otlp_proto` name the encoding, and under `otlp` each request shows its own.

    If it `keeps_others`, a value that is not plainly a request is a line of the log.
    """

    standing = "time", "level", "status", "service", "host"

    def __init__(self, options: ReadOptions, keeps_others: bool = False) -> None:
        super().__init__(options)
        self._json, self._protobuf, self._keeps_others = Json(), Protobuf(), keeps_others
        named = {"otlp_json": self._json, "otlp_proto": self._protobuf}
        self._encoding = named.get(options.format or "")

    def split(self, values: Sequence[bytes]) -> Split:
        split = Split([], [], {})
        for index, value in enumerate(values):
            for part, cause in self._parts(value):
                if cause is not None:
                    split.failures[len(split.parts)] = cause
                split.parts.append(part)
                split.origins.append(index)
        return split

    def _parts(self, value: bytes) -> list[tuple[bytes, str | None]]:
        """Each with its fault, if it has one."""
        if self._keeps_others and not is_request(value):
            return [(value, None)]
        encoding = self._encoding or (self._protobuf if is_protobuf(value) else self._json)
        room = min(_MOST_BYTES, _ALWAYS_ALLOWED + _MOST_GROWTH * len(value))
        parts: list[tuple[bytes, str | None]] = []
        try:
            for member, shared in _members(encoding.request(value), encoding):
                parts.append(part := _part(member, shared, encoding))
                if (room := room - len(part[0])) < 0:
                    break
        except UnreadableError as error:
            return [(value, str(error))]
        except RecursionError:
            return [(value, "the request is nested too deeply")]
        if room < 0:
            return [(value, "the records are too large, once each has its resource's attributes")]
        return parts


def _members(request: Any, encoding: Encoding) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each record, with the fields that its resource and its scope give it."""
    for of_resource in request.resource_logs or ():
        resource = of_resource.resource
        outer = encoding.attributes(resource and resource.attributes)
        for of_scope in of_resource.scope_logs or ():
            if not of_scope.log_records:
                continue
            scope = of_scope.scope
            shared = outer | encoding.attributes(scope and scope.attributes)
            if scope and scope.name:
                shared["scope"] = scope.name
            for member in of_scope.log_records:
                yield member, shared


def _part(member: Any, shared: dict[str, Any], encoding: Encoding) -> tuple[bytes, str | None]:
    try:
        return _ENCODE(_flat(encoding.record(member), shared, encoding)), None
    except UnreadableError as error:
        return bytes(member), str(error)
    except OverflowError:  # Only JSON can hold such a number.
        return bytes(member), "the record's time is out of range"


def _flat(record: Any, shared: dict[str, Any], encoding: Encoding) -> dict[str, Any]:
    body, observed = encoding.value(record.body), _time(record.observed_time_unix_nano)
    if body is None:
        body = record.event_name or ""
    own = {
        # A structured body is unwrapped as a line of JSON is, which finds its message and fields.
        "message": body if isinstance(body, str) else _ENCODE(body).decode(),
        "time": _time(record.time_unix_nano) or observed,
        "level": record.severity_text or _level(record.severity_number),
        "observed_time": observed,
    }
    fields = shared | encoding.attributes(record.attributes)
    for name in own:
        if name in fields:
            fields[f"attributes.{name}"] = fields.pop(name)
    for alias, names in _ALIASES.items():
        for name in reversed(names):
            if name in fields:
                fields[alias] = fields[name]
    if record.trace_id:
        fields["trace_id"] = encoding.id(record.trace_id)
    if record.span_id:
        fields["span_id"] = encoding.id(record.span_id)
    if record.event_name:
        fields["event_name"] = record.event_name
    return own | fields


def _time(nanoseconds: int | None) -> datetime | None:
    return _EPOCH + timedelta(0, 0, nanoseconds // 1000) if nanoseconds else None


def _level(severity: int | str | None) -> str | None:
    """Each level has four numbers, as INFO has 9 to 12."""
    if isinstance(severity, str):
        if not (severity.isdecimal() and len(severity) <= 2):
            name = severity.removeprefix("SEVERITY_NUMBER_").rstrip("234")
            return name if name in _LEVELS else None
        severity = int(severity)
    place = ((severity or 0) - 1) // _NUMBERED_LEVELS
    return _LEVELS[place] if 0 <= place < len(_LEVELS) else None
