"""The processes, folders and broker that the measurements run in, all gone when it closes."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from benchmarks.quick import sides
from benchmarks.quick.results import Result
from benchmarks.quick.rounds import NotMeasured, measure_in_rounds
from tools import maven
from tools.broker import Broker

#: A trial takes seconds, so one that takes this long has hung.
_MOST_SECONDS = 600


class Runner(ExitStack):
    def __init__(self):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-quick-")))
        self._ours, self._other, self._broker = sides.this_checkout(), None, None
        # With the checkout itself on the search path, both sides would import its streamcore.
        (harness := self._folder / "harness").mkdir()
        (harness / "benchmarks").symlink_to(sides.ROOT / "benchmarks")
        # A setting such as STREAMCORE_KAFKA_CLIENT would take us off our defaults.
        self._environment = {
            name: value for name, value in os.environ.items() if not name.startswith("STREAMCORE_")
        } | {"PYTHONPATH": str(harness)}
        # Without bytecode, each of the other commit's commands would compile its source again.
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def compare_with(self, commit):
        self._other = sides.install(commit, self._folder / "other")

    def measure(self, figure):
        try:
            broker = self._broker_address() if figure.group == "kafka" else ""
        except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
            return Result(figure, error=f"there is no Kafka broker: {error}")
        with tempfile.TemporaryDirectory(dir=self._folder) as inputs:
            run = partial(self._run_worker, figure.name, inputs, broker)
            return measure_in_rounds(
                figure,
                ours=partial(run, self._ours, "ours"),
                peer=partial(run, self._ours, "peer"),
                other_commit=partial(run, self._other, "ours") if self._other else None,
            )

    def _broker_address(self):
        if self._broker is None:
            if not maven.available():
                raise RuntimeError("it needs Java 17 or later, and Maven")
            folder = tempfile.mkdtemp(dir=self._folder)
            self._broker = self.enter_context(Broker(folder))
        return self._broker.address

    def _run_worker(self, name, inputs, broker, side, role):
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            output, log = Path(scratch, "measurement"), Path(scratch, "log")
            arguments = name, role, side.root, inputs, broker, output
            with open(log, "wb") as file:
                worker = subprocess.Popen(
                    [side.python, "-m", "benchmarks.quick.worker", *arguments],
                    cwd=scratch,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
            who = "the peer" if role == "peer" else f"commit {side.commit[:7]}"
            try:
                code = worker.wait(_MOST_SECONDS)
            except subprocess.TimeoutExpired:
                raise NotMeasured(f"{who} took over {_MOST_SECONDS} s") from None
            finally:
                # The whole group, since a worker may have a server or a command running.
                with suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()
            if code:
                last_lines = log.read_text(errors="replace").splitlines()[-8:]
                raise NotMeasured("\n".join([f"{who} ended with code {code}:", *last_lines]))
            return float(output.read_text())
