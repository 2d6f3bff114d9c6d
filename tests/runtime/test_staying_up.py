"""Inputs and surroundings that must cost neither the process nor its memory."""

import errno
import os
import random
import re
import stat
import subprocess
import sys
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore import Summary
from streamcore.connectors.decoders.pattern import Pattern
from streamcore.errors import StateError
from streamcore.intake import pieces
from tests.support import content, ok, refused, saved_count, summary_of

#: In MB, at `--memory 64MB`, as docs/commands.md states it.
OVERHEAD = 500 + 2 * 64
LONG = [letter * 20_000 for letter in "abc"]


def onehot():
    Path("e.csv").write_text("c\n" + "".join(f"v{n % 500}\n" for n in range(400_000)))
    listed = ",".join(f'"v{n}"' for n in range(500))
    return 400_000, ["e.csv", "--features", f"onehot(c,{listed})", "--size", 1000]


def coded_strings(**options):
    coded = pa.DictionaryArray.from_arrays(np.arange(40_000, dtype="int32") % 3, LONG)
    pq.write_table(pa.table({"x": np.arange(40_000.0), "s": coded}), "e.parquet", **options)
    return 40_000, ["e.parquet", "--features", "x", "--keep", "s", "--size", 200]


def repeated_strings():
    return coded_strings(store_schema=False)


def packed_avro():
    fields = [{"name": "x", "type": "double"}, {"name": "s", "type": "string"}]
    records = ({"x": n, "s": LONG[0] * 3} for n in range(10_000))
    with open("e.avro", "wb") as file:
        fastavro.writer(file, {"type": "record", "name": "e", "fields": fields}, records, "deflate")
    return 10_000, ["e.avro", "--features", "x", "--keep", "s", "--size", 100]


def short_bad_records():
    Path("e.jsonl").write_text('{"x":1}\n' * 10 + "?\n" * 500_000)
    return 10, ["e.jsonl"]


def sparse_records():
    names = [f"f{n}" for n in range(400)]
    first = ",".join(f'"{name}":1' for name in names)
    Path("e.jsonl").write_text(f"{{{first}}}\n" + "{}\n" * 30_000)
    return 30_001, ["e.jsonl", "--features", ",".join(names), "--fill", 0, "--size", 1000]


@pytest.mark.parametrize(
    "case",
    [onehot, coded_strings, repeated_strings, packed_avro, short_bad_records, sparse_records],
)
@pytest.mark.slow
def test_memory_is_bounded_whatever_a_record_expands_to(case):
    count, arguments = case()
    # A child's own figure starts from its parent's size, so a small process is put between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "streamcore", "ingest", *arguments, "--state", "s.sc"]
    command = [sys.executable, "-c", measure, *map(str, command), "--memory", "64MB"]
    peak = int(subprocess.check_output(command)) / (1e6 if sys.platform == "darwin" else 1e3)
    assert (saved_count("s.sc"), peak < 64 + OVERHEAD) == (count, True), peak


def test_pieces_give_the_same_summary_and_the_same_rejects(monkeypatch):
    rows = [f"v{n % 7},{n}" if n % 97 else ("v1,bad" if n % 2 else "a,b,c") for n in range(3000)]
    Path("e.csv").write_text("\n".join(["c,x", *rows, "a,b,c\n"]))
    for name in ("whole", "cut"):
        flags = ["--features", "onehot(c),x", "--size", 64, "--rejects", name]
        ok("ingest", "e.csv", "--state", f"{name}.sc", *flags)
        monkeypatch.setattr(pieces.Encoder, "_rows_at_once", lambda *_: 96)
    assert content(Summary.load("cut.sc")) == content(Summary.load("whole.sc"))
    assert Path("cut").read_text() == Path("whole").read_text() != ""


@pytest.mark.parametrize("word", ["word", "wörd"])
def test_a_pattern_that_backtracks_without_end(word):
    pattern = r"^(?P<day>\S+) (?P<message>(\w+\s?)+)$"
    Path("a.log").write_text("mon all is well\n" * 5 + f"tue {(word * 9 + ' ') * 300}!\n")
    found = ok("cluster", "a.log", "--pattern", pattern, "--json").json
    assert sorted(cluster["count"] for cluster in found["clusters"]) == [1, 5]


def test_a_pattern_that_is_slow_on_every_line_stops_the_run():
    Path("a.log").write_text(f"{'a' * 60}!\n" * 1000)
    refused(1, "takes too long", "cluster", "a.log", "--pattern", r"^(?=a)(?P<message>(a|aa)+)$")


def test_both_pattern_engines_agree_with_python():
    rng = random.Random(0)
    lines = ["".join(rng.choices("ab1 (]\té٣\x0b", k=rng.randrange(9))) for _ in range(2000)]
    for text in (
        r"(?P<x>\w+)\s(?P<y>\d)?",
        r"^(a|b)*(?P<x>[](]+)(?P<y>.*)$",
        r"\((?P<x>\S{,2})(?P<y>[^]]*?)\b",
        r"(?i)(?P<x>A+)(?=1)(?P<y>)",
    ):
        groups, is_matched, _ = Pattern(text).search(pa.array(lines))
        found = zip(pa.table(groups).to_pylist(), is_matched, strict=True)
        expected = [match and match.groupdict() for match in map(re.compile(text).search, lines)]
        assert [row if matched else None for row, matched in found] == expected


@pytest.mark.parametrize("number", [errno.EINVAL, errno.EIO])
def test_a_folder_that_cannot_be_synced(number, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)
    if number == errno.EINVAL:
        summary_of([1.0]).save("s.sc")
    else:
        with pytest.raises(StateError, match="was written, but the disk did not confirm it"):
            summary_of([1.0]).save("s.sc")
    assert saved_count("s.sc") == 1
