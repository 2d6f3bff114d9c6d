"""A request's two encodings, each read into objects with the names of OTLP's Protobuf."""

import re
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from streamcore.toolkit import require

_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
_Unsigned = Annotated[int, msgspec.Meta(ge=0)]


class UnreadableError(Exception):
    """Its words are the same for each fault of a kind, since rejects are counted by them."""


class Encoding(ABC):
    @abstractmethod
    def request(self, data: bytes) -> Any: ...

    @abstractmethod
    def record(self, member: Any) -> Any:
        """One of a scope's `log_records`."""

    @abstractmethod
    def value(self, wrapped: Any) -> Any:
        """An `AnyValue` as JSON would hold it."""

    @abstractmethod
    def id(self, value: Any) -> str:
        """A trace's or a span's, in hex."""

    def attributes(self, pairs: Iterable[Any] | None) -> dict[str, Any]:
        return {pair.key: self.value(pair.value) for pair in pairs or ()}


class Protobuf(Encoding):
    def request(self, data: bytes) -> Any:
        # `LogsData` is the request's twin, and brings no service's code with it.
        kind = require("opentelemetry.proto.logs.v1.logs_pb2").LogsData
        try:
            return kind.FromString(data)
        except (require("google.protobuf.message").DecodeError, UnicodeError):
            raise UnreadableError("the request is not OTLP's Protobuf for logs") from None

    def record(self, member: Any) -> Any:
        return member

    def value(self, wrapped: Any) -> Any:
        match kind := wrapped.WhichOneof("value"):
            case "string_value" | "int_value" | "double_value" | "bool_value":
                return getattr(wrapped, kind)
            case "kvlist_value":
                return self.attributes(wrapped.kvlist_value.values)
            case "array_value":
                return [self.value(each) for each in wrapped.array_value.values]
            case "bytes_value":
                return b64encode(wrapped.bytes_value).decode()
        return None

    def id(self, value: Any) -> str:
        return str(value.hex())


class _Message(msgspec.Struct, rename="camel", gc=False):
    """Any field may be null, or left out."""


class _Value(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Array(_Message):
    values: list[_Value | None] | None = None


class _Pairs(_Message):
    values: list[_Pair] | None = None


class _Record(_Message):
    time_unix_nano: _Unsigned | None = None
    observed_time_unix_nano: _Unsigned | None = None
    #: Protobuf's own JSON printers write the name.
    severity_number: int | str | None = None
    severity_text: str | None = None
    body: _Value | None = None
    attributes: list[_Pair] | None = None
    trace_id: str | None = None
    span_id: str | None = None
    event_name: str | None = None


class _Described(_Message):
    """A resource or a scope."""

    name: str | None = None
    attributes: list[_Pair] | None = None


class _ScopeLogs(_Message):
    scope: _Described | None = None
    #: Each is decoded alone, so that a bad one costs no other.
    log_records: list[msgspec.Raw] | None = None


class _ResourceLogs(_Message):
    resource: _Described | None = None
    scope_logs: list[_ScopeLogs] | None = None


class _Request(_Message):
    resource_logs: list[_ResourceLogs] | None = None
    # Ignoring these, like other unknown fields, would drop a whole request in silence.
    resource_spans: msgspec.Raw = msgspec.Raw()
    resource_metrics: msgspec.Raw = msgspec.Raw()
    misspelt: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="resource_logs")


class Json(Encoding):
    """Protobuf's own JSON parser would take the hex ids for base64."""

    def __init__(self) -> None:
        # Not strict, since a 64-bit integer comes as a string or as a number.
        self._request = msgspec.json.Decoder(_Request, strict=False).decode
        self._record = msgspec.json.Decoder(_Record, strict=False).decode

    def request(self, data: bytes) -> Any:
        try:
            request = self._request(data.removeprefix(b"\xef\xbb\xbf") or b"{}")
        except _ERRORS as error:
            raise _unreadable("request", error) from None
        if not request.resource_logs and (request.resource_spans or request.resource_metrics):
            raise UnreadableError("the request holds traces or metrics, and no logs")
        if not request.resource_logs and request.misspelt:
            raise UnreadableError("OTLP's JSON has keys such as resourceLogs, not resource_logs")
        return request

    def record(self, member: Any) -> Any:
        try:
            return self._record(member)
        except _ERRORS as error:
            raise _unreadable("record", error) from None

    def value(self, wrapped: Any) -> Any:
        if wrapped is None:
            return None
        if wrapped.string_value is not None:
            return wrapped.string_value
        if wrapped.kvlist_value is not None:
            return self.attributes(wrapped.kvlist_value.values)
        if wrapped.array_value is not None:
            return [self.value(each) for each in wrapped.array_value.values or ()]
        others = wrapped.int_value, wrapped.double_value, wrapped.bool_value, wrapped.bytes_value
        return next((each for each in others if each is not None), None)

    def id(self, value: Any) -> str:
        return str(value.lower())


def _unreadable(what: str, error: Exception) -> UnreadableError:
    if isinstance(error, RecursionError):
        return UnreadableError(f"the {what} is nested too deeply")
    why = "the text is not UTF-8" if isinstance(error, UnicodeError) else str(error)
    why = re.sub(r"\[\d+\]| \(byte \d+\)", "", why)
    return UnreadableError(f"the {what} is not OTLP's JSON: {why}")
