"""A file's format is decided once, reported, and saved."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from streamcore import Summary
from streamcore.connectors.file.formats import file_format
from tests.support import ok


def grow(text):
    with open("e.csv", "a") as file:
        file.write(text)
    return ok("ingest", "e.csv", "--state", "s.sc").err


def points():
    return Summary.load("s.sc").coreset().points.tolist()


def test_it_is_decided_once_for_each_file_and_reported_once_for_each_kind(monkeypatch):
    decided, decide = [], file_format._decide
    monkeypatch.setattr(
        file_format, "_decide", lambda c, *rest: decided.append(c.name) or decide(c, *rest)
    )
    for name in "ab":
        Path(f"{name}.csv").write_text(f"Report {name}\n\nx;y\n1,5;2\n3;4\n")
    Path("c.jsonl").write_text('{"x": 1, "y": 1}\n{"x": 1, "y": 1}\n')
    said = ok("cluster", "a.csv", "b.csv", "c.jsonl", "--features", "x,y").err.splitlines()
    assert [line for line in said if line.startswith("reading")] == [
        "reading a.csv as csv, delimiter ';', header on line 3, decimal commas",
        "reading c.jsonl as jsonl",
    ]
    assert decided == ["a.csv", "b.csv", "c.jsonl"]


def test_later_rows_do_not_change_it():
    assert "delimiter ','" in grow("x,y\n1,2\n3,4\n")
    said = grow("7;8;9\n" * 50 + "5,6\n")
    assert ("reading" in said, "rejected 50" in said) == (False, True)
    assert points() == [[1, 2], [3, 4], [5, 6]]


def test_a_decimal_mark_is_settled_when_it_first_shows():
    assert "decimal" not in grow("x;y\n1;2\n3;4\n")
    assert "decimal commas" in grow("0,5;1,250\n")
    grow("1.5;2.5\n" * 3 + "1,125;0\n")
    assert (points()[2], points()[-1]) == ([0.5, 1.25], [1.125, 0])


def test_a_parquet_files_own_metadata_is_no_hint():
    table = pa.table({"x": [1, 2], "note": ["a", "b"]}, metadata={"text": "note", "k": b"\xff"})
    pq.write_table(table, "e.parquet")
    assert ok("cluster", "e.parquet", "--json").json["features"] == ["x"]
