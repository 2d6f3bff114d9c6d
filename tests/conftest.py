import gc
import os

import numpy as np
import pytest

# These load lazily. One that loaded while a test had patched `binary` would keep the patch for good.
from streamcore.connectors.file.formats import avro, ipc  # noqa: F401
from tests.browsing import browser, page  # noqa: F401
from tests.kafka_support import cluster, real_cluster, topic  # noqa: F401
from tests.prometheus_support import prometheus  # noqa: F401
from tests.s3_support import place, proxy, s3  # noqa: F401
from tools import maven

# Each JVM lives for a minute or so, which its optimising compiler would not repay.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a broker, a Spark session or a browser run on one worker."""
    for item in items:
        for shared in ("cluster", "spark", "browser", "s3"):
            if shared in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(shared))
                break


def pytest_terminal_summary(terminalreporter):
    if not maven.available():
        terminalreporter.write_line(
            "No Java and Maven: Kafka tests ran on librdkafka's mock cluster, not a real broker"
        )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pytest_collection_finish():
    """Or every full collection of garbage would search all the libraries that the tests import."""
    gc.freeze()
