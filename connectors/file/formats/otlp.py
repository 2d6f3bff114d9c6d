"""Files of OpenTelemetry's log requests: finding where each request ends."""

import re
from typing import Literal, TypeAlias

import numpy as np

from streamcore import DataError
from streamcore.runtime import Fields, ReadOptions

from ...arrays import Integers
from ...decoders.otlp.decoder import OtlpDecoder
from ...decoders.otlp.signs import RESOURCE_LOGS, is_protobuf, is_request, wire_fields
from .blocks import BOM, LONGEST_RECORD, BlockError, BlockParser, Parsed, line_column, whole_lines
from .json_document import is_json_lines, value_spans
from .lines import filled_lines

#: JSON with a request on each line, or indented; requests that each follow their length; Protobuf.
Framing: TypeAlias = Literal["lines", "indented", "prefixed", "bare"]

OTLP_FORMATS = "otlp", "otlp_json", "otlp_proto"
_PREFIX = 4
_ZSTD = b"\x28\xb5\x2f\xfd"
_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[(?=\s*\{\s*\")")
_CUT_SHORT = "the request is cut short"


def is_otlp(head: bytes) -> bool:
    return is_request(head[_PREFIX if _is_prefixed(head) else array_opening(head) :])


def array_opening(head: bytes) -> int:
    """The length of what opens an array of requests, as `jq --slurp` writes one; or else 0."""
    return found.end() if (found := _ARRAY.match(head)) else 0


def framing_of(head: bytes, name: str) -> Framing:
    if _is_prefixed(head) and head[_PREFIX:].startswith(_ZSTD):
        raise DataError(
            f"{name} has each request compressed: turn off the file exporter's compression"
        )
    if _is_prefixed(head):
        return "prefixed"
    if is_protobuf(head):
        return "bare"
    if array_opening(head):
        return "indented"
    text = head.removeprefix(BOM).lstrip().replace(b"\r", b"\n")
    first, newline, _ = text.partition(b"\n")
    if not first.startswith(b"{"):
        raise DataError(f"{name} is not OTLP: it begins as neither its JSON nor its Protobuf does")
    is_lines = not newline or first.rstrip().endswith(b"}") or is_json_lines(text)
    return "lines" if is_lines else "indented"


class OtlpRequests(BlockParser):
    """A position is always between two requests."""

    is_log = has_batches = True

    def __init__(self, framing: Framing, options: ReadOptions) -> None:
        self._framing, self._follows = framing, options.follow
        self._decoder = OtlpDecoder(options)
        self.hints = self._decoder.hints
        self.by_line, self.is_binary = framing == "lines", framing in ("prefixed", "bare")

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used, spans = self._requests(buffer, final)
        split = self._decoder.split([buffer[start:stop] for start, stop in spans.tolist()])
        decoded = self._decoder.decode_parts(split, fields)
        self.hints, failures = self._decoder.hints, []
        # A follower that took half a request would lose its place among the rest.
        if final and not self._follows and used < len(buffer):
            if self.is_binary or buffer[used:].strip(b" \t\r\n\x1a,]"):
                failures.append((used, len(buffer), _CUT_SHORT))
            used = len(buffer)
        return Parsed.of_parts(used, spans, split, decoded, failures)

    def _requests(self, buffer: bytes, final: bool) -> tuple[int, Integers]:
        """Where the last whole one ends, and the span of each."""
        if self._framing == "lines":
            used = whole_lines(buffer, final)
            return used, filled_lines(*line_column(buffer, used))[1]
        if self._framing == "indented":
            spans = value_spans(buffer, False, len(buffer) // 2 + 1)
        else:
            spans = self._frames(buffer)
        return int(spans[-1, 1]) if len(spans) else 0, spans

    def _frames(self, buffer: bytes) -> Integers:
        spans, place = list[tuple[int, int]](), 0
        frame_at = _prefixed_frame if self._framing == "prefixed" else _bare_frame
        while place < len(buffer):
            if (frame := frame_at(buffer, place)) is None:
                if spans:  # The requests before the damage are still taken.
                    break
                raise BlockError(place, "the file is damaged: no request begins here")
            if frame[1] > len(buffer):
                break
            spans.append(frame)
            place = frame[1]
        return np.array(spans, np.int64).reshape(-1, 2)


def _is_prefixed(head: bytes) -> bool:
    return 0 < int.from_bytes(head[:_PREFIX]) <= LONGEST_RECORD


def _prefixed_frame(buffer: bytes, place: int) -> tuple[int, int] | None:
    start = place + _PREFIX
    size = int.from_bytes(buffer[place:start])
    return (start, start + size) if size <= LONGEST_RECORD else None


def _bare_frame(buffer: bytes, place: int) -> tuple[int, int] | None:
    """Each of a request's resources is itself a request, so a long one is read a part at a time."""
    if buffer[place] != RESOURCE_LOGS:
        return None
    return place, next(wire_fields(buffer, place, len(buffer))).stop
