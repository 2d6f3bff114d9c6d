"""Posts as Vector and Fluent Bit send them, and packed bodies."""

import gzip
import json
import time
from pathlib import Path

import pytest

from tests.serving import served
from tests.support import START, events, ok

JSON, NDJSON = "application/json", "application/x-ndjson"
STAMP = "2023-11-15T00:00:07.250Z"
LINES = {
    "plain": f"{STAMP} ERROR disk 3 is full",
    "json": json.dumps({"ts": STAMP, "level": "warn", "msg": "cache 4 is cold"}),
    "access": '10.0.0.1 - - [15/Nov/2023:00:00:07 +0000] "GET /a HTTP/1.1" 503 9',
    "syslog": f"{STAMP} web-1 sshd[7]: session 5 opened",
    "klog": "E1115 00:00:07.250000 1 pods.go:9] pod 6 was evicted",
}


def post(client, body, kind=JSON, path="/v1/events", **headers):
    return client.post(path, content=body, headers={"Content-Type": kind, **headers})


def found(report):
    return {(p["template"], p["key"].get("level")): p["count"] for p in report["patterns"]}


def test_each_form_gives_the_patterns_of_the_lines_own_files():
    expected = {}
    for name, line in LINES.items():
        Path(name).write_text(f"{line}\n" * 7)
        expected |= found(ok("patterns", name, "--json").json)
    lines = list(LINES.values())
    vector = [{"message": n, "timestamp": STAMP, "host": "a", "source_type": "file"} for n in lines]
    fluent = [{"date": START + 7.25, "log": f"{line}\n"} for line in lines]
    dated = [{"date": STAMP, "message": line} for line in lines]
    with served("--layout", "auto") as client:
        for body, kind in [
            (json.dumps(fluent), JSON),
            ("".join(map(json.dumps, fluent)), JSON),
            ("\n".join(map(json.dumps, dated)), JSON),
            (json.dumps(vector), JSON),
            ("\n".join(map(json.dumps, vector)), NDJSON),
        ]:
            packed = gzip.compress(body.encode())
            assert (
                post(client, packed, kind, **{"Content-Encoding": "gzip"}).json()["accepted"] == 5
            )
        report = client.get("/v1/patterns").json()
        times = {each[end] for each in report["patterns"] for end in ("first_seen", "last_seen")}
        assert times == {"2023-11-15T00:00:07.250000Z"}
        text = post(client, "\r\n".join(lines), "text/plain", **{"User-Agent": "Vector/0.45.0"})
        receipt = post(client, json.dumps([*lines, 7])).json()
        assert (text.json()["accepted"], receipt["accepted"], receipt["rejected"]) == (5, 5, 1)
        assert found(client.get("/v1/patterns").json()) == expected
        labelled = post(client, json.dumps([fluent[3], lines[3]]), path="/v1/assign?k=5").json()
        assert [each["distance"] for each in labelled["assignments"]] == [0, 0]
        for browser in ({"User-Agent": "Mozilla/5.0"}, {"User-Agent": ""}):
            assert post(client, "a line", "text/plain", **browser).status_code == 415
        assert post(client, "a", "text/plain", Origin="http://other.example").status_code == 403


@pytest.mark.parametrize("layout", ["plain", "access"])
def test_a_named_layout_gives_the_ids_of_the_file(layout):
    Path("a.log").write_text(LINES[layout] + "\n")
    (expected,) = ok("patterns", "a.log", "--json").json["patterns"]
    with served("--layout", layout) as client:
        client.post("/v1/events", json=[{"date": START, "log": LINES[layout]}, LINES[layout]])
        (posted,) = client.get("/v1/patterns").json()["patterns"]
    assert (posted["id"], posted["count"]) == (expected["id"], 2)


def test_a_named_layout_with_numbers_as_features():
    with served("--layout", "access", "--features", "bytes", "--by", "host") as client:
        shipped = {"message": LINES["access"], "host": "a"}
        for body in ([shipped], [LINES["access"]]):
            assert client.post("/v1/events", json=body).json()["accepted"] == 1
        assert client.get("/v1/info").json()["newest"] == "2023-11-15T00:00:07Z"


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/v1/events", "/v1/assign?k=1"])
def test_packed_bodies(path):
    def status(body, encoding="gzip"):
        return post(client, body, path=path, **{"Content-Encoding": encoding}).status_code

    body = json.dumps(events(5)).encode()
    with served() as client:
        client.post("/v1/events", content=body, headers={"Content-Type": JSON})
        assert status(gzip.compress(body[:9]) + gzip.compress(body[9:])) == 200
        assert status(gzip.compress(body.ljust(2**24))) == 200
        assert status(gzip.compress(body.ljust(2**24 + 1))) == 413
        bomb, begun = gzip.compress(b" " * 2**24) * 900, time.monotonic()  # 15 GB.
        assert [status(bomb) for _ in range(5)] == [413] * 5
        assert time.monotonic() - begun < 10
        packed = gzip.compress(body)
        damaged = body, packed[:-1], packed[:-8] + bytes(8), packed + b"junk"
        assert [status(each) for each in damaged] == [400] * 4
        assert status(body, "br") == 415
