"""Stored events as records again, with the user's field names and units."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..coreset.stored import StoredEvents
from ..extras import require
from ..records.features import Feature, in_user_units
from ..records.schema import Schema


def own_fields(events: StoredEvents, schema: Schema) -> dict[str, Any]:
    """The fields that the points hold, as columns."""
    if events.points.ndim == 1:
        return {schema.text or "text": events.points.tolist()}
    features = schema.features or [Feature(f"c{index}") for index in range(events.points.shape[1])]
    values, start, columns = in_user_units(events.points, features), 0, {}
    for feature in features:
        if feature.length is not None:
            block = pa.array(values[:, start : start + feature.width].ravel())
            columns[feature.field] = pa.FixedSizeListArray.from_arrays(block, feature.width)
        elif feature.kind != "onehot":
            columns[feature.field] = pa.array(values[:, start])
        start += feature.width
    return columns


def event_columns(events: StoredEvents, schema: Schema) -> dict[str, Any]:
    columns = own_fields(events, schema)
    if events.kept is not None:
        plain = {feature.field for feature in schema.features if feature.kind == "number"}
        columns |= {n: events.kept[n] for n in events.kept.column_names if n not in plain}
    if events.times is not None:
        name = schema.time or unused_name("time", columns)
        columns[name] = pa.array(events.times, pa.timestamp("us", "UTC"))
    return columns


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


def unused_name(name: str, taken: dict[str, Any]) -> str:
    while name in taken:
        name += "_"
    return name


def as_frame(table: pa.Table, library: str) -> Any:
    if library == "arrow":
        return table
    if library == "polars":
        return require("polars").from_arrow(table)
    if library == "pandas":
        require("pandas")
        return table.to_pandas()
    raise ValueError(f"library must be 'pandas', 'polars' or 'arrow', not {library!r}")
