"""Kept fields: Arrow tables of plain columns that ride along with the events."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Integers
from .filled import FILLED


def concat_kept(tables: Sequence[pa.Table | None], lengths: Sequence[int]) -> pa.Table | None:
    """Stack tables whose columns may differ. A field that changes type becomes text."""
    present = [table for table in tables if table is not None]
    if not present:
        return None
    if len(present) == len(tables) and all(t.schema == present[0].schema for t in present):
        return pa.concat_tables(present)
    columns = {}
    for name in dict.fromkeys(name for table in present for name in table.column_names):
        parts = [
            table[name] if table is not None and name in table.column_names else pa.nulls(length)
            for table, length in zip(tables, lengths, strict=True)
        ]
        columns[name] = _concat_column(parts)
    return pa.table(columns)


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """As `concat_kept`, where every table is there."""
    return concat_kept(tables, [len(table) for table in tables])


def copied(table: pa.Table) -> pa.Table:
    """So as to let go of the memory that it is a part of."""
    return pa.table(
        [pa.concat_arrays(column.chunks) for column in table.columns], table.column_names
    )


def _concat_column(parts: list[pa.Array]) -> pa.ChunkedArray:
    tables = [pa.table({"values": part}) for part in parts]
    try:
        return pa.concat_tables(tables, promote_options="permissive")["values"]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        as_text = pa.schema({"values": pa.string()})
        return pa.concat_tables([table.cast(as_text) for table in tables])["values"]


def row_bytes(table: pa.Table) -> Integers:
    """What each row holds in memory, counted so that it does not depend on its neighbours."""
    fields = table.num_columns - (FILLED in table.column_names)
    sizes = np.full(table.num_rows, 8 * fields, np.int64)
    for column in table.columns:
        if pa.types.is_string(column.type):
            sizes += _lengths(column)
    return sizes


def most_row_bytes(table: pa.Table) -> int:
    """No row holds more. This is found much sooner than `row_bytes`."""
    strings = (column for column in table.columns if pa.types.is_string(column.type))
    return int(8 * table.num_columns + sum(int(_lengths(each).max(initial=0)) for each in strings))


def _lengths(strings: pa.ChunkedArray) -> Integers:
    lengths = pc.binary_length(strings)
    return np.asarray((lengths.fill_null(0) if lengths.null_count else lengths).to_numpy())
