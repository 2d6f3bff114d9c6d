"""Points from what Python callers give: frames by name, and arrays by position."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec.structs import replace

from .._types import Array
from ..errors import DataError
from ..records.arrays import as_points, readable_rows, refuse_invalid
from ..records.coordinates import checked_sparse, filled_or_marked
from ..records.encode import encode_points, typed_columns
from ..records.faults import Faults
from ..records.features import Feature
from ..records.filling import Filling
from ..records.frames import are_dicts, as_table, has_fields, select
from ..records.gaps import (
    NEAREST,
    STATISTICS,
    check_fill,
    number_filler,
    statistic_fillers,
    typical_records_of,
)
from ..records.schema import Schema
from ..records.sparse import is_sparse, projected
from ..records.values import LARGEST_VALUE
from ..spaces.base import Space
from ..state.state import State
from .binding import bound_schema, frame_sample, with_fillers, with_typical_records, with_width
from .choosing import SCALABLE, is_unlike_in_units
from .survey import Survey

_MANY_DICTS = 100


class Points(NamedTuple):
    points: Array
    #: Those of the fields to keep that the data could supply, and which values were filled.
    kept: dict[str, pa.Array]
    faults: Faults


def read_points(
    data: Any,
    schema: Schema,
    space: Space,
    like: Array | None,
    keep: Sequence[str] = (),
    skips: bool = False,
    filling: Filling | None = None,
) -> Points:
    """The points in `data`, which must be as wide as `like`, and each row's fault.

    A plain array's values are checked only if it `skips`: the tree does that as it copies them.
    """
    filling = filling or Filling(schema, are_dicts(data))
    fields = [schema.text] if schema.text else schema.inputs
    width = like.shape[1] if like is not None and like.ndim == 2 else None
    if has_fields(data) and not fields:  # The summary began with plain arrays.
        return _by_position(as_table(data), schema, space, like, keep)
    if has_fields(data):
        optional = schema.fields().optional.intersection(keep)
        table = as_table(data, list(dict.fromkeys([*fields, *keep])), optional)
        faults = Faults(table.num_rows)
        if are_dicts(data) and schema.typical is not None and not skips:
            _require_keys(data, table.select(fields))
    elif _needs_encoding(schema) and (width is None or width == len(schema.names)):
        rows, faults = _rows(data, space, len(fields), skips)
        table = pa.table(list(rows.T), names=fields)
    else:
        width = width or len(schema.names) or None
        points, faults = _array_points(data, schema, space, width, skips, filling)
        if like is not None and len(points) and points.ndim != like.ndim:
            raise DataError("row 0: these events are not of the kind that the summary holds")
        return Points(points, filling.gap_column(), faults)
    columns = typed_columns(table, schema)
    points = encode_points(columns, schema, space, faults, filling)
    kept = {name: columns[name] for name in keep if name in columns}
    return Points(points, kept | filling.gap_column(), faults)


def bound_to_array(state: State, data: Any) -> State:
    """The state with what `project`, `fill` and `scale` take from its first events."""
    schema = _with_width_and_fillers(state.schema, data, state.space)
    return _with_scale(dataclasses.replace(state, schema=schema), data)


def _with_width_and_fillers(schema: Schema, data: Any, space: Space) -> Schema:
    if space.is_text or space.name == "callable" or not (schema.project or schema.fill):
        return schema
    if is_sparse(data):
        return with_width(schema, data.shape[1])
    rows = readable_rows(data, space, len(schema.inputs) or None)[0]
    if not len(rows):
        return schema
    if _needs_encoding(schema):
        schema = with_width(schema, sum(feature.width for feature in schema.features))
        table = pa.table(list(rows.T), names=schema.inputs)
        return with_typical_records(
            with_fillers(schema, table), Survey(frame_sample(table, "the data"))
        )
    check_fill(schema := with_width(schema, rows.shape[1]))
    if (statistic := schema.filler("*")) in STATISTICS and not schema.fillers:
        return replace(schema, fillers=(statistic_fillers(rows, statistic, "a column"),))
    if statistic == NEAREST and schema.typical is None:
        return replace(schema, typical=typical_records_of(rows, ["a column"] * rows.shape[1]))
    return schema


def _with_scale(state: State, data: Any) -> State:
    """An array's columns are left as they are, unless the user asks for them to be judged."""
    schema, scale = state.schema, state.shape.scale
    if scale == "auto" and state.space.name in SCALABLE and not (schema.project or is_sparse(data)):
        points = read_points(data, schema, state.space, None, skips=True)
        rows = points.points[points.faults.codes == 0].astype(float)
        names = schema.names or [f"c{at}" for at in range(rows.shape[1])]
        if not len(rows):
            return state
        scale = "standard" if is_unlike_in_units(list(map(Feature, names)), rows) else None
    return state.with_scale(scale)


def _require_keys(records: Any, features: pa.Table) -> None:
    """A field that none of many dicts has was renamed, and filling it would hide that."""
    empty = [name for name in features.column_names if features[name].null_count == len(features)]
    if empty and len(features) >= _MANY_DICTS:
        select(as_table(records), empty, "the data")


def _rows(data: Any, space: Space, width: int | None, skips: bool) -> tuple[Array, Faults]:
    if skips:
        return readable_rows(data, space, width)
    return (points := as_points(data, space, width)), Faults(len(points))


def _array_points(
    data: Any, schema: Schema, space: Space, width: int | None, skips: bool, filling: Filling
) -> tuple[Array, Faults]:
    if schema.is_projected and is_sparse(data):
        with_width(schema, data.shape[1])
        faults = Faults(data.shape[0])
        points = checked_sparse(data.tocsr(), "a value", faults)
    else:
        points, faults = _rows(data, space, schema.width if schema.is_projected else width, skips)
        if points.dtype == object or not len(points):
            return points, faults
        filler = None
        if not (schema.features or is_sparse(data)):
            filler = number_filler(schema, 0)
            points = filling.of_array(points)
        if skips or filler is not None:
            points = filled_or_marked(points, None, "a value", filler, LARGEST_VALUE, faults)
        elif schema.is_projected:
            refuse_invalid(points, space)
    if schema.is_projected:
        points = projected([points], schema.axes[0].width)
    for rows, cause in space.faults(points) if skips else ():
        faults.mark(rows, cause)
    return points, faults


def _needs_encoding(schema: Schema) -> bool:
    """Whether an array's columns are the features' input fields, and not yet their coordinates."""
    plain = all(f.kind == "number" and not f.is_formula for f in schema.features)
    listed = any(feature.length for feature in schema.features)
    return bool(schema.features) and not listed and (not plain or bool(schema.fill))


def _by_position(
    table: pa.Table, schema: Schema, space: Space, like: Array | None, keep: Sequence[str]
) -> Points:
    """For a frame given to a summary that has no field names: its numeric columns, in order."""
    sample = frame_sample(table, "the data")
    bound = bound_schema(replace(schema, keep=tuple(keep), where=None), sample, space)
    if like is not None and like.ndim == 2 and len(bound.names) != like.shape[1]:
        raise DataError(f"row 0: expected {like.shape[1]} features, not {len(bound.names)}")
    return read_points(table, bound, space, like, keep)
