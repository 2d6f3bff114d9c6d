"""A metric that is the user's own function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import Array, Floats
from ..errors import DataError
from .base import Space

_LARGEST_DISTANCE = 1e100


class Custom(Space):
    """`function(a, b)` must be symmetric, and zero for an event and itself."""

    name = "callable"
    affordable = 1_000_000

    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        self.function = function

    def distances(self, points: Array, centres: Array) -> Floats:
        events = _guarded(points)
        rows = [self._from(centre, events) for centre in _guarded(centres)]
        return np.array(rows).reshape(len(centres), len(points))

    def within(self, points: Array) -> Floats:
        events, matrix = _guarded(points), np.zeros((len(points), len(points)))
        for row, event in enumerate(events):
            matrix[row, :row] = self._from(event, events[:row])
        return matrix + matrix.T

    def _from(self, centre: Any, events: list[Any]) -> list[float]:
        distances, function = [], self.function
        for event in events:
            try:
                distance = float(function(event, centre))
            except Exception as error:
                raise _failure(f"raised {type(error).__name__}: {error}", event, centre) from error
            if not 0 <= distance <= _LARGEST_DISTANCE:
                spelt = "NaN" if math.isnan(distance) else distance
                raise _failure(f"returned {spelt}, not a non-negative distance", event, centre)
            distances.append(distance)
        return distances


def _guarded(points: Array) -> list[Any]:
    """The events one by one, as views that the function cannot write through."""
    view = points.view()
    view.flags.writeable = False
    return list(view)


def _failure(what: str, first: Any, second: Any) -> DataError:
    return DataError(f"the metric {what}, for {repr(first)[:80]} and {repr(second)[:80]}")
