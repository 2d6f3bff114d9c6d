"""A real Prometheus on loopback, which scrapes a server that the test started."""

import json
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.support import eventually, skip_without
from tools.broker import free_port


class Prometheus:
    def __init__(self, url):
        self._url = url

    def query(self, expression):
        """Each series of the result, as its labels and its value. Empty until it answers."""
        with suppress(httpx.TransportError):
            reply = httpx.get(self._url, params={"query": expression}, trust_env=False)
            if reply.status_code != 503:
                found = reply.raise_for_status().json()["data"]["result"]
                return [(_own_labels(each["metric"]), float(each["value"][1])) for each in found]
        return []

    def value(self, expression):
        """That of a result with one series, or None if it has none."""
        ((_, value),) = self.query(expression) or [(None, None)]
        return value


def _own_labels(labels):
    return {n: value for n, value in labels.items() if n not in ("__name__", "job", "instance")}


@pytest.fixture
def prometheus():
    """Call it with the client of `served`. It returns once a scrape has succeeded."""
    skip_without(program := shutil.which("prometheus"), "Prometheus")

    def scraping(client):
        job = {
            "job_name": "streamcore",
            "static_configs": [{"targets": [client.base_url.netloc.decode()]}],
        }
        settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        Path("prometheus.yml").write_text(json.dumps(settings))
        client.get("/metrics")  # The first may compile, and so outlast a scrape's timeout.
        address = f"127.0.0.1:{free_port()}"
        flags = (
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=tsdb",
            f"--web.listen-address={address}",
        )
        process = started.enter_context(subprocess.Popen([program, *flags]))
        started.callback(process.kill)
        found = Prometheus(f"http://{address}/api/v1/query")
        eventually(lambda: process.poll() is not None or found.value("up") == 1)
        assert process.poll() is None, "Prometheus has stopped"
        return found

    with ExitStack() as started:
        yield scraping
