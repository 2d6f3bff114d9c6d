"""S3 under narrow policies, with odd keys, and by a profile."""

from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from streamcore.connectors.file.lakes import find_objects
from streamcore.store.folders import folder_at
from tests.s3_support import DENIED, objects
from tests.support import ok, refused, running, summary_of, taken


def allow(proxy, condition):
    """S3 may also deny that a key is missing, to one who may not list the whole bucket."""
    proxy.judge = lambda request: None if condition(request) else DENIED
    proxy.hides_missing_keys = True


def test_get_object_alone_reads_an_object(s3, place, proxy):
    s3.put(f"{place}/day=1/a.csv", "x\n1\n2\n")
    allow(proxy, lambda asked: asked.method in ("GET", "HEAD") and asked.path.endswith(".csv"))
    ok("ingest", f"s3://{place}/day=1/a.csv", "--state", "s.sc")
    assert taken() == [1, 2]
    refused(1, "s3:ListBucket", "cluster", f"s3://{place}")


def test_put_object_alone_writes_an_object(s3, place, proxy):
    summary_of([{"x": 1}, {"x": 2}]).save("s.sc")
    allow(proxy, lambda asked: asked.method in ("PUT", "POST"))
    ok("export", "s.sc", "-o", f"s3://{place}/out.jsonl")
    assert len(objects(s3, place)["out.jsonl"].splitlines()) == 2


def test_everything_works_within_one_prefix(s3, place, proxy):
    s3.put(f"{place}/in/day=1/a.csv", "x\n1\n2\n")
    options = {"aws_allow_http": "true", "AWS_S3_ALLOW_UNSAFE_RENAME": "true"}
    write_deltalake(f"s3://{place}/table", pa.table({"x": [1, 2]}), storage_options=options)
    allow(proxy, lambda asked: asked.path.startswith(f"{place}/"))
    for source in ("in", "in/day=1/", "in/*/*.csv"):
        assert ok("cluster", f"s3://{place}/{source}", "--json").json["events"] == 2
    ok("ingest", f"s3://{place}/in", "--state", "s.sc")
    for _ in range(2):
        ok("assign", "s.sc", f"s3://{place}/in", "-o", f"s3://{place}/o.jsonl", "--resume", "job")
    parts = [data for name, data in objects(s3, f"{place}/o.jsonl").items() if "part" in name]
    assert len(b"".join(parts).splitlines()) == 2
    (history := folder_at(f"s3://{place}/history")).prepare()
    with pytest.raises(FileNotFoundError):  # So that a reader goes on to a segment's retired name.
        history.read("absent.parquet")
    proxy.hides_missing_keys = False  # deltalake must be told that a table has no checkpoint.
    assert ok("cluster", f"s3://{place}/table", "--json").json["events"] == 2


def test_a_key_may_look_like_a_query(s3, place):
    s3.put(f"{place}/report?page=1.csv", "x\n1\n")
    ok("ingest", f"s3://{place}", "--state", "s.sc")
    assert taken() == [1]


def test_a_key_with_two_slashes_is_named_and_can_be_passed(s3, place, monkeypatch):
    for number, key in enumerate(("a/b.csv", "c.csv")):
        s3.put(f"{place}/{key}", f"x\n{number}\n")
    list_folder = find_objects.list_folder

    def with_two_slashes(store, path, **options):  # The test's server would store the key with one.
        import pyarrow.fs

        return [
            pyarrow.fs.FileInfo(
                each.path.replace("/a/", "/a//"), each.type, mtime_ns=each.mtime_ns, size=each.size
            )
            for each in list_folder(store, path, **options)
        ]

    monkeypatch.setattr(find_objects, "list_folder", with_two_slashes)
    command, cause = ("ingest", f"s3://{place}", "--state", "s.sc"), "a//b.csv has // in its key"
    refused(1, cause, *command)
    assert cause in ok(*command, "--accept-gap").err
    assert ("warning" in ok(*command).err, taken()) == (False, [1])


def test_two_slashes_in_an_address_are_one(s3, place):
    s3.put(f"{place}/a/b.csv", "x\n1\n")
    for address in ("a//b.csv", "/a/", "a/b.csv"):
        ok("ingest", f"s3://{place}/{address}", "--state", "s.sc")
    ok("assign", "s.sc", f"s3://{place}/a", "-k", 1, "-o", f"s3://{place}//out.csv")
    assert (taken(), ok("cluster", f"s3://{place}/out.csv", "--json").json["events"]) == ([1], 1)


def test_a_profile_gives_the_region_for_an_endpoint(s3, place, proxy, monkeypatch):
    summary_of([{"x": 1}]).save("s.sc")
    Path("config").write_text("[profile paris]\nregion = eu-west-3\n")
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.setenv("AWS_PROFILE", "paris")
    allow(proxy, lambda asked: "/eu-west-3/" in asked.headers["authorization"])
    # The client reads its profiles once in a process.
    with running("export", "s.sc", "-o", f"s3://{place}/out.csv") as process:
        assert process.wait(120) == 0, process.stderr.read()
    assert list(objects(s3, place)) == ["out.csv"]
