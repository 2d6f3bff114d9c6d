"""Hive folders, Spark's streaming folders and Delta tables, on a disk."""

import itertools
import json
import os
import shutil
import struct
import zlib
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from streamcore import SourceError, Summary
from streamcore.connectors.file.following.find_files import Locations
from streamcore.connectors.file.formats import binary
from streamcore.connectors.file.lakes import polling
from streamcore.connectors.file.lakes.delta import DeltaSource
from streamcore.runtime import Fields, ReadOptions
from tests.spark_folders import Job, SparkFolderCases
from tests.support import (
    ROOT,
    eventually,
    ok,
    points_in,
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
    ok("ingest", ROOT / "tests/data/tables/hive", "--state", "s.sc", "--time", "day")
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


class TestSparkFolder(SparkFolderCases):
    @pytest.fixture
    def job(self):
        return Job(pyarrow.fs.LocalFileSystem(), os.path.abspath("lake"))

    def test_a_folder_whose_name_is_not_utf_8(self, job):
        job.write(1, 2)
        job.commit(0, 1)
        os.rename("lake", name := os.fsdecode(b"caf\xe9"))
        assert len(Locations([name], ()).files()) == 1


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


def commit(version, *actions):
    """As Spark or Databricks would write it, where the Python library cannot."""
    lay_out({f"t/_delta_log/{version:020}.json": "".join(json.dumps(a) + "\n" for a in actions)})


def column(name, kind="double", number=None):
    notes = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": notes if number else {}}


def struct_of(*columns):
    return {"type": "struct", "fields": columns}


def described(*columns, mapping="none", partitions=()):
    features = ["deletionVectors", "columnMapping", "timestampNtz"]
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    about = {
        "id": "one",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(struct_of(*columns)),
        "partitionColumns": partitions,
        "configuration": {"delta.columnMapping.mode": mapping},
    }
    protocol = versions | {"readerFeatures": features, "writerFeatures": features}
    return {"protocol": protocol}, {"metaData": about}


def added(path, table, uri=None, **more):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table := pa.table(table), path)
    about = {
        "path": uri or quote(path.removeprefix("t/")),
        "size": Path(path).stat().st_size,
        "partitionValues": {},
        "modificationTime": 1,
        "dataChange": True,
        "stats": json.dumps({"numRecords": len(table)}),
    }
    return {"add": about | more}


def without_row_1():
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)  # A Roaring one.
    Path("rows.bin").write_bytes(
        b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    place = {"storageType": "p", "pathOrInlineDv": Path("rows.bin").resolve().as_uri(), "offset": 1}
    return place | {"sizeInBytes": len(bitmap), "cardinality": 1}


def test_a_deletion_vector_applies_to_its_own_file_in_a_snapshot_or_a_commit():
    commit(
        0,
        *described(column("x", number=1), mapping="name"),
        added("t/a b%/p.parquet", {"col-1": [1.0, 2.0, 3.0]}, deletionVector=without_row_1()),
        added("t/c/p.parquet", {"col-1": [4.0, 5.0]}),
    )
    Path("link").symlink_to("t")
    ok("ingest", "link", "--state", "s.sc")
    assert taken() == [1, 3, 4, 5]
    commit(1, added("t/q.parquet", {"col-1": [6.0, 7.0]}, deletionVector=without_row_1()))
    ok(*INGEST)
    assert taken() == [1, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("timestamp", ["2024-01-01 03:00:00", "2024-01-01T03:00:00.000000Z"]),
        ("timestamp_ntz", ["2024-01-01 03:00:00", "2024-01-01 03:00:00.000000"]),
        ("double", ["1.0E7", "10000000"]),
        ("decimal(10,8)", ["1.0E-7", "0.00000010"]),
    ],
)
def test_a_partition_is_one_key_from_a_snapshot_and_from_a_commit(kind, spellings):
    for version, value in enumerate([spellings[0], *spellings]):
        head = () if version else described(column("x"), column("p", kind), partitions=["p"])
        commit(
            version,
            *head,
            added(f"t/{version}.parquet", {"x": [1.0]}, partitionValues={"p": value}),
        )
        ok(*INGEST, "--by", "p")
    assert [row["count"] for row in Summary.load("s.sc").counts("p")] == [3]


def test_columns_that_are_mapped_by_id():
    def numbered(name, number, kind):
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    def rows(x, first, second):
        place = pa.struct([numbered("north", 4, pa.float64())])
        fields = (
            numbered(first, 1, pa.float64()),
            numbered(second, 2, pa.float64()),
            numbered("at", 3, place),
        )
        return pa.table([[x], [-1.0], [{"north": 10 * x}]], schema=pa.schema(fields))

    columns = (
        column("x", number=1),
        column("y", number=2),
        column("place", struct_of(column("lat", number=4)), 3),
    )
    commit(0, *described(*columns, mapping="id"), added("t/0.parquet", rows(1.0, "was_x", "was_y")))
    ok(*INGEST, "--features", "x,place.lat")
    commit(1, added("t/1.parquet", rows(2.0, "col-2", "col-1")))
    ok(*INGEST)
    assert points_in() == [[1, 10], [2, 20]]


def test_a_column_that_is_renamed_between_runs_is_still_read():
    for version, name in enumerate(["x", "y", "z"]):
        head = described(column(name, number=1), mapping="name")
        commit(version, *head, added(f"t/{version}.parquet", {"col-1": [float(version)]}))
        ok(*INGEST)
    assert taken() == [0, 1, 2]


@pytest.mark.parametrize("scheme", ["file://", "file:", ""])
def test_a_clone_whose_files_have_absolute_paths(scheme):
    def elsewhere(name, xs, **more):
        path = os.path.abspath(f"the source/{name}")
        return added(path, {"x": xs}, scheme + quote(path), **more)

    commit(
        0,
        *described(column("x")),
        elsewhere("0.parquet", [1.0, 2.0], deletionVector=without_row_1()),
    )
    ok(*INGEST)
    commit(1, elsewhere("1.parquet", [3.0]))
    ok(*INGEST)
    assert taken() == [1, 3]
    commit(2, added("t/2.parquet", {"x": [4.0]}, "hdfs:/lake/2.parquet"))
    refused(1, "hdfs:/lake/2.parquet, which cannot be read from here", *INGEST, "--accept-gap")


def test_rows_that_were_vacuumed_unread_are_a_gap_that_is_counted():
    append([1])
    ok(*INGEST)
    append([2, 3])
    DeltaTable("t").optimize.compact()
    DeltaTable("t").vacuum(0, dry_run=False, enforce_retention_duration=False)
    append([4])
    assert "--accept-gap" in refused(1, "vacuumed before 2 rows", *INGEST).err
    assert ("Passing over 2 rows" in ok(*INGEST, "--accept-gap").err, taken()) == (True, [1, 4])
    append([5])
    assert ("warning" in ok(*INGEST).err, taken()) == (False, [1, 4, 5])


@pytest.mark.parametrize("row", [0, 1])
def test_a_first_read_whose_version_has_left_the_log(row):
    append([1, 2])
    append([3])
    DeltaTable("t").create_checkpoint()
    Path(f"t/_delta_log/{0:020}.json").unlink()
    saved = {"version": 0, "is_snapshot": True, "file": 0, "row": row}

    def read(**options):
        batches = list(DeltaSource("t", ReadOptions(**options)).read(Fields(("x",)), saved))
        xs = [x for batch in batches if len(batch.records) for x in batch.records["x"].to_pylist()]
        return sorted(xs), sum(len(batch.notices) for batch in batches)

    if row:
        with pytest.raises(SourceError, match="lost version 0, which was only partly read"):
            read()
        assert read(accept_gap=True) == ([3], 1)
    else:
        assert read() == ([1, 2, 3], 0)


@pytest.mark.parametrize("commits", [1, 2, 3])
def test_a_followed_table_that_is_made_again_is_an_error(commits, monkeypatch):
    monkeypatch.setattr(polling, "resting", lambda seconds: ())
    append([1])
    append([2])
    source = DeltaSource("t", ReadOptions(follow=True))
    batches = source.read(Fields(("x",)), None)

    def rows_taken():
        return sum(len(batch.records) for batch in itertools.islice(batches, 20))

    assert rows_taken() == 2
    shutil.rmtree("t")
    assert (rows_taken(), "is gone" in source.progress.trouble) == (0, True)
    for _ in range(commits):
        append([9])
    with pytest.raises(SourceError, match=r"made again: its metaData\.id changed"):
        rows_taken()


def test_a_table_that_was_made_again_between_runs_is_an_error():
    append([1])
    assign = "assign", "s.sc", "t", "-o", "out.csv", "--resume", "r"
    ok(*INGEST)
    ok(*assign)
    shutil.rmtree("t")
    append([2])
    for command in (INGEST, assign):
        refused(1, "metaData.id changed", *command)
    assert taken() == [1]
    assert ("made again" in ok(*INGEST, "--accept-gap").err, taken()) == (True, [1, 2])
    write_deltalake("other", pa.table({"x": [3.0]}))
    ok("ingest", "t", "other", "--state", "s.sc")
    assert taken() == [1, 2, 3]


def test_a_table_that_was_put_back_from_a_backup_is_an_error():
    append([1])
    shutil.copytree("t", "backup")
    append([2])
    ok(*INGEST)
    shutil.rmtree("t")
    shutil.move("backup", "t")
    refused(1, "has gone back to version 0, from 1", *INGEST)
    ok(*INGEST, "--accept-gap")
    append([3])
    ok(*INGEST)
    assert taken() == [1, 2, 3]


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
