"""Records that are Python dicts, as decoders make them, to Arrow tables."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any

import msgspec
import pyarrow as pa

from .names import match_field
from .objects import python_values
from .sparse import VECTOR_FIELDS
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


def json_values(table: pa.Table) -> list[bytes]:
    """Each row as a JSON object."""
    encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
    names = tuple(table.column_names)
    rows = zip(*map(python_values, table.columns), strict=True)
    try:
        return list(map(encode, starmap(_struct(names), rows)))
    except ValueError:  # A name that a struct cannot have, such as one with a quote.
        return [encode(dict(zip(names, row, strict=True))) for row in rows]


@lru_cache(maxsize=16)
def _struct(names: tuple[str, ...]) -> Any:
    renamed = {f"f{place}": name for place, name in enumerate(names)}
    return msgspec.defstruct("Row", list(renamed), rename=renamed, gc=False)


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


def _is_vector(value: dict[str, Any]) -> bool:
    has_parts = type(value.get("type")) is int and isinstance(value.get("values"), list)
    return has_parts and value.keys() <= VECTOR_FIELDS


def _leaves(
    record: Mapping[str, Any], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < DEEPEST_NESTING and not _is_vector(value):
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value
