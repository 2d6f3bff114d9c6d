"""Settling a state's schema and metric from the first records, whichever door they come by."""

import dataclasses
import difflib
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError, UsageError
from ..records.batch import Batch, Hints, hints_of
from ..records.coordinates import quantities
from ..records.faults import Faults
from ..records.features import MOST_COORDINATES, Feature, resolved
from ..records.formulas import formula
from ..records.frames import flattened
from ..records.gaps import FILL_ROWS, STATISTICS, check_fill, typical
from ..records.names import listing, match_field, require_field
from ..records.schema import MESSAGE, Schema
from ..records.sparse import is_vector, vector_lengths
from ..records.times import settled_style
from ..records.values import as_lists, flat, holds_numbers, is_list, mask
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
    schema = with_formulas(schema, table.column_names)
    if hints.is_open:
        sample = dataclasses.replace(sample, records=_with_optional_fields(table, schema, notify))
    bound = fitted(schema, sample, state.space)
    if bound.features and not schema.features:
        notify(f"using the numeric fields {listing([f.field for f in bound.features], 50)}")
    if fillers := _spelt_fillers(bound):
        notify(f"filling gaps by the first records: {listing(fillers, 50)}")
    return dataclasses.replace(state, schema=bound)


def with_formulas(schema: Schema, available: Sequence[str]) -> Schema:
    known = set(available)
    features = (f if f.field in known else resolved(f, available) for f in schema.features)
    return replace(schema, features=tuple(features))


def _spelt_fillers(schema: Schema) -> list[str]:
    pairs = zip(schema.features, schema.fillers, strict=False)
    return [f"{feature.field}={own[0]:.6g}" for feature, own in pairs if len(own) == 1]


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
    records, place = flattened(first.records, bool(schema.features)), first.place(0)
    sample = records
    schema, available = replace(schema, bound=True), sample.column_names
    found = {name: require_field(name, available, place) for name in schema.fields().names}
    for name in _time_fields(schema):
        style = settled_style(flat(sample[found[name]]), name, schema.time_style)
        schema = replace(schema, date_order=style.order, time_format=style.form)
    sample = sample.slice(0, SAMPLE_ROWS)
    roles = schema.time, schema.weight, schema.label, *schema.keep, *schema.by
    taken = {found[name] for name in roles if name}.union(hints_of(first).partitions)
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
    features = tuple(
        f if f.is_formula else _measured(f, flat(sample[found.get(f.field, f.field)]))
        for f in features
    )
    schema = with_width(replace(schema, features=features), sum(f.width for f in features))
    if (width := sum(feature.width for feature in schema.axes)) > MOST_COORDINATES:
        raise DataError(
            f"the features have {width:,} coordinates; the limit is {MOST_COORDINATES:,}. "
            "Give --project 256"
        )
    space.check_width(width)
    return with_fillers(schema, {n: records[found.get(n, n)] for n in schema.inputs})


def with_width(schema: Schema, width: int) -> Schema:
    if schema.project is None:
        return schema
    if schema.width not in (None, width):
        raise DataError(f"row 0: expected {schema.width} features, not {width}")
    return replace(schema, width=width)


def with_fillers(schema: Schema, sample: Mapping[str, pa.ChunkedArray]) -> Schema:
    """Each mean or median is fixed once, so that an event is the same point whenever it comes."""
    check_fill(schema)
    if (
        len(schema.fillers) == 1 < len(schema.features)
    ):  # A plain array's, whose columns now have names.
        return replace(schema, fillers=tuple((value,) for value in schema.fillers[0]))
    if schema.fillers or STATISTICS.keys().isdisjoint(dict(schema.fill).values()):
        return schema
    columns = {name: flat(column[: 100 * FILL_ROWS]) for name, column in sample.items()}

    def filler(feature: Feature) -> tuple[float, ...]:
        statistic, first = schema.filler(feature.field), columns[next(iter(feature.inputs))]
        if statistic not in STATISTICS or feature.kind == "onehot" or is_vector(first.type):
            return ()
        values = quantities(columns, schema, feature, Faults(len(first)))
        return typical(values, statistic, feature.field)

    return replace(schema, fillers=tuple(map(filler, schema.features)))


def _time_fields(schema: Schema) -> list[str]:
    formulas = [formula(f.field) for f in schema.features if f.is_formula]
    read = (name for each in (*formulas, schema.filter()) if each for name in each.times)
    return [*filter(None, [schema.time]), *read]


def _bind_text(schema: Schema, sample: pa.Table, space: Space, place: str) -> Schema:
    if schema.text is not None:
        return schema
    if len(schema.features) == 1 and schema.features[0].kind == "number":
        return replace(schema, features=(), text=schema.features[0].field)
    names = [name for name in sample.column_names if pa.types.is_string(flat(sample[name]).type)]
    text = names[0] if len(names) == 1 else match_field(MESSAGE, names)
    if text is None or schema.features:
        raise UsageError(
            f"the {space.name} metric needs one text field, named with --text. {place} has "
            f"{listing(sample.column_names)}"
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
    if is_vector(column.type):
        sizes, counts = np.unique(vector_lengths(column), return_counts=True)
        return int(sizes[(counts * (sizes > 0)).argmax()]) or None
    if pa.types.is_string(column.type):
        if 2 * mask(pc.starts_with(column, "[")).sum() <= len(column) - column.null_count:
            return None
    elif not is_list(column.type):
        return None
    lengths = pc.list_value_length(as_lists(column)).drop_null().to_numpy()
    return int(np.bincount(lengths[lengths > 0]).argmax()) if lengths.any() else None


def _measured(feature: Feature, column: pa.Array) -> Feature:
    return feature if feature.kind == "onehot" else replace(feature, length=_list_length(column))


def _with_optional_fields(table: pa.Table, schema: Schema, notify: Notify) -> pa.Table:
    """A field that an event can do without may be rare, unless it looks like a slip for another."""
    needed = {n for f in schema.features if schema.filler(f.field) is None for n in f.inputs}
    for name in schema.fields().names:
        if name in (*needed, schema.text, schema.time, schema.weight) or match_field(
            name, table.column_names
        ):
            continue
        if not difflib.get_close_matches(name, table.column_names, cutoff=0.75):
            notify(f"none of the first records has the field {name!r}")
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
