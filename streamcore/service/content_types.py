"""The types of the bodies that are posted."""

from starlette.datastructures import Headers

JSON, JSON_LINES = "application/json", ("application/x-ndjson", "application/jsonl")
PROTOBUF, TEXT = "application/x-protobuf", "text/plain"


def content_type_of(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()
