"""`summarize` against Spark ML's KMeans on the same executors, on a path against its DataFrame, and on one executor against two."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import VectorAssembler

from benchmarks.support import mixture, report, timed
from streamcore.coreset import kmeans_cost
from streamcore.integrations.spark import summarize
from tools.spark import session

NAMES, FILES, ROWS = [f"x{index}" for index in range(16)], 8, 2_500_000


@contextmanager
def warm_table(executors):
    """The table, in a session whose executors have each run one task."""
    with tempfile.TemporaryDirectory() as folder, session(executors, 6144) as spark:
        paths = [f"{folder}/{part}.parquet" for part in range(FILES)]
        for part, path in enumerate(paths):
            table = pa.table(list(mixture(ROWS, 16, seed=part).T), names=NAMES)
            pq.write_table(table, path, use_dictionary=False)
        spark.conf.set("spark.sql.files.maxPartitionBytes", "400m")
        our_centres(spark.read.parquet(*paths[:executors]))
        yield spark.read.parquet(folder), folder


def our_centres(df):
    return summarize(df, NAMES).kmeans(32).centers


def processor_seconds(program):
    """Used so far by the running processes whose names start with `program`."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        name, _, rest = path.read_text().partition("(")[2].rpartition(")")
        if name.startswith(program):
            ticks += sum(map(int, rest.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def bench_peer():
    with warm_table(2) as (df, _):
        seconds, ours = timed(lambda: our_centres(df))
        assembler = VectorAssembler(inputCols=NAMES, outputCol="features")
        vectors = assembler.transform(df).select("features")
        peer_seconds, model = timed(lambda: KMeans(k=32, seed=0).fit(vectors))
        theirs = model.clusterCenters()
    costs = [
        sum(kmeans_cost(mixture(ROWS, 16, seed=part), centres) for part in range(FILES))
        for centres in (ours, theirs)
    ]
    detail = f"{seconds:.0f} s against {peer_seconds:.0f} s"
    report("20 million x 16: times faster than Spark ML", peer_seconds / seconds, ">= 3", detail)
    report("cost / Spark ML's", costs[0] / costs[1], "<= 1")


def bench_files():
    """Each executor has one core. The driver's part is counted too."""
    with warm_table(2) as (df, folder):
        seconds = np.min(
            [[timed(lambda s=s: summarize(s, NAMES))[0] for s in (folder, df)] for _ in range(3)], 0
        )
        centres = [our_centres(source) for source in (folder, df)]
    rates = FILES * ROWS / seconds / 2
    detail = f"{rates[0] / 1e6:.2f} against {rates[1] / 1e6:.2f} million events a second on a core"
    report("a path: times faster than its DataFrame", rates[0] / rates[1], ">= 4", detail)
    costs = [kmeans_cost(mixture(ROWS, 16), each) for each in centres]
    report("cost / the DataFrame's", costs[0] / costs[1], "<= 1.01")


def bench_executors():
    seconds, programs = {}, ("java", "python")
    for executors in (1, 2):
        with warm_table(executors) as (df, _):
            before = list(map(processor_seconds, programs))
            seconds[executors], _ = timed(lambda df=df: our_centres(df))
            for program, earlier in zip(programs, before, strict=True):
                busy = (processor_seconds(program) - earlier) / seconds[executors]
                report(f"cores busy in {program}, with {executors} executor(s)", busy)
    detail = f"{seconds[2]:.0f} s against {seconds[1]:.0f} s"
    report("two executors / one", seconds[1] / seconds[2], ">= 1.6", detail)
