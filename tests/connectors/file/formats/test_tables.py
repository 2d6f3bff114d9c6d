"""Tables that tempt a reader into a wrong guess."""

import io
import json
import struct
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from streamcore import Summary
from tests.support import ROOT, ok, points_in, refused

TABLES = ROOT / "tests/data/tables"


def read(source, *flags):
    Path("s.sc").unlink(missing_ok=True)
    said = ok("ingest", source, "--state", "s.sc", *flags).err
    return points_in(), said


def written(text, name="e.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.mark.parametrize(
    ("name", "flags", "points", "remark"),
    [
        ("extra-field.csv", "--features price", [[0.5], [0.7], [0.9]], "--row-names"),
        (
            "extra-field.csv",
            "--features price --row-names",
            [[200], [202], [204]],
            "--no-row-names",
        ),
        ("comment.csv", "--features x,y", [[1, 2], [3, 4]], "line 2"),
        ("comment.csv", "", [[1, 2], [3, 4]], "--features x,y"),
        ("backslash.csv", "", [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10]], "backslash"),
        ("iis.log", "--format csv --features sc-bytes", [[500], [520], [9000], [9020]], "line 4"),
        ("es.json", "--features ms", [[1], [2], [10], [11]], "hits.hits"),
        ("es.json", "--records . --features took", [[3]], "json"),
        ("spark-temp", "", [[1], [2]], "parquet"),
        ("spark-dense.parquet", "", [[0, 0], [0, 2], [9, 9], [9, 11]], "--features features"),
        (
            "spark-dense.parquet",
            "--features features.values",
            [[0, 0], [0, 2], [9, 9], [9, 11]],
            "",
        ),
    ],
)
def test_a_guess_is_right_and_is_reported(name, flags, points, remark):
    found, said = read(TABLES / name, *flags.split())
    assert (found, remark in said, "rejected" in said) == (points, True, False)


def test_escaped_text_is_whole_and_a_late_escape_names_the_flag():
    read(TABLES / "backslash.csv", "--keep", "msg")
    assert Summary.load("s.sc").coreset().events[1]["msg"] == 'said "hi, you" twice'
    assert "--backslash" in read(TABLES / "backslash.csv", "--no-backslash")[1]
    assert read(written('p,x\n"C:\\a\\",1\n"C:\\b\\",2\n'))[0] == [[1], [2]]


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("usual", ["", "note", "7"])
def test_one_stray_cell_decides_no_other_columns_decimal_mark(delimiter, usual):
    rows = [("lat", "note"), ("40.512", usual), ("40.513", '"3,4"'), ("40.514", usual)]
    path = written("".join(delimiter.join(row) + "\n" for row in rows))
    assert read(path, "--features", "lat")[0] == [[40.512], [40.513], [40.514]]


def test_a_column_of_decimal_commas_still_speaks_for_the_others():
    assert read(written("a;b\n1,5;1.250\n2,5;2.000\n"))[0] == [[1.5, 1250], [2.5, 2000]]


def test_a_row_of_gaps_is_no_header():
    assert read(written(",x,y\nann,NA,NA\nbob,1,2\n"), "--fill", 0)[0] == [[0, 0], [1, 2]]


def test_a_second_header_in_another_order_is_an_error():
    refused(1, "stacked.csv:4: a second header", "cluster", TABLES / "stacked.csv")
    assert read(written("x,y\n1,2\nx,y\n3,4\n"))[0] == [[1, 2], [3, 4]]


def test_a_mark_that_the_header_lacks_is_no_delimiter():
    rows = "".join(f"01|02|2013 10:00,7,{x}\n" for x in range(30))
    assert read(written(f"t,k,x\n{rows}"), "--features", "x")[0] == [[x] for x in range(30)]


def test_padding_makes_no_other_value():
    path = written((TABLES / "spaces.csv").read_text() + "3,Lyon\n")
    (cluster,) = ok("cluster", path, "-k", 1, "--keep", "city", "--json").json["clusters"]
    assert [(top["value"], top["share"]) for top in cluster["top_values"]["city"]] == [
        ("Lyon", 0.75),
        ("Graz", 0.25),
    ]


@pytest.mark.parametrize(
    ("where", "expected"),
    [('r != "eu"', [2]), ('r not in ("eu", "x")', [2]), ('not r.startswith("e")', [2]), ('r == ""', [3]),
     ("r is None", [3]), ("id == 1700000000000000042", [2])],
)  # fmt: skip
def test_a_filter_is_the_same_in_every_format(where, expected):
    rows = [
        {"x": x, "r": r, "id": 1700000000000000040 + x}
        for x, r in ((1, "eu"), (2, "us"), (3, None))
    ]
    pq.write_table(pa.Table.from_pylist(rows), "e.parquet")
    written("".join(json.dumps(row) + "\n" for row in rows), "e.jsonl")
    written("x,r,id\n" + "".join(f"{r['x']},{r['r'] or ''},{r['id']}\n" for r in rows))
    for name in ("e.csv", "e.jsonl", "e.parquet"):
        assert np.ravel(read(name, "--features", "x", "--where", where)[0]).tolist() == expected


def test_sparse_spark_vectors_are_read_and_bad_ones_rejected():
    sparse = [
        {"type": 0, "size": 3, "indices": at, "values": [5.0] * len(at)} for at in ([], [0, 2], [7])
    ]
    rows = [{"v": v} for v in (*sparse, {"type": 1, "values": [1.0, 2.0, 3.0]}, None)]
    pq.write_table(pa.Table.from_pylist(rows), "e.parquet")
    written("".join(json.dumps(row) + "\n" for row in rows), "e.jsonl")
    for name in ("e.parquet", "e.jsonl"):
        points, said = read(name)
        assert (points, "rejected 2" in said) == ([[0, 0, 0], [1, 2, 3], [5, 0, 5]], True)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_rarer_binary_forms():
    table, points = pa.table({"x": [1.0, 2.0]}), [[1], [2]]
    pyarrow.feather.write_feather(table, "e.feather", chunksize=1)
    with pa.ipc.new_stream("stream", table.schema) as stream:
        stream.write(table)
    fields = [
        {"name": "x", "type": "double"},
        {"name": "t", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ]
    records = [{"x": x, "t": 2**63 - 1} for x in (1, 2)]
    fastavro.writer(
        buffer := io.BytesIO(),
        {"type": "record", "name": "E", "fields": fields},
        records,
        "zstandard",
    )
    written(buffer.getvalue(), "e.avro")
    written(
        struct.pack("<III", 0x184D2A50, 4, 0) + pa.compress(b"x\n1\n2\n", "zstd", asbytes=True),
        "e.csv.zst",
    )
    np.save("long.npy", np.array(points, np.longdouble))
    np.save("named.npy", np.array([(1,), (2,)], [("温度", np.longdouble)]))
    for name in ("e.feather", "stream", "e.avro", "e.csv.zst", "long.npy", "named.npy"):
        assert read(name)[0] == points, name
    assert "温度" in read("named.npy")[1]
    refused(1, "as Arrow", "cluster", written(Path("e.feather").read_bytes()[:-20], "cut.arrow"))
