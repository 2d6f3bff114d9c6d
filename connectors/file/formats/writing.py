"""Records as CSV, JSON Lines or Parquet."""

import os
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamcore import UsageError
from streamcore.toolkit import NUMBER, as_text, flat, json_values

from .parquet_writing import WideningWriter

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
        self._parquet = WideningWriter(file)

    @property
    def size(self) -> int:
        """Of what has been written so far."""
        return self._parquet.size or self._file.tell()

    def write(self, records: pa.Table) -> None:
        if self._format == "jsonl":
            self._file.write(b"\n".join([*json_values(_plain(records)), b""]))
        elif self._format == "parquet":
            self._parquet.write(records)
        else:
            self._write_delimited(records)
        self._file.flush()

    def close(self) -> None:
        """The file stays open."""
        self._parquet.close()

    def _write_delimited(self, records: pa.Table) -> None:
        options = pyarrow.csv.WriteOptions(
            include_header=self.columns is None, delimiter="\t" if self._format == "tsv" else ","
        )
        self.columns = names = self.columns or records.column_names
        own = dict(zip(records.column_names, records.columns, strict=True))
        records = pa.table({name: own.get(name, pa.nulls(len(records))) for name in names})
        pyarrow.csv.write_csv(_for_spreadsheets(records), self._file, options)


def _plain(records: pa.Table) -> pa.Table:
    """With a duration in seconds, and a UUID as text."""
    columns = [flat(c) if isinstance(c.type, pa.BaseExtensionType) else c for c in records.columns]
    second = np.timedelta64(1, "s")
    columns = [
        pa.array(c.to_numpy() / second, from_pandas=True) if pa.types.is_duration(c.type) else c
        for c in columns
    ]
    return pa.table(columns, names=records.column_names)


def _for_spreadsheets(records: pa.Table) -> pa.Table:
    def is_text(kind: pa.DataType) -> bool:
        is_value = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
        return not is_value or pa.types.is_interval(kind)

    columns = [
        _inert(as_text(c)) if is_text(c.type) else c for c in map(flat, _plain(records).columns)
    ]
    return pa.table(columns, names=_inert(pa.array(records.column_names)).to_pylist())


def _inert(texts: pa.Array) -> pa.Array:
    """A quote mark before whatever a spreadsheet would run as a formula."""
    is_active = pc.match_substring_regex(texts, r"^(\s*[=+\-@]|[\t\r])")
    formula = pc.and_not(is_active, pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)
