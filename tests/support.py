"""Data and drivers that the tests share."""

import contextlib
import io
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import time
import zlib
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from streamcore.cli.main import run_commands

ROOT = Path(__file__).parent.parent
START, HOUR = 1_700_006_400, 3600
PLACES = np.array([[0.0, 0.0], [20.0, 0.0], [0.0, 20.0], [20.0, 20.0]])


def blobs(count, seed=0, places=PLACES):
    rng = np.random.default_rng(seed)
    return places[rng.integers(len(places), size=count)] + rng.normal(size=(count, places.shape[1]))


def unequal_topics(count, width, topics, seed=0):
    """Points and their topics, whose sizes fall as one over their rank."""
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, topics + 1)
    truth = rng.choice(topics, count, p=shares / shares.sum())
    places = np.random.default_rng(0).standard_normal((topics, width), np.float32)
    return places[truth] + 0.4 * rng.standard_normal((count, width), np.float32), truth


def traffic(count=60_000, hours=48, seed=0):
    """Requests from three tenants of very unequal size, a few of them late, and a few with none."""
    rng = np.random.default_rng(seed)
    times = START + np.sort(rng.uniform(0, hours * HOUR, count))
    times -= (rng.random(count) < 0.02) * rng.uniform(0, 1, count) * (times - START)
    x, y = (blobs(count, seed) + 3 * rng.normal(size=(count, 2))).T
    tenant = rng.choice(np.array(["big", "mid", "tiny", None]), count, p=[0.9, 0.085, 0.01, 0.005])
    status = np.where(rng.random(count) < 0.2 + 0.3 * (x > 10), 500, 200)
    return pd.DataFrame({"x": x, "y": y, "t": times.round(3), "tenant": tenant, "status": status})


def summary_of_frame(frame, batch=10**9, **options):
    summary = Summary(**{"features": "x,y", "size": 256, "max_k": 4, **options})
    for start in range(0, len(frame), batch):
        summary.add(frame[start : start + batch], times="t")
    return summary


def summary_of(points, weights=None, times=None, **options):
    summary = Summary(**options)
    summary.add(points, weights, times)
    return summary


def content(summary):
    """Every stored event, in a form that compares equal only if the summaries are the same."""
    stream = summary._state.stream
    parts, totals = stream.parts, []
    if (timeline := stream.timeline) is not None:
        parts += [block.events for block in (*timeline.blocks, *(timeline.unwritten or ()))]
        totals = [list(map(_comparable, run)) for run in timeline.totals]
        totals += [segment.checksum for segment in timeline.segments]
    stored = [list(map(_comparable, (p.points, p.weights, p.clock))) for p in parts]
    return summary.count, stored, totals


def _comparable(array):
    """Lists of all the numbers would take longer to make than most tests take."""
    if array.dtype.kind not in "fiu":
        return array.tolist()
    widest = np.float64 if array.dtype.kind == "f" else np.int64
    return array.shape, array.astype(widest).tobytes()


def with_short_leaves(summary, factor):
    summary._state = replace(
        summary._state, settings=replace(summary._state.settings, leaf_factor=factor)
    )
    return summary


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def run(*arguments):
    """A command, in this process. An exception that would be a traceback fails the test."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        mock.patch("sys.argv", ["streamcore", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as exited,
    ):
        run_commands()
    return Outcome(exited.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())


def ok(*arguments):
    outcome = run(*arguments)
    assert outcome.code == 0, outcome.err
    return outcome


def refused(code, words, *arguments):
    outcome = run(*arguments)
    assert (outcome.code, words in outcome.err) == (code, True), outcome.err
    return outcome


@contextlib.contextmanager
def running(*arguments, **options):
    """A command in its own process, which is killed at the end if it has not stopped."""
    command = [sys.executable, "-m", "streamcore", *map(str, arguments)]
    with subprocess.Popen(
        command, **{"stderr": subprocess.PIPE, "text": True, **options}
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def stopped(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait(60)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def saved_count(path):
    return run("info", path, "--json").json["events"] if Path(path).exists() else 0


def state_bytes(version, header, body):
    """A state file in the layout of versions 1 and 2, with a good checksum."""
    data = struct.pack("<8sIQQ", b"\x89STRMCOR", version, len(header), len(body)) + header + body
    return data + struct.pack("<I", zlib.crc32(data))


def skip_without(present, what):
    if not present:
        (pytest.fail if os.environ.get("STREAMCORE_REQUIRE_REAL") else pytest.skip)(f"needs {what}")


def points_in(path="s.sc"):
    return sorted(Summary.load(path).coreset(all=True).points.tolist())


def events(*bounds):
    return [{"x": number} for number in range(*bounds)]


def taken(path="s.sc"):
    """The first coordinate of each stored event, in order."""
    return [point[0] for point in points_in(path)]


@contextlib.contextmanager
def http_server(respond):
    """Its URL. `respond(request)` gives a status, a body and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = respond(self)
            self.send_response(status)
            for name, value in dict(*headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
