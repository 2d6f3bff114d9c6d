"""`pick`: what the picks cover, and that each is the record at its row."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.cli import pick as command
from streamcore.state import input_rows
from tests.support import START, blobs, ok, refused, summary_of, unequal_topics


@pytest.mark.parametrize(
    ("metric", "width"), [("euclidean", 48), ("cosine", 200), ("manhattan", 24)]
)
def test_small_topics_are_covered_and_no_large_one_takes_over(metric, width):
    points, truth = unequal_topics(40_000, width, 60)
    summary = summary_of(points, max_k=180, size=2000, metric=metric)
    picks = summary.pick(180)
    assert len(summary.coreset(all=True)) < len(points)
    counts = np.bincount(truth[picks.rows], minlength=60)
    assert (counts.sum(), counts.min() > 0, counts.max() <= 0.06 * 180) == (180, True, True)
    np.testing.assert_array_equal(picks.to_frame().drop(columns="row"), points[picks.rows])
    assert [pick["row"] for pick in picks] == sorted(set(picks.rows.tolist()))


def test_too_few_events_too_small_a_summary_text_and_a_range():
    with pytest.warns(StreamcoreWarning, match="asked for 5 picks, but there are only 2"):
        assert [pick["c0"] for pick in summary_of([1, 1, 7, 1]).pick(5)] == [1, 7]
    with pytest.warns(
        StreamcoreWarning, match="may lack small topics: build the summary with max_k="
    ):
        summary_of(blobs(20_000), size=256, max_k=4).pick(20)
    lines = [f"user {n} logged in" for n in range(500)] + ["disk is full"]
    picks = summary_of(lines, metric="tokens").pick(2)
    assert [pick["text"] for pick in picks] == [lines[picks.rows[0]], "disk is full"]
    recent = summary_of(blobs(600), times=START + np.arange(600)).pick(4, last="100s")
    assert pickle.loads(pickle.dumps(recent)).rows.min() >= 500


def test_rows_count_the_records_that_were_skipped_or_weigh_nothing(rng):
    points, weights = blobs(30_000), 1.0 * (rng.random(30_000) < 0.9)
    points[rng.random(30_000) < 0.05] = points[:3] = points[9000:9500] = np.nan
    summary = Summary(size=256, max_k=30, on_error="skip")
    for start in range(0, 30_000, 250):
        summary.add(points[start : start + 250], weights[start : start + 250])
        if start == 15_000:
            summary.save("s.sc")
            summary = pickle.loads(pickle.dumps(Summary.load("s.sc")))
            summary._on_error = "skip"
    picks = summary.pick(30)
    np.testing.assert_array_equal(picks.to_frame()[["c0", "c1"]], points[picks.rows])


def test_rows_are_withheld_where_the_summary_cannot_tell(monkeypatch):
    merged = summary_of(blobs(100))
    merged.merge(summary_of(blobs(100, 1)))
    with pytest.warns(StreamcoreWarning, match="cannot tell the picks' rows, since it was merged"):
        picks = merged.pick(4)
    assert (picks.rows, {pick["row"] for pick in picks}) == (None, {None})
    monkeypatch.setattr(input_rows, "MOST_RUNS", 2)
    values = [1, np.nan, 2, np.nan, np.nan, 3]
    assert summary_of(values, on_error="skip").pick(3).rows.tolist() == [0, 2, 5]
    with pytest.warns(StreamcoreWarning, match="lost count"):
        assert summary_of([*values, np.nan, 4], on_error="skip").pick(4).rows is None


def write_records(name, first, count):
    """Each record's `id` is its row, and some cannot be read or lack their features."""
    lines = [
        json.dumps({"id": first + n, "x": x, "y": y, "row": "own", "kind": n % 3})
        for n, (x, y) in enumerate(blobs(count, first).tolist())
    ]
    lines[5::70] = ["{broken"] * len(lines[5::70])
    lines[9::110] = ['{"x": "none", "y": 1}'] * len(lines[9::110])
    Path(name).write_text("\n".join(lines) + "\n")
    return lines


FLAGS = "--features", "x,y", "--where", "kind != 1", "--size", 256


def test_from_sources_it_writes_whole_records_with_their_places():
    Path("in").mkdir()
    files = {
        "in/a.jsonl": write_records("in/a.jsonl", 0, 9000),
        "in/b.jsonl": write_records("in/b.jsonl", 9000, 9000),
    }
    for _ in range(2):  # The second run must not read the first one's output.
        outcome = ok("pick", "in", "-n", 40, "-o", "in/out.jsonl", *FLAGS)
        picks = [json.loads(line) for line in Path("in/out.jsonl").read_text().splitlines()]
        assert (len(picks), outcome.err.count("rejected")) == (40, 1)
        for pick in picks:
            name, line = pick.pop("place").split(":")
            assert pick.pop("row") == pick["id"]
            pick["row"] = pick.pop("row_")
            assert pick == json.loads(files[name][int(line) - 1])


def test_from_a_state_or_a_pipe_it_writes_what_is_stored_with_its_row():
    write_records("a.jsonl", 0, 9000)
    ok("ingest", "a.jsonl", "--state", "s.sc", "--keep", "id", *FLAGS)
    write_records("b.jsonl", 9000, 9000)
    ok("ingest", "b.jsonl", "--state", "s.sc")
    ok("pick", "s.sc", "-n", 20, "-o", "saved.csv", "--where", "x > 10")
    piped = [
        sys.executable,
        "-m",
        "streamcore",
        "pick",
        "-",
        "-n",
        "20",
        "-o",
        "piped.csv",
        "--keep",
        "id",
    ]
    subprocess.run([*piped, *map(str, FLAGS)], input=Path("a.jsonl").read_bytes(), check=True)
    for picks in map(pd.read_csv, ("saved.csv", "piped.csv")):
        assert (len(picks), picks["row"].tolist()) == (20, picks["id"].tolist())
    assert pd.read_csv("saved.csv").eval("x.min() > 10 and id.max() > 9000")


def test_a_last_line_that_joins_the_events_late_gives_no_wrong_row():
    Path("a.csv").write_text("x\n1\n2")
    ok("ingest", "a.csv", "--state", "s.sc", "--features", "x")
    assert Summary.load("s.sc").pick(2).rows.tolist() == [0, 1]
    Path("b.csv").write_text("x\n3\n4\n")
    ok("ingest", "b.csv", "--state", "s.sc")
    assert "cannot tell the picks' rows" in ok("pick", "s.sc", "-n", 4, "-o", "-").err


def test_an_input_that_changes_gives_no_other_record_in_a_picks_place(monkeypatch):
    Path("a.csv").write_text("x,name\n1,a\n2,b\n")
    pick_from = command.pick_from

    def changing(*arguments, **options):
        Path("a.csv").write_text("x,name\n8,y\n9,z\n")
        return pick_from(*arguments, **options)

    monkeypatch.setattr(command, "pick_from", changing)
    assert "the input changed" in ok("pick", "a.csv", "-n", 2, "--features", "x", "-o", "o.csv").err
    assert pd.read_csv("o.csv").to_dict("list") == {"x": [1, 2], "row": [0, 1]}


def test_what_is_refused():
    Path("a.csv").write_text("x\n1\n2\n")
    refused(2, "-n must be", "pick", "a.csv", "-n", 0, "-o", "o.csv")
    refused(2, "is an input too", "pick", "a.csv", "-o", "a.csv")
    assert "reading" not in refused(2, "o.docx", "pick", "a.csv", "-o", "o.docx").err
    Path("o.csv").write_text("earlier")
    refused(1, "none.csv", "pick", "none.csv", "-o", "o.csv")
    assert Path("o.csv").read_text() == "earlier"
    refused(2, "takes no --by", "pick", "a.csv", "--by", "x", "-o", "o.csv")
