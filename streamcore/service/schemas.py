"""What the routes send, for `/openapi.json`. The tests hold real responses to these."""

from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

#: A 90% interval. Its ends are equal where the figure is exact.
Interval: TypeAlias = tuple[float, float]
Record: TypeAlias = dict[str, Any]
#: A time; or, where events have none, an event's number.
Seen: TypeAlias = str | int
Verdict: TypeAlias = Literal["appeared", "vanished", "grew", "shrank", "moved"]


class Error(TypedDict):
    detail: str


class Ranged(TypedDict, total=False):
    """Where a chart would need them, as under `every=auto`: the period, and the part of the range that the stream has."""

    every: str | None
    since: str
    until: str


class Quantiles(TypedDict):
    p10: float
    p50: float
    p90: float


class Trait(TypedDict):
    feature: str
    z: float


class TopValue(TypedDict):
    value: Any
    share: float
    share_interval: Interval
    reliable: bool
    telling: bool


class Cluster(TypedDict):
    id: int
    weight: float
    weight_interval: Interval
    center: Any
    event: Record
    share: float
    count: int
    count_interval: Interval
    first_seen: Seen
    last_seen: Seen
    seen_exact: bool
    quantiles: dict[str, Quantiles]
    distinctive: list[Trait]
    top_values: dict[str, list[TopValue]]
    examples: list[Record]
    template: NotRequired[str]
    label: NotRequired[str]
    circular: NotRequired[dict[str, float | None]]


class Period(TypedDict):
    start: str
    weights: list[float]
    intervals: list[Interval]
    count: int
    count_interval: Interval


class Assignment(TypedDict):
    cluster: int
    distance: float
    outlier_score: float
    anomaly_score: NotRequired[float]
    anomaly_reason: NotRequired[str | None]


class OddEvent(Assignment):
    event: Record


class Projection(TypedDict):
    axes: tuple[str, str]
    points: list[tuple[float, float, float, float]]
    centers: list[tuple[float, float, float]]


class Table(TypedDict):
    caption: str
    header: list[str]
    rows: list[list[str]]


class Silence(TypedDict):
    """A range with no events has only these."""

    k: int
    features: list[str]
    events: int
    weight: float
    weight_interval: Interval
    exact: bool
    warnings: list[str]
    clusters: list[Cluster]


class Answer(Silence, Ranged):
    method: Literal["kmeans", "kmedoids"]
    metric: str
    rejected: int
    filtered: int
    cost: float
    cost_interval: Interval
    scores: NotRequired[list[dict[str, float | None]]]
    structure: NotRequired[Literal["clear", "weak", "none", "capped"]]
    runners_up: NotRequired[list[int]]
    projected: NotRequired[int]
    periods: NotRequired[list[Period]]
    oddest: NotRequired[list[OddEvent]]
    projection: NotRequired[Projection]
    quantiles: NotRequired[dict[str, Quantiles]]
    table: NotRequired[Table]


class KeyAnswer(Answer):
    key: Record


class KeyRefusal(TypedDict):
    key: Record
    error: str


class Answers(TypedDict):
    answers: list[KeyAnswer | KeyRefusal]


class Change(TypedDict):
    change: Verdict
    before: float
    after: float
    exact: bool


class ClusterChange(Change):
    id: int
    center: Any
    example: Record
    description: str
    distance: NotRequired[float]
    shift: NotRequired[dict[str, float]]


class Nothing(TypedDict):
    """For a range whose events were sampled away."""


class Changes(TypedDict):
    changes: list[ClusterChange]
    comparable: bool
    warnings: list[str]
    before: Answer | Silence | Nothing
    after: Answer | Silence


class Figure(TypedDict):
    count: int
    exact: bool
    interval: Interval


class Count(Figure):
    key: Record
    start: str | None
    weight: float
    weight_interval: Interval


class KeyChange(Change):
    key: Record


class Counts(Ranged):
    counts: list[Count]
    warnings: list[str]
    changes: NotRequired[list[KeyChange]]


class PatternPeriod(Figure):
    start: str


class Pattern(Figure):
    id: str
    template: str
    first_seen: Seen
    last_seen: Seen
    seen_exact: bool
    example: str
    key: Record
    aliases: list[str]
    periods: NotRequired[list[PatternPeriod]]
    examples: NotRequired[list[Record]]
    top_values: NotRequired[dict[str, list[TopValue]]]


class PatternChange(KeyChange):
    id: str
    template: str
    example: str
    description: str
    new: bool


class Patterns(Ranged):
    patterns: list[Pattern]
    more: int
    count: int
    exact: bool
    events: int
    rejected: int
    filtered: int
    now: str | None
    warnings: list[str]
    changes: NotRequired[list[PatternChange]]


class Assignments(TypedDict):
    assignments: list[Assignment]
    warnings: list[str]


class Receipt(TypedDict):
    accepted: int
    rejected: int
    filtered: int
    duplicate: bool
    errors: list[str]
    durable: bool
    events: int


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
