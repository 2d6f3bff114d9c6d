"""The JSON of counts."""

from typing import Any

from typing_extensions import TypedDict

from ..schema import Interval, Ranged, Record


class Figure(TypedDict):
    count: int
    exact: bool
    interval: Interval


class Count(Figure):
    key: Record
    start: str | None
    weight: float
    weight_interval: Interval


class Counts(Ranged):
    counts: list[Count]
    warnings: list[str]


class TopValue(TypedDict):
    value: Any
    share: float
    share_interval: Interval
    reliable: bool
    telling: bool
