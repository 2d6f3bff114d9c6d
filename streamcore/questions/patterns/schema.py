"""The JSON of patterns."""

from typing import NotRequired

from typing_extensions import TypedDict

from ..counts.schema import Figure, TopValue
from ..schema import Interval, Ranged, Record, Seen


class PatternPeriod(Figure):
    start: str


class SlotValue(TypedDict):
    value: str
    count: int
    interval: Interval


class SlotQuantile(TypedDict):
    q: float
    value: float
    #: An end that cannot be bounded is null.
    interval: tuple[float | None, float | None]
    exact: bool


class Values(TypedDict):
    top_values: list[SlotValue]
    #: Null where only a sample of the lines is known.
    distinct: int | None
    distinct_interval: Interval
    unit: NotRequired[str | None]
    quantiles: NotRequired[list[SlotQuantile]]


class Slot(Values):
    name: str | None
    #: Why it has no values.
    withheld: NotRequired[str]


class Searched(TypedDict):
    patterns: int
    values: int
    events: int
    complete: bool
    summary: str


class Pattern(Figure):
    id: str
    template: str
    first_seen: Seen
    last_seen: Seen
    seen_exact: bool
    example: str
    key: Record
    aliases: list[str]
    slots: list[Slot]
    origins: dict[str, Values]
    periods: NotRequired[list[PatternPeriod]]
    examples: NotRequired[list[Record]]
    top_values: NotRequired[dict[str, list[TopValue]]]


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
    searched: NotRequired[Searched]
