"""What a log shipper sends: lines, or JSON records, each of which may wrap a line."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamcore.runtime import Decoded, Decoder, Fields, ReadOptions
from streamcore.toolkit import as_text, column_of, uncoloured

from .log_objects import object_in
from .logs import Lines, as_records, from_objects, hints_for, layouts_named, split_lines, unwrapped
from .text import texts_of

_EXCEPTION = "exception.type", "exception.message", "exception.stacktrace"


class ShippedDecoder(Decoder):
    """The line is split by `--layout`, as it would be in its own file."""

    #: For these the record's value stands, as a container's time does. For others, the line's.
    standing: tuple[str, ...] = ("time", "level")

    def __init__(self, options: ReadOptions) -> None:
        is_named = options.layout not in (None, "none", "container")
        self._layout = str(options.layout) if is_named else "auto"
        self._layouts, self.hints = layouts_named(self._layout), hints_for(self._layout)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        failures: dict[int, str] = {}
        texts = texts_of(pa.array(values, pa.binary()), failures).drop_null()
        objects = [
            object_in(value) if value[:1] == b"{" else {}
            for at, value in enumerate(values)
            if at not in failures
        ]
        outer = from_objects(objects, "journald" if self._layout == "journald" else "json")
        entries = self._joined(outer, self._wrapped(outer, texts))
        self.hints = hints_for(self._layout, entries)
        return Decoded(as_records(entries, fields, self.hints.apart), failures)

    def _wrapped(self, outer: Lines, texts: pa.Array) -> Lines:
        messages = uncoloured(pc.ascii_rtrim(outer.column("message"), "\r\n"))
        lines = split_lines(pc.if_else(outer.is_matched, messages, texts), self._layouts)
        # A record's line that fits no layout is read as what a program wrote in a container.
        tags = pc.if_else(outer.is_matched & ~lines.is_matched, "F", lines.column("tag"))
        return unwrapped(lines._replace(columns=lines.columns | {"tag": tags}))

    def _joined(self, outer: Lines, inner: Lines) -> Lines:
        records = outer.objects or []
        columns = {"message": _with_exceptions(inner.columns["message"], records)}
        for name in dict.fromkeys([*outer.columns, *inner.columns]):
            if name not in columns:
                # A layout's column hides the records' field of that name, so it takes that in.
                own = outer.columns[name] if name in outer.columns else _field(records, name)
                either = own, inner.column(name)
                columns[name] = pc.coalesce(*(either if name in self.standing else either[::-1]))
        objects = [
            record | line | {name: record[name] for name in self.standing if name in record}
            if line
            else record
            for record, line in zip(records, inner.objects or [{}] * len(records), strict=True)
        ]
        return Lines(columns, outer.is_matched | inner.is_matched, objects)


def _field(records: list[dict[str, Any]], name: str) -> pa.Array:
    return as_text(column_of([record.get(name) for record in records]))


def _with_exceptions(messages: pa.Array, records: list[dict[str, Any]]) -> pa.Array:
    """So that a new error under an old message is a new pattern."""
    rows = [row for row, record in enumerate(records) if not record.keys().isdisjoint(_EXCEPTION)]
    if not rows:
        return messages
    texts = messages.to_pylist()
    for row in rows:
        kind, words, trace = (str(records[row].get(name) or "").rstrip() for name in _EXCEPTION)
        # Most traces name their exception themselves.
        heading = "" if kind in trace and words in trace else ": ".join(filter(None, (kind, words)))
        texts[row] = "\n".join(filter(None, (texts[row], heading, trace)))
    return pa.array(texts, pa.string())
