"""What the JSON of every question has in common. The `schema.py` of each gives `/openapi.json`."""

from typing import Any, TypeAlias

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

#: A 90% interval. Its ends are equal where the figure is exact.
Interval: TypeAlias = tuple[float, float]
#: It has no upper end while a shard is missing or behind.
CountInterval: TypeAlias = tuple[float, float | None]


Record: TypeAlias = dict[str, Any]


#: A time; or, where events have none, an event's number.
Seen: TypeAlias = str | int


class Ranged(TypedDict, total=False):
    """Where a chart would need them, as under `every=auto`: the period, and the part of the range that the stream has."""

    every: str | None
    since: str
    until: str
