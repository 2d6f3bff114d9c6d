"""A connector from another package, through the installed command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = """
import pandas as pd
import pyarrow as pa
import sklearn.cluster
from streamcore.runtime import Batch, Hints, Source

class Counter(Source):
    name = "counter"

    def __init__(self, options):
        self.own = options.for_plugin("counter", upto=3, hint=None)

    def table(self, start):
        numbers = range(start, self.own["upto"])
        frame = pd.DataFrame({"x": numbers, "t": numbers, "line": "up"})
        return pa.Table.from_pandas(frame, preserve_index=False)

    def sample(self, wanted):
        if self.own["hint"] == "metadata":
            return Batch(self.table(0).replace_schema_metadata({"text": "line", "time": "t"}))
        return Batch(self.table(0), hints=Hints("line", "t") if self.own["hint"] else None)

    def read(self, fields, position):
        yield Batch(self.table(position or 0).select(fields.names), self.own["upto"])

def open_counters(locations, options):
    return [Counter(options)]
"""


@pytest.fixture
def streamcore():
    Path("site/counter-1.dist-info").mkdir(parents=True)
    Path("site/counter.py").write_text(PLUGIN)
    Path("site/counter-1.dist-info/METADATA").write_text("Name: counter\nVersion: 1\n")
    entry = "[streamcore.sources]\ncounter = counter:open_counters\n"
    Path("site/counter-1.dist-info/entry_points.txt").write_text(entry)

    def run(command):
        environment = os.environ | {"PYTHONPATH": "site"}
        command = [sys.executable, "-m", "streamcore", *command.split()]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_it_can_give_pandas_objects_to_pyarrow(streamcore):
    """Only if pyarrow has found pandas does it know `pd.NA`, and a frame for a frame."""
    check = "assert pa.array([1, pd.NA], from_pandas=True).null_count and pa.table(pd.DataFrame())"
    Path("site/counter.py").write_text(f"{PLUGIN}\n{check} is not None")
    done = streamcore("cluster counter:// -k 2 --features x")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_its_options_are_typed_saved_and_may_change(streamcore):
    runs = ["counter:// --option counter.upto=5", "", "--option counter.upto=7"]
    counts = [streamcore(f"ingest {run} --state s.sc").stderr.split()[-1] for run in runs]
    assert counts == ["5", "5", "7"]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("counter.upto=many", "must be int, not 'many'"),
        ("counter.up=1", "counter takes upto, hint"),
        ("kafka.acks=1", "for a plug-in that is installed: counter"),
    ],
)
@pytest.mark.slow
def test_a_wrong_option(streamcore, option, words):
    done = streamcore(f"cluster counter:// --option {option}")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("way", ["types", "metadata"])
@pytest.mark.slow
def test_its_hints(streamcore, way):
    done = streamcore(f"cluster counter:// --option counter.hint={way} --last 2s --json")
    answer = json.loads(done.stdout)
    assert (answer["features"], answer["weight"]) == (["line"], 2)
