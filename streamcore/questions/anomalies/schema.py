"""The JSON of labelled and scored events."""

from typing import NotRequired

from typing_extensions import TypedDict

from ..schema import Record


class Assignment(TypedDict):
    cluster: int
    distance: float
    outlier_score: float
    anomaly_score: NotRequired[float]
    anomaly_reason: NotRequired[str | None]


class Assignments(TypedDict):
    assignments: list[Assignment]
    warnings: list[str]


class OddEvent(Assignment):
    event: Record
