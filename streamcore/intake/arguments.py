"""Events as Python callers give them to `add`: all of a call is taken, or none of it."""

import dataclasses
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from .._types import Floats, Integers
from ..errors import DataError, StreamcoreWarning, UsageError
from ..records.arrays import refuse_invalid, require_narrow
from ..records.encode import kept_table, overlooked, read_times, read_weights, typed_columns
from ..records.epochs import plain_microseconds
from ..records.faults import Faults
from ..records.filling import Filling
from ..records.frames import are_dicts, as_column, as_table, has_fields
from ..records.schema import Schema
from ..records.sparse import is_sparse
from ..records.streams import as_stream
from ..records.times import settled_style
from ..records.totals import may_end_with_totals, totals_row
from ..records.values import flat
from ..sketch.new_events import Check, NewEvents
from ..state.input_rows import records_passed
from ..state.state import State, Tally
from .binding import bind, frame_sample
from .points import bound_to_array, read_points
from .timing import times_of_rows

DENSE_VALUES = 4_000_000


class _Given(NamedTuple):
    """What a call gives beside its events. Each is None, or names fields, or has the values."""

    weights: Any
    times: Any
    keep: Any


def add_arguments(
    state: State, data: Any, weights: Any, times: Any, keep: Any, skips: bool = False
) -> State:
    """If it `skips`, a bad row is counted and left out. Otherwise it is an error."""
    takes_objects = state.space.name == "callable"
    batches = _blocks(data, state) if is_sparse(data) else as_stream(data, takes_objects)
    if batches is None:
        return _add_batch(state, data, _Given(weights, times, keep), skips)
    keep = keep if _is_names(keep) else _in_arrow(keep)
    given, start = _Given(_in_arrow(weights), _in_arrow(times), keep), 0
    for batch in batches:
        before, own = _rows_seen(state), _part_for(given, batch, start)
        try:
            state = add_arguments(state, batch, *own, skips)
        except DataError as error:
            if (row := re.match(r"row (\d+)(.*)", str(error), re.DOTALL)) is None:
                raise
            raise DataError(f"row {start + int(row[1])}{row[2]}") from None
        start += _rows_seen(state) - before
    for name, each in given._asdict().items():
        if _is_by_event(each) and len(each) != start:
            raise DataError(f"there are {start:,} events, and {name} must have one value for each")
    return state


def _blocks(matrix: Any, state: State) -> Iterator[Any] | None:
    """A sparse matrix in runs of rows, or None if all of it is small once dense."""
    if state.schema.project is None:
        require_narrow(matrix)
    step = max(1, DENSE_VALUES // max(1, min(matrix.shape[-1], state.schema.project or 2**62)))
    if matrix.shape[0] <= step:
        return None
    rows = matrix.tocsr()
    return (rows[start : start + step] for start in range(0, rows.shape[0], step))


def _in_arrow(argument: Any) -> Any:
    """An argument with a value for each event as an Arrow column or table, which can be sliced."""
    if _is_one_value(argument):
        return argument
    return as_table(argument) if has_fields(argument) else as_column(argument)


def _is_by_event(argument: Any) -> bool:
    return isinstance(argument, pa.Array | pa.Table)


def _part_for(given: _Given, batch: Any, start: int) -> _Given:
    """The arguments for one batch of a stream, before which came `start` rows."""
    if not any(map(_is_by_event, given)):
        return given
    if hasattr(batch, "shape"):
        size = int(batch.shape[0])
    else:
        size = len(as_table(batch) if has_fields(batch) else batch)
    return _Given(*(each.slice(start, size) if _is_by_event(each) else each for each in given))


def _rows_seen(state: State) -> int:
    return state.count + sum(state.tally.rejected.values())


def _add_batch(state: State, data: Any, given: _Given, skips: bool) -> State:
    """As `encode` does for a source, but the call may give values that no field holds."""
    keep_names: tuple[str, ...] = ()
    if has_fields(data):
        given = _with_own_fields(given, state.schema)
        keep_names = tuple(given.keep) if _is_names(given.keep) else ()
        if all(map(_names_fields, given)):
            data = _without_totals(data, is_whole=state.stream is None)
        if state.stream is None:
            if (bound := _bound_to_records(state, data, given, keep_names, skips)) is None:
                return state
            state = bound
    elif state.stream is None:
        state = bound_to_array(state, data)

    schema, space = state.schema, state.space
    kept_fields = *schema.kept_fields, *keep_names
    idle = [name for name, _ in schema.idle if name not in kept_fields]
    filling = Filling(schema, are_dicts(data), learns=True)
    points, columns, faults = read_points(
        data, schema, space, state.like, (*kept_fields, *idle), skips, filling
    )
    if not (count := len(points)):
        return state

    kept = {name: column for name, column in columns.items() if name not in idle}
    if given.keep is not None and not keep_names:
        kept |= _given_fields(given.keep, schema, count)
    if absent := [name for name in schema.by if name not in kept]:
        raise DataError(
            f"the summary is by {absent[0]}: give it, as in keep={{{absent[0]!r}: values}}"
        )
    weights = times = None
    if given.weights is not None:
        weights = _weights(given.weights, data, schema, faults)
    if given.times is not None:
        state, times = _times(given.times, data, state, faults)

    tally, record_times, passed = Tally(), None, None
    if schema.idle or schema.typical is not None:
        good = np.flatnonzero(faults.codes == 0)
        tally = Tally(overlooked=overlooked(columns, schema, good), filled=filling.counts(good))
    events = NewEvents(points, weights, times, kept_table(kept, schema.tz))
    if skips and faults.causes:
        tally = replace(tally, rejected=dict(faults.counts()))
        record_times = times_of_rows(times, faults)
        events = events.take(good := np.flatnonzero(faults.codes == 0))
        passed = records_passed(count, good, [])
    else:
        faults.refuse()
    # The sieve looks at each value as it reads it, and calls this only if one is in doubt.
    check = _once(partial(refuse_invalid, events.points, space))
    if points.dtype != object and any(rows.any() for rows, _ in space.faults(events.points)):
        check()
    return state.with_typical(filling.learnt).taking([events], tally, record_times, check, passed)


def _once(check: Check) -> Check:
    """It is run again only if it raised. `functools.cache` takes too long to set up for each batch."""
    pending = [check]

    def run() -> None:
        for each in pending:
            each()
        pending.clear()

    return run


def _with_own_fields(given: _Given, schema: Schema) -> _Given:
    """Where the call gives no weights or no times, they are in the summary's own fields."""
    weights = schema.weight if given.weights is None else given.weights
    return _Given(weights, schema.time if given.times is None else given.times, given.keep)


def _without_totals(data: Any, is_whole: bool) -> Any:
    if not may_end_with_totals(data) or (row := totals_row(as_table(data), None, is_whole)) is None:
        return data
    warnings.warn(f"row {row} holds totals, and is left out", StreamcoreWarning, stacklevel=5)
    return data[:row] if are_dicts(data) else as_table(data).slice(0, row)


def _bound_to_records(
    state: State, data: Any, given: _Given, keep_names: tuple[str, ...], skips: bool
) -> State | None:
    """The state with its schema settled by these records, or None if there are none.

    The fields that this call gives a role are no features, but the next call may name others.
    """
    own = state.schema
    # Converting dicts is slow. Where each must have the named features, the first shows them all.
    if isinstance(data, list | tuple) and own.features and not (skips or own.fill):
        sample = frame_sample(as_table(data[:1]), "the data", partial(as_table, data))
    else:
        sample = frame_sample(as_table(data), "the data")
    if not sample.records.num_rows:
        return None
    for_this_call = replace(
        own,
        weight=_name(given.weights),
        time=_name(given.times),
        keep=(*own.keep, *keep_names),
        is_keep_given=own.is_keep_given or given.keep is not None,
        where=None,
        bound=False,
    )
    bound = bind(dataclasses.replace(state, schema=for_this_call), sample)
    keep = bound.schema.keep if "keep" in bound.schema.chosen else own.keep
    schema = replace(bound.schema, weight=own.weight, time=own.time, keep=keep, where=own.where)
    return dataclasses.replace(bound, schema=schema)


def _weights(argument: Any, data: Any, schema: Schema, faults: Faults) -> Floats:
    column, name = _column(argument, "the weight", data, len(faults))
    column = typed_columns(pa.table({name: column}), replace(schema, weight=name))[name]
    return read_weights(column, name, faults)


def _times(argument: Any, data: Any, state: State, faults: Faults) -> tuple[State, Integers]:
    """The state, which keeps any order of day and month that these times show; and the times."""
    schema = state.schema
    if (times := _plain_times(argument, len(faults), schema)) is not None:
        return state, times
    column, name = _column(argument, "the time", data, len(faults))
    style = schema.field_types.style(name)
    if schema.field_types.of(name) is None and column.type == pa.string():
        style = settled_style(column, name, style)
        if style.order in ("dmy", "mdy"):
            state = dataclasses.replace(state, schema=replace(schema, date_order=style.order))
    return state, read_times(column, name, faults, style, state.last_time)


def _plain_times(argument: Any, count: int, schema: Schema) -> Integers | None:
    """A clean array of counts since 1970 needs no Arrow, which would double a narrow batch's passes."""
    if type(argument) is not np.ndarray or argument.shape != (count,):
        return None
    style = schema.field_types.style("the time")
    is_plain = (
        argument.dtype in (np.float64, np.int64) and style.form is None and style.order != "ymd"
    )
    return plain_microseconds(argument) if is_plain else None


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
    """The argument as a column, and what to call that in an error.

    The argument names a field of the data, or is one value for all the events, or has one for each.
    """
    if isinstance(argument, str) and has_fields(data):
        return flat(as_table(data, [argument])[0]), argument
    if _is_one_value(argument):
        value = np.asarray(argument)[()] if np.isscalar(argument) else argument
        return as_column([value]).take(np.zeros(count, int)), role
    column = as_column(argument)
    if len(column) != count or pa.types.is_nested(column.type):
        raise DataError(f"there are {count:,} events, and {role} must be one value for each")
    return column, role


def _given_fields(keep: Any, schema: Schema, count: int) -> dict[str, pa.Array]:
    """The columns in `keep`. Bare values will do where the summary keeps only one field."""
    names = *schema.keep, *filter(None, [schema.label]), *schema.by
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
