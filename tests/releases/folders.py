"""What a release stores beside a state file. `write` fills the working folder; `facts` uses it."""

import json
from pathlib import Path

import pyarrow as pa
from deltalake import write_deltalake

from tests.releases.states import CASES, CWD, FIRST, START, records
from tests.support import ok, saved_count

_SCORE = "assign", "m.json", f"{CWD}/new.jsonl", "-o", "scored.csv", "--resume", "job"
_WATCH = "watch", "h.sc", "--last", "10m", "-k", 3, "--on", "grew", "-o", "-", "--once"
OBJECT = "lake/released/e.csv", "x\n1\n2\n"


def _append(numbers):
    with open("new.jsonl", "a") as file:
        file.writelines(json.dumps(each) + "\n" for each in records(numbers))
    write_deltalake("delta", pa.Table.from_pylist(records(numbers)), mode="append")


def write(s3):
    CASES["levels"].write(range(FIRST))
    ok(
        "ingest",
        "e.csv",
        "--state",
        "h.sc",
        "--size",
        32,
        "--features",
        "log(x),y",
        "--time",
        "t",
        "--history",
        "h",
    )
    Path("e.csv").unlink()
    ok("query", "h.sc", "-k", 3, "--save-model", "m.json")
    _append(range(5))
    ok(*_SCORE)
    ok(*_WATCH)
    ok("ingest", "delta", "--state", "delta.sc", "--features", "x,y")
    s3.put(*OBJECT)
    ok("ingest", f"s3://{OBJECT[0]}", "--state", "s3.sc")


def facts():
    hour = ok(
        "query", "h.sc", "-k", 3, "--since", START + 2800, "--until", START + 6400, "--json"
    ).json
    _append(range(5, 8))
    ok(*_SCORE)
    ok(*_WATCH)
    ok("ingest", "delta", "--state", "delta.sc")
    rows = [line.split(",") for line in Path("scored.csv").read_text().splitlines()]
    return {
        "hour": sorted([cluster["center"], cluster["weight"]] for cluster in hour["clusters"]),
        "has lost a segment": any("segment" in warning for warning in hour["warnings"]),
        "scored": [rows[0], [row[rows[0].index('"cluster"')] for row in rows]],
        "watches": len(list(Path().glob("h.sc.watch-*"))),
        "delta": saved_count("delta.sc"),
    }
