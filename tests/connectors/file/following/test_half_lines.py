"""A file that is read while its last record is half written."""

import json
import os
import random
from pathlib import Path

import pytest

from streamcore import Summary
from tests.serving import served
from tests.support import eventually, ok, points_in, refused, run, saved_count, taken


def append(name, text):
    with open(name, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def test_a_last_row_counts_at_once_and_is_put_right_when_the_rest_comes():
    append("a.csv", "x,y\n1,2\n3,4\n7,1")
    for _ in range(2):
        assert "now holds 3" in ok("ingest", "a.csv", "--state", "s.sc").err
        assert points_in() == [[1, 2], [3, 4], [7, 1]]
    append("a.csv", "000\n8,2\n")
    assert "took 1 new event;" in ok("ingest", "--state", "s.sc").err
    assert points_in() == [[1, 2], [3, 4], [7, 1000], [8, 2]]
    assert not Summary.load("s.sc").rejected


TEXTS = {
    "a.csv": ("x,y,note\n", '{n},{n}000,"zwölf\nlines"\r\n', ("--features", "x,y")),
    "a.jsonl": ("", '{{"x": {n}, "y": {n}000, "note": "zwölf"}}\n', ("--features", "x,y")),
    "a.json": ("", '{{\n  "x": {n},\n  "y": {n}000\n}}\n', ("--features", "x,y")),
}


@pytest.mark.parametrize("name", TEXTS)
def test_wherever_the_writer_pauses_each_record_counts_once_and_whole(name):
    header, row, flags = TEXTS[name]
    append(name, header + "".join(row.format(n=n) for n in range(1, 6)))
    rest, rng = "".join(row.format(n=n) for n in range(6, 14)).encode(), random.Random(0)
    while rest:
        append(name, rest[: (cut := rng.randint(1, 16))])
        rest = rest[cut:]
        ok("ingest", name, "--state", "s.sc", *flags)
    assert points_in() == [[n, 1000 * n] for n in range(1, 14)]
    assert not Summary.load("s.sc").rejected


def test_a_trace_that_is_still_being_written_stays_one_entry():
    append("app.log", "2024-03-01 10:00:00 started\n2024-03-01 10:00:01 failed\n  at one\n")
    ok("ingest", "app.log", "--state", "s.sc", "--multiline")
    append("app.log", "  at two\n")
    ok("ingest", "--state", "s.sc")
    assert [text.count("\n") for text in points_in()] == [0, 2]


def test_the_rest_is_found_after_a_rotation_and_by_a_follower():
    append("a.jsonl", "".join(json.dumps({"x": n}) + "\n" for n in range(3)) + '{"x": 3')
    ok("ingest", "a.jsonl", "--state", "s.sc")
    append("a.jsonl", '3}\n{"x": 4')
    os.rename("a.jsonl", "a.jsonl.1")
    append("a.jsonl", '{"x": 50}\n{"x": 6')
    ok("ingest", "--state", "s.sc")
    append("a.jsonl", "0}\n")
    with served("a.jsonl", "--follow") as client:
        eventually(lambda: client.get("/v1/info").json()["events"] == 6)
        client.process.terminate()
        client.process.wait(60)
    assert taken() == [0, 1, 2, 33, 50, 60]
    assert sum(Summary.load("s.sc").rejected.values()) == 1


def test_many_finished_files_with_no_last_newline_all_count():
    Path("in").mkdir()
    for n in range(130):
        append(f"in/{n}.csv", f"x,y\n{n},1")
    for _ in range(2):
        ok("ingest", "in", "--state", "s.sc")
        assert (saved_count("s.sc"), taken()) == (130, list(range(130)))
    assert run("query", "s.sc", "-k", 1, "--json").json["clusters"][0]["count"] == 130


def test_a_resumed_assign_writes_the_whole_row_once():
    append("a.csv", "x,y\n1,2\n3,4\n")
    ok("ingest", "a.csv", "--state", "s.sc")
    assign = "assign", "s.sc", "a.csv", "-k", 1, "-o", "out.csv", "--resume", "job"
    for text, last in (("7,1", "7,1,"), ("", "7,1,"), ("000\n", "7,1000,")):
        append("a.csv", text)
        ok(*assign)
        rows = Path("out.csv").read_text().splitlines()
        assert (len(rows), rows[-1].startswith(last)) == (4, True), rows


def test_merges_know_a_last_line_and_leave_it_open():
    flags = "--features", "x,y"
    for name, text in (("a", "x,y\n1,1\n"), ("b", "x,y\n2,2")):
        append(f"{name}.csv", text)
        ok("ingest", f"{name}.csv", "--state", f"{name}.sc", *flags)
    ok("merge", "a.sc", "b.sc", "-o", "s.sc")
    for text, last in (("7,1", 1), ("0", 10)):
        append("a.csv", text)
        ok("ingest", "--state", "a.sc")
        refused(1, "events of a.sc", "merge", "s.sc", "a.sc", "-o", "s.sc")
        ok("merge", "s.sc", "a.sc", "b.sc", "-o", "s.sc")
        assert points_in() == [[1, 1], [2, 2], [7, last]]
    append("a.csv", "00\n")
    ok("ingest", "--state", "s.sc")
    assert points_in() == [[1, 1], [2, 2], [7, 1000]]
