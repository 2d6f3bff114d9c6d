"""The routes."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import FastAPI, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from .. import __version__
from ..errors import StateError, StreamcoreError, UsageError
from ..questions.anomalies.schema import Assignments
from ..questions.changes.schema import Bands, Changes, Counts, Patterns
from ..questions.clusters.schema import Answer, Answers
from ..questions.incidents.schema import Incidents
from ..questions.quantiles.schema import Quantiles
from ..questions.range.scope import EmptySummaryError
from ..questions.range.window import EmptyRangeError
from ..spelling import as_parameters
from . import schemas
from .content_types import JSON, JSON_LINES, TEXT
from .guard import Guard
from .info import served_info
from .log_posts import layout_of, takes_text
from .metrics import Metrics
from .moments import MomentGoneError, Moments
from .openapi import (
    BODY_ERRORS,
    EVENTS_BODY,
    LOGS_BODY,
    QUERY_ERRORS,
    describe_access,
    sends,
    sends_otlp,
)
from .otlp import LOGS_PATH, OTLP_TYPES, LogsPosting, success
from .parameters import (
    AssignParameters,
    BandParameters,
    ChangeParameters,
    ClusterParameters,
    CountParameters,
    FitParameters,
    IncidentParameters,
    Parameters,
    PatternParameters,
    QuantileParameters,
)
from .posting import MAY_HAVE_COUNTED, EventsPosting, KeyReusedError, MalformedBodyError, parse_body
from .queries import Answerer, allowed_question
from .refusals import refusal
from .served import NotYetError, ReadOnlyError, ServedSummary
from .uploads import Body, Uploads
from .workers import BusyError, Workers

_DASHBOARD = Path(__file__).with_name("dashboard")
_STATUSES = [
    ((UsageError, MalformedBodyError), 400),
    ((EmptyRangeError, EmptySummaryError), 404),
    ((KeyReusedError, ReadOnlyError), 409),
    ((MomentGoneError,), 410),
    ((BusyError, StateError), 503),
    ((StreamcoreError,), 422),
]
_CLIENT_GONE = 499
# Parsed, a body is ten times its size, so those above this take turns.
_LARGE_BODY = 1024 * 1024
_Key = Annotated[str | None, Header(min_length=1, max_length=200)]
#: The dashboard sends it, so that a message names the page's controls and not parameters.
_PAGE_HEADER = "Streamcore-Dashboard"

Asked = TypeVar("Asked", bound=Parameters)


def create_app(served: ServedSummary, token: str | None, loopback: bool) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title="streamcore", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, loopback=loopback)
    app.add_exception_handler(StreamcoreError, _refusal)
    app.add_exception_handler(HTTPException, _http_refusal)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.mount("/dashboard", StaticFiles(directory=_DASHBOARD))
    moments = Moments(served)
    metrics = Metrics(served, lambda state: moments.of(state).whole())
    queries, posts = Workers("queries", 2, 8, may_abandon=True), Workers("posts", 8, 56)
    uploads, large_body = Uploads(), threading.Lock()

    async def answer(
        request: Request, asked: Asked, question: Callable[[Answerer, Asked], Any]
    ) -> Response:
        is_for_page = _PAGE_HEADER in request.headers
        with as_parameters(is_for_page):  # A bad question need not queue for its refusal.
            state = moments.at(asked.moment).state
            if "k" in type(asked).model_fields:
                allowed_question(state, asked)

        @metrics.query_seconds.time()
        def timed() -> Response:
            with as_parameters(is_for_page):
                return _json(question(moments.at(asked.moment), asked))

        return await _unless_hung_up(request, queries.run(timed))

    def turn_for(body: Body) -> AbstractContextManager[object]:
        return large_body if len(body.data) > _LARGE_BODY else nullcontext()

    def event_types() -> list[str]:
        takes_lines = takes_text(served.state) or layout_of(served.state)
        return [JSON, *JSON_LINES, *([TEXT] if takes_lines else [])]

    @app.get("/v1/clusters", **sends(Answer | Answers, *QUERY_ERRORS))
    async def clusters(request: Request, asked: Annotated[ClusterParameters, Query()]) -> Response:
        """The clusters of the stream, or of a range of it."""
        return await answer(request, asked, Answerer.clusters)

    @app.get("/v1/counts", **sends(Counts, *QUERY_ERRORS))
    async def counts(request: Request, asked: Annotated[CountParameters, Query()]) -> Response:
        """How many events there were, by key and period."""
        return await answer(request, asked, Answerer.counts)

    @app.get("/v1/usual", **sends(Bands, *QUERY_ERRORS))
    async def usual(request: Request, asked: Annotated[BandParameters, Query()]) -> Response:
        """How many events each period would usually have had."""
        return await answer(request, asked, Answerer.usual)

    @app.get("/v1/quantiles", **sends(Quantiles, *QUERY_ERRORS))
    async def quantiles(
        request: Request, asked: Annotated[QuantileParameters, Query()]
    ) -> Response:
        """The quantiles of a stored number, by key and period."""
        return await answer(request, asked, Answerer.quantiles)

    @app.get("/v1/patterns", **sends(Patterns, *QUERY_ERRORS))
    async def patterns(request: Request, asked: Annotated[PatternParameters, Query()]) -> Response:
        """Every pattern of a log, with its count."""
        return await answer(request, asked, Answerer.patterns)

    @app.get("/v1/changes", **sends(Changes, *QUERY_ERRORS))
    async def changes(request: Request, asked: Annotated[ChangeParameters, Query()]) -> Response:
        """How a range differs from a baseline: by default, from the range before it."""
        return await answer(request, asked, Answerer.changes)

    @app.get("/v1/incidents", **sends(Incidents, *QUERY_ERRORS))
    async def incidents(
        request: Request, asked: Annotated[IncidentParameters, Query()]
    ) -> Response:
        """The incidents that a watch would have sent."""
        return await answer(request, asked, Answerer.incidents)

    @app.get("/v1/model", **sends(dict[str, Any], *QUERY_ERRORS))
    async def model(request: Request, asked: Annotated[FitParameters, Query()]) -> Response:
        """The answer as a model file."""
        return await answer(request, asked, lambda answerer, _: msgspec.Raw(answerer.model(asked)))

    @app.post("/v1/assign", openapi_extra=EVENTS_BODY, **sends(Assignments, *BODY_ERRORS))
    async def assign(request: Request, asked: Annotated[AssignParameters, Query()]) -> Response:
        """Each event's cluster, distance and outlier score. The events are not added."""

        def work(answerer: Answerer, _: AssignParameters) -> dict[str, Any]:
            with turn_for(body):
                return answerer.assign(asked, parse_body(*body))

        async with uploads.body(request, event_types()) as body:
            return await answer(request, asked, work)

    @app.post("/v1/events", openapi_extra=EVENTS_BODY, **sends(schemas.Receipt, *BODY_ERRORS, 409))
    async def events(
        request: Request, durable: bool = True, idempotency_key: _Key = None
    ) -> Response:
        """Add events. The answer waits until they are on the disk, unless `durable` is false."""

        def work() -> dict[str, Any]:
            with turn_for(body):
                return served.post(EventsPosting(*body, idempotency_key), durable)

        async with uploads.body(request, event_types()) as body:
            try:
                return _json(await posts.run(work))
            except asyncio.CancelledError:
                return refusal(request.scope, 503, f"the server is stopping. {MAY_HAVE_COUNTED}")

    @app.post(LOGS_PATH, openapi_extra=LOGS_BODY, **sends_otlp())
    async def logs(request: Request, idempotency_key: _Key = None) -> Response:
        """Add OpenTelemetry's log records, by OTLP. The answer waits until they are on the disk."""

        def work() -> dict[str, Any]:
            with turn_for(body):
                return served.post(LogsPosting(*body, idempotency_key, served.state), durable=True)

        async with uploads.body(request, OTLP_TYPES) as body:
            try:
                return success(await posts.run(work), body.content_type)
            except NotYetError as error:  # An exporter drops its records at a 409.
                return refusal(request.scope, 503, str(error))
            except asyncio.CancelledError:
                return refusal(request.scope, 503, "the server is stopping")

    @app.get("/v1/info", **sends(schemas.Info, 401, 403))
    def info(request: Request) -> Response:
        """What the summary holds, and how the stream is doing."""
        with as_parameters(_PAGE_HEADER in request.headers):
            return _json(served_info(served))

    @app.get("/v1/rejects", **sends(schemas.RejectCauses, 401, 403))
    def rejects() -> Response:
        """Why records were rejected, with the latest of those that this server has seen."""
        return _json({"rejects": served.reject_samples.report(served.state)})

    @app.post("/v1/moments", **sends(schemas.HeldMoment, 401, 403, 404, 422, 503))
    async def hold() -> Response:
        """Hold the summary as it is now, so that several questions can be asked of one moment."""
        return _json(moments.hold(await queries.run(moments.frozen)))

    @app.delete("/v1/moments/{moment}", status_code=204, **sends(None, 401, 403, 422))
    async def release(moment: str) -> None:
        """Let a moment go before its hour is up."""
        moments.release(moment)

    @app.head("/livez", response_class=Response)
    @app.get("/livez", **sends(schemas.Probe, 403))
    async def livez() -> Response:
        return _json({"status": "live"})

    @app.head("/readyz", response_class=Response, responses={503: {}})
    @app.get("/readyz", response_model=schemas.Probe, responses={503: {"model": schemas.Probe}})
    async def readyz(request: Request) -> Response:
        """503 while a source is missing or all rejected, or it or the state file has a fault."""
        if not (problems := served.problems()):
            return _json({"status": "ready"})
        return _json(
            {"status": "not ready", "problems": problems if request.scope["trusted"] else []}, 503
        )

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> Response:
        return FileResponse(_DASHBOARD / "index.html")

    describe_access(app, token is not None)
    return app


async def _unless_hung_up(request: Request, work: Coroutine[Any, Any, Response]) -> Response:
    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, listening = asyncio.ensure_future(work), asyncio.ensure_future(hang_up())
    try:
        await asyncio.wait((working, listening), return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else Response(status_code=_CLIENT_GONE)
    finally:
        working.cancel()
        listening.cancel()


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type=JSON)


async def _refusal(request: Request, error: Exception) -> Response:
    status = next(status for kinds, status in _STATUSES if isinstance(error, kinds))
    return refusal(request.scope, status, str(error))


async def _http_refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return refusal(request.scope, error.status_code, error.detail, error.headers)


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    return refusal(request.scope, 400, "; ".join(faults))
