"""A generated table as a file, and Arrow reading it alone."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.support import mixture

NAMES = [f"x{index}" for index in range(16)]
#: Python code that only reads a file, by its suffix.
PARSE = {
    "csv": "import pyarrow.csv\npyarrow.csv.read_csv({path!r})",
    "parquet": "import pyarrow.parquet\npyarrow.parquet.read_table({path!r})",
    "jsonl": "import pyarrow.json\npyarrow.json.read_json({path!r})",
}


def write(path, rows):
    """16 numbers, a category and a time, at 5,000 events a second."""

    def tables(step=500_000):
        for start in range(0, rows, step):
            stamps = np.datetime64("2024-03-01", "ms") + np.arange(start, start + step) // 5
            columns = [*mixture(step, 16, seed=start).round(6).T, np.resize(list("abc"), step)]
            yield pa.table([*columns, stamps], names=[*NAMES, "tier", "ts"])

    schema = next(tables(1)).schema
    if path.endswith(".jsonl"):
        with open(path, "wb") as file:
            for table in tables():
                stamps = pl.col("ts").dt.to_string("iso:strict")
                pl.from_arrow(table).with_columns(stamps).write_ndjson(file)
        return
    kind = pyarrow.csv.CSVWriter if path.endswith(".csv") else pyarrow.parquet.ParquetWriter
    with kind(path, schema) as writer:
        for table in tables():
            writer.write_table(table)
