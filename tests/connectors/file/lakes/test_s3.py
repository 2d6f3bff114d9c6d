"""S3 as a source, an output and a history, on a real server."""

import gzip
import io
import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from streamcore import Summary
from streamcore.connectors.file.formats import binary
from streamcore.connectors.file.lakes import source
from streamcore.toolkit import list_folder
from tests.releases import HERE
from tests.releases.folders import OBJECT
from tests.spark_folders import Job, SparkFolderCases
from tests.support import (
    START,
    content,
    eventually,
    ok,
    refused,
    running,
    saved_count,
    stopped,
    summary_of_frame,
    taken,
    traffic,
)
from tools import s3 as server
from tools.broker import free_port


def parquet(xs, **options):
    pq.write_table(
        pa.table({"x": pa.array(xs, pa.float64())}), sink := pa.BufferOutputStream(), **options
    )
    return sink.getvalue().to_pybytes()


@pytest.mark.slow
def test_objects_are_read_once_in_any_format(s3, place):
    files = {"day=1/a.parquet": parquet([1]), "day=2/b.csv.gz": gzip.compress(b"x\n2\n"), "day=2/c.jsonl": '{"x": 3}\n{"x": 4}\n',
             "day=0/d.parquet": "damaged", "_temporary/e.csv": "x\n9\n", "_SUCCESS": "", "day=2/empty.csv": ""}  # fmt: skip
    for name, data in files.items():
        s3.put(f"{place}/{name}", data)
    ok("ingest", f"s3://{place}/", "--state", "s.sc", "--where", "day > 0")
    s3.put(f"{place}/day=2/c.jsonl", files["day=2/c.jsonl"] + '{"x": 5}\n')
    s3.put(f"{place}/day=1/0.csv", "x\n6\n")
    s3.put(f"{place}/day=1/a.parquet", parquet([7, 8]))
    assert "a.parquet was replaced" in ok("ingest", "--state", "s.sc").err
    assert ("warning" in ok("ingest", "--state", "s.sc").err, taken()) == (
        False,
        [1, 2, 3, 4, 5, 6],
    )
    assert ok("cluster", f"s3://{place}/**/*.csv*", "--json").json["events"] == 2
    assert ok("cluster", f"s3://{place}/day=2/c.jsonl", "--json").json["events"] == 3


@pytest.mark.slow
def test_a_listing_of_more_than_one_page(s3, place):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: s3.put(f"{place}/{n}.csv", f"x\n{n}\n" * (n % 100 == 99)), range(1100)
            )
        )
    ok("ingest", f"s3://{place}", "--state", "s.sc")
    assert taken() == list(range(99, 1100, 100))


def test_faults_are_clear_and_show_no_secret(s3, place, monkeypatch):
    s3.put(f"{place}/a.csv", "x\n1\n")
    ok("ingest", f"s3://{place}", "--state", "s.sc")
    saved = Path("s.sc").read_bytes()
    refused(1, "no such bucket", "cluster", "s3://absent/a")
    refused(1, "no such bucket", "ingest", "s3://absent/a", "--state", "f.sc", "--follow")
    refused(1, "no such bucket", "export", "s.sc", "-o", "s3://absent/a.csv")
    refused(
        1,
        "no such bucket",
        "ingest",
        f"s3://{place}",
        "--state",
        "h.sc",
        "--history",
        "s3://absent/h",
    )
    refused(1, "no object matches", "cluster", f"s3://{place}/b")
    assert "hunter2" not in refused(2, "AWS_ACCESS_KEY_ID", "cluster", "s3://me:hunter2@lake/a").err
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    assert "hunter2" not in refused(1, "access is refused", "ingest", "--state", "s.sc").err
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    refused(1, "cannot reach S3", "ingest", "--state", "s.sc")
    assert (Path("s.sc").read_bytes(), server.SECRET.encode() in saved) == (saved, False)


def test_an_object_that_changes_during_a_read(s3, place, monkeypatch):
    plain = {"row_group_size": 10, "compression": "none", "use_dictionary": False}
    s3.put(f"{place}/a.parquet", parquet(range(50), **plain))
    monkeypatch.setattr(source, "_HELD_BYTES", 1)
    row_batch = binary.row_batch

    def replacing(table, name, before):
        if before == 20:
            s3.put(f"{place}/a.parquet", parquet(range(100, 150), **plain))
        return row_batch(table, name, before)

    monkeypatch.setattr(binary, "row_batch", replacing)
    command = "ingest", f"s3://{place}", "--state", "s.sc", "--features", "x"
    refused(1, "changed while it was being read", *command)
    refused(1, "--accept-gap", "ingest", "--state", "s.sc")
    ok("ingest", "--state", "s.sc", "--accept-gap")
    assert taken() == list(range(20))


@pytest.mark.slow
def test_following_waits_out_an_outage(s3, place):
    command = "ingest", f"s3://{place}", "--state", "s.sc", "--follow", "--checkpoint-every", 0.2
    with running(*command) as process:
        s3.put(f"{place}/a.csv", "x\n1\n")
        eventually(lambda: saved_count("s.sc") == 1)
        s3.__exit__()
        try:
            assert any("cannot reach S3" in line for line in process.stderr)
        finally:
            s3.__enter__()
        s3.put(f"{place}/b.csv", "x\n2\n")
        eventually(lambda: saved_count("s.sc") == 2)
        assert (stopped(process), taken()) == (0, [1, 2])


def test_an_output_is_whole_or_absent(s3, place):
    Path("e.csv").write_text("x\n1\n2\n")
    ok("ingest", "e.csv", "--state", "s.sc")
    ok("assign", "s.sc", "e.csv", "-o", f"s3://{place}/out.parquet")
    Path("e.csv").write_text("x\n1\nbad\n")
    refused(
        1,
        "not a number",
        "assign",
        "s.sc",
        "e.csv",
        "-o",
        f"s3://{place}/out.parquet",
        "--on-error",
        "fail",
    )
    assert pq.read_table(f"{place}/out.parquet", filesystem=s3.store)["x"].to_pylist() == [1, 2]


def test_a_resumed_output_has_each_event_once(s3, place):
    s3.put(f"{place}/a.csv", "x\n1\n2\n")
    ok("ingest", f"s3://{place}", "--state", "s.sc")
    command = "assign", "s.sc", f"s3://{place}", "-o", f"s3://{place}/out.jsonl", "--resume", "job"
    ok(*command)
    s3.put(f"{place}/out.jsonl/part-00000001.jsonl", '{"x": 99}\n')  # As a crash leaves it.
    ok(*command)
    s3.put(f"{place}/b.csv", "x\n3\n")
    ok(*command)
    parts = [
        each.path for each in list_folder(s3.store, f"{place}/out.jsonl") if "part" in each.path
    ]
    lines = b"".join(s3.store.open_input_file(path).read() for path in sorted(parts)).splitlines()
    assert [json.loads(line)["x"] for line in lines] == [1, 2, 3]
    refused(2, "belongs to --resume job", *command[:-1], "other")


def test_a_history_is_as_it_would_be_on_a_disk(s3, place):
    frame = traffic(30_000)
    local, remote = (summary_of_frame(frame, history=folder) for folder in ("h", f"s3://{place}/h"))
    remote.save("s.sc")
    assert len(list_folder(s3.store, f"{place}/h")) == len(list(Path("h").iterdir())) > 0
    hour = {"since": START + 3600, "until": START + 7200}
    assert content(remote) == content(local)
    assert (
        Summary.load("s.sc").kmeans(3, **hour).centers.tolist()
        == local.kmeans(3, **hour).centers.tolist()
    )


class TestSparkFolder(SparkFolderCases):
    @pytest.fixture
    def job(self, s3, place):
        return Job(s3.store, place, "s3://")


def test_a_delta_table(s3, place):
    options = {"aws_allow_http": "true", "AWS_S3_ALLOW_UNSAFE_RENAME": "true"}
    for x, mode in ((1, "error"), (2, "overwrite"), (3, "append")):
        write_deltalake(f"s3://{place}", pa.table({"x": [x]}), mode=mode, storage_options=options)
        if x > 1:
            ok("ingest", f"s3://{place}", "--state", "s.sc")
    assert taken() == [2, 3]


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/folder/s3.sc")), ids=lambda path: path.parts[-3]
)
def test_a_released_position_resumes(s3, place, path):
    shutil.copy(path, "s.sc")
    s3.put(OBJECT[0], OBJECT[1] + "3\n")
    ok("ingest", "--state", "s.sc")
    assert taken() == [1, 2, 3]


def test_an_object_that_is_replaced_by_an_archive_with_no_table(s3, place):
    s3.put(f"{place}/a.csv", "x\n1\n2\n")
    ok("ingest", f"s3://{place}/", "--state", "s.sc")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("README", "nothing here")
    s3.put(f"{place}/a.csv", packed.getvalue())
    assert ("a.csv was replaced" in ok("ingest", "--state", "s.sc").err, taken()) == (True, [1, 2])
