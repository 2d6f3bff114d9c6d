"""A Spark Connect client: it summarises a table, labels it, and streams it into s.sc."""

import os
import sys

import pandas as pd
from pyspark.sql import SparkSession

from streamcore.integrations.spark import StateSink, assign, summarize
from tests.support import blobs

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
os.mkdir("input")
pd.DataFrame(blobs(3000), columns=["x", "y"]).to_parquet("input/a.parquet")
df = spark.read.parquet(os.path.abspath("input"))
summary = summarize(df, size=64)
clusters = assign(df, summary.kmeans(4)).select("cluster").distinct().count()
print(type(df).__module__, summary.count, clusters, summarize("input").count)
sink = StateSink(os.path.abspath("s.sc"), ["x", "y"], query_id="q")
stream = spark.readStream.schema(df.schema).parquet(os.path.abspath("input"))
writer = stream.writeStream.foreachBatch(sink).option("checkpointLocation", os.path.abspath("done"))
writer.trigger(availableNow=True).start().awaitTermination()
spark.stop()
