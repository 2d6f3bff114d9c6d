"""The API's description, beyond what FastAPI can see."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from .content_types import JSON, JSON_LINES, PROTOBUF, TEXT
from .guard import OPEN_PATHS
from .otlp import LOGS_PATH
from .schemas import Error, ExportLogsServiceResponse, Status

_ERRORS = {
    400: "A bad parameter or body",
    401: "The token is missing or wrong",
    403: "Another site's page, or a host name that the server does not answer to",
    404: "No events yet, or none in the range",
    408: "The body stalled",
    409: "The key was used with another body, or another process is the writer",
    410: "The moment is no longer held",
    413: "The body is too large, as it came or unpacked",
    415: "The body is of another type, or is packed with anything but gzip",
    422: "The events cannot be taken, or cannot answer the question",
    503: "The server is busy, or cannot save",
}
QUERY_ERRORS = 400, 401, 403, 404, 410, 422, 503
BODY_ERRORS = *QUERY_ERRORS, 408, 413, 415
EVENTS_BODY = {
    "requestBody": {
        "required": True,
        "description": "Events: objects, arrays of the features in order, or strings for text. An object is one event, or has them in `events`. Under `--layout` they are log records and log lines. It may be gzipped.",
        "content": {JSON: {"schema": {"type": ["array", "object"]}}, JSON_LINES[0]: {}, TEXT: {}},
    }
}
LOGS_BODY = {
    "requestBody": {
        "description": "OTLP's ExportLogsServiceRequest. It may be gzipped.",
        "content": {PROTOBUF: {}, JSON: {"schema": {"type": "object"}}},
    }
}


def sends(model: Any, *errors: int) -> dict[str, Any]:
    """Arguments for a route's decorator."""
    refusals = {
        status: {"model": Error, "description": _ERRORS[status]} for status in sorted(errors)
    }
    return {"response_model": model, "responses": refusals}


def sends_otlp() -> dict[str, Any]:
    """Each reply is in the request's encoding."""
    causes = _ERRORS | {
        400: "The records cannot be taken",
        409: "The server is read-only, or the key was used with another body",
    }
    refusals = {
        status: {"model": Status, "description": causes[status], "content": {PROTOBUF: {}}}
        for status in (400, 401, 403, 408, 409, 413, 415, 503)
    }
    responses = {200: {"content": {PROTOBUF: {}}}, **refusals}
    return {"response_model": ExportLogsServiceResponse, "responses": responses}


def describe_access(app: FastAPI, has_token: bool) -> None:
    """The document is built when it is first asked for, so that starting up does not wait for it."""
    generated = app.openapi

    @cache
    def described() -> dict[str, Any]:
        document = generated()
        document["servers"] = [{"url": "."}]  # Right under any proxy's prefix.
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"bearer": []}] if has_token else [{}, {"bearer": []}]
        # FastAPI adds a refusal of its own to any route that declares none with this status.
        del document["paths"][LOGS_PATH]["post"]["responses"]["422"]
        for unused in ("HTTPValidationError", "ValidationError"):
            del document["components"]["schemas"][unused]
        for path in document["paths"].keys() & set(OPEN_PATHS):
            for operation in document["paths"][path].values():
                operation["security"] = []
        return document

    app.openapi = described  # type: ignore[method-assign]
