"""Times in nanoseconds reach Python as pandas would write them, and do not need it."""

import subprocess
import sys

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore.records.objects import python_values

KINDS = [
    pa.timestamp("ns"),
    pa.timestamp("ns", "Europe/Paris"),
    pa.timestamp("ns", "-03:30"),
    pa.duration("ns"),
    pa.time64("ns"),
]
COMMAND = """
import sys

class NoPandas:
    def find_spec(self, name, path, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPandas())
from streamcore.cli.main import main
main()
"""


def times(kind, count=60):
    rng = np.random.default_rng(0)
    span = (0, 86_400 * 10**9) if pa.types.is_time(kind) else (-(10**17), 2 * 10**18)
    steps = rng.choice([1, 1000, 10**6, 10**9], count)
    return pa.array(rng.integers(*span, count) // steps * steps, kind, mask=rng.random(count) < 0.1)


def holders(column):
    offsets, gaps = np.arange(0, len(column) + 1, 3, np.int32), np.arange(len(column)) % 7 == 2
    names = pa.array(map(str, range(len(column))))
    record = pa.StructArray.from_arrays([column, names], ["at", "name"], mask=pa.array(gaps))
    return [
        column,
        record,
        pa.chunked_array([column[:5], column[5:]]),
        column.dictionary_encode(),
        pa.ListArray.from_arrays(offsets, record, mask=pa.array(gaps[: len(offsets) - 1])),
        pa.LargeListArray.from_arrays(offsets, column),
        pa.FixedSizeListArray.from_arrays(column, 3),
        pa.MapArray.from_arrays(offsets, names, column),
        pa.UnionArray.from_sparse(pa.array(gaps.astype(np.int8)), [column, names]),
    ]


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_they_are_written_as_by_way_of_pandas(kind):
    encode = msgspec.json.Encoder(enc_hook=str).encode
    for column in holders(times(kind)):
        assert encode(python_values(column[1:])) == encode(column[1:].to_pylist()), column.type


@pytest.mark.parametrize(
    "command",
    [
        "cluster e.parquet -k 2 --examples 2",
        "cluster e.parquet -k 2 --features x --keep c0,c3,c4,nested --rejects bad.jsonl",
        "cluster e.parquet -k 2 --features x --save-model m.json; assign m.json e.parquet -o a.csv",
        "cluster e.parquet -k 2 --features x --save-model m.json; assign m.json e.parquet -o a.jsonl",
        "replay e.parquet",
    ],
)
def test_a_command_reads_them_without_pandas(command):
    columns = {f"c{place}": times(kind) for place, kind in enumerate(KINDS)}
    values = np.append(np.random.default_rng(0).normal(size=59), np.inf)
    nested = pa.FixedSizeListArray.from_arrays(columns["c0"], 1).cast(pa.list_(KINDS[0]))
    pq.write_table(pa.table({"x": values, **columns, "nested": nested}), "e.parquet")
    for step in command.split(";"):
        subprocess.run([sys.executable, "-c", COMMAND, *step.split()], check=True)
