import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcore import Summary
from streamcore.runtime.replay import Pacer
from tests.support import PLACES, blobs, ok, refused


@pytest.fixture(autouse=True)
def _events(_in_a_scratch_folder):
    frame = pd.DataFrame(blobs(6000), columns=["x", "y"]).assign(
        t=1_700_000_000 + np.arange(6000), note="=1+1"
    )
    frame.to_csv("e.csv", index=False)
    ok("ingest", "e.csv", "--state", "s.sc", "--time", "t", "--keep", "note", "--size", 200)


def test_the_json_shape():
    answer = ok("query", "s.sc", "--json", "--every", "1h", "--last", "2h").json
    expected = {
        "method": "kmeans",
        "k": 4,
        "features": ["x", "y"],
        "events": 6000,
        "rejected": 0,
        "exact": False,
    }
    assert expected.items() <= answer.items()
    assert answer["cost_interval"][0] < answer["cost"] < answer["cost_interval"][1]
    assert sorted(
        np.round([cluster["center"] for cluster in answer["clusters"]]).tolist()
    ) == sorted(PLACES.tolist())
    assert set(answer["clusters"][0]["event"]) == {"x", "y", "note", "t"}
    assert sum(sum(period["weights"]) for period in answer["periods"]) == pytest.approx(6000)


def test_the_table():
    outcome = ok(
        "cluster", "e.csv", "--time", "t", "-k", 40, "--last", "50m", "--changes", "--plot", "p.png"
    )
    assert ("chose --features x,y" in outcome.err, "max_k" in outcome.err) == (True, False)
    assert outcome.out.splitlines()[2].split()[:5] == ["id", "weight", "share", "x", "y"]
    assert ("Since the range before" in outcome.out, Path("p.png").read_bytes()[1:4]) == (
        True,
        b"PNG",
    )


@pytest.mark.parametrize(
    ("code", "words", "command"),
    [
        (2, "Did you mean 'note'", "cluster e.csv --keep notes"),
        (2, "k must be", "cluster e.csv -k 0"),
        (2, "duration", "query s.sc --last soon"),
        (2, "unknown metric", "cluster e.csv --metric taxi"),
        (2, "--on-error", "cluster e.csv --on-error maybe"),
        (2, "no mean", "cluster e.csv --metric manhattan --method kmeans"),
        (2, "an input too", "cluster e.csv --rejects e.csv"),
        (2, "an input too", "assign s.sc e.csv -o e.csv"),
        (2, "twice", "merge s.sc s.sc -o m.sc"),
        (2, "--size 300 conflicts", "ingest --state s.sc --size 300"),
        (2, "--features x conflicts", "ingest --state s.sc --features x"),
        (2, "--no-auth", "serve --state s.sc --host 0.0.0.0"),
        (1, "absent.csv", "cluster absent.csv"),
        (1, "absent.sc", "query absent.sc"),
        (1, "not a streamcore state file", "info e.csv"),
        (1, "empty", "query s.sc --since 2030-01-01"),
    ],
)
def test_errors_and_exit_codes(code, words, command):
    refused(code, words, *command.split())


def test_export_keeps_text_as_text():
    for name in ("c.csv", "c.parquet"):
        ok("export", "s.sc", "-o", name)
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["note"], pd.read_parquet("c.parquet").note[0]) == (
        200,
        "'=1+1",
        "=1+1",
    )
    assert sum(float(row["weight"]) for row in rows) == pytest.approx(6000)


def test_assign():
    Path("new.csv").write_text("who,y,x\nann,20,0\nbad,none at all,0\nbob,20,-9\n")
    ann, bob = map(json.loads, ok("assign", "s.sc", "new.csv", "-k", 4, "-o", "-").out.splitlines())
    assert (ann["who"], bob["who"], ann["cluster"]) == ("ann", "bob", bob["cluster"])
    assert (ann["outlier_score"] < 1, bob["outlier_score"] > 5, round(bob["distance"])) == (
        True,
        True,
        9,
    )


@pytest.mark.parametrize(
    ("flags", "first"), [([], 0), (["--last", "3000s"], 3000), (["--last-events", 5000], 1000)]
)
def test_audit_gives_the_true_cost(flags, first):
    centres = np.array(
        [
            cluster["center"]
            for cluster in ok("query", "s.sc", "-k", 4, "--json", *flags).json["clusters"]
        ]
    )
    audit = ok("audit", "s.sc", "e.csv", "-k", 4, "--json", *flags).json
    assert audit["true_cost"] == pytest.approx(
        ((blobs(6000)[first:, None] - centres) ** 2).sum(axis=2).min(axis=1).sum()
    )
    assert 1 <= audit["distortion"] < 1.1


def test_replay_loses_no_cell():
    Path("e.csv").write_text("x,zip,id\n1,08123,9007199254740993\nlate,10001,2\n3,10002,3\n")
    assert [json.loads(line) for line in ok("replay", "e.csv").out.splitlines()] == [
        {"x": 1, "zip": "08123", "id": "9007199254740993"},
        {"x": "late", "zip": "10001", "id": "2"},
        {"x": 3, "zip": "10002", "id": "3"},
    ]


def test_replay_keeps_the_pace():
    now = [0.0]
    pacer = Pacer(10, lambda: now[0], lambda seconds: now.append(now.pop() + seconds))
    table = pa.table({"n": range(4)})
    released = [
        (now[0], len(part)) for part in pacer.release(table, np.array([0, 20, 5, 50]) * 10**6)
    ]
    assert released == [(0, 1), (2, 2), (5, 1)]
    assert (
        json.loads(ok("replay", "e.csv", "--time", "t", "--speed", 1e9).out.splitlines()[0])["x"]
        == blobs(6000)[0, 0]
    )


def test_light_imports_stay_light():
    script = "import sys, streamcore, streamcore.cli.main, streamcore.cli.info; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "pyarrow"} & set(loaded)


def test_plan_bounds_the_real_memory_at_its_peak():
    summary, leaf, buckets, peak = Summary(size=128, max_k=2), 16 * 128, 0, 0
    for step in range(1, 450):
        summary.add(blobs(leaf // 4, step))
        buckets, peak = max(buckets, len(summary._state.stream.tree)), max(peak, summary.nbytes)
        if step % 15 == 0:
            plan = ok("plan", "--events", summary.count, "-d", 2, "--size", 128, "--json").json
            assert buckets == plan["most_buckets"]
            assert plan["most_bytes"] / 2 < peak <= plan["most_bytes"]
    plan = ok("plan", "--events", 300_000, "-d", 2, "--size", 200, "--json").json
    assert (plan["fastest_k"], "<- minimum" in ok("plan").out) == (10, True)
