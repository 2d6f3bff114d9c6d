"""Stored events as records and frames."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..coreset.stored import StoredEvents
from ..extras import require
from ..records.columns import event_columns, unused_name
from ..records.schema import Schema


def event_records(events: StoredEvents, schema: Schema) -> list[dict[str, Any]]:
    columns = event_columns(events, schema)
    values = [c if isinstance(c, list) else c.to_pylist() for c in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def weighted_table(events: StoredEvents, schema: Schema) -> pa.Table:
    """The events with `weight` and `count`. A field of the user's by either name gains a `_`."""
    added = {"weight": events.weights, "count": np.array(events.counts)}
    return with_columns(event_columns(events, schema), added)


def with_columns(columns: dict[str, Any], added: dict[str, Any]) -> pa.Table:
    taken = columns | added
    renamed = {unused_name(n, taken) if n in added else n: column for n, column in columns.items()}
    return pa.table(renamed | added)


def as_frame(table: pa.Table, library: str) -> Any:
    if library == "arrow":
        return table
    if library == "polars":
        return require("polars").from_arrow(table)
    if library == "pandas":
        require("pandas")
        return table.to_pandas()
    raise ValueError(f"library must be 'pandas', 'polars' or 'arrow', not {library!r}")
