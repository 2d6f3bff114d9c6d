"""Parquet and .npy: formats whose position is a number of rows."""

import warnings
from collections.abc import Iterator
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from streamcore import DataError
from streamcore.runtime import Batch, Fields, Hints
from streamcore.toolkit import MOST_COLUMNS, as_table, require_field, select

from ..bytes.content import BLOCK_BYTES, CutShortError

_MOST_ROWS = 65_536
_GUESSED_LONGEST = 16 * 1024


def row_batch(table: pa.Table, name: str, before: int, is_open: bool = False) -> Batch:
    def raw(row: int) -> str:
        return msgspec.json.encode(table.slice(row, 1).to_pylist()[0], enc_hook=str).decode()

    def place(row: int) -> str:
        return f"{name}: row {before + row + 1}"

    return Batch(table, before + table.num_rows, place, raw, hints=Hints(is_open=is_open))


def read_parquet(file: IO[bytes], name: str, fields: Fields | None, skip: int) -> Iterator[Batch]:
    try:
        reader = pq.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        available = select(reader.schema_arrow.empty_table(), None, name).column_names
        # pandas stores a filtered frame's row labels as a column.
        unindexed = [name for name in available if not name.startswith("__index_level_")]
        names = fields.names if fields else unindexed
        found = [n if n in available else require_field(n, available, name) for n in names]
        tops = reader.schema_arrow.names
        roots = [top for top in tops if any(f"{field}.".startswith(f"{top}.") for field in found)]
        before = 0
        for group in range(reader.num_row_groups):
            about = reader.metadata.row_group(group)
            if before + about.num_rows <= skip:
                before += about.num_rows
                continue
            values = sum(about.column(column).num_values for column in range(about.num_columns))
            row_bytes = max(about.total_byte_size, 8 * values, 1) / max(about.num_rows, 1)
            row_bytes += _repeated_bytes(file, reader, group, roots)
            step = int(min(_MOST_ROWS, 2 * BLOCK_BYTES / row_bytes + 1))
            for batch in reader.iter_batches(step, [group], roots):
                unread = batch.slice(max(0, skip - before))
                before += batch.num_rows
                if unread.num_rows:
                    table = select(pa.table(unread), names, name)
                    yield row_batch(table, name, before - unread.num_rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CutShortError(f"cannot read {name} as Parquet: {str(error).strip()}") from error


def _repeated_bytes(file: IO[bytes], reader: pq.ParquetFile, group: int, roots: list[str]) -> float:
    """The most that a row's strings can take beyond their stored size, by repeating earlier ones."""
    about, total = reader.metadata.row_group(group), 0.0
    for place in range(about.num_columns):
        chunk = about.column(place)
        path = chunk.path_in_schema
        is_read = any(path == root or path.startswith(f"{root}.") for root in roots)
        if not (is_read and chunk.physical_type == "BYTE_ARRAY" and about.num_rows):
            continue
        longest = 0
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            longest = min(chunk.total_uncompressed_size, _GUESSED_LONGEST)
        elif chunk.has_dictionary_page:
            coded = pq.ParquetFile(
                file, metadata=reader.metadata, read_dictionary=[path], buffer_size=1 << 20
            )
            values = next(coded.reader.iter_batches(1, [group], [place])).column(0)
            while pa.types.is_nested(values.type):
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            is_coded = pa.types.is_dictionary(values.type) and len(values.dictionary)
            lengths = pc.binary_length(values.dictionary) if is_coded else [_GUESSED_LONGEST]
            longest = pc.max(lengths).as_py()
        total += longest * chunk.num_values / about.num_rows
    return total


def read_npy(file: IO[bytes], name: str, fields: Fields | None, skip: int) -> Iterator[Batch]:
    shape, by_column, dtype = _npy_header(file, name)
    count, width, start = shape[0], int(np.prod(shape[1:])), file.tell()
    step = min(_MOST_ROWS, 4 * BLOCK_BYTES // (width * dtype.itemsize) + 1)

    def read(first: int, items: int) -> np.ndarray[tuple[int, ...], np.dtype[np.generic]]:
        file.seek(start + first * dtype.itemsize)
        if len(data := file.read(items * dtype.itemsize)) < items * dtype.itemsize:
            raise CutShortError(f"{name} is cut short: its header promises {count:,} rows")
        return np.frombuffer(data, dtype).astype(dtype.newbyteorder("="), copy=False)

    for before in range(skip, count, step):
        rows = min(step, count - before)
        if by_column:
            columns = [read(column * count + before, rows) for column in range(width)]
        else:
            columns = list(
                np.ascontiguousarray(read(before * width, rows * width).reshape(rows, width).T)
            )
        names = [f"c{column}" for column in range(width)]
        table = as_table(columns[0]) if dtype.names else pa.table(columns, names=names)
        yield row_batch(select(table, fields and fields.names, name), name, before)


def _npy_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    npy = np.lib.format
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        reader = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # Of headers that Python 2 wrote.
            shape, by_column, dtype = reader(file)
    except Exception as error:  # numpy lets the errors of its parsers through.
        raise DataError(f"cannot read {name} as .npy: {error}") from error
    if dtype.hasobject or not dtype.itemsize or not (dtype.names or dtype.kind in "biuf"):
        raise DataError(f"{name} holds {dtype}, not numbers")
    if len(shape) not in (1, 2) or min(shape) < 0 or not 0 < np.prod(shape[1:]) <= MOST_COLUMNS:
        raise DataError(
            f"{name} has the shape {shape}: it must be (events, at most {MOST_COLUMNS:,} features)"
        )
    return shape, by_column, dtype
