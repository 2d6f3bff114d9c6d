"""The sink for CSV, JSON Lines and Parquet files, and for standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from streamcore import DataError, SourceError, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import NUMBER, as_text, flat, replacing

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
        with self._writing():
            # A file that grows under `--follow` is of use only if it can be seen meanwhile.
            if location == "-":
                self._file = sys.stdout.buffer
            elif options is not None and options.follow:
                self._file = self._open.enter_context(open(self._name, "wb"))  # noqa: SIM115
            else:
                self._file = self._open.enter_context(replacing(self._name))

    def write(self, records: pa.Table) -> None:
        first = self._schema is None
        with self._writing():
            if self._format == "jsonl":
                encoder = msgspec.json.Encoder(enc_hook=str)
                self._file.write(encoder.encode_lines(records.to_pylist()))
            elif self._format == "parquet":
                self._write_parquet(records)
            else:
                layout = pyarrow.csv.WriteOptions(
                    include_header=first, delimiter="\t" if self._format == "tsv" else ","
                )
                pyarrow.csv.write_csv(_for_spreadsheets(records), self._file, layout)
            self._file.flush()
        self._schema = self._schema or records.schema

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
