"""Records as CSV, JSON Lines or Parquet."""

import os
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from streamcore import DataError, UsageError
from streamcore.toolkit import NUMBER, as_text, flat, json_values

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def output_format(location: str) -> str:
    suffix = ".jsonl" if location == "-" else os.path.splitext(location.rstrip("/"))[1].lower()
    if suffix not in _FORMATS:
        raise UsageError(
            f"cannot tell what to write to {location}: end its name with {', '.join(_FORMATS)}"
        )
    return _FORMATS[suffix]


class Writer:
    """`columns` are those of a header that the file has already."""

    def __init__(self, file: BinaryIO, format: str, columns: list[str] | None = None) -> None:
        self._file, self._format, self.columns = file, format, columns
        self._parquet: pq.ParquetWriter | None = None

    def write(self, records: pa.Table) -> None:
        if self._format == "jsonl":
            self._file.write(b"\n".join([*json_values(records), b""]))
        elif self._format == "parquet":
            self._write_parquet(records)
        else:
            self._write_delimited(records)
        self._file.flush()

    def close(self) -> None:
        """The file stays open."""
        if self._parquet is not None:
            self._parquet.close()

    def _write_delimited(self, records: pa.Table) -> None:
        layout = pyarrow.csv.WriteOptions(
            include_header=self.columns is None, delimiter="\t" if self._format == "tsv" else ","
        )
        self.columns = names = self.columns or records.column_names
        own = dict(zip(records.column_names, records.columns, strict=True))
        records = pa.table({name: own.get(name, pa.nulls(len(records))) for name in names})
        pyarrow.csv.write_csv(_for_spreadsheets(records), self._file, layout)

    def _write_parquet(self, records: pa.Table) -> None:
        if self._parquet is None:
            known = [f.with_type(pa.string()) if f.type == pa.null() else f for f in records.schema]
            self._parquet = pq.ParquetWriter(self._file, pa.schema(known))
        try:
            self._parquet.write_table(records.cast(self._parquet.schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DataError(
                f"a field changes type, which Parquet cannot hold: write .jsonl ({error})"
            ) from error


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
