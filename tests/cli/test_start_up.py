"""A command loads only the libraries that it needs, and is otherwise as it would be with them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore.sketch import grid
from tests.support import ok

SLOW_TO_IMPORT = {"numba", "scipy", "pandas", "pydantic", "rapidfuzz"}
COMMAND = """
import sys
from streamcore.cli.main import main
try:
    main()
finally:
    open("modules", "w").write(" ".join(sys.modules))
"""
FLAGS = "--features x,y --time at --by tenant --keep colour --size 64 --max-k 4"


@pytest.fixture
def events():
    rng, count = np.random.default_rng(0), 6000
    frame = pd.DataFrame(rng.normal(size=(count, 2)), columns=["x", "y"])
    frame["at"] = pd.date_range("2024-01-01", periods=count, freq="60000000001ns")
    frame["tenant"] = rng.choice(["a", "b", "c"], count)
    frame["colour"] = rng.choice(["red", "blue"], count)
    frame.to_csv("e.csv", index=False)
    frame.to_parquet("e.parquet")
    ok("ingest", "e.csv", "--state", "s.sc", *FLAGS.split())


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize(
    "command",
    [
        "counts s.sc",
        "counts s.sc --by tenant --every 1h",
        "counts s.sc --by colour --every 1mo --json",
        "counts s.sc --since 2024-01-02T00:30 --until 2024-01-03 --where tenant=='a'",
        "counts s.sc --last 1d --where colour=='red' --every auto",
        "quantiles s.sc x --by tenant --every 1d",
        "query s.sc",
        "query s.sc -k 3 --last 1d --examples 2",
        f"cluster e.csv -k 2 {FLAGS}",
        f"cluster e.parquet -k 2 --examples 2 {FLAGS}",
    ],
)
def test_a_warm_command_loads_no_slow_library(command):
    expected = ok(*command.split()).out
    for _ in range(2):  # The first may have to compile.
        printed = subprocess.check_output([sys.executable, "-c", COMMAND, *command.split()])
        if not (loaded := SLOW_TO_IMPORT & set(Path("modules").read_text().split())):
            break
    assert (loaded, printed.decode()) == (set(), expected)


@pytest.mark.usefixtures("events")
def test_a_command_that_reads_a_source_keeps_its_nanoseconds():
    command = [sys.executable, "-c", COMMAND, "replay", "e.parquet"]
    assert "00:01:00.000000001" in subprocess.check_output(command, text=True)


@pytest.mark.usefixtures("events")
def test_a_program_that_imports_streamcore_keeps_pandas():
    script = "from streamcore import Summary; Summary.load('s.sc').kmeans(2).to_frame('pandas')"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.usefixtures("events")
def test_other_libraries_find_pandas_within_a_command():
    script = (
        f"{COMMAND}    import importlib.util, pandas; assert importlib.util.find_spec('pandas')"
    )
    subprocess.check_output([sys.executable, "-c", script, "counts", "s.sc"])


@pytest.mark.parametrize("has_kernels", [False, True])
@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("count", [0, 1, 40_000])
def test_codes_are_numbered_alike_with_and_without_kernels(monkeypatch, has_kernels, step, count):
    monkeypatch.setattr(grid, "are_kernels_in_use", lambda: has_kernels)
    rng, seen = np.random.default_rng(0), {}
    codes = np.repeat(rng.integers(-50_000, 50_000, count), rng.integers(1, 4, count))
    expected = [seen.setdefault(code // step, len(seen)) for code in codes.tolist()]
    distinct, places = grid.numbered(codes, step)
    assert (distinct.tolist(), places.tolist(), places.dtype) == (list(seen), expected, np.int32)
