"""Hive folders and Delta tables, on a disk."""

import json
import shutil
import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from streamcore import Summary
from streamcore.connectors.file.formats import binary
from tests.support import (
    ROOT,
    eventually,
    ok,
    refused,
    running,
    saved_count,
    stopped,
    taken,
)

INGEST = "ingest", "t", "--state", "s.sc"


def lay_out(files):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def append(xs, day="a b/c", **options):
    table = pa.table({"x": pa.array(xs, pa.float64()), "day": [day] * len(xs)})
    write_deltalake("t", table, mode="append", partition_by=["day"], **options)


def test_folders_date_their_events():
    ok("ingest", ROOT / "tests/tables/hive", "--state", "s.sc", "--time", "day")
    days = [(row["start"][:10], row["count"]) for row in Summary.load("s.sc").counts(every="1d")]
    assert days == [("2024-03-12", 2), ("2024-03-13", 2)]


def test_a_folders_field_is_a_feature_only_when_asked_for():
    lay_out({"t/year=2023/c=a%20b/p.csv": "x\n1\n2\n", "t/year=2024/c=__HIVE_DEFAULT_PARTITION__/p.csv": "x\n3\n",
             "t/_temporary/0/p.csv": "x\n9\n", "t/.staging/p.csv": "x\n9\n"})  # fmt: skip
    for source in ("t", "t/**/*.csv"):
        answer = ok("cluster", source, "--json").json
        assert (answer["features"], answer["events"]) == (["x"], 3)
    ok(*INGEST, "--features", "year", "--by", "c")
    counts = {row["key"]["c"]: row["count"] for row in Summary.load("s.sc").counts("c")}
    assert (taken(), counts) == ([2023, 2023, 2024], {"a b": 2, None: 1})


@pytest.mark.parametrize(
    "where", ["day >= 10 and x > 1", "not day == 9 and (x is not None and x > 1)"]
)
def test_folders_that_cannot_match_are_not_opened(where):
    lay_out({"t/day=9/p.parquet": "damaged", "t/day=10/p.csv": "x\n1\n2\n"})
    assert ("rules out 1 of 2" in ok(*INGEST, "--where", where).err, taken()) == (True, [2])
    lay_out({"t/day=9/q.parquet": "damaged", "t/day=11/p.csv": "x\n3\n"})
    ok(*INGEST)
    assert taken() == [2, 3]
    refused(1, "as Parquet", "cluster", "t", "--where", "day >= 10 or x > 1")


def test_a_files_own_column_wins_and_is_not_pruned_by():
    lay_out({"t/rate=1/p.csv": "rate\n1\n0.5\n", "t/rate=0.1/p.csv": "rate\n0.1\n"})
    ok(*INGEST, "--where", "rate < 0.7")
    assert taken() == [0.1, 0.5]


def test_a_delta_table_gives_its_live_rows_and_then_what_is_appended():
    append([1, 2, 3])
    append([4], "other")
    DeltaTable("t").delete("x = 2")
    ok(*INGEST, "--keep", "day")
    assert (taken(), {e["day"] for e in Summary.load("s.sc").coreset().events}) == (
        [1, 3, 4],
        {"a b/c", "other"},
    )
    append([5])
    DeltaTable("t").optimize.compact()
    append([6])
    ok(*INGEST)
    assert (taken(), Summary.load("s.sc").coreset().events[-1]["day"]) == ([1, 3, 4, 5, 6], "a b/c")
    DeltaTable("t").delete("x = 1")
    append([7])
    refused(1, "deletes or changes rows", *INGEST)
    assert ("Passing over" in ok(*INGEST, "--accept-gap").err, taken()) == (
        True,
        [1, 3, 4, 5, 6, 7],
    )
    assert ok("cluster", "t", "--where", 'day == "other"', "--json").json["events"] == 1
    refused(2, "is a Delta table", "cluster", ".")
    refused(2, "is in the Delta table", "cluster", "t/day=other")


@pytest.mark.parametrize("is_later", [False, True])
def test_a_delta_read_resumes_within_a_file(is_later, monkeypatch):
    append([0])
    if is_later:
        ok(*INGEST)
    append(range(1, 50))
    monkeypatch.setattr(binary, "MOST_ROWS", 7)
    row_batch = binary.row_batch

    def failing(table, name, before):
        if before == 21:
            raise OSError("gone")
        return row_batch(table, name, before)

    with monkeypatch.context() as patch:
        patch.setattr(binary, "row_batch", failing)
        refused(1, "gone", *INGEST)
    assert saved_count("s.sc") == 22
    append([50])
    ok(*INGEST)
    assert taken() == list(range(51))


def test_a_delta_log_that_was_cleaned_up_is_a_gap():
    append([1])
    ok(*INGEST)
    for x in (2, 3):
        append([x])
    DeltaTable("t").create_checkpoint()
    for version in (0, 1):
        Path(f"t/_delta_log/{version:020}.json").unlink()
    refused(1, "has lost versions 1 to 1", *INGEST)
    ok(*INGEST, "--accept-gap")
    assert taken() == [1, 3]


def test_deletion_vectors_and_renamed_columns():
    """As Databricks writes them, which the Python library cannot."""
    write_deltalake("t", pa.table({"col-1": [1.0, 2.0, 3.0]}))
    log = Path(f"t/_delta_log/{0:020}.json")
    actions = {
        kind: body
        for line in log.read_text().splitlines()
        for kind, body in json.loads(line).items()
    }
    mapping = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"}
    schema = {
        "type": "struct",
        "fields": [{"name": "x", "type": "double", "nullable": True, "metadata": mapping}],
    }
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "1"}
    actions["metaData"] |= {"schemaString": json.dumps(schema), "configuration": settings}
    features = ["deletionVectors", "columnMapping"]
    actions["protocol"] = {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": features,
        "writerFeatures": features,
    }
    # A Roaring bitmap that holds row 1.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    Path("t/rows.bin").write_bytes(
        b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    place = {
        "storageType": "p",
        "pathOrInlineDv": Path("t/rows.bin").resolve().as_uri(),
        "offset": 1,
    }
    actions["add"]["deletionVector"] = place | {"sizeInBytes": len(bitmap), "cardinality": 1}
    log.write_text("".join(json.dumps({kind: body}) + "\n" for kind, body in actions.items()))
    ok(*INGEST, "--features", "x")
    assert taken() == [1, 3]


def test_following_a_delta_table_that_has_moved():
    append([1])
    ok(*INGEST)
    shutil.move("t", "moved")
    with running(
        "ingest", "moved", "--state", "s.sc", "--follow", "--checkpoint-every", 0.2
    ) as process:
        write_deltalake("moved", pa.table({"x": [2.0], "day": ["a"]}), mode="append")
        eventually(lambda: saved_count("s.sc") == 2)
        assert (stopped(process), taken()) == (0, [1, 2])
