"""Stored events as columns again, with the user's field names and units."""

from typing import Any

import pyarrow as pa

from .._types import Array
from ..sketch.filled import users_fields
from ..sketch.stored import StoredEvents
from .features import Feature, in_user_units
from .schema import Schema
from .values import list_column


def own_fields(events: StoredEvents, schema: Schema) -> dict[str, Any]:
    """The fields that the points hold, as columns. What `--fill nearest` made up is a gap again."""
    if events.points.ndim == 1:
        return {schema.text or "text": events.points.tolist()}
    features = schema.axes or [Feature(f"c{index}") for index in range(events.points.shape[1])]
    values, start, columns = in_user_units(events.points, features), 0, {}
    for feature in features:
        if feature.circle is not None:
            columns[feature.field] = pa.array(feature.circle.values(values[:, start : start + 2]))
        elif feature.length is not None:
            columns[feature.field] = list_column(values[:, start : start + feature.width])
        elif feature.kind != "onehot":
            gaps = None if events.gaps is None else events.gaps[:, start]
            columns[feature.field] = pa.array(values[:, start], mask=gaps)
        start += feature.width
    return columns


def event_columns(events: StoredEvents, schema: Schema) -> dict[str, Any]:
    columns = own_fields(events, schema)
    if (kept := users_fields(events.kept)) is not None:
        plain = {feature.field for feature in schema.axes if feature.kind == "number"}
        columns |= {name: kept[name] for name in kept.column_names if name not in plain}
    if events.times is not None:
        name = schema.time or unused_name("time", columns)
        columns[name] = pa.array(events.times, pa.timestamp("us", "UTC"))
    return columns


def coordinate_names(schema: Schema, like: Array) -> list[str]:
    """What each coordinate of such points holds. Unlike a centre's names, these show a `log`."""
    if like.ndim == 1:
        return [schema.text or "text"]
    names = [f"log({n})" if f.kind == "log" else n for f in schema.axes for n in f.names]
    return names or [f"c{index}" for index in range(like.shape[1])]


def unused_name(name: str, taken: dict[str, Any]) -> str:
    while name in taken:
        name += "_"
    return name
