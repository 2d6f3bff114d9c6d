"""Records that are Python dicts, as decoders make them, to Arrow tables."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from .names import match_field
from .values import column_of

MOST_COLUMNS = 20_000
DEEPEST_NESTING = 64


def table_of(records: Sequence[Mapping[str, Any]], names: Sequence[str] | None) -> pa.Table:
    """A column for each of `names`, null where a record lacks it; or for each field there is.

    `a.b` reaches into nested records.
    """
    if names is None:
        flattened = [dict(_leaves(record)) for record in records]
        names = list(dict.fromkeys(name for record in flattened for name in record))[:MOST_COLUMNS]
        return pa.table({name: column_of([r.get(name) for r in flattened]) for name in names})
    return pa.table({name: _column(records, name) for name in names})


def as_record(value: Any) -> dict[str, Any] | None:
    """A decoded value as a record: an array's items are the fields c0, c1 and so on."""
    if isinstance(value, list):
        return {f"c{index}": item for index, item in enumerate(value[:MOST_COLUMNS])}
    if not isinstance(value, dict):
        return None
    if value.get("type") == "Feature" and isinstance(geometry := value.get("geometry"), dict):
        position = geometry.get("coordinates")
        if geometry.get("type") == "Point" and isinstance(position, list):
            return dict(zip(("longitude", "latitude"), position, strict=False)) | value
    return value


def _column(records: Sequence[Mapping[str, Any]], name: str) -> pa.Array:
    if "." in name:
        values: list[Any] = list(records)
        for key in name.split("."):
            values = [value.get(key) if type(value) is dict else None for value in values]
    else:
        values = [record.get(name) for record in records]
    column = column_of(values)
    if not column.null_count:
        return column
    pairs = zip(values, records, strict=True)
    return column_of([_search(r, name) if value is None and r else value for value, r in pairs])


def _search(record: Mapping[str, Any], name: str) -> Any:
    """The slow way, for a record that spells or nests the field differently, or lacks it."""
    if name in record:
        return record[name]
    leaves = dict(_leaves(record))
    match = _cached_match(name, tuple(leaves))
    return None if match is None else leaves[match]


@lru_cache(maxsize=256)
def _cached_match(name: str, available: tuple[str, ...]) -> str | None:
    return match_field(name, available)


def _leaves(
    record: Mapping[str, Any], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < DEEPEST_NESTING:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value
