"""The JSON of changes."""

from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

from ..clusters.schema import Answer, Silence
from ..counts import schema as counts
from ..patterns import schema as patterns
from ..schema import Interval, Record

Verdict: TypeAlias = Literal["appeared", "vanished", "grew", "shrank", "moved"]


class Figures(TypedDict):
    before: float
    after: float
    before_interval: Interval
    after_interval: Interval


class Difference(Figures):
    """A figure beside its baseline."""

    scaled: bool
    exact: bool
    summary: str
    #: In an incident: the period of these figures.
    since: NotRequired[str]
    until: NotRequired[str]


class Change(Difference):
    change: Verdict | None
    key: Record
    description: str
    #: Against the usual.
    strength: NotRequired[float]


class KeyChange(Change):
    """Of one key's count, of the total, or of the share of the records that were rejected."""

    kind: Literal["key", "total", "rejected"]
    id: None
    center: None
    example: None


class ClusterChange(Change):
    kind: Literal["cluster"]
    id: int
    center: Any
    example: Record
    distance: NotRequired[float]
    shift: NotRequired[dict[str, float]]
    #: For each feature of `shift`, the cluster's mean before and after.
    means: NotRequired[dict[str, Figures]]


class PatternChange(Change):
    kind: Literal["pattern"]
    id: str
    center: str
    example: str
    template: str
    new: bool


class FeatureChange(Change):
    """Of a feature's mean, or of the share of events in its tail, with gaps, or with an outcome."""

    kind: Literal["feature"]
    id: None
    center: None
    example: None
    feature: str
    statistic: Literal["mean", "tail", "gaps", "outcome"]
    value: NotRequired[Any]
    over: NotRequired[float]
    distance: NotRequired[float]
    shift: NotRequired[dict[str, float]]


AnyChange: TypeAlias = ClusterChange | PatternChange | KeyChange | FeatureChange


class Cause(Difference):
    """Field values that account for a difference from the baseline."""

    fields: Record
    where: str
    measure: Literal["count", "mean", "share", "quantile"]
    field: str | None
    outcome: str | None
    new: list[str]
    #: In a log: the pattern's id and template; the slot's place, or null for an origin; and a quantile's level.
    pattern: NotRequired[str]
    template: NotRequired[str]
    slot: NotRequired[int | None]
    q: NotRequired[float]


class Extent(TypedDict, total=False):
    """The part of a range that the stream covers; or, with no times, its events' numbers."""

    since: str
    until: str
    first_event: int
    last_event: int
    #: For a baseline: whether it is the usual, as learnt from this span.
    usual: bool


class Nothing(TypedDict):
    """For a range whose events were sampled away."""


class Changes(TypedDict):
    changes: list[AnyChange]
    causes: list[Cause]
    total: KeyChange | None
    comparable: bool
    warnings: list[str]
    range: Extent
    baseline: Extent | None
    drift: list[Record]
    before: Answer | Silence | Nothing
    after: Answer | Silence | Nothing


class Band(TypedDict):
    start: str
    expected: float
    #: The least and the most events that would have been usual.
    band: tuple[int, int]


class Bands(TypedDict):
    usual: list[Band]
    warnings: list[str]


class Counts(counts.Counts):
    changes: NotRequired[list[KeyChange]]


class Patterns(patterns.Patterns):
    changes: NotRequired[list[PatternChange]]
