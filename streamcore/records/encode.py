"""A table of records to points, weights, times and kept fields, with each row's fault."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Floats, Integers
from ..coreset.leaf import NewEvents
from ..spaces.base import Space
from .dates import NO_TIME, DateOrder
from .faults import Faults
from .features import HASHED_WIDTH, Feature, signed_log
from .schema import Schema
from .times import as_times
from .values import (
    LARGEST_VALUE,
    LARGEST_WEIGHT,
    SMALLEST_WEIGHT,
    as_lists,
    as_numbers,
    as_plain,
    as_text,
    as_words,
    bare,
    flat,
    mask,
)


class EncodedRecords(NamedTuple):
    #: Of the records that passed the filter and have no fault.
    events: NewEvents
    #: Where those are in the table.
    places: Integers
    faults: Faults
    filtered: int
    #: Those of all the records that have one, filtered or not.
    times: Integers | None = None


def encode(
    table: pa.Table, schema: Schema, space: Space, previous: int | None = None
) -> EncodedRecords:
    """`table` has a column for each of the schema's fields. `previous` is the last time seen."""
    columns = {name: flat(table[name]) for name in table.column_names}
    faults, weights, times = Faults(table.num_rows), None, None
    lengths = signatures = None
    if schema.text is None:
        points = encode_points(columns, schema, space, faults)
    else:
        texts = _texts(columns[schema.text], schema.text, faults)
        points, signatures = _strings(texts), space.signatures(texts)
        lengths = pc.utf8_length(texts).to_numpy().astype(np.int64)
    if schema.weight is not None:
        weights = read_weights(columns[schema.weight], schema.weight, faults)
    if schema.time is not None:
        times = read_times(columns[schema.time], schema.time, faults, schema.date_order, previous)
    kept = kept_table({field: columns[field] for field in schema.kept_fields})
    rows = NewEvents(points, weights, times, kept, lengths, signatures)
    good, filtered = faults.codes == 0, 0
    if (condition := schema.filter()) is not None:
        wanted = condition.holds(columns, table.num_rows)
        faults.codes[~wanted] = 0
        good, filtered = good & wanted, int(table.num_rows - wanted.sum())
    places = np.flatnonzero(good)
    if len(places) == len(good):
        return EncodedRecords(rows, places, faults, filtered, times)
    times = None if times is None else times[times != NO_TIME]
    return EncodedRecords(rows.take(places), places, faults, filtered, times)


def encode_points(
    columns: Mapping[str, pa.Array], schema: Schema, space: Space, faults: Faults
) -> Array:
    if schema.text is not None:
        return _strings(_texts(columns[schema.text], schema.text, faults))
    blocks = []
    for feature in schema.features:
        read = _category if feature.kind == "onehot" else _quantity
        blocks.append(read(columns[feature.field], feature, schema.filler(feature.field), faults))
    # Stacking by column and transposing once is faster than many strided writes.
    points = blocks[0] if len(blocks) == 1 else np.concatenate([block.T for block in blocks]).T
    for rows, cause in space.faults(points):
        faults.mark(rows, cause)
    return points


def read_weights(column: pa.Array, name: str, faults: Faults) -> Floats:
    weights = _checked(*as_numbers(column), column, name, None, LARGEST_WEIGHT, faults)
    faults.mark(weights < 0, f"{name} is negative", column)
    return np.where(weights >= SMALLEST_WEIGHT, weights, 0).astype(np.float64)


def read_times(
    column: pa.Array, name: str, faults: Faults, order: DateOrder | None, previous: int | None
) -> Integers:
    times = as_times(column, order, previous)
    if (unread := times == NO_TIME).any():
        if not pa.types.is_temporal(column.type):
            faults.mark(unread & mask(as_words(column).is_valid()), f"{name} is not a time", column)
        faults.mark(unread, f"{name} is missing")
    return times


def kept_table(columns: Mapping[str, pa.Array]) -> pa.Table | None:
    return pa.table({name: as_plain(each) for name, each in columns.items()}) if columns else None


def _texts(column: pa.Array, name: str, faults: Faults) -> pa.Array:
    texts = bare(as_text(column))
    if not texts.null_count:
        return texts
    faults.mark(mask(texts.is_null()), f"{name} is missing")
    return texts.fill_null("")


def _strings(texts: pa.Array) -> Array:
    return np.asarray(texts.to_numpy(zero_copy_only=False), object)


def _checked(
    values: Array,
    unreadable: Array | None,
    column: pa.Array,
    name: str,
    filler: str | None,
    limit: float,
    faults: Faults,
) -> Array:
    if not values.size or -limit <= float(values.min()) <= float(values.max()) <= limit:
        return values
    if unreadable is not None:
        faults.mark(unreadable, f"{name} is not a number", column)
    if filler is not None:
        values = np.where(np.isnan(values), float(filler), values)
    by_row = values.reshape(len(values), -1)
    faults.mark(np.isnan(by_row).any(axis=1), f"{name} is missing")
    faults.mark(np.isinf(by_row).any(axis=1), f"{name} is infinite")
    beyond = (np.abs(by_row) > np.float64(limit)).any(axis=1)
    faults.mark(beyond, f"{name} is beyond the limit of {limit:g}", column)
    return values


def _quantity(column: pa.Array, feature: Feature, filler: str | None, faults: Faults) -> Array:
    if feature.length is None:
        values, unreadable = as_numbers(column)
    else:
        values, unreadable = _list_values(column, feature, faults), None
    values = _checked(values, unreadable, column, feature.field, filler, LARGEST_VALUE, faults)
    values = values.reshape(len(column), feature.width)
    return signed_log(values) if feature.kind == "log" else values


def _list_values(column: pa.Array, feature: Feature, faults: Faults) -> Array:
    lists, width = as_lists(column), feature.width
    fitting = mask(pc.equal(pc.list_value_length(lists), width))
    if fitting.all():
        return as_numbers(lists.flatten())[0].reshape(-1, width)
    present = mask((as_words(column) if pa.types.is_string(column.type) else column).is_valid())
    faults.mark(present & ~fitting, f"{feature.field} is not a list of {width} numbers", column)
    numbers = as_numbers(lists.filter(fitting).flatten())[0]
    values = np.full((len(column), width), np.nan, numbers.dtype)
    values[fitting] = numbers.reshape(-1, width)
    return values


def _category(column: pa.Array, feature: Feature, filler: str | None, faults: Faults) -> Array:
    # Only a blank is a gap here: "NA" and "None" are fine names for a category.
    coded = pc.dictionary_encode(as_text(column).fill_null(""))
    values = [value.strip() or filler or "" for value in coded.dictionary.to_pylist()]
    rows = coded.indices.to_numpy()
    is_blank = np.array([not value for value in values], bool)
    faults.mark(is_blank[rows], f"{feature.field} is missing")
    if feature.values:
        places = {value: place for place, value in enumerate(feature.values)}
        hot = np.array([places.get(value, len(places)) for value in values], int)
        codes = (hot[:, None] == np.arange(feature.width)).astype(np.float32)
    else:
        codes = _hashed_codes(values)
    return np.asarray(codes.take(rows, axis=0))


def _hashed_codes(values: list[str]) -> Array:
    """A unit vector of signs for each value.

    Any two are about as far apart as one-hot codes are. Hashing to one hot place instead would
    often give two values the same code.
    """
    size = HASHED_WIDTH // 8
    digests = b"".join(hashlib.blake2b(v.encode(), digest_size=size).digest() for v in values)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, HASHED_WIDTH)
    codes: Array = (2 * bits.astype(np.float32) - 1) * np.float32(HASHED_WIDTH**-0.5)
    return codes
