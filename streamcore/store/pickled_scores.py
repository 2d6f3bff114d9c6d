"""What the pickle of a range's result holds of the stream, so that its oddest events stay so."""

from collections.abc import Callable
from typing import Any

from ..questions.anomalies.oddness import Oddness
from ..questions.anomalies.segments import Segments
from ..questions.clusters.answer import Answer

_ODDNESS = "anchors", "shares", "origin", "units", "usual", "tails"
_SEGMENTS = "axes", "middles", "units", "shares", "reaches", "discounts", "edge"


def plain_scores(answer: Answer) -> dict[str, Any] | None:
    if answer.against_stream is None or (oddness := answer.own_scorer.oddness) is None:
        return None
    own = oddness.segments
    segments = None if own is None else {name: getattr(own, name) for name in _SEGMENTS}
    return {name: getattr(oddness, name) for name in _ODDNESS} | {"segments": segments}


def scores_from(plain: dict[str, Any] | None) -> Callable[[], Oddness] | None:
    if plain is None:
        return None
    segments = None if plain["segments"] is None else Segments(**plain["segments"])
    oddness = Oddness(**{name: plain[name] for name in _ODDNESS}, segments=segments)
    return lambda: oddness
