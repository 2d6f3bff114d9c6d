"""A real Apache Kafka broker on loopback. `python -m tools.broker [PORT]` runs one."""

import base64
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from tools import maven
from tools.waiting import wait_for

KAFKA = "org.apache.kafka:kafka_2.13:4.2.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Broker:
    """`listeners` maps more security protocols to ports. `users` are SCRAM (name, password) pairs.

    With `beside`, another broker, this is the second of its cluster.
    """

    def __init__(self, folder, port=None, listeners=None, settings=None, users=(), beside=None):
        self.folder, self.port = Path(folder), port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true", "-cp",
                      str(maven.fetch(KAFKA, "org.slf4j:slf4j-simple:1.7.36") / "*")]  # fmt: skip
        self._process = None
        self.controller = beside.controller if beside else f"127.0.0.1:{free_port()}"
        new_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.cluster_id = beside.cluster_id if beside else new_id
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        advertised = ",".join(f"{protocol}://127.0.0.1:{at}" for protocol, at in ports.items())
        advertised += "" if beside else f",CONTROLLER://{self.controller}"
        properties = {
            "process.roles": "broker" if beside else "broker,controller",
            "node.id": 2 if beside else 1,
            "listeners": advertised,
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in ports)]
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.bootstrap.servers": self.controller,
            "log.dirs": self.folder / "data",
            # Replayed logs keep their old time stamps, which retention by time would act on.
            "log.retention.ms": -1,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            **(settings or {}),
        }
        self._config = self.folder / "server.properties"
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        scram = [f"--add-scram=SCRAM-SHA-{bits}=[name={name},password={password}]"
                 for name, password in users for bits in (256, 512)]  # fmt: skip
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}"]
        tool += [] if beside else ["--standalone"]
        with open(self.folder / "broker.log", "ab") as log:
            subprocess.run(
                [*self._java, *tool, "-c", self._config, *scram], stdout=log, stderr=log, check=True
            )

    def start(self):
        path = self.folder / "broker.log"
        with open(path, "wb") as log:
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._config], stdout=log, stderr=log
            )

        def probe():
            if b"Kafka Server started" not in path.read_bytes():
                raise OSError("the broker's log does not say that it has")

        wait_for(probe, self._process, path)

    def stop(self, gently=False):
        if self._process is not None:
            self._process.send_signal(signal.SIGTERM if gently else signal.SIGKILL)
            self._process.wait()

    def wait(self):
        self._process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()


def main():
    if not maven.available():
        sys.exit("the Kafka broker needs Java 17 or later, and Maven")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
    try:
        with tempfile.TemporaryDirectory(prefix="kafka-") as folder, Broker(folder, port) as broker:
            print(
                f"Kafka is ready at {broker.address}. Ctrl-C stops it and deletes its data.",
                flush=True,
            )
            broker.wait()
    except KeyboardInterrupt:
        pass
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
