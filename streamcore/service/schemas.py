"""What the server's own routes send, for `/openapi.json`. The tests hold real responses to these."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from ..questions.schema import Record


class Error(TypedDict):
    detail: str


class Receipt(TypedDict):
    accepted: int
    rejected: int
    filtered: int
    duplicate: bool
    errors: list[str]
    durable: bool
    events: int


class PartialSuccess(TypedDict):
    #: A 64-bit integer, which OTLP's JSON writes as text.
    rejectedLogRecords: str
    errorMessage: str


class ExportLogsServiceResponse(TypedDict):
    partialSuccess: NotRequired[PartialSuccess]


class Status(TypedDict):
    code: int
    message: str


class Info(TypedDict):
    events: int
    rejected: int
    rejected_by_cause: dict[str, int]
    filtered: int
    weight: float
    features: list[str]
    metric: str
    scale: str | None
    max_k: int
    size: int
    retain_seconds: float | None
    stored_events: int
    buckets: int
    nbytes: int
    oldest: str | None
    newest: str | None
    future_events: int
    merged: bool
    by: list[str]
    keys: int
    resolution: str | None
    timeline_events: int
    history: str | None
    segments: int
    sources: list[str]
    shard: str | None
    lagging: list[str]
    status: Literal["failed", "waiting", "reading", "finished", "idle"]
    problems: list[str]
    events_per_second: float
    lag: int | None
    checkpoint_age_seconds: float | None
    unsaved_events: int
    drift: list[Record]


class Probe(TypedDict):
    status: Literal["live", "ready", "not ready"]
    problems: NotRequired[list[str]]
