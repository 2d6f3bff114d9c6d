"""Values that are JSON objects."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from streamcore.runtime import Decoded, Decoder, Fields, Hints, ReadOptions
from streamcore.toolkit import as_record, column_of, table_of, uncoloured

NOT_UTF8 = "the text is not UTF-8 (name its encoding with --encoding)"
MALFORMED = "the JSON is malformed"
JOURNAL_MESSAGE = "MESSAGE"
_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)


class JsonDecoder(Decoder):
    hints = Hints(is_open=True)

    def __init__(self, options: ReadOptions | None = None) -> None:
        self._decode = msgspec.json.Decoder().decode

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        if values and values[0][:1] == b"\0":
            values = list(map(_unframed, values))
        if fields is not None and JOURNAL_MESSAGE not in fields.names:
            for fast_way in (_number_table, _uniform_table):
                if (table := fast_way(values, fields)) is not None:
                    return Decoded(table, {})
        records, failures = [], {}
        record: Any
        for index, value in enumerate(values):
            try:
                record = as_record(self._decode(value))
            except _ERRORS:
                record = _second_try(value)
            if fields and fields.text and record in (None, MALFORMED):
                record = {fields.text: _line(value)}
            if isinstance(record, dict):
                if JOURNAL_MESSAGE in record:
                    record[JOURNAL_MESSAGE] = journal_text(record[JOURNAL_MESSAGE])
                records.append(record)
            else:
                failures[index] = record or "the JSON is not an object"
        return Decoded(table_of(records, fields and fields.names), failures)


def journal_text(value: Any) -> Any:
    """journald writes a message that is not printable as an array of its bytes."""
    if isinstance(value, list) and all(type(each) is int and 0 <= each < 256 for each in value):
        return bytes(value).decode(errors="backslashreplace")
    return value


def _line(value: bytes) -> str:
    """Such as a panic, which a program writes past its logger."""
    line = pa.array([value.decode(errors="backslashreplace").strip("\0\r\n")])
    return str(uncoloured(line)[0].as_py())


def _unframed(value: bytes) -> bytes:
    """Without the id of its JSON Schema, which reading has no need of."""
    return value[5:] if value[:1] == b"\0" and value[5:6] in (b"{", b"[") else value


def _second_try(value: bytes) -> Any:
    """The record, or a cause. Python's parser also takes the NaN that Python's writer puts out."""
    try:
        return as_record(json.loads(_unframed(value).decode("utf-8-sig")))
    except UnicodeDecodeError:
        return NOT_UTF8
    except RecursionError:
        return "the JSON is nested too deeply"
    except ValueError:
        return MALFORMED


def _number_table(values: Sequence[bytes], fields: Fields) -> pa.Table | None:
    """None unless every named field is a number, at the top level of every value.

    Each number is freed as soon as it is copied, which shows in the rate of a Kafka ingest.
    """
    names = fields.names
    if not names or any(name not in fields.numbers or "." in name for name in names):
        return None
    if (plan := _plan(names, float)) is None:
        return None
    rows = map(msgspec.structs.astuple, map(plan[0], values))
    try:
        numbers = np.fromiter(chain.from_iterable(rows), float, len(values) * len(names))
    except _ERRORS:
        return None
    return pa.table(list(numbers.reshape(-1, len(names)).T.copy()), names=list(names))


def _uniform_table(values: Sequence[bytes], fields: Fields) -> pa.Table | None:
    """None unless every value has all the named fields. The others are skipped."""
    if (plan := _plan(names := fields.names, Any)) is None:
        return None
    decode, getters = plan
    try:
        structs = list(map(decode, values))
    except _ERRORS:
        return None
    return pa.table([column_of(list(map(get, structs))) for get in getters], names=list(names))


@lru_cache(maxsize=16)
def _plan(names: tuple[str, ...], kind: Any) -> tuple[Any, list[Any]] | None:
    """A decoder into nested structs with just these fields, and a getter for each."""
    tree: dict[str, Any] = {}
    getters = []
    for name in names:
        if any(other.startswith(f"{name}.") for other in names) or not name.isprintable():
            return None
        node, attributes = tree, []
        for key in name.split("."):
            child = node.setdefault(key, {})
            attributes.append(f"f{list(node).index(key)}")
            node = child
        getters.append(attrgetter(".".join(attributes)))
    try:
        return msgspec.json.Decoder(_struct(tree, kind)).decode, getters
    except ValueError:  # A name with a quote or a backslash.
        return None


def _struct(tree: dict[str, Any], kind: Any) -> Any:
    if not tree:
        return kind
    keys = {f"f{index}": key for index, key in enumerate(tree)}
    fields = [(attribute, _struct(tree[key], kind)) for attribute, key in keys.items()]
    return msgspec.defstruct("Record", fields, rename=keys, gc=False)
