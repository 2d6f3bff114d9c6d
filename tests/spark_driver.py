"""A streaming driver from Kafka to s.sc. With `die`, it is killed between saving a batch and
Spark recording that batch as done."""

import os
import signal
import sys

from pyspark.sql import functions

from streamcore.integrations.spark import StateSink
from tools.spark import session

address, topic, fate = sys.argv[1:]
options = {
    "kafka.bootstrap.servers": address,
    "subscribe": topic,
    "startingOffsets": "earliest",
    "maxOffsetsPerTrigger": 200,
}
messages = session(executors=1, kafka=True).readStream.format("kafka").options(**options).load()
events = messages.select(
    functions.from_json(messages.value.cast("string"), "x double").alias("event")
)
sink = StateSink("s.sc", ["event.x"])


def write(df, batch_id):
    print("batch", batch_id, flush=True)
    sink(df, batch_id)
    if fate == "die":
        os.killpg(0, signal.SIGKILL)


events.writeStream.foreachBatch(write).option("checkpointLocation", "checkpoint").trigger(
    availableNow=True
).start().awaitTermination()
