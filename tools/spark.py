"""A Spark session with real executor processes, on loopback."""

import os
import socket
import sys

import pyspark
from pyspark.sql import SparkSession

from tools import maven


def session(executors=2, memory_mb=1024, kafka=False, connect=False):
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
                   "SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}  # fmt: skip
    settings = {
        "spark.master": f"local-cluster[{executors},1,{memory_mb}]",
        "spark.executor.memory": f"{memory_mb}m",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.log.level": "OFF",
    }
    if kafka:
        folder = maven.fetch(f"org.apache.spark:spark-sql-kafka-0-10_2.13:{pyspark.__version__}")
        jars = os.pathsep.join(
            str(jar) for pattern in ("*kafka*", "commons-pool2*") for jar in folder.glob(pattern)
        )
        settings |= {"spark.driver.extraClassPath": jars, "spark.executor.extraClassPath": jars}
    if connect:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings |= {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(port),
        }
    return SparkSession.builder.config(map=settings).getOrCreate()
