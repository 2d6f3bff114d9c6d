"""The state files that a release writes: how each is built, asked and resumed."""

import gzip
import json
import random
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from streamcore import Summary
from tests.support import ok

# A state file holds absolute paths. These lead to the working folder, wherever that is.
CWD = "/proc/self/cwd"
FIRST, MORE = 14_000, 90
START = 1_700_000_000


def record(number):
    """Always the same: Python promises that of `random()`, as numpy does not of its draws."""
    draw, group = random.Random(number).random, number % 3
    return {
        "x": round(100 * group + draw(), 3),
        "y": round(5000 * (group == 1) + 30 * draw(), 3),
        "t": START + number,
        "w": 1 + number % 2,
        "tier": ("free", "pro", "staff")[group],
        "country": ("fr", "nz", "pe")[group],
        "status": 500 if number % 10 == 0 else 200,
    }


def records(numbers):
    return [record(number) for number in numbers]


def _csv(numbers):
    rows = [",".join(map(str, each.values())) + "\n" for each in records(numbers)]
    return (",".join(record(0)) + "\n") * (numbers.start == 0) + "".join(rows)


def _jsonl(numbers):
    return "".join(json.dumps(each) + "\n" for each in records(numbers))


def _log(numbers):
    kinds = ("user %d logged in", "GET /items/%d took too long today", "disk sda%d is nearly full")
    return "".join(kinds[number % 3] % number + "\n" for number in numbers)


def _timed_log(numbers):
    lines = zip(numbers, _log(numbers).splitlines(True), strict=True)
    return "".join(f"{np.datetime64(START + number, 's')} INFO {line}" for number, line in lines)


def _appender(name, spell):
    def append(numbers):
        with open(name, "a") as file:
            file.write(spell(numbers))

    return append


def _float32(numbers):
    points = [[each["x"], each["y"]] for each in records(numbers)]
    np.save(f"part{numbers.start}.npy", np.array(points, np.float32))


def _folder(numbers):
    """A file of each kind that has a position of its own sort."""
    Path("in").mkdir(exist_ok=True)
    if numbers.start:
        _appender("in/live.jsonl", _jsonl)(numbers)
        return
    Path("in/a.csv.gz").write_bytes(gzip.compress(_csv(range(10)).encode()))
    pq.write_table(pa.Table.from_pylist(records(range(10, 20))), "in/b.parquet")
    with zipfile.ZipFile("in/c.zip", "w") as archive:
        archive.writestr("1.jsonl", _jsonl(range(20, 30)))
        archive.writestr("2.jsonl", _jsonl(range(30, 40)))
    Path("in/d.json").write_text(json.dumps(records(range(40, 50))))
    Path("in/e.jsonl").write_text(_jsonl(range(50, 60)).rstrip())
    Path("in/empty.csv").touch()
    _appender("in/live.jsonl", _jsonl)(range(60, numbers.stop))


class Case(NamedTuple):
    source: str
    #: Adds the records of these numbers to the source.
    write: Callable[[range], None]
    flags: str
    #: How many of the `MORE` records become events.
    taken: int = MORE
    #: The files whose bytes depend on a library's version, and so are stored.
    stored: tuple[str, ...] = ()


_CSV = "e.csv", _appender("e.csv", _csv)
CASES = {
    "levels": Case(*_CSV, "--features x,y --time t --weight w --keep tier"),
    "filter": Case(*_CSV, "--features x,y --where status<500", taken=81),
    "retention": Case(*_CSV, "--features x,y --time t --retain 1h"),
    "scaling": Case("e.jsonl", _appender("e.jsonl", _jsonl), "--features x,y --scale standard"),
    "listed": Case(*_CSV, '--features log(x),onehot(tier,"free","pro")'),
    "hashed": Case(*_CSV, "--features x,onehot(country)"),
    "float32": Case("part*.npy", _float32, ""),
    "text": Case("app.log", _appender("app.log", _log), ""),
    "folder": Case("in", _folder, "--features x,y", stored=("in/b.parquet", "in/c.zip")),
    "keys": Case(*_CSV, "--features x,y --time t --by tier --resolution 10m"),
    "derived": Case(*_CSV, "--features 2*x,y,hour(t) --fill median --time-format s --label tier"),
    "projected": Case(*_CSV, "--features x,y,onehot(country) --project 16"),
    "patterns": Case("timed.log", _appender("timed.log", _timed_log), "--layout auto"),
}
KAFKA_FLAGS = ["--features", "x,y", "--size", 32]
POSTS = {f"batch-{n}": json.dumps(records(range(50 * n, 50 * n + 50))) for n in range(3)}


def lay_out(case, release):
    """The source as it was when the release read it."""
    case.write(range(FIRST))
    for name in case.stored:
        shutil.copy(release / "inputs" / Path(name).name, name)


def post(client, key):
    headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
    return client.post("/v1/events", content=POSTS[key], headers=headers).json()


def stored_events(summary):
    parts = summary._state.stream.parts
    return {
        "types": sorted({part.points.dtype.name for part in parts}),
        "points": [point for part in parts for point in part.points.tolist()],
        **{
            name: np.concatenate([getattr(part, name) for part in parts]).tolist()
            for name in ("weights", "counts", "variance", "sequence", "clock")
        },
        "kept": [row for part in parts if part.kept for row in part.kept.to_pylist()],
    }


def answer(path, *question):
    found = ok("query", path, "--json", *question).json
    del found["warnings"]  # Their words may change.
    return found


def facts(path):
    """All that a state file holds, and its answers."""
    summary, info = Summary.load(path), ok("info", path, "--json").json
    for name in ("positions", "file_bytes", "format_version", "nbytes"):
        del info[name]  # These follow the format.
    questions = [["-k", 3], ["-k", 3, "--last-events", 60]]
    if info["newest"]:
        questions.append(["-k", 3, "--last", "90s", "--every", "1m", "--half-life", "1h"])
    totals = {"counts": ok("counts", path, "--json").json["counts"]}
    if info["newest"]:
        totals["hours"] = ok("counts", path, "--every", "1h", "--json").json["counts"]
    if info["metric"] == "tokens":
        totals["patterns"] = ok("patterns", path, "--json").json["patterns"]
    return {
        "totals": totals,
        "info": info,
        "stored": stored_events(summary),
        "answers": [answer(path, *question) for question in questions],
    }


def after_resume(case):
    """The newest events are exact, so this holds for any sampler."""
    case.write(range(FIRST, FIRST + MORE))
    ok("ingest", "--state", "s.sc")
    found = answer("s.sc", "-k", 3, "--last-events", case.taken)
    clusters = sorted([cluster["center"], cluster["weight"]] for cluster in found["clusters"])
    return [found[name] for name in ("events", "rejected", "filtered", "exact")], clusters
