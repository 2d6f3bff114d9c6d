"""Holding a moment, and the samples of rejected records."""

from pathlib import Path

from tests.serving import served
from tests.support import blobs


def post(client, points):
    events = [{"x": x, "y": y} for x, y in points.tolist()]
    client.post("/v1/events", json=events).raise_for_status()


def test_a_held_moment_answers_as_it_was_and_moves_no_id():
    with served("--features", "x,y") as client:
        assert client.post("/v1/moments").status_code == 404
        post(client, blobs(400))
        held, then = client.post("/v1/moments").json(), client.get("/v1/clusters").json()
        post(client, blobs(4000, 1) + 100)
        assert client.get("/v1/clusters").json()["events"] == 4400
        ids, moment = Path("s.sc.ids").read_bytes(), {"moment": held["moment"]}
        assert (client.get("/v1/clusters", params=moment).json(), held["events"]) == (then, 400)
        assert Path("s.sc.ids").read_bytes() == ids
        assert client.delete(f"/v1/moments/{held['moment']}").status_code == 204
        assert client.get("/v1/counts", params=moment).status_code == 410

        events = [
            {"x": 1, "y": 2},
            *({"x": f"bad {n}", "y": n, "key": "hunter2"} for n in range(5)),
        ]
        client.post("/v1/events", json=events).raise_for_status()
        (cause,) = client.get("/v1/rejects").json()["rejects"]
        assert (cause["cause"], cause["count"]) == ("x is not a number", 5)
        assert [(each["place"], each["record"]) for each in cause["samples"]] == [
            (f"event {n + 1}", {"x": f"bad {n}", "y": str(n)}) for n in (2, 3, 4)
        ]
