"""A long fit shows its progress, in a real terminal and a real notebook kernel."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from jupyter_client.manager import start_new_kernel

FIT = """
import numpy as np, streamcore, streamcore.progress_bars as bars
bars._PATIENCE, bars._NOTEBOOK_PACE = {patience}, 0
summary = streamcore.Summary(max_k=1000)
summary.add(np.random.default_rng(0).normal(size=(3000, 2)))
print(summary.kmeans(1000).k)
"""


def on_a_terminal(code):
    ours, theirs = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # It ends with an error.
            while part := terminal.read(4096):
                shown += part
        assert process.stdout.read() == b"1000\n"
    return shown


@pytest.mark.slow
def test_a_terminal_shows_it_only_once_the_fit_is_long():
    assert b"each event's cluster" in on_a_terminal(FIT.format(patience=0))
    assert on_a_terminal(FIT.format(patience=600)) == b""
    piped = subprocess.run([sys.executable, "-c", FIT.format(patience=0)], capture_output=True)
    assert (piped.stdout, piped.stderr) == (b"1000\n", b"")


@pytest.fixture
def notebook():
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_shows_one_bar_and_then_clears_it(notebook):
    messages = []
    reply = notebook.execute_interactive(
        FIT.format(patience=0), output_hook=messages.append, timeout=300
    )
    assert reply["content"]["status"] == "ok"
    shown = [each for each in messages if each["msg_type"].endswith("display_data")]
    assert [each["msg_type"] for each in shown].count("display_data") == 1
    pages = [each["content"]["data"].get("text/html", "") for each in shown]
    assert any("<progress value=" in page and "improving 1,000 clusters" in page for page in pages)
    assert shown[-1]["content"]["data"] == {"text/plain": ""}
