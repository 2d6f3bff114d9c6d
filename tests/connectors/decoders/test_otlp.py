"""What an OTLP record becomes."""

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from streamcore.connectors.decoders.otlp.decoder import OtlpDecoder
from streamcore.connectors.decoders.otlp.signs import is_request
from streamcore.runtime import Fields, ReadOptions
from tests.otlp_support import as_json, as_protobuf, orders, pairs, record, request
from tests.support import START

both = pytest.mark.parametrize("encode", [as_json, as_protobuf])


def read(data, *names):
    decoder = OtlpDecoder(ReadOptions())
    table, failures = decoder.decode_parts(decoder.split([data]), Fields(names))
    return [tuple(row.values()) for row in table.to_pylist()], failures


@both
def test_the_fields(encode):
    attributes = {"http.response.status_code": 503, "ok": False, "tags": ["a"], "time": 0.25}
    data = encode(request(record("it broke", 1, attributes, severityText="Oops")))
    names = "message time level status service host service.name scope ok tags attributes.time"
    assert read(data, *names.split()) == (
        [("it broke", "2023-11-15T00:00:01Z", "Oops", "503", "shop", "web-1", "shop", "app", False, ["a"], 0.25)],
        {},
    )  # fmt: skip


@both
def test_times_and_levels_fall_back(encode):
    seen = record("a", None, observedTimeUnixNano=START * 10**9 + 1500, severityNumber=14)
    rows, _ = read(encode(request(seen, record("b", None, severityNumber=0))), "time", "level")
    assert rows == [("2023-11-15T00:00:00.000001Z", "WARN"), (None, None)]


@both
def test_bodies_and_exceptions(encode):
    error = {"exception.type": "KeyError", "exception.message": "'sku'"}
    trace = "Traceback (most recent call last):\nKeyError: 'sku'"
    records = (
        record({"msg": "paid", "user": "ann", "service": "other"}),
        record({"a": 1}),
        record(7),
        record('{"msg": "failed"}', 0, error),
        record("failed", 0, error | {"exception.stacktrace": trace}),
        {"eventName": "app.start"},
    )
    rows, _ = read(encode(request(*records)), "message", "user", "service")
    messages = "paid|{\"a\":1}|7|failed\nKeyError: 'sku'|failed\n" + trace + "|app.start"
    assert ([row[0] for row in rows], rows[0][1:]) == (messages.split("|"), ("ann", "shop"))


def test_json_has_hex_ids_and_unknown_fields_and_loses_only_a_bad_record():
    good = record("a", traceId="5B8EFFF798038103D269B633813FC60C", spanId="eee19b7ec3c1b174", new=1)
    bad = [record("b", timeUnixNano=time) for time in ("soon", str(10**30))]
    rows, failures = read(as_json(request(*bad, good) | {"more": []}), "trace_id", "span_id")
    assert rows == [("5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174")]
    assert ("timeUnixNano" in failures[0], "out of range" in failures[1]) == (True, True)


def test_a_small_request_cannot_flatten_to_gigabytes():
    bomb = request(*[{}] * 20_000)
    bomb["resourceLogs"][0]["resource"] = {"attributes": pairs({"a": "x" * 100_000})}
    rows, failures = read(as_protobuf(bomb), "message")
    assert (rows, "too large" in failures[0]) == ([], True)


def test_only_logs_are_taken_for_logs():
    traces = TracesData()
    traces.resource_spans.add().scope_spans.add().spans.add(name="a", start_time_unix_nano=1)
    others = traces.SerializeToString(), b"\n2024-03-01 started\n", b'\n{"msg": 1}', b"", b"\n"
    assert not any(map(is_request, others))
    # At some sizes Protobuf begins as JSON does, with a newline and a brace.
    for size in range(130):
        data = as_protobuf(request(record("x" * size)))
        assert read(data, "message") == ([("x" * size,)], {})
    assert is_request(as_protobuf(orders(0))[:120])
