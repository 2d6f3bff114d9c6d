"""The API's description, beyond what FastAPI can see."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from .guard import OPEN_PATHS
from .schemas import Error

_ERRORS = {
    400: "A bad parameter or body",
    401: "The token is missing or wrong",
    403: "Another site's page, or a host name that the server does not answer to",
    404: "No events yet, or none in the range",
    408: "The body stalled",
    409: "The key was used with another body, or another process is the writer",
    413: "The body is too large",
    415: "The body is not JSON",
    422: "The events cannot be taken, or cannot answer the question",
    503: "The server is busy, or cannot save",
}
QUERY_ERRORS = 400, 401, 403, 404, 422, 503
BODY_ERRORS = *QUERY_ERRORS, 408, 413, 415


def sends(model: Any, *errors: int) -> dict[str, Any]:
    """Arguments for a route's decorator."""
    refusals = {
        status: {"model": Error, "description": _ERRORS[status]} for status in sorted(errors)
    }
    return {"response_model": model, "responses": refusals}


def describe_access(app: FastAPI, has_token: bool) -> None:
    """The document is built when it is first asked for, so that starting up does not wait for it."""
    generated = app.openapi

    @cache
    def described() -> dict[str, Any]:
        document = generated()
        document["servers"] = [{"url": "."}]  # Right under any proxy's prefix.
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"bearer": []}] if has_token else [{}, {"bearer": []}]
        for path in document["paths"].keys() & set(OPEN_PATHS):
            for operation in document["paths"][path].values():
                operation["security"] = []
        return document

    app.openapi = described  # type: ignore[method-assign]
