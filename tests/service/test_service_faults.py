"""The service when its disk is full, and when its clients stall or hang up."""

import errno
import json
import os
import re
import resource
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from streamcore import Summary
from streamcore.errors import DataError, StateError
from streamcore.kernels.abandon import AbandonedError, abandoned_on
from streamcore.service.posting import EventsPosting
from streamcore.service.served import ServedSummary
from streamcore.store import files
from tests.serving import served
from tests.support import events, eventually, saved_count, summary_of, taken

JSON = {"Content-Type": "application/json"}


def connect(client, request):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 60)
    connection.sendall(request.replace("\n", "\r\n").encode())
    return connection


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_post_that_cannot_be_saved_is_not_counted():
    def limit_files(size):
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with served() as client:
        assert client.post("/v1/events", json=events(5)).status_code == 200
        limit_files(100)
        for _ in range(3):
            reply = client.post("/v1/events", json=events(5, 10))
            assert (reply.status_code, "not counted" in reply.text) == (503, True)
        ready = client.get("/readyz")
        assert (ready.status_code, "cannot save" in ready.text) == (503, True)
        assert client.get("/v1/info").json()["events"] == 5
        limit_files(resource.RLIM_INFINITY)
        eventually(lambda: client.get("/readyz").status_code == 200)
        assert client.post("/v1/events", json=events(5, 10)).json()["events"] == 10
    assert taken() == list(range(10))


@pytest.fixture
def server():
    with closing(
        ServedSummary("s.sc", lambda: Summary()._state, print, print, 10, False)
    ) as server:
        yield server


def post(server, values, key=None):
    return server.post(EventsPosting(json.dumps(values).encode(), "application/json", key), True)


def test_a_post_whose_save_is_in_doubt_says_so(server, monkeypatch):
    def fail(target):
        raise files.UnsyncedError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as patch:
        patch.setattr(files, "_sync_folder", fail)
        with pytest.raises(StateError, match="may have been counted"):
            post(server, events(5), "key")
    assert server.problems()
    assert (post(server, events(5), "key")["duplicate"], server.problems()) == (True, [])
    assert taken() == list(range(5))


def test_posts_that_share_a_write_fail_alone(server):
    def attempt(number):
        try:
            return post(server, [{"x": "bad" if number % 3 == 1 else number}])["accepted"]
        except DataError:
            return 0

    assert attempt(0) == 1
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, range(1, 90))) == 59
    assert taken() == [number for number in range(90) if number % 3 != 1]


@pytest.mark.slow
def test_stalled_uploads_are_bounded_and_timed_out():
    head = "POST /v1/events HTTP/1.1\nHost: localhost\nContent-Type: application/json\n"
    with served() as client, ExitStack() as stack:
        stalled = []
        for _ in range(12):
            stalled.append(
                stack.enter_context(connect(client, f"{head}Content-Length: 16000000\n\n"))
            )
            stalled[-1].sendall(b" " * 15_000_000)
        assert client.post("/v1/events", json=events(5)).status_code == 200
        statuses = [int(connection.recv(100).split()[1]) for connection in stalled]
        assert (set(statuses), statuses.count(408) <= 4) == ({408, 503}, True)
        large = json.dumps(events(5, 10)).ljust(15_000_000)
        assert client.post("/v1/events", content=large, headers=JSON).status_code == 200
    assert saved_count("s.sc") == 10


@pytest.mark.slow
def test_queries_whose_clients_hang_up_are_dropped():
    points = np.random.default_rng(0).normal(size=(60_000, 64))
    summary_of(points, max_k=256).save("s.sc")
    statuses = []

    def probe():
        statuses.append(client.get("/v1/clusters?k=1&last_events=9").status_code)
        return statuses[-1]

    with served() as client:
        ask = "GET /v1/clusters?k={}&method=kmedoids HTTP/1.1\nHost: localhost\n\n"
        with ExitStack() as stack:
            for k in range(240, 250):
                stack.enter_context(connect(client, ask.format(k)))
            eventually(lambda: probe() == 503)
        eventually(lambda: probe() == 200)
        begun = re.search(r"query_seconds_count (\d+)", client.get("/metrics").text)
    # Two were running. Had the eight in the queue been kept, they would have run before the last probe.
    assert int(begun[1]) - statuses.count(200) < 9


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_solvers_stop_when_abandoned(method):
    summary, unwanted = (
        summary_of(np.random.default_rng(0).normal(size=(500, 3))),
        threading.Event(),
    )
    unwanted.set()
    with pytest.raises(AbandonedError), abandoned_on(unwanted):
        getattr(summary, method)(5)
    assert getattr(summary, method)(5).k == 5


@pytest.mark.slow
def test_a_server_says_what_it_waits_for_and_lets_no_post_settle_its_schema():
    with served("nothere.log", "--follow") as client:
        ready = client.get("/readyz")
        assert (ready.status_code, "waiting for nothere.log" in ready.text) == (503, True)
        assert client.post("/v1/events", json={"x": 1}).status_code == 409
        Path("nothere.log").write_text("one line\nanother line\n")
        eventually(lambda: client.get("/v1/info").json()["events"] == 2)
        eventually(lambda: client.get("/readyz").status_code == 200)
        assert client.post("/v1/events", json=["a posted line"]).json()["events"] == 3
        Path("nothere.log").unlink()
        eventually(lambda: "waiting for nothere.log" in client.get("/readyz").text)


def test_a_server_says_why_it_rejects_every_record():
    Path("a.csv").write_text("x,y\n" + "1,2\n" * 5)
    with served("a.csv", "--follow") as client, open("a.csv", "a", buffering=1) as file:
        eventually(lambda: client.get("/v1/info").json()["events"] == 5)
        file.write("1,oops\n" * 150)
        eventually(lambda: client.get("/v1/info").json()["rejected"] == 150)
        ready = client.get("/readyz")
        assert (ready.status_code, "y is not a number" in ready.text) == (503, True)
        file.write("1,2\n")
        eventually(lambda: client.get("/readyz").status_code == 200)
