"""Events as Python callers give them to `add`: all of a call is taken, or none of it."""

import dataclasses
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from ..errors import DataError, StreamcoreWarning, UsageError
from ..records.arrays import refuse_invalid, require_narrow
from ..records.batch import Batch
from ..records.encode import kept_table, overlooked, read_times, read_weights, typed_columns
from ..records.filling import Filling
from ..records.frames import are_dicts, as_column, as_table, has_fields
from ..records.sparse import is_sparse
from ..records.streams import as_stream
from ..records.times import settled_style
from ..records.totals import may_end_with_totals, totals_row
from ..records.values import flat
from ..sketch.leaf import NewEvents
from ..state.state import State, Tally
from .binding import bind, frame_sample
from .points import bound_to_array, read_points, with_array_scale

DENSE_VALUES = 4_000_000


def add_arguments(
    state: State, data: Any, weights: Any, times: Any, keep: Any, skips: bool = False
) -> State:
    """If it `skips`, a bad row is counted and left out. Otherwise it is an error."""
    batches = (
        _blocks(data, state) if is_sparse(data) else as_stream(data, state.space.name == "callable")
    )
    if batches is None:
        return _add_batch(state, data, weights, times, keep, skips)
    given, start = (
        [_by_event(weights), _by_event(times), keep if _is_names(keep) else _by_event(keep)],
        0,
    )
    for batch in batches:
        taken = state.count + sum(state.tally.rejected.values())
        size = _length(batch) if any(isinstance(each, pa.Array | pa.Table) for each in given) else 0
        own = [
            each.slice(start, size) if isinstance(each, pa.Array | pa.Table) else each
            for each in given
        ]
        try:
            state = add_arguments(state, batch, own[0], own[1], own[2], skips)
        except DataError as error:
            if (row := re.match(r"row (\d+)(.*)", str(error), re.DOTALL)) is None:
                raise
            raise DataError(f"row {start + int(row[1])}{row[2]}") from None
        start += state.count + sum(state.tally.rejected.values()) - taken
    for name, each in zip(("weights", "times", "keep"), given, strict=True):
        if isinstance(each, pa.Array | pa.Table) and len(each) != start:
            raise DataError(f"there are {start:,} events, and {name} must have one value for each")
    return state


def _blocks(matrix: Any, state: State) -> Iterator[Any] | None:
    """Of a sparse matrix, unless it is small once dense."""
    if state.schema.project is None:
        require_narrow(matrix)
    step = max(1, DENSE_VALUES // max(1, min(matrix.shape[-1], state.schema.project or 2**62)))
    if matrix.shape[0] <= step:
        return None
    rows = matrix.tocsr()
    return (rows[start : start + step] for start in range(0, rows.shape[0], step))


def _by_event(argument: Any) -> Any:
    """As an Arrow column or table, if it has a value for each event."""
    if _is_one_value(argument):
        return argument
    return as_table(argument) if has_fields(argument) else as_column(argument)


def _length(batch: Any) -> int:
    return int(
        batch.shape[0]
        if hasattr(batch, "shape")
        else len(as_table(batch) if has_fields(batch) else batch)
    )


def _add_batch(state: State, data: Any, weights: Any, times: Any, keep: Any, skips: bool) -> State:
    named = has_fields(data)
    extra_keep = tuple(keep) if named and _is_names(keep) else ()
    if named:
        weights = state.schema.weight if weights is None else weights
        times = state.schema.time if times is None else times
        if all(map(_names_fields, (weights, times, keep))):
            data = _without_totals(data, is_whole=state.stream is None)
    if named and state.stream is None:
        is_listed = (
            isinstance(data, list | tuple)
            and bool(state.schema.features)
            and not (skips or state.schema.fill)
        )
        if not (first := as_table(data[:1] if is_listed else data)).num_rows:
            return state
        sample = frame_sample(first, "the data", partial(as_table, data) if is_listed else None)
        state = _bound_to(state, sample, _name(weights), _name(times), extra_keep, keep is not None)
    elif state.stream is None:
        state = dataclasses.replace(state, schema=bound_to_array(state.schema, data, state.space))
        state = with_array_scale(state, data)
    schema, space = state.schema, state.space
    kept_fields = *schema.kept_fields, *extra_keep
    watched = [name for name, _ in schema.idle if name not in kept_fields]
    filling = Filling(schema, are_dicts(data), learns=True)
    points, kept, faults = read_points(
        data, schema, space, state.like, (*kept_fields, *watched), skips, filling
    )
    if schema.idle or schema.typical is not None:
        good = np.flatnonzero(faults.codes == 0)
        tally = Tally(overlooked=overlooked(kept, schema, good), filled=filling.counts(good))
        state = dataclasses.replace(state, tally=state.tally.plus(tally))
    kept = {name: column for name, column in kept.items() if name not in watched}
    if not (count := len(points)):
        return state
    if keep is not None and not extra_keep:
        kept |= _given_fields(
            keep, (*schema.keep, *filter(None, [schema.label]), *schema.by), count
        )
    if absent := [name for name in schema.by if name not in kept]:
        raise DataError(
            f"the summary is by {absent[0]}: give it, as in keep={{{absent[0]!r}: values}}"
        )
    if weights is not None:
        column, name = _column(weights, "the weight", data, count)
        column = typed_columns(pa.table({name: column}), replace(schema, weight=name))[name]
        weights = read_weights(column, name, faults)
    if times is not None:
        column, name = _column(times, "the time", data, count)
        style = schema.field_types.style(name)
        if schema.field_types.of(name) is None and column.type == pa.string():
            style = settled_style(column, name, style)
            if style.order in ("dmy", "mdy"):
                state = dataclasses.replace(state, schema=replace(schema, date_order=style.order))
        times = read_times(column, name, faults, style, state.last_time)
    events = NewEvents(points, weights, times, kept_table(kept, schema.tz))
    if skips and faults.causes:
        state = dataclasses.replace(state, tally=state.tally.plus(Tally(dict(faults.counts()))))
        events = events.take(np.flatnonzero(faults.codes == 0))
    else:
        faults.refuse()
    check = cache(partial(refuse_invalid, events.points, space))
    if points.dtype != object and any(rows.any() for rows, _ in space.faults(events.points)):
        check()
    return state.with_typical(filling.learnt).add(events, check)


def _without_totals(data: Any, is_whole: bool) -> Any:
    if not may_end_with_totals(data) or (row := totals_row(as_table(data), None, is_whole)) is None:
        return data
    warnings.warn(f"row {row} holds totals, and is left out", StreamcoreWarning, stacklevel=6)
    return data[:row] if are_dicts(data) else as_table(data).slice(0, row)


def _bound_to(
    state: State,
    sample: Batch,
    weight: str | None,
    time: str | None,
    keep: tuple[str, ...],
    keeps: bool,
) -> State:
    """The fields that this call gives a role are no features, but the next call may name others."""
    own = state.schema
    roles = replace(own, weight=weight, time=time, keep=(*own.keep, *keep), where=None, bound=False)
    bound = bind(
        dataclasses.replace(state, schema=replace(roles, is_keep_given=own.is_keep_given or keeps)),
        sample,
    )
    kept = bound.schema.keep if "keep" in bound.schema.chosen else own.keep
    schema = replace(bound.schema, weight=own.weight, time=own.time, keep=kept, where=own.where)
    return dataclasses.replace(bound, schema=schema)


def _name(argument: Any) -> str | None:
    return argument if isinstance(argument, str) else None


def _names_fields(argument: Any) -> bool:
    return argument is None or isinstance(argument, str) or _is_names(argument)


def _is_names(keep: Any) -> bool:
    return isinstance(keep, list | tuple) and all(isinstance(name, str) for name in keep)


def _is_one_value(argument: Any) -> bool:
    is_iterable = hasattr(argument, "__iter__") or isinstance(argument, pa.Table)
    return isinstance(argument, str) or not is_iterable or getattr(argument, "ndim", 1) == 0


def _column(argument: Any, role: str, data: Any, count: int) -> tuple[pa.Array, str]:
    """A field of the data, one value for all the events, or one for each."""
    if isinstance(argument, str) and has_fields(data):
        return flat(as_table(data, [argument])[0]), argument
    if _is_one_value(argument):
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
