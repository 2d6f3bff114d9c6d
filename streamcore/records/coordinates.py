"""One feature's coordinates, from a batch's columns."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array
from .faults import Faults
from .features import HASHED_WIDTH, Feature, signed_log
from .field_types import FieldType, spelt, typed
from .filters import Columns
from .formulas import formula
from .gaps import category_filler, given_filler, is_filled_last, number_filler
from .schema import Schema
from .sparse import is_vector, rows_with, vector_rows
from .values import LARGEST_VALUE, are_usable, as_lists, as_numbers, as_text, as_words, mask


def coordinates(columns: Columns, schema: Schema, place: int, faults: Faults) -> Any:
    """The coordinates of the feature at this place. Sparse vectors stay so if they will be projected."""
    feature, name = schema.features[place], schema.features[place].field
    if feature.kind == "onehot":
        own = schema.field_types.of(name) or FieldType()
        return _category(columns[name], feature, own, category_filler(schema, name), faults)
    column = None if feature.is_formula else columns[name]
    if column is not None and is_vector(column.type) and schema.is_projected:
        matrix, fitting = vector_rows(column, feature.width)
        faults.mark(~fitting, f"{name} is not a vector of {feature.width} numbers")
        matrix = checked_sparse(matrix, name, faults)
        matrix.data = signed_log(matrix.data) if feature.kind == "log" else matrix.data
        return matrix
    values = feature_values(columns, schema, feature, faults)
    faults.gaps.add(f"{name} is missing")
    filler = np.nan if is_filled_last(schema, feature) else number_filler(schema, place)
    values = filled_or_marked(values, column, name, filler, LARGEST_VALUE, faults)
    return signed_log(values) if feature.kind == "log" else values


def feature_values(columns: Columns, schema: Schema, feature: Feature, faults: Faults) -> Array:
    """A feature's values as (n, width), with NaN for a gap, and before any log."""
    if feature.is_formula:
        return _computed(columns, schema, feature, faults)
    if feature.length is not None:
        return _list_values(columns[feature.field], feature, faults)
    return read_numbers(columns[feature.field], feature.field, faults)[:, None]


def read_numbers(column: pa.Array, name: str, faults: Faults) -> Array:
    values, unreadable = as_numbers(column)
    if unreadable is not None:
        faults.mark(unreadable, f"{name} is not a number", column)
    return values


def filled_or_marked(
    values: Array, column: pa.Array | None, name: str, filler: Any, limit: float, faults: Faults
) -> Array:
    """The values with each gap filled, or marked as a fault if `filler` is None.

    A `filler` of NaN leaves the gaps for later. A value beyond the `limit` is always a fault.
    """
    if not values.size or -limit <= float(values.min()) <= float(values.max()) <= limit:
        return values
    if filler is not None:
        values = np.where(np.isnan(values), filler, values).astype(values.dtype)
    by_row = values.reshape(len(values), -1)
    if filler is None:
        faults.mark(np.isnan(by_row).any(axis=1), f"{name} is missing")
    faults.mark(np.isinf(by_row).any(axis=1), f"{name} is infinite")
    beyond = (np.abs(by_row) > np.float64(limit)).any(axis=1)
    faults.mark(beyond, f"{name} is beyond the limit of {limit:g}", column)
    return values


def checked_sparse(matrix: Any, name: str, faults: Faults) -> Any:
    bad = ~are_usable(matrix.data)
    faults.mark(rows_with(matrix, bad), f"{name} is not finite, or is beyond {LARGEST_VALUE:g}")
    return matrix


def _computed(columns: Columns, schema: Schema, feature: Feature, faults: Faults) -> Array:
    inputs = dict(columns)
    for name in (name for name, is_number in feature.inputs.items() if is_number):
        values = read_numbers(columns[name], name, faults)
        if (filler := given_filler(schema, name)) is not None:
            values = np.where(np.isnan(values), filler, values)
        inputs[name] = pa.array(values)
    values = formula(feature.field, schema.field_types).values(inputs, len(faults.codes))
    return values[:, None] if feature.circle is None else feature.circle.coordinates(values)


def _list_values(column: pa.Array, feature: Feature, faults: Faults) -> Array:
    width = feature.width
    if is_vector(column.type):
        matrix, fitting = vector_rows(column, width)
        faults.mark(
            mask(column.is_valid()) & ~fitting,
            f"{feature.field} is not a vector of {width} numbers",
        )
        return np.where(fitting[:, None], matrix.toarray(), np.nan)
    lists = as_lists(column)
    fitting = mask(pc.equal(pc.list_value_length(lists), width))
    if fitting.all():
        return as_numbers(lists.flatten())[0].reshape(-1, width)
    present = mask((as_words(column) if pa.types.is_string(column.type) else column).is_valid())
    faults.mark(present & ~fitting, f"{feature.field} is not a list of {width} numbers", column)
    numbers = as_numbers(lists.filter(fitting).flatten())[0]
    values = np.full((len(column), width), np.nan, numbers.dtype)
    values[fitting] = numbers.reshape(-1, width)
    return values


def _category(
    column: pa.Array, feature: Feature, own: FieldType, filler: str | None, faults: Faults
) -> Array:
    def as_values(texts: Sequence[str]) -> list[str]:
        values = spelt(typed(pa.array(texts, pa.string()), own, None, False)).to_pylist()
        return [value or text for value, text in zip(values, texts, strict=True)]

    # In text only a blank is a gap: "NA" and "None" are fine names for a category.
    coded = pc.dictionary_encode((as_text if own.kind == "text" else spelt)(column).fill_null(""))
    gap = as_values([filler or ""])[0]
    values = [value.strip() or gap for value in coded.dictionary.to_pylist()]
    rows = coded.indices.to_numpy()
    is_blank = np.array([not value for value in values], bool)
    faults.mark(is_blank[rows], f"{feature.field} is missing")
    if feature.values:
        places = {value: place for place, value in enumerate(as_values(feature.values))}
        hot = np.array([places.get(value, len(feature.values)) for value in values], int)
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
