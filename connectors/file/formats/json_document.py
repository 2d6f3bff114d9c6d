"""JSON that is not one record a line: an array, GeoJSON, or indented objects in a row."""

import re

import msgspec
import numpy as np

from streamcore import DataError, UsageError
from streamcore.runtime import Fields

from ...arrays import Integers
from ...decoders.json import JsonDecoder
from .blocks import BlockParser, Parsed
from .scan import scan_json

_TOKEN = re.compile(rb'"(?P<key>(?:[^"\\]|\\.)*)"(?:\s*:\s*(?P<keyed>[\[{]))?|[\[\]{}]')
_OBJECTS = re.compile(rb"\s*[{\]]")
_BRACKET = re.compile(rb"[\[{]")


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


class JsonDocument(BlockParser):
    by_line, hints = False, JsonDecoder.hints

    def __init__(self, is_array: bool, start: int) -> None:
        self._decoder, self._is_array, self._start = JsonDecoder(), is_array, start

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        spans = value_spans(buffer, final, len(buffer) // 2 + 1)
        used = int(spans[-1, 1]) if len(spans) else 0
        values = [buffer[start:stop] for start, stop in spans.tolist()]
        decoded = self._decoder.decode(values, fields and fields._replace(text=None))
        parsed = Parsed.of(used, spans, decoded)
        rest = buffer[used:].strip(b" \t\r\n,\x1a")
        if final and (rest[1:] if self._is_array else rest and not self._start):
            trailing = used, len(buffer), "there is text after the end of the JSON"
            failures = [*parsed.failures, trailing]
            return Parsed(len(buffer), parsed.records, parsed.spans, failures)
        return parsed


def value_spans(buffer: bytes, final: bool, most: int) -> Integers:
    spans = np.empty((most, 2), np.int64)
    return spans[: scan_json(np.frombuffer(buffer, np.uint8), final, spans)]


def find_records(head: bytes, name: str, asked: str | None) -> tuple[int, str | None]:
    """Where they start: within an array, or one object around an array, at that path; else at 0."""
    if head.lstrip().startswith(b"["):
        return head.index(b"[") + 1, None
    if asked is None and len(value_spans(head, False, 2)) > 1:
        _refuse_preamble(head, name)
        return 0, None
    if asked == ".":
        return 0, None
    arrays = _arrays_of_objects(head)
    if asked is not None:
        paths = {".".join(path): start for path, start in arrays.items()}
        if asked not in paths:
            found = ", ".join(list(paths)[:10]) or "none"
            raise UsageError(f"{name} has no array of objects at --records {asked}. It has {found}")
        return paths[asked], asked
    if ("features",) in arrays:
        return arrays["features",], None
    lengths = {path: len(value_spans(head[start:], True, 100)) for path, start in arrays.items()}
    # One object in a deep array is more likely a detail of a single event.
    likely = [path for path in arrays if len(path) == 1 or lengths[path] > 1]
    best = max(
        likely, key=lambda path: (len(path) == 1 and lengths[path] > 1, lengths[path]), default=None
    )
    return (0, None) if best is None else (arrays[best], ".".join(best))


def _refuse_preamble(head: bytes, name: str) -> None:
    """Behind a comment or a code fence, a whole array of records would pass for one record."""
    opening = _BRACKET.search(head)
    if opening is None or not head[: opening.start()].strip():
        return
    if find_records(head[opening.start() :], name, None)[0]:
        line = 1 + head.count(b"\n", 0, opening.start())
        raise DataError(
            f"{name}:{line}: there is text before the JSON, which begins on this line. Remove that text"
        )


def _arrays_of_objects(head: bytes) -> dict[tuple[str, ...], int]:
    """Those that are within no other array."""
    arrays: dict[tuple[str, ...], int] = {}
    path: list[str | None] = []
    for token in _TOKEN.finditer(head):
        key = None if token["key"] is None else token["key"].decode(errors="replace")
        mark = token["keyed"] or token[0]
        if mark in (b"]", b"}"):
            del path[-1:]
        elif mark in (b"[", b"{"):
            keys = [*path[1:], key]
            if (
                mark == b"["
                and None not in keys
                and _OBJECTS.match(head, token.end())
                and len(arrays) < 100
            ):
                arrays[tuple(map(str, keys))] = token.end()
            path.append(key if mark == b"{" else None)
    return arrays
