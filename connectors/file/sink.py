"""The sink for CSV, JSON Lines and Parquet files, and for standard output."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from streamcore import DataError, SourceError, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import NUMBER, as_text, flat, json_values, replacing, sole_writer

from .resumable import Resumable

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


class FileSink(Sink):
    """The file appears whole or not at all. `-` is JSON Lines on standard output."""

    def __init__(self, location: str, options: ReadOptions | None = None) -> None:
        self._name = location.removeprefix("file://")
        self._format = (
            "jsonl" if location == "-" else _FORMATS.get(os.path.splitext(location)[1].lower())
        )
        if self._format is None:
            raise UsageError(
                f"cannot tell what to write to {location}: end its name with {', '.join(_FORMATS)}"
            )
        self._open = ExitStack()
        self._schema: pa.Schema | None = None
        self._parquet: pq.ParquetWriter | None = None
        self._resumed: Resumable | None = None
        with self._writing():
            if options is not None and options.resume:
                if location == "-" or self._format == "parquet":
                    raise UsageError("--resume writes to a .jsonl, .csv or .tsv file, or a topic")
                with ExitStack() as opening:
                    opening.enter_context(sole_writer(self._name))
                    self._resumed = Resumable(self._name, options.resume)
                    self._file: BinaryIO = opening.enter_context(self._resumed.file)
                    self._open = opening.pop_all()
            # A file that grows under `--follow` is of use only if it can be seen meanwhile.
            elif location == "-":
                self._file = sys.stdout.buffer
            elif options is not None and options.follow:
                self._file = self._open.enter_context(open(self._name, "wb"))  # noqa: SIM115
            else:
                self._file = self._open.enter_context(replacing(self._name))

    def write(self, records: pa.Table) -> None:
        first = self._schema is None
        if self._resumed is not None and self._format != "jsonl":
            first = self._resumed.columns is None
            self._resumed.columns = names = self._resumed.columns or records.column_names
            own = dict(zip(records.column_names, records.columns, strict=True))
            records = pa.table({name: own.get(name, pa.nulls(len(records))) for name in names})
        with self._writing():
            if self._format == "jsonl":
                self._file.write(b"\n".join([*json_values(records), b""]))
            elif self._format == "parquet":
                self._write_parquet(records)
            else:
                layout = pyarrow.csv.WriteOptions(
                    include_header=first, delimiter="\t" if self._format == "tsv" else ","
                )
                pyarrow.csv.write_csv(_for_spreadsheets(records), self._file, layout)
            self._file.flush()
        self._schema = self._schema or records.schema

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        return self._resumed.positions if self._resumed else {}

    def commit(self, positions: Mapping[str, Any]) -> None:
        if self._resumed is not None:
            with self._writing():
                self._resumed.commit(positions)

    def close(self, *, failed: bool = False) -> None:
        if failed:
            self._drop_draft()
        else:
            with self._writing():
                self._open.close()

    def _drop_draft(self) -> None:
        with suppress(OSError):
            self._open.__exit__(SourceError, SourceError(), None)

    def _write_parquet(self, records: pa.Table) -> None:
        if self._parquet is None:
            known = [f.with_type(pa.string()) if f.type == pa.null() else f for f in records.schema]
            self._parquet = self._open.enter_context(pq.ParquetWriter(self._file, pa.schema(known)))
        try:
            self._parquet.write_table(records.cast(self._parquet.schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DataError(
                f"a field changes type, which Parquet cannot hold: write .jsonl ({error})"
            ) from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise SourceError(f"cannot write {self._name}: {error.strerror or error}") from error


def _for_spreadsheets(records: pa.Table) -> pa.Table:
    columns = [flat(column) for column in records.columns]
    columns = [
        _inert(as_text(c)) if c.type == pa.string() or pa.types.is_nested(c.type) else c
        for c in columns
    ]
    return pa.table(columns, names=_inert(pa.array(records.column_names)).to_pylist())


def _inert(texts: pa.Array) -> pa.Array:
    """A quote mark before whatever a spreadsheet would run as a formula."""
    is_active = pc.match_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])")
    formula = pc.and_not(is_active, pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)
