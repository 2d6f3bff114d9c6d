"""The JSON of counts."""

from typing import Any

from typing_extensions import TypedDict

from ..schema import CountInterval, Interval, Ranged, Record


class Figure(TypedDict):
    count: int
    exact: bool
    interval: CountInterval


class Count(Figure):
    key: Record
    start: str | None
    weight: float
    weight_interval: CountInterval


class Counts(Ranged):
    counts: list[Count]
    warnings: list[str]


class TopValue(TypedDict):
    value: Any
    share: float
    share_interval: Interval
    reliable: bool
    telling: bool
