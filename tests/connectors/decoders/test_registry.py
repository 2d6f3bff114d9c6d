"""Avro, Protobuf and JSON Schema values, on a real registry."""

import base64
import io
import json
import subprocess
import sys
import uuid
from pathlib import Path

import fastavro
import httpx
import pytest
from google.protobuf import descriptor_pb2, message_factory

from streamcore import Summary
from streamcore.connectors.decoders import descriptors
from streamcore.connectors.decoders.framed import FramedDecoder
from streamcore.connectors.decoders.protobuf import message_at
from streamcore.runtime import Fields, ReadOptions
from tests.support import http_server, ok, points_in, refused, skip_without
from tools.broker import free_port
from tools.registry import Registry

PROTO = """syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
message Other { string note = 9; message Inner { double x = 1; } }
message Sale { double x = 1; optional double y = 2; Kind kind = 3; google.protobuf.Timestamp at = 4;
  Place place = 5; enum Kind { WEB = 0; SHOP = 1; } message Place { string city = 1; } }"""

MAP = """syntax = "proto3"; message Order { map<string, double> prices = 2; double x = 1;
  message Line { double x = 3; } message Refund { double x = 4; } }"""
MAP_FROM_JAVA = """syntax = "proto3";
message Order {
  repeated .Order.PricesEntry prices = 2;
  double x = 1;

  message PricesEntry {
    option map_entry = true;

    string key = 1;
    double value = 2;
  }
  message Line { double x = 3; }
  message Refund { double x = 4; }
}"""


@pytest.fixture(scope="module")
def registry(cluster, tmp_path_factory):
    skip_without(cluster.broker, "a real registry, and so Java and Maven")
    with Registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    (path := tmp_path_factory.mktemp("proto") / "shop.proto").write_text(PROTO)
    messages = descriptors.from_file(str(path))[-1].message_types_by_name
    return {name: message_factory.GetMessageClass(each) for name, each in messages.items()}


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }


def frame(number):
    return b"\0" + number.to_bytes(4)


def avro(schema, value):
    fastavro.schemaless_writer(buffer := io.BytesIO(), schema, value)
    return buffer.getvalue()


def ingest(topic, url, *flags):
    ok("ingest", topic.url, "--state", "s.sc", "--schema-registry", url, *flags)
    return points_in(), sum(Summary.load("s.sc").rejected.values())


@pytest.mark.slow
def test_avro_evolves_and_foreign_values_are_counted(topic, registry, types):
    old, new = record("E", x="int"), record("E", new="string", x="double")
    first, second = (frame(registry.register(topic.name, schema)) for schema in (old, new))
    foreign = (
        frame(registry.register("sales", PROTO, "PROTOBUF"))
        + b"\2\2"
        + types["Sale"](x=9).SerializeToString()
    )
    junk = [
        b"junk",
        b"\0\xff\1\2\3\4",
        b"\0",
        frame(9999) + b"\2",
        first + b"\2\2\2",
        b"\1" + bytes(20),
    ]
    topic.create().send(
        [first + avro(old, {"x": 1}), *junk, second + avro(new, {"new": "a", "x": 2.5})]
    )
    assert ingest(topic, registry.url) == ([[1], [2.5]], 6)
    # A run that resumes at a foreign value still knows the topic's format.
    topic.send([foreign])
    assert ingest(topic, registry.url) == ([[1], [2.5]], 7)
    assert any("is Protobuf" in cause for cause in Summary.load("s.sc").rejected)


@pytest.mark.slow
def test_avro_as_registries_really_hold_it(topic, registry):
    part = record("Part", x="double")
    registry.register("part", part)
    union = frame(registry.register("union", ["null", "Part"], references=[("Part", "part")]))
    invalid = record("Invalid", x="double")
    invalid["fields"][0]["default"] = None
    stamped = record(
        "Stamped", x="double", ends={"type": "long", "logicalType": "timestamp-millis"}
    )
    values = [
        union + b"\2" + avro(part, {"x": 1}),
        frame(777) + avro(part, {"x": 2}),
        frame(registry.register("stamped", stamped)) + avro(stamped, {"x": 3, "ends": 2**63 - 1}),
    ]
    topic.create().send(values)
    topic.send(
        [avro(part, {"x": 4})],
        headers={"__value_schema_id": frame(registry.register("part", part))},
    )
    guid, is_down = uuid.uuid4(), True

    def as_confluent_does(request):
        """Apicurio has no soft deletion and no GUIDs, and refuses an invalid default."""
        if request.path.endswith("/ids/777") and not is_down:
            return 200, json.dumps({"schema": json.dumps(invalid)}).encode()
        if is_down or ("/subjects/" in request.path and "deleted=true" not in request.path):
            return 503 if is_down else 404, b'{"error_code": 40402}'
        path = request.path.replace(f"guids/{guid}", f"ids/{registry.register('part', part)}")
        response = httpx.get(registry.url + path, trust_env=False)
        return response.status_code, response.content

    topic.send([avro(part, {"x": 5})], headers={"__value_schema_id": b"\1" + guid.bytes})
    with http_server(as_confluent_does) as url:
        Path("c.properties").write_text(
            f"schema.registry.url=http\\://127.0.0.1\\:{free_port()},{url}"
        )
        command = (
            "ingest",
            topic.url,
            "--state",
            "s.sc",
            "--format",
            "avro",
            "--kafka-config",
            "c.properties",
            "--features",
            "x",
        )
        refused(1, "cannot reach the schema registry", *command)
        is_down = False
        ok(*command)
    assert (points_in(), Summary.load("s.sc").rejected) == ([[1], [2], [3], [4], [5]], {})


def test_protobuf_through_the_registry(topic, registry, types):
    sale, own = types["Sale"], frame(registry.register("sales", PROTO, "PROTOBUF"))
    wrapper = 'syntax = "proto3"; import "shop.proto"; import "google/type/date.proto"; message W { float x = 1; shop.Sale sale = 2; }'
    wrapped = frame(registry.register("wrapped", wrapper, "PROTOBUF", [("shop.proto", "sales")]))
    values = [
        own
        + b"\2\2"
        + sale(
            x=1, kind="SHOP", place={"city": "Graz"}, at={"seconds": 86_400}
        ).SerializeToString(),
        own + b"\2\2" + sale().SerializeToString(),
        own + b"\4\0\0" + types["Other"].Inner(x=2).SerializeToString(),
        wrapped + b"\0\x0d\0\0\x40\x40",
    ]
    bad = [
        own + b"\2\x10",
        own + b"\2\2\x09\1",
        own + b"\0" + types["Other"](note="a").SerializeToString(),
        own,
    ]
    topic.create().send([*values[:2], *bad, *values[2:]])
    assert ingest(topic, registry.url, "--features", "x", "--keep", "kind,city,at") == (
        [[0], [1], [2], [3]],
        4,
    )
    first = Summary.load("s.sc").coreset().events[0]
    assert (first["kind"], first["city"], first["at"].day) == ("SHOP", "Graz", 2)
    ok("record", topic.url, "-o", "t.log")
    flags = "--schema-registry", registry.url, "--features", "x", "--message", "Sale", "--json"
    assert ok("cluster", "t.log", *flags).json["events"] == 2


def order_type():
    Path("order.proto").write_text(MAP)
    file = descriptors.from_file("order.proto")[-1]
    return message_factory.GetMessageClass(file.message_types_by_name["Order"])


def test_indexes_count_the_messages_that_the_registered_text_declares(topic, registry):
    order = order_type()
    plain, java = (
        frame(registry.register(name, text, "PROTOBUF"))
        for name, text in (("plain", MAP), ("java", MAP_FROM_JAVA))
    )
    values = [
        (plain + b"\0", order(x=1, prices={"tea": 2})),
        (plain + b"\4\0\0", order.Line(x=2)),
        (plain + b"\4\0\2", order.Refund(x=3)),
        (java + b"\0", order(x=4, prices={"tea": 2})),
        (java + b"\4\0\2", order.Line(x=5)),
        (java + b"\4\0\4", order.Refund(x=6)),
    ]
    topic.create().send([start + message.SerializeToString() for start, message in values])
    assert ingest(topic, registry.url, "--features", "x") == ([[x] for x in range(1, 7)], 0)


def test_a_map_is_a_map_however_it_is_spelt():
    value = order_type()(x=1, prices={"tea": 2}).SerializeToString()
    Path("java.proto").write_text(MAP_FROM_JAVA)
    Path("outer.proto").write_text('syntax = "proto3"; import "java.proto";')
    plain, java, imported = (
        FramedDecoder(ReadOptions(descriptor=path, message="Order"), "protobuf")
        .decode([value], None)
        .records
        for path in ("order.proto", "java.proto", "outer.proto")
    )
    assert (plain["x"].to_pylist(), java, imported) == ([1], plain, plain)


def test_an_index_never_names_the_entry_of_a_map():
    order_type().DESCRIPTOR.file.CopyToProto(compiled := descriptor_pb2.FileDescriptorProto())

    def names(text):
        file = descriptors.from_registry(descriptors.Registered("protobuf", text, {}))[-1]
        return [getattr(message_at(file, [0, index]), "name", None) for index in range(4)]

    assert names(MAP) == ["Line", "Refund", "Refund", None]
    for text in (MAP_FROM_JAVA, base64.b64encode(compiled.SerializeToString()).decode()):
        assert names(text) == [None, "Line", "Refund", None]


def test_a_schema_that_was_registered_serialized(types):
    types["Sale"].DESCRIPTOR.file.CopyToProto(file := descriptor_pb2.FileDescriptorProto())
    schema = descriptors.Registered(
        "protobuf", base64.b64encode(file.SerializeToString()).decode(), {}
    )
    assert list(descriptors.from_registry(schema)[-1].message_types_by_name) == ["Other", "Sale"]


@pytest.mark.parametrize("descriptor", ["shop.proto", "shop.desc"])
def test_protobuf_by_a_descriptor_file(topic, types, descriptor):
    Path("shop.proto").write_text(PROTO)
    subprocess.run(
        [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            "-I.",
            "--include_imports",
            "-oshop.desc",
            "shop.proto",
        ],
        check=True,
    )
    sales = [types["Sale"](x=x, y=1).SerializeToString() for x in (1, 2)]
    topic.create().send(
        [
            sales[0],
            b'{"x": 5}',
            types["Other"](note="a").SerializeToString(),
            frame(7) + b"\2\2" + sales[1],
        ]
    )
    command = (
        "ingest",
        topic.url,
        "--state",
        "s.sc",
        "--descriptor",
        descriptor,
        *topic.cluster.flags,
    )
    refused(2, "shop.Other, shop.Other.Inner, shop.Sale", *command)
    ok(*command, "--message", "Sale")
    assert (points_in(), sum(Summary.load("s.sc").rejected.values())) == ([[1, 1], [2, 1]], 2)


def test_damaged_protobuf_never_crashes(types, rng):
    Path("shop.proto").write_text(PROTO)
    decoder = FramedDecoder(ReadOptions(descriptor="shop.proto", message="Sale"), "protobuf")
    clean = types["Sale"](
        x=1, y=2, kind=1, place={"city": "Graz"}, at={"seconds": 9}
    ).SerializeToString()
    values = [
        clean[:at] + rng.bytes(2) + clean[at + 1 :] for at in rng.integers(len(clean), size=500)
    ]
    records, failures = decoder.decode(values, Fields(("x", "at")))
    assert (len(records) + len(failures), 0 < len(failures) < 500) == (500, True)


def test_json_schema_values(topic, registry):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    own = frame(registry.register("json", schema, "JSON"))
    topic.create().send([own + b'{"x": 1}', own + b'{"x": 2}', own + b"\2"])
    assert ingest(topic, registry.url) == ([[1], [2]], 1)
    assert ok("cluster", topic.url, "--json").json["events"] == 2
