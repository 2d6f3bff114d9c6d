"""The quantiles and the means of weighted events' numeric fields, many fields at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._types import Floats, Integers
from ...records.columns import own_fields
from ...records.schema import Schema
from ...sketch.stored import StoredEvents
from ..quantiles.ranked import Ranked

_QUANTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
_LEVELS = np.array(list(_QUANTILES.values()))[:, None]
_MOST_DESCRIBED = 64
_DISTINCT_DEVIATIONS = 0.5
_TOP = 3


class Spread(NamedTuple):
    mean: float
    median: float
    deviation: float


class Numbers:
    """`values` has a row for each field, with NaN for a gap. A field with no value is left out."""

    def __init__(self, names: list[str], values: Floats, weights: Floats) -> None:
        self._names, self._values, self._weights = names, values, weights
        self._parts = list(_observed(names, values, weights))

    @classmethod
    def of(cls, events: StoredEvents, schema: Schema) -> "Numbers":
        fields = _numeric_fields(events, schema)
        values = np.array(list(fields.values())).reshape(len(fields), len(events))
        return cls(list(fields), values, events.weights)

    def among(self, members: Integers) -> "Numbers":
        return Numbers(self._names, self._values.take(members, axis=1), self._weights[members])

    @cached_property
    def quantiles(self) -> dict[str, dict[str, float]]:
        found = {}
        for names, values, weights in self._parts:
            order, sizes = values.argsort(), np.full(len(names), len(weights))
            ordered = values[np.arange(len(names))[:, None], order]
            ranked = Ranked(ordered.ravel(), weights.take(order.ravel()), sizes)
            for name, own in zip(names, ranked.quantiles(_LEVELS).T.tolist(), strict=True):
                found[name] = dict(zip(_QUANTILES, own, strict=True))
        return {name: found[name] for name in self._names if name in found}

    def spreads(self) -> dict[str, Spread]:
        found, quantiles = {}, self.quantiles
        for names, values, weights in self._parts:
            means = _means(values - values[:, :1], weights) + values[:, 0]
            variances = _means((values - means[:, None]) ** 2, weights)
            for name, mean, variance in zip(names, means.tolist(), variances.tolist(), strict=True):
                found[name] = Spread(mean, quantiles[name]["p50"], variance**0.5)
        return found

    def distinctive(self, overall: dict[str, Spread]) -> list[dict[str, Any]]:
        """The fields whose mean here is farthest from everyone's, in standard deviations.

        An incident drags that mean away from every ordinary cluster. So a field is `telling` only
        if it lies on the same side of everyone's median too: far from it, or for nine events in ten.
        """
        found = {}
        for names, values, weights in self._parts:
            for name, own in zip(names, _means(values, weights).tolist(), strict=True):
                mean, median, deviation = overall[name]
                if deviation > 0 and abs(shift := (own - mean) / deviation) >= _DISTINCT_DEVIATIONS:
                    way, nearer_end = (1, "p10") if shift > 0 else (-1, "p90")
                    is_far = way * (own - median) >= _DISTINCT_DEVIATIONS * deviation
                    is_apart = way * (self.quantiles[name][nearer_end] - median) > 0
                    found[name] = {"feature": name, "z": shift, "telling": is_far or is_apart}
        traits: list[dict[str, Any]] = [found[name] for name in self._names if name in found]
        return sorted(traits, key=lambda trait: -abs(trait["z"]))[:_TOP]


def _numeric_fields(events: StoredEvents, schema: Schema) -> dict[str, Floats]:
    if events.points.ndim == 1:
        return {}
    width = events.points.shape[1]
    if width > _MOST_DESCRIBED and len(schema.axes) in (0, width):
        return {}  # Pixels or an embedding: no single column tells much.
    circles = {feature.field for feature in schema.axes if feature.circle}
    columns = (pair for pair in own_fields(events, schema).items() if pair[0] not in circles)
    return {
        name: column.to_numpy(zero_copy_only=False)
        for name, column in columns
        if column.type == pa.float64()
    }


def _observed(
    names: list[str], values: Floats, weights: Floats
) -> Iterator[tuple[list[str], Floats, Floats]]:
    """All the fields together, if none has a gap. Or else each alone, without its gaps."""
    are_gaps = np.isnan(values)
    if names and not np.count_nonzero(are_gaps):
        yield names, values, weights
        return
    for name, own, are_seen in zip(names, values, ~are_gaps, strict=True):
        if are_seen.any():
            yield [name], own[are_seen][None], weights[are_seen]


def _means(values: Floats, weights: Floats) -> Floats:
    """`np.average` takes longer over its checks than over a small cluster."""
    means: Floats = (values * weights).sum(axis=1) / weights.sum()
    return means
