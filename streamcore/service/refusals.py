"""An error's reply, in the form that its route promises."""

from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from .content_types import content_type_of
from .otlp import LOGS_PATH, failure


def refusal(
    scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {**(headers or {}), **({"Retry-After": "1"} if status == 503 else {})}
    if scope["path"] == LOGS_PATH:
        return failure(status, detail, content_type_of(Headers(scope=scope)), headers)
    return JSONResponse({"detail": detail}, status, headers)
