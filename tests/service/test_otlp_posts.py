"""`POST /v1/logs`."""

import gzip
from pathlib import Path

import jsonschema
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource

from tests.otlp_support import as_json, as_protobuf, counts, of_orders, orders, record, request
from tests.serving import served
from tests.support import START, blobs, eventually, saved_count, summary_of

JSON, PROTOBUF = "application/json", "application/x-protobuf"


def post(client, body, kind=PROTOBUF, **headers):
    response = client.post("/v1/logs", content=body, headers={"Content-Type": kind, **headers})
    assert response.headers["content-type"] == (kind if kind == PROTOBUF else JSON)
    return response


def refusal(response):
    is_json = response.headers["content-type"] == JSON
    status = Status(**response.json()) if is_json else Status.FromString(response.content)
    return f"{response.status_code} {status.message}"


def test_the_real_exporter(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("token").write_text("secret")
    with served("--token-file", "token") as client:
        assert refusal(post(client, b"")).startswith("401 send the token")
        client.headers["Authorization"] = "Bearer secret"
        for compression in (Compression.NoCompression, Compression.Gzip):
            exporter = OTLPLogExporter(
                endpoint=str(client.base_url.join("/v1/logs")),
                headers={"Authorization": "Bearer secret"},
                compression=compression,
                timeout=100,
            )
            provider = LoggerProvider(Resource({"service.name": "shop"}))
            provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
            logger = provider.get_logger("shop")
            for number in range(50):
                logger.emit(body=f"order {number} shipped", severity_number=SeverityNumber.INFO)
            for fault in (KeyError("sku"), TimeoutError("bank")):
                logger.emit(body="checkout broke", severity_text="ERROR", exception=fault)
            provider.force_flush()
            provider.shutdown()
        assert saved_count("s.sc") == 104
        found = client.get("/v1/patterns?last=10m").json()["patterns"]
    assert [(each["count"], each["key"]["level"]) for each in found] == [
        (100, "INFO"),
        (2, "ERROR"),
        (2, "ERROR"),
    ]
    assert sum("TimeoutError" in each["template"] for each in found) == 1


@pytest.mark.slow
def test_replies_and_retries():
    with served("--weight", "n", "--by", "service") as client:
        document = client.get("/openapi.json").json()

        def described(response):
            told = document["paths"]["/v1/logs"]["post"]["responses"][str(response.status_code)]
            jsonschema.validate(response.json(), document | told["content"][JSON]["schema"])
            return response

        assert (post(client, b"").content, post(client, b"{}", JSON).json()) == (b"", {})
        packed = gzip.compress(as_json(orders(1)))
        assert post(client, packed, JSON, **{"Content-Encoding": "gzip"}).json() == {}
        precise = {"observedTimeUnixNano": str(START * 10**9 + 1000)}
        mixed = request(record("order 1 shipped", 1, {"n": 1}), record("no weight", 2, **precise))
        for _ in range(2):
            reply = ExportLogsServiceResponse.FromString(post(client, as_protobuf(mixed)).content)
            assert (reply.partial_success.rejected_log_records, saved_count("s.sc")) == (1, 11)
        assert described(post(client, as_json(mixed), JSON)).json()["partialSuccess"] == {
            "rejectedLogRecords": "1",
            "errorMessage": "record 1: n is missing",
        }
        for words, response in [
            ("400 the request is not OTLP's Protobuf", post(client, as_protobuf(mixed)[:-3])),
            ("400 the request is not OTLP's JSON", described(post(client, b"[1]", JSON))),
            ("400 the request holds traces", post(client, b'{"resourceSpans": [{}]}', JSON)),
            ("400 no usable events", post(client, as_protobuf(request(record("a"))))),
            ("400 the body's gzip", post(client, packed[:-9], **{"Content-Encoding": "gzip"})),
            ("413 the body is over", post(client, b" " * (2**24 + 1))),
            ("415 send Content-Type", post(client, b"", "text/plain")),
            ("415 send Content-Encoding", post(client, b"", **{"Content-Encoding": "zstd"})),
        ]:
            assert refusal(response).startswith(words)
        # One record with a coarse time may truly come twice.
        for _ in range(2):
            post(client, as_protobuf(request(record("tick", 1, {"n": 1}))))
        assert saved_count("s.sc") == 14
    with served() as client:
        assert (post(client, as_protobuf(mixed)).status_code, saved_count("s.sc")) == (200, 14)


def test_first_records_with_no_time_leave_room_for_times():
    with served() as client:
        assert post(client, as_protobuf(request(record("up", None)))).status_code == 200
        post(client, as_protobuf(orders(0)))
        found = client.get("/v1/patterns?until=2024-01-01").json()
    assert counts(found) == of_orders(10)


def test_beside_a_followed_log_with_names_and_times_of_its_own():
    Path("a.log").touch()
    reading = "--pattern", r"(?P<ts>\S+) (?P<msg>.*)", "--time-format", "%d|%m|%Y"
    with served("a.log", *reading) as client:
        early = post(client, as_protobuf(orders(0)))
        assert (early.status_code, early.headers["retry-after"]) == (503, "1")
        Path("a.log").write_text("14|11|2023 started\n14|11|2023 started\n")
        eventually(lambda: client.get("/v1/info").json()["events"] == 2)
        assert post(client, as_protobuf(orders(0))).status_code == 200
        assert counts(client.get("/v1/patterns?since=2023-11-15").json()) == of_orders(10)


def test_a_summary_of_numbers_refuses_them():
    summary_of(blobs(50)).save("s.sc")
    with served() as client:
        assert refusal(post(client, as_protobuf(orders(0)))).startswith(
            "400 this summary's events are numbers"
        )
