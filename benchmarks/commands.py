"""The command line: against parsing alone, with features and filters, and its start-up."""

import os
import tempfile

import numpy as np

from benchmarks.support import command, in_own_process, mixture, report
from benchmarks.tables import NAMES, PARSE, write

ROWS = 20_000_000
TARGETS = {"csv": ">= 0.8", "parquet": ">= 0.6", "jsonl": ">= 0.75"}


def seconds(code, repeats=2):
    return min(in_own_process(code)[0] for _ in range(repeats))


def bench_formats():
    for name, parse in PARSE.items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := f"{folder}/events.{name}", ROWS)
            # Each run has a state of its own, or the second would find nothing new to read.
            states = f"{folder}/first.sc", f"{folder}/second.sc"
            runs = (command("ingest", path, "--time", "ts", "--state", state) for state in states)
            spent = min(seconds(run, 1) for run in runs)
            alone = seconds(parse.format(path=path))
        note = f"{spent:.1f} s against {alone:.1f} s"
        report(f"ingest --time on {name} / Arrow parsing alone", alone / spent, TARGETS[name], note)


def bench_features():
    features = ",".join(["log(x0)", "log(x1)", *NAMES[2:], 'onehot(tier,"a","b")'])
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        write(file.name, 3_000_000)
        plain = seconds(command("cluster", file.name, "--features", ",".join(NAMES)))
        where = 'x2 > -99 and tier != "z"'
        rich = seconds(command("cluster", file.name, "--features", features, "--where", where))
    report("features and a filter: % of CSV throughput lost", 100 * (1 - plain / rich), "<= 25")


def bench_start_up():
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/e.npy", mixture(1_000_000, 16))
        in_own_process(command("ingest", f"{folder}/e.npy", "--state", state := f"{folder}/s.sc"))
        light, heavy = seconds("import numpy", 5), seconds("import numba, pyarrow", 3)
        report("--help / import numpy", seconds(command("--help"), 5) / light, "<= 3")
        report("info / import numpy", seconds(command("info", state), 5) / light, "<= 3")
        warm = seconds(command("query", state, "-k", 25), 3)
        report("warm query / import numba and pyarrow", warm / heavy, "<= 2", f"{warm:.1f} s")
        os.environ["NUMBA_CACHE_DIR"] = f"{folder}/cache"
        cold, warm = (seconds(command("cluster", f"{folder}/e.npy", "-k", 25), 1) for _ in range(2))
        del os.environ["NUMBA_CACHE_DIR"]
        report("seconds of compiling on a first run", cold - warm)
