"""From a producer to a query. Start a broker with `make kafka`, then run this [with HOST:PORT]."""

import json
import random
import subprocess
import sys
import tempfile
import uuid

from kafka import KafkaProducer

server = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9092"
topic = f"requests-{uuid.uuid4().hex[:8]}"
routes = {"/health": (2, 100), "/search": (80, 20_000), "/export": (3000, 5_000_000)}


def produce(count):
    producer = KafkaProducer(bootstrap_servers=server)
    for route in random.choices(list(routes), [10, 5, 1], k=count):
        latency, size = (usual * random.lognormvariate(0, 0.3) for usual in routes[route])
        producer.send(topic, json.dumps({"route": route, "ms": latency, "bytes": size}).encode())
    producer.close()


def streamcore(*arguments):
    subprocess.run([sys.executable, "-m", "streamcore", *arguments], check=True)


with tempfile.TemporaryDirectory() as folder:
    state = f"{folder}/requests.sc"
    produce(2000)
    streamcore(
        "ingest",
        f"kafka://{server}/{topic}",
        "--state",
        state,
        "--features",
        "log(ms),log(bytes)",
        "--keep",
        "route",
    )
    produce(1000)
    streamcore("ingest", "--state", state)  # Takes only the new thousand.
    streamcore("query", state, "-k", "3")
