"""The JSON of patterns."""

from typing import NotRequired

from ..counts.schema import Figure, TopValue
from ..schema import Ranged, Record, Seen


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
