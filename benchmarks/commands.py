"""The command line: against parsing alone, with features and filters, and its start-up."""

import os
import tempfile

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.support import command, in_own_process, mixture, report

ROWS = 3_000_000
NAMES = [f"x{index}" for index in range(16)]
_PARSE = {
    "csv": "import pyarrow.csv\npyarrow.csv.read_csv({path!r})",
    "parquet": "import pyarrow.parquet\npyarrow.parquet.read_table({path!r})",
    "jsonl": "import pyarrow.json\npyarrow.json.read_json({path!r})",
}


def seconds(code, repeats=2):
    return min(in_own_process(code)[0] for _ in range(repeats))


def bench_formats():
    table = pa.table(list(mixture(ROWS, 16).round(6).T), names=NAMES).append_column(
        "tier", pa.array(np.resize(["a", "b", "c"], ROWS))
    )
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(
            table, f"{folder}/e.csv", pyarrow.csv.WriteOptions(quoting_style="none")
        )
        pyarrow.parquet.write_table(table, f"{folder}/e.parquet")
        with open(f"{folder}/e.jsonl", "wb") as file:
            file.writelines(
                msgspec.json.Encoder().encode_lines(batch.to_pylist())
                for batch in table.to_batches(50_000)
            )
        times = {}
        for name, parse in _PARSE.items():
            path = f"{folder}/e.{name}"
            times[name], alone = (
                seconds(command("cluster", path, "-k", 32)),
                seconds(parse.format(path=path)),
            )
            report(
                f"cluster on {name} / Arrow parsing alone, whole processes",
                alone / times[name],
                ">= 0.75",
                f"{times[name]:.1f} s against {alone:.1f} s",
            )
        features = ",".join(["log(x0)", "log(x1)", *NAMES[2:], 'onehot(tier,"a","b")'])
        rich = seconds(
            command(
                "cluster",
                f"{folder}/e.csv",
                "-k",
                32,
                "--features",
                features,
                "--where",
                'x2 > -99 and tier != "z"',
            )
        )
        report(
            "features and a filter: % of CSV throughput lost",
            100 * (1 - times["csv"] / rich),
            "<= 25",
        )


def bench_end_to_end():
    """From a file with times to the printed answer, with default flags."""
    stamps = np.datetime64("2024-03-01", "ms") + np.arange(ROWS) // 5
    table = pa.table([*mixture(ROWS, 16).round(6).T, stamps], names=[*NAMES, "ts"])
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(table, f"{folder}/e.csv")
        pyarrow.parquet.write_table(table, f"{folder}/e.parquet")
        for name in ("csv", "parquet"):
            spent = seconds(command("cluster", f"{folder}/e.{name}", "--time", "ts"))
            report(f"cluster --time on {name}: millions of events a second", ROWS / spent / 1e6)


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
