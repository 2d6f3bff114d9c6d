"""OTLP's log requests, built by Protobuf's own classes."""

import json

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.support import START


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(wrapped, value))}}
    kind = {str: "string", bool: "bool", int: "int", float: "double"}[type(value)]
    return {f"{kind}Value": str(value) if kind == "int" else value}


def pairs(values):
    return [{"key": key, "value": wrapped(value)} for key, value in values.items()]


def record(body, second=0, attributes=(), **more):
    time = {} if second is None else {"timeUnixNano": str((START + second) * 10**9)}
    own = {"body": wrapped(body), "severityNumber": 9, "attributes": pairs(dict(attributes))}
    return time | own | more


def request(*records, service="shop"):
    resource = {"attributes": pairs({"service.name": service, "host.name": "web-1"})}
    scope = {"scope": {"name": "app"}, "logRecords": list(records)}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [scope]}]}


def orders(first, count=10):
    """A request in which every fifth record is an error."""
    return request(
        *(
            record(f"order {n} shipped", n, {"n": n})
            if n % 5
            else record(f"payment {n} failed", n, {"n": n}, severityNumber=17)
            for n in range(first, first + count)
        )
    )


def as_json(request):
    return json.dumps(request, separators=(",", ":")).encode()


def as_protobuf(request):
    return ParseDict(request, ExportLogsServiceRequest()).SerializeToString()


def counts(report):
    return {each["template"]: each["count"] for each in report["patterns"]}


def of_orders(count):
    return {"order <*> shipped": count * 4 // 5, "payment <*> failed": count // 5}
