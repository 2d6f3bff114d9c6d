"""The routes."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Header, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect

from .. import __version__
from ..errors import StateError, StreamcoreError, UsageError
from ..query.window import EmptyRangeError
from ..results.ask import EmptySummaryError
from ..storage.statefile import state_info
from .guard import MOST_BODY_BYTES, TOO_LARGE, Guard
from .keeper import Keeper, ReadOnlyError
from .metrics import Metrics
from .posting import KeyReusedError, MalformedBodyError, Posting, parse_body
from .queries import Answerer, Asking, Showing
from .workers import BusyError, Workers

_DASHBOARD = Path(__file__).with_name("dashboard")
_STATUSES = [
    ((UsageError, MalformedBodyError), 400),
    ((EmptyRangeError, EmptySummaryError), 404),
    ((KeyReusedError, ReadOnlyError), 409),
    ((BusyError, StateError), 503),
    ((StreamcoreError,), 422),
]
_JSON, _LINES = "application/json", ("application/x-ndjson", "application/jsonl")
_EVENTS_BODY = {
    "requestBody": {
        "required": True,
        "description": "Events: objects, arrays of the features in order, or strings for text.",
        "content": {_JSON: {"schema": {"type": "array", "items": {}}}, _LINES[0]: {}},
    }
}


def create_app(keeper: Keeper, token: str | None, loopback: bool) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title="streamcore", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, loopback=loopback)
    app.add_exception_handler(StreamcoreError, _refusal)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.mount("/dashboard", StaticFiles(directory=_DASHBOARD))
    answerer, metrics = Answerer(keeper.path), Metrics(keeper)
    queries, posts = Workers("queries", 2, 8), Workers("posts", 8, 56)

    async def answer(work: Callable[[], Any]) -> Response:
        return await queries.run(metrics.query_seconds.time()(lambda: _json(work())))

    @app.get("/v1/clusters")
    async def clusters(showing: Annotated[Showing, Query()]) -> Response:
        """The clusters of the stream, or of a range of it."""
        showing.question(keeper.state)  # A bad question need not queue for its refusal.
        return await answer(lambda: answerer.clusters(keeper.state, showing))

    @app.get("/v1/changes")
    async def changes(asking: Annotated[Asking, Query()]) -> Response:
        """What changed between a range and the one of the same length before it."""
        asking.question(keeper.state)
        return await answer(lambda: answerer.changes(keeper.state, asking))

    @app.post("/v1/assign", openapi_extra=_EVENTS_BODY)
    async def assign(request: Request, asking: Annotated[Asking, Query()]) -> Response:
        """Each event's cluster, distance and outlier score. The events are not added."""
        body, lines = await _body(request)
        return await answer(lambda: answerer.assign(keeper.state, asking, parse_body(body, lines)))

    @app.post("/v1/events", openapi_extra=_EVENTS_BODY)
    async def events(
        request: Request,
        durable: bool = True,
        idempotency_key: Annotated[str | None, Header(min_length=1, max_length=200)] = None,
    ) -> Response:
        """Add events. The answer waits until they are on the disk, unless `durable` is false."""
        body, lines = await _body(request)
        return _json(
            await posts.run(lambda: keeper.post(Posting(body, lines, idempotency_key), durable))
        )

    @app.get("/v1/info")
    def info() -> Response:
        """What the summary holds, and how the stream is doing."""
        return _json(state_info(keeper.state) | keeper.health())

    @app.get("/livez")
    async def livez() -> Response:
        return _json({"status": "live"})

    @app.get("/readyz")
    async def readyz(request: Request) -> Response:
        """503 while a source or the state file has a fault."""
        if not (problems := keeper.problems()):
            return _json({"status": "ready"})
        return _json(
            {"status": "not ready", "problems": problems if request.scope["trusted"] else []}, 503
        )

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        return FileResponse(_DASHBOARD / "index.html")

    return app


async def _body(request: Request) -> tuple[bytes, bool]:
    """The bytes, and whether they are JSON Lines."""
    # No form can send these types, so no other site's form can post here.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (_JSON, *_LINES):
        raise HTTPException(415, f"send Content-Type: {_JSON}, or {_LINES[0]} for JSON Lines")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body), kind != _JSON


def _json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, _JSON)


async def _refusal(request: Request, error: Exception) -> Response:
    status = next(status for kinds, status in _STATUSES if isinstance(error, kinds))
    return _json({"detail": str(error)}, status, {"Retry-After": "1"} if status == 503 else None)


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    return _json(
        {"detail": "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())},
        400,
    )
