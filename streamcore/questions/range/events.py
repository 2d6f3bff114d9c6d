"""Stored events as records and frames."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ..._types import Array, Integers
from ...extras import require
from ...records.columns import event_columns, unused_name
from ...records.schema import Schema
from ...sketch.stored import StoredEvents


def event_records(events: StoredEvents, schema: Schema) -> list[dict[str, Any]]:
    columns = event_columns(events, schema)
    values = [c if isinstance(c, list) else c.to_pylist() for c in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def plain_data(value: Any) -> Any:
    """As it would come back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=repr))


def weighted_table(events: StoredEvents, schema: Schema) -> pa.Table:
    """The events with `weight` and `count`. A field of the user's by either name gains a `_`."""
    added = {"weight": events.weights, "count": np.array(events.counts)}
    return with_columns(event_columns(events, schema), added)


def with_columns(columns: dict[str, Any], added: dict[str, Any]) -> pa.Table:
    taken = columns | added
    renamed = {unused_name(n, taken) if n in added else n: column for n, column in columns.items()}
    return pa.table(renamed | added)


def spread(columns: dict[str, Array], places: Integers, count: int) -> dict[str, pa.Array]:
    """Columns of `count` rows, which are null but at these places."""
    arrays = {
        n: pa.array(c, pa.string() if c.dtype == object else None) for n, c in columns.items()
    }
    if len(places) == count:
        return arrays
    rows = np.full(count, -1)
    rows[places] = np.arange(len(places))
    return {name: array.take(pa.array(rows, mask=rows < 0)) for name, array in arrays.items()}


def as_frame(table: pa.Table, library: str) -> Any:
    if library == "arrow":
        return table
    if library == "polars":
        return require("polars").from_arrow(table)
    if library == "pandas":
        require("pandas")
        return table.to_pandas()
    raise ValueError(f"library must be 'pandas', 'polars' or 'arrow', not {library!r}")
