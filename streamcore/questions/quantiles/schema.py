"""The JSON of quantiles."""

from typing_extensions import TypedDict

from ..schema import Ranged, Record


class Quantile(TypedDict):
    key: Record
    start: str | None
    q: float
    #: None where it is withheld.
    value: float | None
    #: An end is None where the sample cannot bound it.
    interval: tuple[float | None, float | None]
    exact: bool


class Quantiles(Ranged):
    quantiles: list[Quantile]
    warnings: list[str]
