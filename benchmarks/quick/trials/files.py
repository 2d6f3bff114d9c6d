"""Seconds for `cluster --time` on a file, against Arrow only reading it. Both are whole processes."""

from functools import partial

from benchmarks.quick.processes import answer, program_seconds, require_count
from benchmarks.quick.trials import Trial
from benchmarks.support import best_time
from benchmarks.tables import PARSE, write


def csv(inputs):
    return _beside_arrow(inputs, "csv", 1_500_000)


def json_lines(inputs):
    return _beside_arrow(inputs, "jsonl", 500_000)


def parquet(inputs):
    return _beside_arrow(inputs, "parquet", 2_000_000)


def _beside_arrow(inputs, suffix, rows):
    path = inputs.file(f"events.{suffix}", partial(write, rows=rows))

    def cluster():
        require_count(answer("cluster", path, "--time", "ts")["events"], rows)

    return Trial(
        lambda: best_time(cluster, 2), lambda: program_seconds(PARSE[suffix].format(path=path), 2)
    )
