"""`/openapi.json` says what the routes really send."""

from pathlib import Path

import jsonschema

from tests.serving import served
from tests.support import ok, traffic


def closed(schema):
    """So that a key which the description lacks fails too."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    own = {key: closed(value) for key, value in schema.items()}
    return own | {"additionalProperties": False} if isinstance(own.get("properties"), dict) else own


def check(client, requests):
    document = closed(client.get("/openapi.json").json())
    for request, status in requests.items():
        method, address = request.split(" ", 1)
        response = client.request(
            method, address, json=[{"x": 1, "y": 2, "t": 1.7e9}] if method == "POST" else None
        )
        assert response.status_code == status, response.text
        told = document["paths"][address.partition("?")[0]][method.lower()]["responses"][
            str(status)
        ]
        jsonschema.validate(
            response.json(), document | told["content"]["application/json"]["schema"]
        )
    return document


def test_for_vectors():
    traffic(20_000).to_parquet("e.parquet")
    ok(
        "ingest",
        "e.parquet",
        "--state",
        "s.sc",
        "--time",
        "t",
        "--by",
        "tenant",
        "--features",
        "x,y",
        "--size",
        256,
        "--max-k",
        4,
    )
    Path("token").write_text("secret")
    with served("--token-file", "token") as client:
        assert [client.head(path).status_code for path in ("/livez", "/readyz")] == [200, 200]
        refusal = client.get("/v1/info")
        client.headers["Authorization"] = "Bearer secret"
        good = ["clusters?every=auto&points=9&oddest=2&label=tenant", "clusters?k=3&by=tenant&last=2h", "changes?k=3&last=2h",
                "changes?k=2&last=1h&now=1700182800", "counts?by=tenant&last=3h&changes=true", "counts?every=auto", "info", "model",
                "usual?last=1d", "changes?against=usual", "rejects"]  # fmt: skip
        bad = {
            "clusters?k=0": 400,
            "counts?nonsense=1": 400,
            "clusters?since=2040-01-01": 404,
            "patterns": 400,
            "counts?moment=0": 410,
        }
        requests = {f"GET /v1/{path}": 200 for path in good} | {
            f"GET /v1/{path}": status for path, status in bad.items()
        }
        others = (
            "GET /livez",
            "GET /readyz",
            "POST /v1/assign?k=2&anomaly=true",
            "POST /v1/events",
            "POST /v1/moments",
        )
        document = check(client, requests | dict.fromkeys(others, 200))
    jsonschema.validate(refusal.json(), document["components"]["schemas"]["Error"])
    assert (document["security"], document["paths"]["/livez"]["get"]["security"]) == (
        [{"bearer": []}],
        [],
    )
    assert (
        document["components"]["securitySchemes"]["bearer"]["scheme"],
        "HTTPValidationError" in str(document),
    ) == ("bearer", False)


def test_for_a_log():
    lines = [
        f"2024-03-01 10:{n // 60:02}:{n % 60:02} INFO {'took' if n < 900 else 'lost all of'} {n} ms"
        for n in range(1000)
    ]
    Path("a.log").write_text("\n".join(lines) + "\n")
    ok("ingest", "a.log", "--state", "s.sc", "--layout", "auto")
    with served() as client:
        paths = (
            "patterns?every=auto&examples=2&changes=true&last=2m",
            "patterns?search=none",
            "clusters?points=9&oddest=1",
            "changes?last=2m",
        )
        check(client, {f"GET /v1/{path}": 200 for path in paths})
