"""Files that grow, rotate, repeat and vanish, as users meet them."""

import gzip
import os
import shutil
import subprocess
import time
import zipfile
from itertools import takewhile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from streamcore.connectors.file import source as files
from streamcore.connectors.file.following import find_files, identity
from streamcore.runtime import Batch, Fields, ReadOptions
from tests.support import (
    eventually,
    ok,
    refused,
    running,
    saved_count,
    skip_without,
    stopped,
    taken,
)

FOLLOW = ["--state", "s.sc", "--follow", "--checkpoint-every", "0.05s"]
SIZES = pytest.mark.parametrize("rows", [3, 2000])


def append(path, numbers):
    Path(path).parent.mkdir(exist_ok=True)
    with open(path, "a") as file:
        file.write("".join(f'{{"x": {number}}}\n' for number in numbers))


def ingest(*arguments):
    """What it says."""
    return ok("ingest", *arguments, "--state", "s.sc").err


def test_a_small_file_that_grows_row_by_row():
    Path("a.csv").write_text("x,y\n")
    with running("ingest", "a.csv", *FOLLOW) as process, open("a.csv", "a", 1) as file:
        for number in range(305):
            file.write(f"{number},1\n")
            eventually(lambda number=number: number != 4 or saved_count("s.sc") == 5)
            time.sleep(0.003)
        eventually(lambda: saved_count("s.sc") >= 305)
        assert (stopped(process), "warning" in process.stderr.read()) == (0, False)
    assert taken() == list(range(305))


@pytest.mark.parametrize(
    "mode",
    [
        "create",
        "nocreate",
        "create\ncompress",
        "create\ncompress\ndelaycompress",
        "copytruncate",
        "copytruncate\ncompress",
        "copy\ncompress",
        "create\ndateext\ndateformat -%Y%m%d-%s\ncompress",
        "create\nextension .jsonl",
    ],
    ids=lambda mode: "-".join(line.split()[0] for line in mode.split("\n")),
)
class TestLogrotate:
    @pytest.fixture
    def rotate(self, mode):
        program = shutil.which("logrotate", path=f"{os.defpath}:/usr/sbin:{os.environ['PATH']}")
        skip_without(program, "logrotate")
        os.mkdir("logs", 0o755)
        Path("rotate.conf").write_text(f"{Path.cwd()}/logs/app.jsonl {{\nrotate 20\n{mode}\n}}\n")
        os.chmod("rotate.conf", 0o644)

        def run():
            time.sleep(1.01 - time.time() % 1 if "dateext" in mode else 0)
            subprocess.run([program, "-f", "-s", "rotate.status", "rotate.conf"], check=True)

        return run

    @pytest.mark.parametrize("source", ["logs/app.jsonl", "logs/app*", "logs"])
    def test_between_runs(self, rotate, source):
        append("logs/app.jsonl", range(600))
        said, count = ingest(source), 600
        for rotations in (1, 2):
            for _ in range(rotations):
                append("logs/app.jsonl", range(count, count := count + 600))
                rotate()
            said += ingest()
        assert (taken(), "warning" in said) == (list(range(count)), False), said

    @pytest.mark.slow
    def test_while_following(self, rotate):
        with running("ingest", "logs", *FOLLOW) as process:
            for start in range(0, 3000, 1000):
                append("logs/app.jsonl", range(start, start + 500))
                eventually(lambda start=start: saved_count("s.sc") >= start + 500)
                append("logs/app.jsonl", range(start + 500, start + 1000))
                rotate()
            eventually(lambda: saved_count("s.sc") >= 3000)
            assert stopped(process) == 0
        ingest()
        assert taken() == list(range(3000))


@SIZES
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.parquet"])
@pytest.mark.parametrize("packing", ["gz", "zip"])
def test_a_packed_copy_adds_nothing(name, packing, rows):
    os.mkdir("in")
    frame, path = pd.DataFrame({"x": range(rows)}), f"in/{name}"
    {
        "a.csv": lambda: frame.to_csv(path, index=False),
        "a.jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "a.json": lambda: frame.to_json(path, orient="records"),
        "a.parquet": lambda: frame.to_parquet(path),
    }[name]()
    ingest("in")
    if packing == "gz":
        Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    else:
        with zipfile.ZipFile(f"{path}.zip", "w") as archive:
            archive.write(path, name)
    said = ingest()
    os.unlink(path)
    assert ("warning" in said + ingest(), taken()) == (False, list(range(rows)))


@pytest.mark.parametrize(
    ("rows", "copies", "words"), [(3, 2, "counting it as new"), (2000, 1, "taking it as a copy")]
)
def test_a_copy_under_another_name_is_never_guessed_at_in_silence(rows, copies, words):
    append("in/a.jsonl", range(rows))
    shutil.copy("in/a.jsonl", "in/b.jsonl")
    assert words in ingest("in")
    assert taken() == sorted(list(range(rows)) * copies)


def test_tables_that_share_a_long_header_are_not_copies():
    os.mkdir("in")
    header = ",".join(["x", *(f"embedding_{column}" for column in range(600))])
    for number, rows in enumerate([5, 1, 3]):
        Path(f"in/{number}.csv").write_text(header + f"\n{number}{',0' * 600}" * rows + "\n")
        assert "warning" not in ingest("in", "--features", "x")
        os.unlink(f"in/{number}.csv")
    assert taken() == [0] * 5 + [1] + [2] * 3


@SIZES
def test_a_log_that_was_empty_at_the_last_run(rows):
    append("app.jsonl.1", [-1])
    append("app.jsonl", [])
    ingest("app.jsonl")
    append("app.jsonl", range(rows))
    os.rename("app.jsonl.1", "app.jsonl.2")
    os.rename("app.jsonl", "app.jsonl.1")
    append("app.jsonl", [])
    assert ("warning" in ingest(), taken()) == (False, list(range(rows)))


@pytest.mark.parametrize(
    ("left", "words"),
    [
        (["app.jsonl.1", "app.jsonl"], "gained after it was last read is lost"),
        (["app.jsonl.1"], "gained after it was last read is lost"),
        (["app.jsonl.3", "app.jsonl.1", "app.jsonl"], "app.jsonl.2 is missing"),
    ],
)
def test_a_rotated_file_that_is_gone_for_good(left, words):
    append("app.jsonl", [0])
    ingest("app.jsonl")
    os.rename("app.jsonl", "app.jsonl.3" if "app.jsonl.3" in left else "elsewhere")
    for number, name in enumerate(left, 1):
        append(name, [number])
    Path("elsewhere").unlink(missing_ok=True)
    assert words in ingest()
    assert ("warning" in ingest(), taken()) == (False, list(range(len(left) + 1)))


def test_a_neighbour_of_a_named_file_is_not_read():
    append("sales.jsonl", [0])
    ingest("sales.jsonl")
    append("sales-2023.jsonl", [1])
    append("sales.jsonl.old", [2])
    assert ("not reading" in ingest(), taken()) == (True, [0])


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_beside_its_file(link):
    append("in/today.jsonl", range(3))
    link(os.path.abspath("in/today.jsonl"), "in/current.jsonl")
    ingest("in")
    append("in/today.jsonl", [3])
    assert ("warning" in ingest(), taken()) == (False, [0, 1, 2, 3])


def test_our_own_files_are_never_input():
    Path("a.jsonl").write_text('{"x": 0}\n{"x": 1}\nbad\n')
    for _ in range(3):
        ingest(".", "--rejects", "rejects.jsonl")
    assert Path("rejects.jsonl").read_text().count("\n") == 1
    Path("s.sc.ids").write_text('{"kmeans 2 auto ()":{"centres":[[1]],"ids":[0],"next_id":1}}')
    found = ok("cluster", ".", "-k", 1, "--json").json
    assert (found["events"], found["rejected"], taken()) == (2, 1, [0, 1])


@pytest.mark.parametrize("is_first", [True, False])
def test_a_fault_in_a_file_that_keeps_growing_is_reported(is_first):
    os.mkdir("in")
    if not is_first:
        Path("in/a.csv").write_text("x\n1\n2\n")
    Path("in/b.csv").write_text("other\n1\n2\n")
    with running("ingest", "in", *FOLLOW, "--features", "x") as process:

        def has_ended():
            with open("in/b.csv", "a") as file:
                file.write("3\n")
            return process.poll() is not None

        eventually(has_ended, 60)
        assert (process.returncode != 0, "b.csv" in process.stderr.read()) == (True, True)


def test_a_damaged_archive_is_an_error_unless_its_original_is_there():
    append("in/a.jsonl", range(2000))
    Path("in/a.jsonl.gz").write_bytes(gzip.compress(Path("in/a.jsonl").read_bytes())[:900])
    ingest("in")
    os.unlink("in/a.jsonl")
    refused(1, "cut short", "ingest", "--state", "s.sc")
    assert taken() == list(range(2000))


@pytest.mark.parametrize("distinct", [True, False])
@pytest.mark.slow
def test_the_work_for_a_file_does_not_grow_with_the_number_of_files(distinct, monkeypatch):
    weighed, closeness = [], identity.Identifier._closeness
    monkeypatch.setattr(
        identity.Identifier, "_closeness", lambda *pair: weighed.append(1) or closeness(*pair)
    )
    for half in (0, 1):
        for number in range(200 * half, 200 * half + 200):
            append(f"in/part{number}.jsonl", [-1, number * distinct])
        ingest("in")
        for number in range(200 * half, 200 * half + 100):
            os.unlink(f"in/part{number}.jsonl")
    assert len(weighed) < 400 * 50
    before, weighed[:] = saved_count("s.sc"), []
    ingest()
    assert (before, saved_count("s.sc"), weighed) == (800, 800, [])


def test_a_file_that_is_made_just_after_the_folder_was_listed_is_still_read(monkeypatch):
    append("logs/app.jsonl", range(600))
    pass_ended = Batch(pa.table({}))
    monkeypatch.setattr(files, "resting", lambda seconds: [pass_ended])
    batches = files.FileSource(["logs"], ReadOptions(follow=True)).read(Fields(("x",)), None)

    def one_pass():
        return sum(len(b.records) for b in takewhile(lambda b: b is not pass_ended, batches))

    count = one_pass()
    os.rename("logs/app.jsonl", "logs/app.jsonl.1")
    append("logs/app.jsonl", range(600, 1200))
    with monkeypatch.context() as unlisted:
        unlisted.setattr(find_files, "_expand", lambda location: ["logs/app.jsonl.1"])
        count += one_pass()
    assert count + one_pass() + one_pass() == 1200
