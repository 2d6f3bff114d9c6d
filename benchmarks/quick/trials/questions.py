"""Seconds for an answer from a saved summary of six days and 20 tenants."""

import json
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import numpy as np

from benchmarks.quick.processes import STREAMCORE, answer, program_seconds, require_count
from benchmarks.quick.trials import Trial
from benchmarks.streams import DAY, START, stream_of, tenants
from benchmarks.support import best_time, timed
from streamcore import Summary

STATE, DAYS, K = "events.sc", 6, 8


def query(_):
    return _beside_imports("query", STATE, "-k", 25)


def changes(_):
    return _beside_imports("query", STATE, "--last", "1d", "--changes")


def counts(_):
    return _beside_imports("counts", STATE, "--by", "tenant", "--every", "1h")


def http(_):
    """The median over days that are each asked about once, so that no answer is remembered."""
    points, times = _stream()
    starts = range(START, START + DAYS * DAY, DAY)
    days = {start: points[(times >= start) & (times < start + DAY)] for start in starts}

    def ours():
        _save_state(points, times)
        with _served() as get:

            def ask(start):
                found = get(f"/v1/clusters?k={K}&since={start}&until={start + DAY}")
                require_count(round(found["weight"]), len(days[start]))

            return _median_after_the_first(ask, starts)

    def peer():
        # Imported here, since it takes longer than the other figures of this file do.
        from benchmarks.peers import offline_centres

        return _median_after_the_first(lambda start: offline_centres(days[start], K), starts[:4])

    return Trial(ours, peer)


def _stream():
    return stream_of(600_000, DAYS, 8)


def _save_state(points, times):
    """Each side writes its own, since an earlier commit may not read a later one's file."""
    keys = np.random.default_rng(0).integers(20, size=len(points))
    summary = Summary(by="tenant")
    summary.add(points, times=times, keep=tenants(keys))
    summary.save(STATE)


def _beside_imports(*command):
    """Whole processes. The yardstick is the start-up that any program on these libraries has."""

    def ours():
        _save_state(*_stream())
        return best_time(lambda: answer(*command), 3)

    return Trial(ours, lambda: program_seconds("import numba, pyarrow", 4))


def _median_after_the_first(ask, starts):
    return np.median([timed(lambda start=start: ask(start))[0] for start in starts][1:])


@contextmanager
def _served():
    """A function that gets a path's JSON from `serve`, on a free loopback port."""
    command = [*STREAMCORE, "serve", "--state", STATE, "--read-only", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            with closing(HTTPConnection(_address_of(server))) as connection:
                yield lambda path: _get(connection, path)
        finally:
            server.kill()


def _address_of(server):
    said = ""
    for line in server.stderr:
        if address := re.search(r"http://([^/\s]+)", line):
            return address[1]
        said += line
    raise RuntimeError(f"serve did not start: {said}")


def _get(connection, path):
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read().decode()
    if response.status != 200:
        raise RuntimeError(f"{path} gave {response.status}: {body}")
    return json.loads(body)
