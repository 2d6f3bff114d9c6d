"""Metrics by name."""

from collections.abc import Callable
from typing import Any, TypeAlias

from ..errors import UsageError
from .base import Space
from .custom import Custom
from .text import Levenshtein, Tokens
from .vectors import Cosine, Euclidean, Haversine, Manhattan

Metric: TypeAlias = str | Callable[[Any, Any], float]

_SPACES: dict[str, Callable[[], Space]] = {
    space.name: space for space in (Euclidean, Manhattan, Cosine, Haversine, Levenshtein, Tokens)
}


def space_for(metric: Metric) -> Space:
    if callable(metric):
        return Custom(metric)
    if not isinstance(metric, str) or metric not in _SPACES:
        raise UsageError(f"unknown metric {metric!r}: choose from {', '.join(_SPACES)}")
    return _SPACES[metric]()
