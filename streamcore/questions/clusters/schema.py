"""The JSON of clusters."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ..anomalies.schema import OddEvent
from ..counts.schema import TopValue
from ..schema import Interval, Ranged, Record, Seen


class Quantiles(TypedDict):
    p10: float
    p50: float
    p90: float


class Trait(TypedDict):
    feature: str
    z: float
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


class Node(TypedDict):
    id: int
    parent: int | None
    children: list[int]
    depth: int
    weight: float
    weight_interval: Interval
    share: float
    cluster_ids: list[int]
    label: NotRequired[str]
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
    tree: NotRequired[list[Node]]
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
