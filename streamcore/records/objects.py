"""Arrow columns as Python objects, alike with and without pandas."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa


def python_values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """As `to_pylist`, but a timestamp or a duration in nanoseconds is text. Python's own are coarser.

    >>> python_values(pa.array([1, None], pa.timestamp("ns")))
    ['1970-01-01 00:00:00.000000001', None]
    """
    if column.null_count == len(column):
        return [None] * len(column)
    kind = column.type
    is_number = (pa.types.is_integer(kind) or pa.types.is_floating(kind)) and not column.null_count
    if is_number or kind in (pa.string(), pa.binary(), pa.large_binary()):  # Faster, and the same.
        return list(column.to_numpy(zero_copy_only=False).tolist())
    if not _has_nanoseconds(kind):
        return list(column.to_pylist())
    if isinstance(column, pa.ChunkedArray):
        return [value for chunk in column.chunks for value in python_values(chunk)]
    return _times(column) if pa.types.is_temporal(kind) else _holders_of_times(column)


def _has_nanoseconds(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _has_nanoseconds(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _has_nanoseconds(kind.value_type)
    inner = (kind.field(place).type for place in range(kind.num_fields))
    return getattr(kind, "unit", None) == "ns" or any(map(_has_nanoseconds, inner))


def _holders_of_times(column: pa.Array) -> list[Any]:
    kind = column.type
    if isinstance(column, pa.ExtensionArray):
        return python_values(column.storage)
    if pa.types.is_dictionary(kind):
        return python_values(column.dictionary_decode())
    if pa.types.is_struct(kind):
        rows = zip(*map(python_values, column.flatten()), strict=True)
        records = (dict(zip(kind.names, row, strict=True)) for row in rows)
        pairs = zip(records, column.is_valid().to_pylist(), strict=True)
        return [record if is_valid else None for record, is_valid in pairs]
    return [_items(cell) if cell.is_valid else None for cell in column]


def _items(cell: pa.Scalar) -> Any:
    if isinstance(cell, pa.MapScalar):
        return list(zip(*map(python_values, cell.values.flatten()), strict=True))
    if isinstance(cell, pa.ListScalar):
        return python_values(cell.values)
    return python_values(pa.repeat(cell.value, 1))[0]  # Of a union, or a run.


def _times(column: pa.Array) -> list[Any]:
    kind, gaps = column.type, column.is_null().to_numpy(zero_copy_only=False)
    microseconds, rests = np.divmod(column.view(pa.int64()).fill_null(0).to_numpy(), 1000)
    if pa.types.is_time(kind):
        return list(pa.array(microseconds, pa.time64("us"), mask=gaps).to_pylist())
    is_moment = pa.types.is_timestamp(kind)
    coarser = pa.timestamp("us", kind.tz) if is_moment else pa.duration("us")
    values = pa.array(microseconds, coarser, mask=gaps).to_pylist()
    spell = _moment_text if is_moment else _duration_text
    pairs = zip(values, rests.tolist(), strict=True)
    return [None if value is None else spell(value, rest) for value, rest in pairs]


def _moment_text(moment: datetime, nanoseconds: int) -> str:
    if not nanoseconds:
        return str(moment)
    text, end = moment.isoformat(" ", "microseconds"), len("1970-01-01 00:00:00.000000")
    return f"{text[:end]}{nanoseconds:03}{text[end:]}"


def _duration_text(duration: timedelta, nanoseconds: int) -> str:
    """As pandas writes it."""
    clock = _moment_text(datetime.min + duration % timedelta(days=1), nanoseconds).partition(" ")[2]
    return f"{duration.days} days {'+' if duration.days < 0 else ''}{clock}"
