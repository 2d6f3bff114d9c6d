"""Settling a state's schema and metric from the first records, whichever door they come by."""

import dataclasses
import difflib
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError, UsageError
from ..records.batch import Batch, Hints, hints_of
from ..records.features import MOST_COORDINATES, Feature
from ..records.names import listing, match_field, require_field
from ..records.schema import MESSAGE, Schema
from ..records.times import date_order
from ..records.values import NUMBER, as_lists, flat, holds_numbers, is_list, mask
from ..spaces.base import Space
from .state import State

Notify = Callable[[str], None]
SAMPLE_ROWS = 1000
_TIME_NAMES = "time", "timestamp", "ts", "datetime"


def frame_sample(table: pa.Table, name: str) -> Batch:
    return Batch(table, place=lambda _: name, hints=Hints(is_typed=True))


def bind(state: State, sample: Batch, notify: Notify = lambda _: None) -> State:
    """The state, ready to take records like these. One that is bound stays as it is."""
    schema, table, hints = state.schema, sample.records, hints_of(sample)
    if schema.bound:
        return state
    if not table.num_rows:
        _, place, cause, _ = sample.rejects[0]
        raise DataError(f"no usable events: the first records are all bad. {place}: {cause}")
    text = schema.text or (None if schema.features else hints.text)
    state = state.with_metric("euclidean" if text is None else "tokens")
    if state.space.is_text:
        schema = replace(schema, text=text, apart=hints.apart if state.stream is None else ())
    if schema.time is None and state.stream is None:
        schema = replace(schema, time=hints.time or _found_time(schema, table, state.space))
    elif schema.time is None and state.stream is not None and state.stream.timed:
        schema = replace(schema, time=match_field("time", table.column_names))
    if hints.is_open:
        sample = dataclasses.replace(sample, records=_with_optional_fields(table, schema, notify))
    bound = fitted(schema, sample, state.space)
    if bound.features and not schema.features:
        notify(f"using the numeric fields {listing([f.field for f in bound.features], 50)}")
    return dataclasses.replace(state, schema=bound)


def _found_time(schema: Schema, sample: pa.Table, space: Space) -> str | None:
    if not (schema.finds_time and space.is_text):
        return None
    found = filter(None, (match_field(name, sample.column_names) for name in _TIME_NAMES))
    return next((name for name in found if sample[name].null_count < len(sample)), None)


def rebind(state: State, sample: Batch, adapt: Callable[[Schema], Schema], width: int) -> State:
    """For records that are measured against the state, not added. `adapt` picks what else to read."""
    schema = state.schema
    if not (schema.features or schema.text):  # The summary was built from plain arrays.
        schema = fitted(schema, sample, state.space)
    schema = fitted(adapt(schema), sample, state.space)
    if schema.features and (found := len(schema.names)) != width:
        raise DataError(f"{sample.place(0)} has {found} features, and the summary {width}")
    return dataclasses.replace(state, schema=schema)


def fitted(schema: Schema, first: Batch, space: Space) -> Schema:
    """The schema checked against these records, and with what it leaves open settled by them."""
    sample, place = first.records, first.place(0)
    schema, available = replace(schema, bound=True), sample.column_names
    found = {name: require_field(name, available, place) for name in schema.fields().names}
    if schema.time is not None and schema.date_order is None:
        order = date_order(flat(sample[found[schema.time]]), schema.time)
        schema = replace(schema, date_order=order)
    sample = sample.slice(0, SAMPLE_ROWS)
    taken = {found[name] for name in (schema.time, schema.weight, *schema.keep, *schema.by) if name}
    free = [name for name in available if name not in taken]
    if space.is_text:
        return _bind_text(schema, sample.select(free), space, place)
    if schema.text is not None:
        if space.name != "callable":
            raise UsageError(f"--text needs --metric tokens or levenshtein, not {space.name}")
        return schema
    if hints_of(first).is_typed:
        free = [name for name in free if flat(sample[name]).type != pa.string()] or free
    features = schema.features or _default_features(sample.select(free), space, place)
    features = tuple(_measured(f, flat(sample[found.get(f.field, f.field)])) for f in features)
    if (width := sum(feature.width for feature in features)) > MOST_COORDINATES:
        raise DataError(
            f"the features have {width:,} coordinates; the limit is {MOST_COORDINATES:,}"
        )
    space.check_width(width)
    schema = replace(schema, features=features)
    _check_fill(schema)
    return schema


def _bind_text(schema: Schema, sample: pa.Table, space: Space, place: str) -> Schema:
    if schema.text is not None:
        return schema
    if len(schema.features) == 1 and schema.features[0].kind == "number":
        return replace(schema, features=(), text=schema.features[0].field)
    names = [name for name in sample.column_names if pa.types.is_string(flat(sample[name]).type)]
    text = names[0] if len(names) == 1 else match_field(MESSAGE, names)
    if text is None or schema.features:
        raise UsageError(
            f"the {space.name} metric needs one text field, named with --text (in Python, "
            f"features=[...]). {place} has {listing(sample.column_names)}"
        )
    return replace(schema, text=text)


def _default_features(sample: pa.Table, space: Space, place: str) -> tuple[Feature, ...]:
    names = sample.column_names
    if space.name == "haversine":
        for pair in (("latitude", "longitude"), ("lat", "lon"), ("lat", "lng"), ("lat", "long")):
            if all(match_field(name, names) for name in pair):
                return tuple(Feature(match_field(name, names) or name) for name in pair)
    chosen = [name for name in names if holds_numbers(flat(sample[name]))]
    chosen = chosen or [name for name in names if _list_length(flat(sample[name]))]
    if not chosen:
        raise DataError(
            f"{place} has no numeric field to cluster. It has {listing(names)}. Name the features "
            "with --features, or a text field with --text"
        )
    return tuple(Feature(name) for name in chosen)


def _list_length(column: pa.Array) -> int | None:
    """The usual length, if the column holds lists of numbers."""
    if pa.types.is_string(column.type):
        if 2 * mask(pc.starts_with(column, "[")).sum() <= len(column) - column.null_count:
            return None
    elif not is_list(column.type):
        return None
    lengths = pc.list_value_length(as_lists(column)).drop_null().to_numpy()
    return int(np.bincount(lengths[lengths > 0]).argmax()) if lengths.any() else None


def _measured(feature: Feature, column: pa.Array) -> Feature:
    return feature if feature.kind == "onehot" else replace(feature, length=_list_length(column))


def _check_fill(schema: Schema) -> None:
    fields = [feature.field for feature in schema.features]
    for field, _ in schema.fill:
        if field != "*" and field not in fields:
            raise UsageError(f"--fill names {field!r}, which is not a feature: {listing(fields)}")
    for feature in schema.features:
        filler = schema.filler(feature.field)
        if filler is None or feature.kind == "onehot":
            continue
        if not re.match(NUMBER, filler.lower(), re.ASCII):
            raise UsageError(f"--fill for {feature.field} must be a number, not {filler!r}")


def _with_optional_fields(table: pa.Table, schema: Schema, notify: Notify) -> pa.Table:
    """A field that an event can do without may be rare, unless it looks like a slip for another."""
    needed = {f.field for f in schema.features if schema.filler(f.field) is None}
    for name in schema.fields().names:
        if name in (*needed, schema.text, schema.time, schema.weight) or match_field(
            name, table.column_names
        ):
            continue
        if not difflib.get_close_matches(name, table.column_names, cutoff=0.75):
            notify(f"none of the first records has the field {name!r}")
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
