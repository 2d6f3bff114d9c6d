"""The records of a JSON log: which of their keys are the message, the time and the level."""

from functools import lru_cache
from typing import Any

import msgspec
import pyarrow as pa

from streamcore.toolkit import as_text, column_of

from .json import journal_text
from .layouts import JSON_KEYS, ORIGINS

# These become part of the message. As fields they keep the record's own names.
_IN_MESSAGE = "trace", "error", "method", "path"
_DECODE = msgspec.json.Decoder(dict[str, Any]).decode


def object_in(line: bytes | str) -> dict[str, Any]:
    """Empty for a line of any other kind."""
    try:
        return _DECODE(line)
    except (msgspec.DecodeError, RecursionError):
        return {}


def usual_fields(objects: list[dict[str, Any]], is_journal: bool) -> dict[str, pa.Array]:
    """As text, and null for an empty object."""
    values: dict[str, list[Any]] = {name: [None] * len(objects) for name in JSON_KEYS}
    for row, record in enumerate(objects):
        for name, paths in _paths(tuple(record)):
            for path in paths:
                if (value := _at(record, path)) is not None:
                    values[name][row] = value
                    break
    messages = map(journal_text, values["message"]) if is_journal else values["message"]
    parts = (values.pop(name) for name in _IN_MESSAGE)
    values["message"] = list(map(_message, objects, messages, values["status"], *parts))
    return {
        name: as_text(column_of(column))
        for name, column in values.items()
        if name not in ORIGINS or column.count(None) < len(column)
    }


def is_log_record(record: dict[str, Any]) -> bool:
    names = {name for name, paths in _paths(tuple(record)) if any(_at(record, p) for p in paths)}
    return not record.keys().isdisjoint(JSON_KEYS["message"]) or {"method", "path"} <= names


def _message(
    record: dict[str, Any], text: Any, status: Any, trace: Any, error: Any, method: Any, path: Any
) -> str | None:
    """With the request and the error, so that one message does not hide which of those there are."""
    if not record:
        return None
    is_request = isinstance(method, str) and isinstance(path, str) and "/" in path
    if not isinstance(text, str):
        text = "" if is_request and not text else msgspec.json.encode(text or record).decode()
    if is_request and path not in text:
        text = " ".join(filter(None, (text, method.upper(), path, status and str(status))))
    if isinstance(error, str) and error.strip() and error not in text:
        first, newline, rest = error.partition("\n")
        text += f' error="{first}"{newline}{rest}'
    return f"{text}\n{trace}" if isinstance(trace, str) and trace else str(text)


@lru_cache(maxsize=1024)
def _paths(keys: tuple[str, ...]) -> list[tuple[str, list[list[str]]]]:
    """For each field that an object with these keys may have, where to look."""
    own, found = set(keys), []
    for field, names in JSON_KEYS.items():
        paths = [[n] if n in own else n.split(".") for n in names if {n, n.split(".")[0]} & own]
        found += [(field, paths)] if paths else []
    return found


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return None if isinstance(value, dict) else value
