"""Parquet and .npy: formats whose position is a number of rows."""

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from itertools import accumulate
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from streamcore import DataError
from streamcore.runtime import Batch, Fields, Hints
from streamcore.toolkit import (
    MOST_COLUMNS,
    as_table,
    flat,
    flattened,
    mask,
    match_field,
    python_values,
    select,
)

from ..bytes.content import BLOCK_BYTES, CutShortError

MOST_ROWS = 65_536
#: A state takes long batches more cheaply, so those of a local Parquet file are so much longer.
_LONGER = 2
_MOST_FETCHED = 32 * 1024 * 1024
_GUESSED_LONGEST = 16 * 1024
_DAY = 86_400_000


def row_batch(table: pa.Table, name: str, before: int, is_open: bool = False) -> Batch:
    def raw(row: int) -> str:
        cells = (python_values(column)[0] for column in table.slice(row, 1).columns)
        record = dict(zip(table.column_names, cells, strict=True))
        return msgspec.json.encode(record, enc_hook=str).decode()

    def place(row: int) -> str:
        return f"{name}: row {before + row + 1}"

    return Batch(table, before + table.num_rows, place, raw, hints=Hints(is_open=is_open))


def selected(table: pa.Table, fields: Fields | None, name: str) -> pa.Table:
    return select(table, fields and fields.names, name, fields.optional if fields else ())


def unindexed(names: list[str]) -> list[str]:
    """pandas stores a filtered frame's row labels as a column."""
    return [name for name in names if not name.startswith("__index_level_")]


def parquet_columns(file: IO[bytes], name: str) -> list[str]:
    return list(flattened(parquet_schema(file, name).empty_table()).column_names)


def row_group_starts(file: IO[bytes], name: str) -> list[int]:
    with reading_as("Parquet", name):
        about = pq.read_metadata(file)
    sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
    return [0, *accumulate(sizes)][:-1]


def parquet_schema(file: IO[bytes], name: str) -> pa.Schema:
    with reading_as("Parquet", name):
        return pq.ParquetFile(file).schema_arrow


@contextmanager
def reading_as(format: str, name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CutShortError(f"cannot read {name} as {format}: {str(error).strip()}") from error


def read_parquet(file: IO[bytes], name: str, fields: Fields | None, skip: int) -> Iterator[Batch]:
    is_remote = isinstance(file, pa.NativeFile)
    with reading_as("Parquet", name), _for_arrow_alone(file) as source:
        opened = partial(pq.ParquetFile, source, coerce_int96_timestamp_unit="us")
        # A page that is larger than the buffer is read straight to its place.
        reader = opened(buffer_size=1 << (20 if is_remote else 16), pre_buffer=False)
        available = flattened(reader.schema_arrow.empty_table(), fields is not None).column_names
        names, optional = (fields.names, fields.optional) if fields else (unindexed(available), ())
        empty = select(reader.schema_arrow.empty_table(), names, name, optional)
        found = [
            n if n in available else match_field(n, available) or n for n in empty.column_names
        ]
        tops = reader.schema_arrow.names
        roots = [top for top in tops if any(f"{field}.".startswith(f"{top}.") for field in found)]
        leaves = map(reader.schema.column, range(len(reader.schema)))
        intervals = [
            leaf.path for leaf in leaves if leaf.converted_type == "INTERVAL" and leaf.path in roots
        ]
        before = 0
        for group in range(reader.num_row_groups):
            about = reader.metadata.row_group(group)
            if before + about.num_rows <= skip:
                before += about.num_rows
                continue
            values = sum(about.column(column).num_values for column in range(about.num_columns))
            row_bytes = max(about.total_byte_size, 8 * values, 1) / max(about.num_rows, 1)
            row_bytes += _repeated_bytes(source, reader, group, roots)
            step = int(min(MOST_ROWS, 2 * BLOCK_BYTES / row_bytes + 1))
            step *= 1 if is_remote or fields is None else _LONGER
            # A store answers each request slowly, so a row group that is not large is fetched at once.
            is_fetched = is_remote and _stored_bytes(about, roots) <= _MOST_FETCHED
            own = opened(metadata=reader.metadata, pre_buffer=True) if is_fetched else reader
            for batch in own.iter_batches(step, [group], roots):
                unread = batch.slice(max(0, skip - before))
                before += batch.num_rows
                if unread.num_rows:
                    table = select(
                        _with_durations(pa.table(unread), intervals), names, name, optional
                    )
                    if source is not file:  # Its position is what shows the progress.
                        file.seek(source.size() * before // max(1, reader.metadata.num_rows))
                    yield row_batch(table, name, before - unread.num_rows)


def _for_arrow_alone(file: IO[bytes]) -> AbstractContextManager[Any]:
    """The same file, opened so that Arrow's threads need neither Python's lock nor its copies."""
    if not isinstance(file, pa.NativeFile):
        with suppress(OSError):
            return closing(pa.OSFile(f"/dev/fd/{file.fileno()}"))
    return nullcontext(file)


def _with_durations(table: pa.Table, intervals: list[str]) -> pa.Table:
    """Arrow leaves an INTERVAL as the bytes of its months, days and milliseconds. A month is 30 days."""
    for name in intervals:
        column = flat(table[name])
        parts = np.frombuffer(b"".join(column.fill_null(bytes(12)).to_pylist()), "<u4").reshape(
            -1, 3
        )
        lengths = parts.astype(np.int64) @ [30 * _DAY, _DAY, 1]
        durations = pa.array(lengths, pa.duration("ms"), mask(column.is_null()))
        table = table.set_column(table.column_names.index(name), name, durations)
    return table


def _stored_bytes(about: pq.RowGroupMetaData, roots: list[str]) -> int:
    chunks = map(about.column, range(about.num_columns))
    return sum(chunk.total_compressed_size for chunk in chunks if _is_read(chunk, roots))


def _is_read(chunk: pq.ColumnChunkMetaData, roots: list[str]) -> bool:
    return any(f"{chunk.path_in_schema}.".startswith(f"{root}.") for root in roots)


def _repeated_bytes(file: IO[bytes], reader: pq.ParquetFile, group: int, roots: list[str]) -> float:
    """The most that a row's strings can take beyond their stored size, by repeating earlier ones."""
    about, total = reader.metadata.row_group(group), 0.0
    for place in range(about.num_columns):
        chunk = about.column(place)
        path = chunk.path_in_schema
        if not (_is_read(chunk, roots) and chunk.physical_type == "BYTE_ARRAY" and about.num_rows):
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
    step = min(MOST_ROWS, 4 * BLOCK_BYTES // (width * dtype.itemsize) + 1)

    def read(first: int, items: int) -> np.ndarray[tuple[int, ...], np.dtype[np.generic]]:
        file.seek(start + first * dtype.itemsize)
        if len(data := file.read(items * dtype.itemsize)) < items * dtype.itemsize:
            raise CutShortError(f"{name} is cut short: its header promises {count:,} rows")
        with np.errstate(over="ignore"):
            return np.frombuffer(data, dtype).astype(_for_arrow(dtype), copy=False)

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
        batch = row_batch(selected(table, fields, name), name, before)
        yield dataclasses.replace(batch, hints=Hints(is_plain=not dtype.names))


def _for_arrow(dtype: np.dtype[Any]) -> np.dtype[np.generic]:
    if dtype.names:
        return np.dtype(
            [(name, _for_arrow(dtype[name].base), dtype[name].shape) for name in dtype.names]
        )
    return np.dtype(float) if dtype.kind == "f" and dtype.itemsize > 8 else dtype.newbyteorder("=")


def _npy_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    npy = np.lib.format
    try:
        version = npy.read_magic(file)[0]
        reader = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # Of headers that Python 2 wrote.
            shape, by_column, dtype = reader(file)
        if version == 3 and dtype.names:  # It differs from version 2 only in being UTF-8.
            dtype.names = tuple(each.encode("latin-1").decode() for each in dtype.names)
    except Exception as error:  # numpy lets the errors of its parsers through.
        raise DataError(f"cannot read {name} as .npy: {error}") from error
    if dtype.hasobject or not dtype.itemsize or not (dtype.names or dtype.kind in "biuf"):
        raise DataError(f"{name} holds {dtype}, not numbers")
    if len(shape) not in (1, 2) or min(shape) < 0 or not 0 < np.prod(shape[1:]) <= MOST_COLUMNS:
        raise DataError(
            f"{name} has the shape {shape}: it must be (events, at most {MOST_COLUMNS:,} features)"
        )
    return shape, by_column, dtype
