import asyncio
import threading
from pathlib import Path

import numpy as np
import pytest

from streamcore.questions.changes.drift import DriftMonitor
from streamcore.service.workers import BusyError, Workers
from streamcore.sketch.new_events import NewEvents
from tests.serving import served
from tests.support import PLACES, blobs, eventually, ok, stopped, summary_of


def records(points, start=0):
    return [{"x": x, "y": y, "t": start + index} for index, (x, y) in enumerate(points.tolist())]


def test_posts_are_durable_and_count_once_and_ids_survive():
    def ids():
        return [
            one["cluster"]
            for one in client.post("/v1/assign?k=4", json=PLACES.tolist()).json()["assignments"]
        ]

    batch, key = [*records(blobs(400)), {"x": "oops", "y": 1, "t": 1}], {"Idempotency-Key": "first"}
    with served("--features", "x,y", "--time", "t", "--checkpoint-every", "1h") as client:
        assert client.get("/v1/clusters").status_code == 404
        receipt = client.post("/v1/events", json=batch, headers=key).json()
        assert (receipt["accepted"], receipt["errors"]) == (
            400,
            ["event 400: x is not a number: 'oops'"],
        )
        before = ids()
        assert client.get("/v1/clusters?k=4").json() == ok("query", "s.sc", "-k", 4, "--json").json
    with served() as client:  # The last one was killed.
        assert client.post("/v1/events", json=batch, headers=key).json()["duplicate"]
        assert client.post("/v1/events", json=batch[:5], headers=key).status_code == 409
        lightest = PLACES[[before.index(3)]]
        assert (
            client.post(
                "/v1/events?durable=false", json=records(blobs(400, 1, lightest), 400)
            ).json()["events"]
            == 800
        )
        assert ids() == before
        changes = client.get("/v1/changes?k=4&last=400s").json()["changes"]
        assert sum(change["change"] == "vanished" for change in changes) == 3
        assert "streamcore_events_total 800.0" in client.get("/metrics").text
        assert stopped(client.process) == 0
    assert ok("info", "s.sc", "--json").json["events"] == 800


def test_refusals_and_a_writer_in_another_process():
    summary_of(blobs(50)).save("s.sc")
    as_json = {"Content-Type": "application/json"}
    with served() as client:
        summary_of(blobs(70)).save("s.sc")
        eventually(lambda: client.get("/v1/info").json()["events"] == 70)
        for status, response in [
            (400, client.get("/v1/clusters?k=9999")),
            (400, client.get("/v1/clusters?lats=1h")),
            (400, client.get("/v1/clusters?last=1h")),
            (400, client.post("/v1/events", content=b"[" * 99_999, headers=as_json)),
            (422, client.post("/v1/events", json=[{"a": "b"}])),
            (422, client.post("/v1/events", json=[[1, 2, 3]])),
            (
                415,
                client.post(
                    "/v1/events", content=b"[[1, 2]]", headers={"Content-Type": "text/plain"}
                ),
            ),
            (413, client.post("/v1/events", content=b" " * 2**24 + b"[]", headers=as_json)),
            (413, client.post("/v1/events", content=iter([b" " * 2**24, b"[]"]), headers=as_json)),
            (
                403,
                client.post(
                    "/v1/events", json=[[1, 2]], headers={"Origin": "http://other.example"}
                ),
            ),
            (403, client.get("/v1/info", headers={"Sec-Fetch-Site": "cross-site"})),
            (403, client.get("/v1/info", headers={"Host": "rebound.example"})),
        ]:
            assert (response.status_code, "detail" in response.json()) == (status, True), (
                response.text
            )
        assert client.post("/v1/events", json=[[1, 2]]).json()["events"] == 71


def test_a_token_and_a_failed_source():
    Path("token").write_text("open-sesame\n")
    Path("e.csv").write_text("x\n1\nbad\n")
    with served("e.csv", "--token-file", "token", "--on-error", "fail") as client:
        eventually(lambda: client.get("/readyz").status_code == 503)
        assert (client.get("/livez").status_code, client.get("/readyz").json()["problems"]) == (
            200,
            [],
        )
        assert client.get("/v1/info", headers={"Authorization": "Bearer wrong"}).status_code == 401
        client.headers["Authorization"] = "Bearer open-sesame"
        assert "e.csv:3" in client.get("/readyz").text
        routes = {
            "/v1/clusters",
            "/v1/changes",
            "/v1/patterns",
            "/v1/model",
            "/v1/counts",
            "/v1/quantiles",
            "/v1/incidents",
            "/v1/assign",
            "/v1/events",
            "/v1/logs",
            "/v1/info",
            "/v1/usual",
            "/v1/rejects",
            "/v1/moments",
            "/v1/moments/{moment}",
            "/livez",
            "/readyz",
            "/metrics",
        }
        assert set(client.get("/openapi.json").json()["paths"]) == routes


def test_slow_work_blocks_nothing_and_a_full_queue_refuses():
    async def scenario():
        workers, release = Workers("queries", 1, 1), threading.Event()
        slow = [asyncio.create_task(workers.run(release.wait)) for _ in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(BusyError):
            await workers.run(int)
        release.set()
        return await asyncio.gather(*slow, return_exceptions=True), await workers.run(int)

    outcome = []
    thread = threading.Thread(target=lambda: outcome.append(asyncio.run(scenario())))
    thread.start()
    thread.join()
    assert outcome == [([True, True], 0)]


@pytest.mark.parametrize(("shift", "alarms"), [(0, 0), (8, 1)])
def test_drift_is_raised_once_and_only_on_a_change(shift, alarms):
    points, found = np.vstack([blobs(4000), blobs(4000, 1) + shift]), []
    DriftMonitor(found.append).observe(NewEvents(points), summary_of(points)._state)
    assert [4000 < event["event"] < 4300 for event in found] == [True] * alarms
