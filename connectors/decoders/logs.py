"""Log lines split into their time, level and message, by the table in `layouts.py`."""

from collections.abc import Callable, Sequence
from http.client import responses
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcore import UsageError
from streamcore.runtime import Decoded, Decoder, Fields, Hints
from streamcore.toolkit import (
    Pairs,
    Stamps,
    as_text,
    column_of,
    flat,
    is_ascii,
    mask,
    match_field,
    table_of,
    uncoloured,
)

from ..arrays import Integers, Mask
from .layouts import INNER, JSON_KEYS, LAYOUTS, LEVEL_CODES, ORIGINS, SEVERITIES
from .log_objects import object_in, usual_fields
from .text import texts_of

_MOST_PAIRS = 200
_IN_LOGFMT = "time", "level", "status", "host", "program", "service"


class Lines(NamedTuple):
    """Text columns, of which there is always `message`: for a line that fits no layout, all of it."""

    columns: dict[str, pa.Array]
    is_matched: Mask
    #: The JSON object of each, or an empty one.
    objects: list[dict[str, Any]] | None = None

    def take(self, rows: Integers) -> "Lines":
        objects = self.objects and [self.objects[row] for row in rows.tolist()]
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Lines(columns, self.is_matched[rows], objects)

    def first(self, count: int) -> "Lines":
        columns = {name: column[:count] for name, column in self.columns.items()}
        return Lines(columns, self.is_matched[:count], self.objects and self.objects[:count])

    def has(self, name: str) -> bool:
        return name in self.columns and bool(self.columns[name].null_count < len(self.is_matched))

    def column(self, name: str) -> pa.Array:
        is_known = name in self.columns
        return self.columns[name] if is_known else pa.nulls(len(self.is_matched), pa.string())


def layouts_named(name: str) -> list[str]:
    """Those to try on each line. Any log may have plain lines among its own."""
    if name != "auto" and name not in LAYOUTS:
        raise UsageError(
            f"--layout must be auto, none or one of {', '.join(LAYOUTS)}; not {name!r}"
        )
    return list(LAYOUTS) if name == "auto" else list(dict.fromkeys([name, "plain"]))


def split_lines(texts: pa.Array, layouts: Sequence[str], is_sure: bool = False) -> Lines:
    """Each by the first of these layouts that it fits. If it `is_sure`, the log has the first."""
    if not is_ascii(texts):
        texts = pc.replace_substring(
            texts, "\u00a0", " "
        )  # As pasting from a web page leaves them.
    lines = Lines({"message": texts}, mask(texts.is_null()))
    for name in layouts:
        for pattern in (*LAYOUTS[name].lines, *LAYOUTS[name].others * is_sure) or [None]:
            if lines.is_matched.all():
                break
            rest = texts.filter(~lines.is_matched) if lines.is_matched.any() else texts
            found = _by_pattern(rest, pattern, name) if pattern else _by_shape(rest, name)
            if found.is_matched.any():
                lines = _overlaid(lines, found, ~lines.is_matched)
    return lines._replace(is_matched=lines.is_matched & mask(texts.is_valid()))


def from_objects(objects: list[dict[str, Any]], layout: str) -> Lines:
    columns = usual_fields(objects, is_journal=layout == "journald")
    if layout == "docker":  # A long line comes in parts, of which only the last has its end.
        columns["tag"] = pc.if_else(pc.ends_with(columns["message"], "\n"), "F", "P")
        columns["message"] = pc.ascii_rtrim(columns["message"], "\r\n")
        columns["stream"] = as_text(column_of([record.get("stream") for record in objects]))
    return _with_levels(Lines(columns, np.array(list(map(bool, objects)), bool), objects))


def unwrapped(entries: Lines) -> Lines:
    """A container's entries, split again by what its program wrote. The container's time stands."""
    if not entries.has("tag"):
        return entries
    are_wrapped = mask(entries.column("tag").is_valid())
    inner = split_lines(uncoloured(entries.columns["message"].filter(are_wrapped)), INNER)
    level = pc.coalesce(inner.column("level"), Stamps.of(inner.columns["message"]).levels)
    columns = {name: c for name, c in inner.columns.items() if name not in ("time", "stream")}
    inner = Lines(columns | {"level": level}, np.ones(len(level), bool), inner.objects)
    return _overlaid(entries, inner, are_wrapped)


def as_records(entries: Lines, fields: Fields | None, apart: Sequence[str]) -> pa.Table:
    """The layout's fields, and any others that the entries have."""
    columns = {name: entries.column(name) for name in ("message", "time", *apart)}
    columns |= {
        name: column
        for name, column in entries.columns.items()
        if name not in ("tag", "priority") and (fields or column.null_count < len(column))
    }
    if fields is None:
        others = _other_fields(entries, None)
        return pa.table(columns | {n: c for n, c in others.items() if not match_field(n, columns)})
    own = {name: columns[at] for name in fields.names if (at := match_field(name, columns))}
    others = _other_fields(entries, [name for name in fields.names if name not in own])
    found = {name: own[name] if name in own else others[name] for name in fields.names}
    if fields.text in found and not entries.is_matched.all():
        text = as_text(flat(found[fields.text]))
        found[fields.text] = pc.if_else(entries.is_matched, text, columns["message"])
    return pa.table(found)


def _other_fields(entries: Lines, names: list[str] | None) -> dict[str, Any]:
    """Those of the JSON objects; or where those have none, the `name=value` pairs in the messages."""
    if names == []:
        return {}
    table = table_of(entries.objects or [{}] * len(entries.is_matched), names)
    found = dict(zip(table.column_names, table.columns, strict=True))
    if entries.objects and all(entries.objects):
        return found
    pairs = Pairs.of(entries.columns["message"])
    for name in pairs.names[:_MOST_PAIRS] if names is None else names:
        if name not in found or found[name].null_count == pairs.line_count:
            found[name] = pairs.column(name)
    return found


def hints_for(layout: str, sample: Lines | None = None) -> Hints:
    apart = LAYOUTS[layout].apart if layout in LAYOUTS else ("level", "status")
    is_timed = sample is None or sample.has("time")
    known = (name for name in ORIGINS if sample is None or sample.has(name))
    return Hints("message", "time" if is_timed else None, True, apart=apart, kept=tuple(known))


def mismatch(layout: str) -> str:
    return f"the line does not fit the layout {layout} (to join it to the one before, give --multiline; to describe it, --pattern)"


class LogDecoder(Decoder):
    """For messages, each of which is one entry. One that fits no layout is all message."""

    def __init__(self, layout: str) -> None:
        self._layout, self._layouts = layout, layouts_named(layout)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        failures: dict[int, str] = {}
        texts = texts_of(pa.array(values, pa.binary()), failures).drop_null()
        entries = unwrapped(split_lines(texts, self._layouts, self._layout != "auto"))
        self.hints = hints_for(self._layout, entries)
        return Decoded(as_records(entries, fields, self.hints.apart), failures)


def _by_pattern(texts: pa.Array, pattern: str, layout: str) -> Lines:
    found = pc.extract_regex(texts, pattern)
    columns = {field.name: pc.struct_field(found, field.name) for field in found.type}
    for name in columns.keys() - {"message"}:  # RE2 gives an unused group as empty.
        columns[name] = pc.if_else(pc.equal(columns[name], ""), None, columns[name])
    is_matched = mask(found.is_valid())
    if layout == "syslog":  # A level, where the host would be, shows a plain log.
        hosts = columns["host"].dictionary_encode()
        are_levels = Stamps.of(hosts.dictionary).levels.is_valid().take(hosts.indices)
        is_matched = is_matched & ~mask(are_levels)
    elif layout == "access":
        # Numbers all look alike to a distance, so the status is in the message in words too.
        words = _mapped(columns["status"], _spelt_status)
        parts = (
            [columns["message"]] if "message" in columns else [columns["method"], columns["path"]]
        )
        columns["message"] = pc.binary_join_element_wise(
            *parts, words, " ", null_handling="replace"
        )
    return _with_levels(Lines({"message": texts} | columns, is_matched))


def _spelt_status(code: str) -> str:
    return f"{code} {responses.get(int(code), '')}" if code.isdecimal() else code


def _by_shape(texts: pa.Array, layout: str) -> Lines:
    if layout == "plain":
        times, levels, are_stamped = Stamps.of(texts)
        return Lines({"message": texts, "time": times, "level": levels}, are_stamped)
    if layout != "logfmt":
        return _as_json(texts, layout)
    pairs = Pairs.of(texts)
    columns = {name: pairs.column(*JSON_KEYS[name]) for name in _IN_LOGFMT}
    return Lines({"message": texts} | columns, pairs.are_logfmt)


def _as_json(texts: pa.Array, layout: str) -> Lines:
    objects: list[dict[str, Any]] = [{}] * len(texts)
    if not len(rows := np.flatnonzero(mask(pc.starts_with(texts, "{")))):
        return Lines({}, np.zeros(len(texts), bool))
    marks = set(LAYOUTS[layout].marks)
    for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
        record = object_in(text)
        objects[row] = record if marks <= record.keys() else {}
    return from_objects(objects, layout)


def _with_levels(lines: Lines) -> Lines:
    named = _mapped(lines.column("level"), lambda level: LEVEL_CODES.get(level, level))
    severities = _mapped(
        lines.column("priority"),
        lambda n: SEVERITIES[int(n) % 8] if n.isdecimal() and len(n) < 4 else n,
    )
    return lines._replace(columns=lines.columns | {"level": pc.coalesce(named, severities)})


def _mapped(column: pa.Array, function: Callable[[str], str]) -> pa.Array:
    coded = column.dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _overlaid(lines: Lines, found: Lines, were_tried: Mask) -> Lines:
    """`found` has a row for each of the lines that were tried."""
    rows = np.flatnonzero(were_tried)[found.is_matched]
    is_found = np.zeros(len(were_tried), bool)
    is_found[rows] = True
    columns, objects = dict(lines.columns), lines.objects
    for name, column in found.columns.items():
        own = column if is_found.all() else column.filter(found.is_matched)
        columns[name] = (
            own if is_found.all() else pc.replace_with_mask(lines.column(name), is_found, own)
        )
    if found.objects is not None:
        objects = list(objects or [{}] * len(is_found))
        for row, place in zip(
            rows.tolist(), np.flatnonzero(found.is_matched).tolist(), strict=True
        ):
            objects[row] = (
                objects[row] | found.objects[place] if objects[row] else found.objects[place]
            )
    return Lines(columns, lines.is_matched | is_found, objects)
