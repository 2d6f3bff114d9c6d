"""JSON that is not one record a line: an array, GeoJSON, or indented objects in a row."""

import re

import msgspec
import numpy as np

from streamcore.runtime import Fields

from ...arrays import Integers
from ...decoders.json import JsonDecoder
from .blocks import BlockFormat, Parsed
from .scan import scan_json

_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"\s*:\s*\[(?=\s*[{\]])|"(?:[^"\\]|\\.)*"|[\[\]{}]')


def is_json_lines(head: bytes) -> bool:
    """Whether two of the first lines, and at least a third of them, are whole values."""
    lines = [line for line in head.split(b"\n", 40)[:40] if line.strip()]
    whole = sum(line.lstrip()[:1] in b"{[" and _is_value(line) for line in lines)
    indent = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    opens_document = bool(lines) and lines[0].strip() in (b"[", b"{") and not indent
    return whole >= 2 and 3 * whole >= len(lines) and not opens_document


def _is_value(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.replace(b"NaN", b"0"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


class JsonDocument(BlockFormat):
    by_line, hints = False, JsonDecoder.hints

    def __init__(self, is_array: bool, start: int) -> None:
        self._decoder, self._is_array, self._start = JsonDecoder(), is_array, start

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        spans = _values(buffer, final, len(buffer) // 2 + 1)
        used = int(spans[-1, 1]) if len(spans) else 0
        values = [buffer[start:stop] for start, stop in spans.tolist()]
        parsed = Parsed.of(used, spans, self._decoder.decode(values, fields))
        rest = buffer[used:].strip(b" \t\r\n,\x1a")
        if final and (rest[1:] if self._is_array else rest and not self._start):
            trailing = used, len(buffer), "there is text after the end of the JSON"
            failures = [*parsed.failures, trailing]
            return Parsed(len(buffer), parsed.records, parsed.spans, failures)
        return parsed


def _values(buffer: bytes, final: bool, most: int) -> Integers:
    spans = np.empty((most, 2), np.int64)
    return spans[: scan_json(np.frombuffer(buffer, np.uint8), final, spans)]


def records_start(head: bytes) -> int:
    """Within an array, or one object around an array of records; else 0."""
    if head.lstrip().startswith(b"["):
        return head.index(b"[") + 1
    if len(_values(head, False, 2)) > 1:
        return 0
    depth, arrays = 0, {}
    for token in _TOKEN.finditer(head):
        if depth == 1 and len(token[0]) > 1 and token[0].endswith(b"["):
            arrays[token[0].split(b'"')[1]] = token.end()
        depth += (token[0][-1] in b"[{") - (token[0][-1] in b"]}")
    longest = max(
        arrays.values(), key=lambda start: len(_values(head[start:], True, 100)), default=0
    )
    return arrays.get(b"features", longest)
