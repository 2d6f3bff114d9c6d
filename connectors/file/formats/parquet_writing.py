"""Parquet from records whose types may widen on the way, as from whole numbers to fractions."""

import shutil
import tempfile
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from streamcore.toolkit import as_text, flat


class WideningWriter:
    """A Parquet file has one type for each column, so the rows wait in temporary ones until the end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._runs = file, list[IO[bytes]]()
        self._writer: pq.ParquetWriter | None = None

    @property
    def size(self) -> int:
        return sum(run.tell() for run in self._runs)

    def write(self, records: pa.Table) -> None:
        schema = pa.schema(
            field.with_type(_storable(field.type)).with_nullable(True) for field in records.schema
        )
        if self._writer is not None:
            schema = _widest(self._writer.schema, schema)
        if self._writer is None or schema != self._writer.schema:
            self._end_run()
            self._runs.append(tempfile.TemporaryFile())  # noqa: SIM115
            self._writer = pq.ParquetWriter(self._runs[-1], schema)
        self._writer.write_table(_as(records, schema))

    def close(self) -> None:
        """The file stays open."""
        if self._writer is None:
            return
        schema = self._writer.schema
        try:
            self._end_run()
            if len(self._runs) == 1 and pa.null() not in schema.types:
                self._runs[0].seek(0)
                shutil.copyfileobj(self._runs[0], self._file)
                return
            # Other programs have no use for a column of no type.
            schema = pa.schema(
                f.with_type(pa.string()) if f.type == pa.null() else f for f in schema
            )
            with pq.ParquetWriter(self._file, schema) as whole:
                for reader in map(pq.ParquetFile, self._runs):
                    for group in range(reader.num_row_groups):
                        whole.write_table(_as(reader.read_row_group(group), schema))
        finally:
            while self._runs:
                self._runs.pop().close()

    def _end_run(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()


def _storable(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_interval(kind) else kind


def _widest(first: pa.Schema, second: pa.Schema) -> pa.Schema:
    """Text, where nothing narrower holds both."""
    fields = {field.name: field for field in first}
    for field in second:
        pair = [pa.schema([each]) for each in (fields.get(field.name, field), field)]
        try:
            fields[field.name] = pa.unify_schemas(pair, promote_options="permissive")[0]
        except pa.ArrowException:
            fields[field.name] = field.with_type(pa.string())
    return pa.schema(fields.values())


def _as(records: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.Array:
        if field.name not in records.column_names:
            return pa.nulls(len(records), field.type)
        if (own := records[field.name]).type == field.type:
            return own
        return as_text(flat(own)) if field.type == pa.string() else own.cast(field.type, safe=False)

    return pa.table(list(map(column, schema)), schema=schema)
