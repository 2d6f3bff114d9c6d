"""A table of records to points, weights, times and kept fields, with each row's fault."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from .._types import Array, Floats, Integers, Mask
from ..sketch.new_events import NewEvents
from ..sketch.texts import as_strings, with_texts
from ..spaces.base import Space
from .batch import DecimalMarks
from .coordinates import coordinates, filled_or_marked, read_numbers
from .dates import NO_TIME
from .faults import Faults
from .field_types import FieldType, typed
from .filling import Filling
from .filters import Columns
from .nearest import TypicalRecords
from .schema import Schema
from .sparse import projected
from .stacking import side_by_side
from .times import TimeStyle, as_times
from .values import (
    LARGEST_WEIGHT,
    SMALLEST_WEIGHT,
    as_numbers,
    as_plain,
    as_text,
    as_words,
    flat,
    is_numeric,
    mask,
    plain_lines,
    text_lengths,
)

_NUMBER, _TEXT = FieldType("number"), FieldType()


class EncodedRecords(NamedTuple):
    #: The events of the records that passed the filter and have no fault.
    events: NewEvents
    #: Where those are in the table.
    places: Integers
    faults: Faults
    filtered: int
    #: The times of all the records that have one, filtered or not.
    times: Integers | None = None
    #: Which of those are the records' own, if some lines of a log have borrowed theirs.
    are_stamped: Mask | None = None
    #: Every record, with each field as its type.
    columns: Columns = {}  # noqa: RUF012
    #: These two are counts for the `Tally`, under the same names.
    overlooked: dict[str, int] = {}  # noqa: RUF012
    filled: dict[str, int] = {}  # noqa: RUF012
    #: The typical records of `--fill nearest`, if these records changed them.
    learnt: TypicalRecords | None = None
    #: Every record's time, which is `NO_TIME` for one that has none.
    row_times: Integers | None = None


def encode(
    table: pa.Table,
    schema: Schema,
    space: Space,
    previous: int | None = None,
    is_log: bool = False,
    marks: DecimalMarks = None,
    filling: Filling | None = None,
    keeps_texts: bool = False,
) -> EncodedRecords:
    """`table` has a column for each of the schema's fields. `previous` is the last time seen.

    A log's line with no time has that of the line before, or else of the first that has one.
    If it `keeps_texts`, they stay in Arrow, as `sketch/texts.py` has them.
    """
    columns = typed_columns(table, schema, marks)
    faults, weights, times = Faults(table.num_rows), None, None
    texts = lengths = are_stamped = None
    condition, filling = schema.filter(), filling or Filling(schema)
    wanted = None if condition is None else condition.holds(columns, table.num_rows)
    if schema.text is None:
        points = encode_points(columns, schema, space, faults, filling, wanted)
    else:
        texts = _texts(columns[schema.text], schema.text, faults)
        points = np.empty(len(texts), object) if keeps_texts else as_strings(texts)
        lengths = text_lengths(texts)
    if schema.weight is not None:
        weights = read_weights(columns[schema.weight], schema.weight, faults)
    if schema.time is not None:
        column, style = columns[schema.time], schema.time_style
        if is_log:
            times, are_stamped = _carried_on(as_times(column, style, previous), previous)
        if times is None:
            times = read_times(column, schema.time, faults, style, previous)
    fields = {field: columns[field] for field in schema.kept_fields}
    kept = kept_table(fields | filling.gap_column(), schema.tz)
    kept = with_texts(kept, texts) if keeps_texts else kept
    rows = NewEvents(points, weights, times, kept, lengths, are_stamped=are_stamped)
    good, filtered = faults.codes == 0, 0
    if wanted is not None:
        faults.codes[~wanted] = 0
        good, filtered = good & wanted, int(table.num_rows - wanted.sum())
    places, row_times = np.flatnonzero(good), times
    if len(places) < len(good):
        rows, times = rows.take(places), None if times is None else times[times != NO_TIME]
    return EncodedRecords(
        rows,
        places,
        faults,
        filtered,
        times,
        are_stamped,
        columns,
        overlooked(columns, schema, places),
        filling.counts(places),
        filling.learnt,
        row_times,
    )


def typed_columns(
    table: pa.Table, schema: Schema, marks: DecimalMarks = None, is_sample: bool = False
) -> dict[str, pa.Array]:
    """The one place where a cell's text gets its meaning. A file's own decimal `marks` come first."""
    quantities, types, columns = schema.quantities, dict(schema.types), {}
    for name, column in zip(table.column_names, map(flat, table.columns), strict=True):
        is_quantity = name in quantities
        own = types.get(name, _NUMBER if is_quantity else _TEXT)
        if column.type == pa.string() or own.kind == "boolean":
            own = replace(own, decimal=(marks or {}).get(name) or schema.decimal or own.decimal)
            must_be_sure = not is_sample and name not in dict(schema.idle)
            column = typed(column, own, name if must_be_sure else None, is_quantity)
        columns[name] = column
    return columns


def overlooked(columns: Columns, schema: Schema, rows: Integers) -> dict[str, int]:
    """For each field that was left out as idle, how many of these rows show that it is not."""
    counts = {}
    for name, usual in schema.idle:
        values = as_numbers(columns[name])[0][rows] if name in columns else np.empty(0)
        counts[name] = int((~np.isnan(values) & (values != usual)).sum())
    return {name: count for name, count in counts.items() if count}


def encode_points(
    columns: Mapping[str, pa.Array],
    schema: Schema,
    space: Space,
    faults: Faults,
    filling: Filling,
    wanted: Mask | None = None,
) -> Array:
    if schema.text is not None:
        return as_strings(_texts(columns[schema.text], schema.text, faults))
    points = None if filling.learns_from(len(faults.codes)) else _clean_points(columns, schema)
    if points is None:
        blocks = [coordinates(columns, schema, at, faults) for at in range(len(schema.features))]
        blocks = filling.of_blocks(blocks, faults, True if wanted is None else wanted)
        if schema.is_projected:
            points = projected(blocks, schema.axes[0].width)
        else:
            points = blocks[0] if len(blocks) == 1 else side_by_side(blocks).points
    for rows, cause in space.faults(points):
        faults.mark(rows, cause)
    return points


def _clean_points(columns: Mapping[str, pa.Array], schema: Schema) -> Array | None:
    """The fast way, where each feature is a column of numbers with nothing to fill or to reject."""
    features = schema.features
    if schema.is_projected or any(f.kind != "number" or f.is_formula or f.length for f in features):
        return None
    own = [columns[feature.field] for feature in features]
    if len(own) < 2 or any(column.null_count or not is_numeric(column.type) for column in own):
        return None
    points, is_usable = side_by_side([as_numbers(column)[0][:, None] for column in own])
    return points if is_usable else None


def read_weights(column: pa.Array, name: str, faults: Faults) -> Floats:
    weights = read_numbers(column, name, faults).astype(np.float64, copy=False)
    if len(weights) and weights.min() >= SMALLEST_WEIGHT and weights.max() <= LARGEST_WEIGHT:
        return weights
    weights = filled_or_marked(weights, column, name, None, LARGEST_WEIGHT, faults)
    faults.mark(weights < 0, f"{name} is negative", column)
    return np.where(weights >= SMALLEST_WEIGHT, weights, 0.0)


def read_times(
    column: pa.Array, name: str, faults: Faults, style: TimeStyle, previous: int | None
) -> Integers:
    times = as_times(column, style, previous)
    if times.min(initial=0) == NO_TIME:
        unread = times == NO_TIME
        if not pa.types.is_temporal(column.type):
            faults.mark(unread & mask(as_words(column).is_valid()), f"{name} is not a time", column)
        faults.mark(unread, f"{name} is missing")
    return times


def _carried_on(times: Integers, previous: int | None) -> tuple[Integers | None, Mask | None]:
    """Give each line with no time that of the line before.

    Returns the times, or None if there is none to go by; and which lines had their own, unless all did.
    """
    if (has_time := times != NO_TIME).all():
        return times, None
    if previous is None and not has_time.any():
        return None, None
    known = np.append(times[has_time.argmax()] if previous is None else previous, times[has_time])
    return known[np.cumsum(has_time)], has_time


def kept_table(columns: Mapping[str, pa.Array], zone: str | None = None) -> pa.Table | None:
    def plain(column: pa.Array) -> pa.Array:
        if zone is not None and pa.types.is_timestamp(column.type):
            times = as_times(column, TimeStyle(zone=zone))
            return pa.array(times, pa.timestamp("us", "UTC"), times == NO_TIME)
        return as_plain(column)

    return pa.table({name: plain(each) for name, each in columns.items()}) if columns else None


def _texts(column: pa.Array, name: str, faults: Faults) -> pa.Array:
    texts = plain_lines(as_text(column))
    if not texts.null_count:
        return texts
    faults.mark(mask(texts.is_null()), f"{name} is missing")
    return texts.fill_null("")
