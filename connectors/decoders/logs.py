"""Log lines split into their time, level and message, by the table in `layouts.py`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from http.client import responses
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcore import UsageError
from streamcore.runtime import Decoded, Decoder, Fields, Hints
from streamcore.toolkit import as_text, column_of, flat, mask, match_field, table_of, uncoloured

from ..arrays import Integers, Mask
from .json import journal_text
from .layouts import INNER, JSON_KEYS, LAYOUTS, LEVEL, LEVEL_CODES, SEVERITIES
from .text import texts_of

_DECODE = msgspec.json.Decoder(dict[str, Any]).decode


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

    def column(self, name: str) -> pa.Array:
        return self.columns.get(name, pa.nulls(len(self.is_matched), pa.string()))


def layouts_named(name: str) -> list[str]:
    """Those to try on each line. Any log may have plain lines among its own."""
    if name != "auto" and name not in LAYOUTS:
        raise UsageError(
            f"--layout must be auto, none or one of {', '.join(LAYOUTS)}; not {name!r}"
        )
    return list(LAYOUTS) if name == "auto" else list(dict.fromkeys([name, "plain"]))


def split_lines(texts: pa.Array, layouts: Sequence[str]) -> Lines:
    """Each by the first of these layouts that it fits."""
    texts = pc.replace_substring(texts, "\u00a0", " ")  # As pasting from a web page leaves them.
    lines = Lines({"message": texts}, mask(texts.is_null()))
    for name in layouts:
        for pattern in LAYOUTS[name].lines or [None]:
            if lines.is_matched.all():
                break
            rest = texts.filter(~lines.is_matched)
            found = _by_pattern(rest, pattern) if pattern else _as_json(rest, name)
            if found.is_matched.any():
                lines = _overlaid(lines, _finished(found, name), ~lines.is_matched)
    return lines._replace(is_matched=lines.is_matched & mask(texts.is_valid()))


def from_objects(objects: list[dict[str, Any]], layout: str) -> Lines:
    values: dict[str, list[Any]] = {name: [None] * len(objects) for name in JSON_KEYS}
    for row, record in enumerate(objects):
        for name, paths in _paths(tuple(record)):
            found = (_at(record, path) for path in paths)
            values[name][row] = next((each for each in found if each is not None), None)
    messages, traces = values["message"], values.pop("trace")
    for row, record in enumerate(objects):
        if layout == "journald":
            messages[row] = journal_text(messages[row])
        if record and not isinstance(messages[row], str):
            messages[row] = msgspec.json.encode(messages[row] or record).decode()
        if isinstance(traces[row], str) and traces[row]:
            messages[row] += "\n" + traces[row]
    columns = {name: as_text(column_of(column)) for name, column in values.items()}
    if layout == "docker":  # A long line comes in parts, of which only the last has its end.
        columns["tag"] = pc.if_else(pc.ends_with(columns["message"], "\n"), "F", "P")
        columns["message"] = pc.ascii_rtrim(columns["message"], "\r\n")
        columns["stream"] = as_text(column_of([record.get("stream") for record in objects]))
    return _with_levels(Lines(columns, np.array(list(map(bool, objects)), bool), objects))


def unwrapped(entries: Lines) -> Lines:
    """A container's entries, split again by what its program wrote. The container's time stands."""
    are_wrapped = mask(entries.column("tag").is_valid())
    if not are_wrapped.any():
        return entries
    inner = split_lines(uncoloured(entries.columns["message"].filter(are_wrapped)), INNER)
    level = pc.coalesce(inner.column("level"), _plain_level(inner.columns["message"]))
    columns = {name: c for name, c in inner.columns.items() if name not in ("time", "stream")}
    inner = Lines(columns | {"level": level}, np.ones(len(level), bool), inner.objects)
    return _overlaid(entries, inner, are_wrapped)


def as_records(entries: Lines, fields: Fields | None, apart: Sequence[str]) -> pa.Table:
    """The layout's fields, and any others of a JSON log."""
    columns = {name: entries.column(name) for name in ("message", "time", *apart)}
    columns |= {
        name: column
        for name, column in entries.columns.items()
        if name not in ("tag", "priority") and (fields or column.null_count < len(column))
    }
    objects = entries.objects or [{}] * len(entries.is_matched)
    if fields is None:
        others = table_of(objects, None)
        names = [name for name in others.column_names if not match_field(name, columns)]
        return pa.table(columns | {name: others[name] for name in names})
    own = {name: columns[at] for name in fields.names if (at := match_field(name, columns))}
    others = table_of(objects, [name for name in fields.names if name not in own])
    found = {name: own[name] if name in own else others[name] for name in fields.names}
    if fields.text in found and not entries.is_matched.all():
        text = as_text(flat(found[fields.text]))
        found[fields.text] = pc.if_else(entries.is_matched, text, columns["message"])
    return pa.table(found)


def hints_for(layout: str, sample: Lines | None = None) -> Hints:
    apart = LAYOUTS[layout].apart if layout in LAYOUTS else ("level", "status")
    is_timed = sample is None or sample.column("time").null_count < len(sample.is_matched)
    return Hints("message", "time" if is_timed else None, is_open=True, apart=apart)


def mismatch(layout: str) -> str:
    return f"the line does not fit the layout {layout} (to join it to the one before, give --multiline; to describe it, --pattern)"


class LogDecoder(Decoder):
    """For messages, each of which is one entry. One that fits no layout is all message."""

    def __init__(self, layout: str) -> None:
        self._layout, self._layouts = layout, layouts_named(layout)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        failures: dict[int, str] = {}
        texts = texts_of(pa.array(values, pa.binary()), failures).drop_null()
        entries = unwrapped(split_lines(texts, self._layouts))
        self.hints = hints_for(self._layout, entries)
        return Decoded(as_records(entries, fields, self.hints.apart), failures)


def _by_pattern(texts: pa.Array, pattern: str) -> Lines:
    found = pc.extract_regex(texts, pattern)
    columns = {field.name: pc.struct_field(found, field.name) for field in found.type}
    for name in columns.keys() - {"message"}:  # RE2 gives an unused group as empty.
        columns[name] = pc.if_else(pc.equal(columns[name], ""), None, columns[name])
    return Lines({"message": texts} | columns, mask(found.is_valid()))


def _as_json(texts: pa.Array, layout: str) -> Lines:
    objects: list[dict[str, Any]] = [{}] * len(texts)
    if not len(rows := np.flatnonzero(mask(pc.starts_with(texts, "{")))):
        return Lines({}, np.zeros(len(texts), bool))
    marks = set(LAYOUTS[layout].marks)
    for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
        try:
            record = _DECODE(text)
        except (msgspec.DecodeError, RecursionError):
            continue
        objects[row] = record if marks <= record.keys() else {}
    return from_objects(objects, layout)


@lru_cache(maxsize=1024)
def _paths(keys: tuple[str, ...]) -> list[tuple[str, list[list[str]]]]:
    """For each field, where to look in an object with these keys."""
    return [
        (
            name,
            [[n] if n in keys else n.split(".") for n in names if {n, n.split(".")[0]} & set(keys)],
        )
        for name, names in JSON_KEYS.items()
    ]


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return None if isinstance(value, dict) else value


def _finished(lines: Lines, layout: str) -> Lines:
    message = lines.columns["message"]
    if layout == "plain":
        lines.columns["level"] = _plain_level(message)
    elif layout == "access":
        # Numbers all look alike in a message, so the status is put there in words too.
        words = _mapped(
            lines.columns["status"], lambda code: f"{code} {responses.get(int(code), '')}"
        )
        lines.columns["message"] = pc.binary_join_element_wise(message, words, " ")
    return _with_levels(lines) if LAYOUTS[layout].lines and layout != "plain" else lines


def _with_levels(lines: Lines) -> Lines:
    named = _mapped(lines.column("level"), lambda level: LEVEL_CODES.get(level, level))
    severities = _mapped(
        lines.column("priority"),
        lambda n: SEVERITIES[int(n) % 8] if n.isdecimal() and len(n) < 4 else n,
    )
    return lines._replace(columns=lines.columns | {"level": pc.coalesce(named, severities)})


def _plain_level(texts: pa.Array) -> pa.Array:
    found = pc.extract_regex(texts, LEVEL)
    return pc.binary_join_element_wise(*(pc.struct_field(found, name) for name in "abc"), "")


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
        own = column.filter(found.is_matched)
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
