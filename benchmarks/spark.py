"""`summarize` against Spark ML's KMeans, on the same executors."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import VectorAssembler

from benchmarks.support import mixture, report, timed
from streamcore.coreset import kmeans_cost
from streamcore.integrations.spark import summarize
from tools.spark import session

NAMES, FILES, ROWS = [f"x{index}" for index in range(16)], 8, 2_500_000


def bench_spark():
    with tempfile.TemporaryDirectory() as folder:
        for part in range(FILES):
            pq.write_table(
                pa.table(list(mixture(ROWS, 16, seed=part).T), names=NAMES),
                f"{folder}/{part}.parquet",
                use_dictionary=False,
            )
        seconds = {}
        for executors in (1, 2):
            with session(executors, 6144) as spark:
                spark.conf.set("spark.sql.files.maxPartitionBytes", "400m")
                df = spark.read.parquet(folder)
                summarize(
                    spark.read.parquet(*(f"{folder}/{part}.parquet" for part in range(executors))),
                    NAMES,
                ).kmeans(32)
                seconds[executors], ours = timed(
                    lambda df=df: summarize(df, NAMES).kmeans(32).centers
                )
                if executors == 2:
                    vectors = (
                        VectorAssembler(inputCols=NAMES, outputCol="features")
                        .transform(df)
                        .select("features")
                    )
                    peer_seconds, model = timed(
                        lambda vectors=vectors: KMeans(k=32, seed=0).fit(vectors)
                    )
                    theirs = model.clusterCenters()
    costs = [
        sum(kmeans_cost(mixture(ROWS, 16, seed=part), centres) for part in range(FILES))
        for centres in (ours, theirs)
    ]
    report(
        "20 million x 16: times faster than Spark ML",
        peer_seconds / seconds[2],
        ">= 3",
        f"{seconds[2]:.0f} s against {peer_seconds:.0f} s",
    )
    report("cost / Spark ML's", costs[0] / costs[1], "<= 1")
    report("two executors / one", seconds[1] / seconds[2], ">= 1.6")
