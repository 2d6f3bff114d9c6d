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
    #: Those that a question can name. A summary with no events yet lists those that it will read.
    fields: dict[str, Literal["number", "time", "text", "list"]]
    #: What the summary's answers must be read with, such as a shard that is behind.
    warnings: list[str]
    read_only: bool
    status: Literal["failed", "waiting", "reading", "finished", "idle"]
    problems: list[str]
    events_per_second: float
    lag: int | None
    checkpoint_age_seconds: float | None
    unsaved_events: int
    drift: list[Record]


class RejectSample(TypedDict):
    place: str
    detail: str
    #: The fields that the summary reads; or, if it could not be parsed, its text with the values hidden.
    record: dict[str, str | None] | str


class RejectCause(TypedDict):
    cause: str
    count: int
    samples: list[RejectSample]


class RejectCauses(TypedDict):
    rejects: list[RejectCause]


class HeldMoment(TypedDict):
    moment: str
    events: int
    newest: str | None


class Probe(TypedDict):
    status: Literal["live", "ready", "not ready"]
    problems: NotRequired[list[str]]
