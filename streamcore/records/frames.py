"""pandas, polars and Arrow frames, and dicts, as Arrow tables. No frame library is imported."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from .dicts import table_of
from .epochs import plain_microseconds
from .names import fold, match_field, require_field
from .sparse import is_vector
from .values import column_of, flat


def has_fields(data: Any) -> bool:
    """Whether the data names its columns."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, Mapping) or hasattr(data, "columns")


def are_dicts(data: Any) -> bool:
    """Whether it is one record or a list of them, each with fields of its own."""
    if isinstance(data, Mapping):
        return not all(map(is_column, data.values()))
    return isinstance(data, list | tuple) and has_fields(data)


def as_table(
    data: Any, names: Sequence[str] | None = None, optional: Collection[str] = ()
) -> pa.Table:
    """The named fields of a frame, of dicts or of a dict of columns; or all that it has."""
    if isinstance(data, Mapping) and are_dicts(data):
        data = [data]
    if isinstance(data, list | tuple):
        for row, record in enumerate(data):
            if not isinstance(record, Mapping):
                raise DataError(f"row {row}: expected a dict, not {type(record).__name__}")
        return table_of(data, names)
    columns = _columns(data, names)
    if len({len(column) for column in columns.values()}) > 1:
        raise DataError("the columns have different lengths")
    return select(pa.table(columns), names, "the data", optional)


def select(
    table: pa.Table, names: Sequence[str] | None, place: str, optional: Collection[str] = ()
) -> pa.Table:
    """The named columns of a table, in which `a.b` is a field of the struct or the map `a`.

    One that is `optional` is null if the table lacks it.
    """
    table = flattened(table, names is not None)
    if names is None:
        return table
    table = with_entries(table, names)
    for name in sorted(set(optional).difference(table.column_names)):
        if match_field(name, table.column_names) is None:
            table = table.append_column(name, pa.nulls(len(table)))
    available = table.column_names
    places = {name: place for place, name in reversed(list(enumerate(available)))}
    found = (name if name in places else require_field(name, available, place) for name in names)
    return pa.table([table.column(places[name]) for name in found], names=list(names))


def with_entries(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Add a column for each name such as `tags.region`, where `tags` is a column of maps."""
    for field in [field for field in table.schema if pa.types.is_map(field.type)]:
        maps, start = flat(table[field.name]), len(field.name) + 1
        for name in names:
            if fold(name[:start]) == fold(f"{field.name}.") and name not in table.column_names:
                by_text = maps.cast(pa.map_(pa.string(), field.type.item_type))
                table = table.append_column(name, pc.map_lookup(by_text, name[start:], "last"))
    return table


def flattened(table: pa.Table, with_vector_parts: bool = False) -> pa.Table:
    """Replace each struct with a column for each of its fields. Spark ML's vectors stay whole."""
    if not any(map(pa.types.is_struct, table.schema.types)):
        return table
    names, columns = [], []
    for place, field in enumerate(table.schema):
        own = [table.select([place])]
        if is_vector(field.type):
            own += [own[0].flatten()] * with_vector_parts
        elif pa.types.is_struct(field.type):
            own = [flattened(own[0].flatten(), with_vector_parts)]
        names += [name for part in own for name in part.column_names]
        columns += [column for part in own for column in part.columns]
    return pa.table(columns, names=names)


def as_column(values: Any) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return flat(values)
    if hasattr(values, "to_arrow"):
        return flat(values.to_arrow())
    if hasattr(values, "to_numpy") and _holds_floats(values) and values.ndim == 1:
        values = values.to_numpy()  # Arrow looks at a Series' values one by one.
    if isinstance(values, np.ndarray):
        if values.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(column_of(values.ravel()), values.shape[1])
        is_plain = values.ndim == 1 and not np.ma.isMaskedArray(values)
        if is_plain and _holds_floats(values) and not np.isnan(values.min(initial=0)):
            return pa.array(values)
        if values.dtype.kind == "M":
            unit, steps = np.datetime_data(values.dtype)
            if is_plain and steps == 1 and values.dtype.isnative:
                times = plain_microseconds(values.view(np.int64), unit)
                if times is not None:
                    return pa.array(times).view(pa.timestamp("us"))
            values = values.astype("datetime64[us]")
    return flat(column_of(values if hasattr(values, "__len__") else list(values)))


def _holds_floats(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype in (np.float32, np.float64)


def corner_cells(data: Any, rows: int, columns: int) -> Iterator[Any]:
    """The cells of the last rows in the first columns. Nothing else is converted."""
    if are_dicts(data):
        records = [data] if isinstance(data, Mapping) else data[-rows:]
        for record in (each for each in records if isinstance(each, Mapping)):
            yield from islice(record.values(), columns)
        return
    for column in (data[key] for key in _keys(data)[:columns]):
        if isinstance(column, list | tuple | pa.Array | pa.ChunkedArray) or hasattr(
            column, "dtype"
        ):
            yield from getattr(column, "iloc", column)[-rows:]


def _keys(data: Any) -> list[Any]:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return list(data.column_names)
    is_array = isinstance(data, np.ndarray)
    return list(data.dtype.names if is_array else getattr(data, "columns", data))


def _columns(data: Any, names: Sequence[str] | None) -> dict[str, pa.Array]:
    keys = _keys(data)
    by_name = {str(key): key for key in keys}
    if len(by_name) < len(keys):
        raise DataError("two columns have the same name")
    # Converting the unused columns of a pandas frame would be slow, and may fail.
    wanted = [name if name in by_name else match_field(name, by_name) for name in names or ()]
    used = by_name if names is None or None in wanted else dict.fromkeys(map(str, wanted))
    return {name: as_column(data[by_name[name]]) for name in used}


def is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)
