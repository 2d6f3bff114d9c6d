"""Events as Python callers give them to `add` and `predict`: all are good, or none is taken."""

import dataclasses
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from .._types import Array
from ..coreset.leaf import NewEvents
from ..errors import DataError, UsageError
from ..records.arrays import as_points, refuse_invalid
from ..records.encode import encode_points, kept_table, read_times, read_weights
from ..records.faults import Faults
from ..records.frames import as_column, as_table, has_fields
from ..records.schema import Schema
from ..records.times import date_order
from ..records.values import flat
from ..spaces.base import Space
from .binding import bind, fitted, frame_sample
from .state import State


def add_arguments(state: State, data: Any, weights: Any, times: Any, keep: Any) -> State:
    named = has_fields(data)
    if isinstance(data, pa.RecordBatchReader):
        data = data.read_all()
    extra_keep = tuple(keep) if named and _is_names(keep) else ()
    if named:
        weights = state.schema.weight if weights is None else weights
        times = state.schema.time if times is None else times
    if named and state.stream is None:
        first = as_table(data[:1] if isinstance(data, list | tuple) else data)
        if not first.num_rows:
            return state
        state = _bound_to(state, first, _name(weights), _name(times), extra_keep)
    schema, space = state.schema, state.space
    kept_fields = *schema.kept_fields, *extra_keep
    points, kept, faults = read_points(data, schema, space, state.like, kept_fields)
    if not (count := len(points)):
        return state
    if keep is not None and not extra_keep:
        kept |= _given_fields(keep, (*schema.keep, *schema.by), count)
    if absent := [name for name in schema.by if name not in kept]:
        raise DataError(
            f"the summary is by {absent[0]}: give it, as in keep={{{absent[0]!r}: values}}"
        )
    if weights is not None:
        weights = read_weights(*_column(weights, "the weight", data, count), faults)
    if times is not None:
        column, name = _column(times, "the time", data, count)
        is_spelt = column.type == pa.string()
        order = schema.date_order or (date_order(column, name) if is_spelt else None)
        times = read_times(column, name, faults, order, state.now)
    faults.refuse()
    check = cache(partial(refuse_invalid, points, space))
    if points.dtype != object and any(rows.any() for rows, _ in space.faults(points)):
        check()
    return state.add(NewEvents(points, weights, times, kept_table(kept)), check)


def read_points(
    data: Any, schema: Schema, space: Space, like: Array | None, keep: Sequence[str] = ()
) -> tuple[Array, dict[str, pa.Array], Faults]:
    """The points, those of the `keep` fields that the data can supply, and the faults so far."""
    width = like.shape[1] if like is not None and like.ndim == 2 else None
    fields = [schema.text] if schema.text else list(dict.fromkeys(f.field for f in schema.features))
    if has_fields(data):
        if not fields:  # The summary began with plain arrays, so columns go by position.
            return _by_position(as_table(data), schema, space, like, keep)
        table = as_table(data, list(dict.fromkeys([*fields, *keep])))
    elif _needs_encoding(schema) and (width is None or width == len(schema.names)):
        rows = as_points(data, space, len(fields))
        table = pa.table(list(rows.T), names=fields)
    else:
        points = as_points(data, space, width or len(schema.names) or None)
        if like is not None and len(points) and points.ndim != like.ndim:
            raise DataError("row 0: these events are not of the kind that the summary holds")
        return points, {}, Faults(len(points))
    columns = {name: flat(table[name]) for name in table.column_names}
    faults = Faults(table.num_rows)
    points = encode_points(columns, schema, space, faults)
    return points, {name: columns[name] for name in keep if name in columns}, faults


def _bound_to(
    state: State, first: pa.Table, weight: str | None, time: str | None, keep: tuple[str, ...]
) -> State:
    """The fields that this call gives a role are no features, but the next call may name others."""
    own = state.schema
    roles = replace(own, weight=weight, time=time, keep=own.keep + keep, where=None, bound=False)
    trial = dataclasses.replace(state, schema=replace(roles, date_order="ymd"))
    found = (bound := bind(trial, frame_sample(first, "the data"))).schema
    schema = replace(own, features=found.features, text=found.text, bound=True)
    return dataclasses.replace(bound, schema=schema)


def _needs_encoding(schema: Schema) -> bool:
    plain = all(feature.kind == "number" for feature in schema.features)
    listed = any(feature.length for feature in schema.features)
    return bool(schema.features) and not listed and (not plain or bool(schema.fill))


def _by_position(
    table: pa.Table, schema: Schema, space: Space, like: Array | None, keep: Sequence[str]
) -> tuple[Array, dict[str, pa.Array], Faults]:
    sample = frame_sample(table, "the data")
    bound = fitted(replace(schema, keep=tuple(keep), where=None), sample, space)
    if like is not None and like.ndim == 2 and len(bound.names) != like.shape[1]:
        raise DataError(f"row 0: expected {like.shape[1]} features, not {len(bound.names)}")
    return read_points(table, bound, space, like, keep)


def _name(argument: Any) -> str | None:
    return argument if isinstance(argument, str) else None


def _is_names(keep: Any) -> bool:
    return isinstance(keep, list | tuple) and all(isinstance(name, str) for name in keep)


def _column(argument: Any, role: str, data: Any, count: int) -> tuple[pa.Array, str]:
    """A field of the data, one value for all the events, or one for each."""
    if isinstance(argument, str) and has_fields(data):
        return flat(as_table(data, [argument])[0]), argument
    if (
        isinstance(argument, str)
        or not hasattr(argument, "__iter__")
        or getattr(argument, "ndim", 1) == 0
    ):
        return as_column([np.asarray(argument)[()] if np.isscalar(argument) else argument]).take(
            np.zeros(count, int)
        ), role
    column = as_column(argument)
    if len(column) != count or pa.types.is_nested(column.type):
        raise DataError(f"there are {count:,} events, and {role} must be one value for each")
    return column, role


def _given_fields(keep: Any, names: Sequence[str], count: int) -> dict[str, pa.Array]:
    if has_fields(keep):
        table = as_table(keep)
        columns = {name: flat(table[name]) for name in table.column_names}
    elif len(names) == 1:
        columns = {names[0]: as_column(keep)}
    else:
        raise UsageError("keep must map field names to values, as in keep={'id': ids}")
    for name, column in columns.items():
        if len(column) != count:
            raise DataError(f"there are {count:,} events, but {len(column):,} values of {name}")
    return columns
