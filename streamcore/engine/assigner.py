"""What it takes to label new events: small, and free of the stored ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..query.anomaly import Oddness
from ..query.fit import Fit
from ..records.arrays import refuse_invalid
from ..records.schema import Schema
from ..records.streams import as_stream
from ..spaces.base import Space
from .points import read_points

#: The share of the fitted events that are odd enough to be given a reason.
_EXPLAINED = 0.1


class Assignment(NamedTuple):
    cluster: Integers
    distance: Floats
    #: The distance, in multiples of the cluster's mean distance.
    outlier_score: Floats


@dataclass(frozen=True)
class Assigner:
    space: Space
    schema: Schema
    centres: Array
    ids: Integers
    radii: Floats
    features: list[str]
    #: Where anomaly scores are wanted.
    oddness: Oddness | None = None

    @classmethod
    def of(cls, fit: Fit, ids: Integers, schema: Schema, features: list[str]) -> "Assigner":
        radii, order = fit.radii, fit.precedence
        # A cluster of equal events has no spread of its own, so it borrows the others'.
        usual = float(np.average(fit.distances, weights=fit.selection.events.weights)) or 1.0
        radii = np.where(radii > 1e-9 * usual, radii, usual)
        return cls(fit.space, schema, fit.centres[order], ids[order], radii[order], features)

    def points(self, data: Any) -> Array:
        """Events in any form that `Summary.add` takes, as checked points."""
        if (batches := as_stream(data, self.space.name == "callable")) is not None:
            return np.concatenate([self.centres[:0], *filter(len, map(self.points, batches))])
        points, _, faults = read_points(data, self.schema, self.space, self.centres)
        faults.refuse()
        if len(points):
            refuse_invalid(points, self.space)
        return points

    def assign(self, points: Array) -> Assignment:
        if not len(points):
            return Assignment(self.ids[:0], np.empty(0), np.empty(0))
        labels, distances = self.space.nearest(points, self.centres)
        return Assignment(self.ids[labels], distances, distances / self.radii[labels])

    def columns(self, points: Array) -> dict[str, Array]:
        """An assignment's, and with `oddness`, `anomaly_score` and `anomaly_reason`."""
        columns = self.assign(points)._asdict()
        if self.oddness is None:
            return columns
        scores, codes = self.oddness.score(self.space, points)
        is_odd = scores > self.oddness.threshold(_EXPLAINED)
        reasons = np.full(len(points), None, object)
        if self.space.name in ("euclidean", "manhattan", "cosine") and not self.schema.is_projected:
            reasons[is_odd] = list(map(self._reason, codes[is_odd].tolist()))
        return columns | {"anomaly_score": scores, "anomaly_reason": reasons}

    def _reason(self, codes: list[int]) -> str:
        names = ((code, self.features[abs(code) - 1]) for code in codes if code)
        said = (
            self._joint.get(name) or f"{'high' if code > 0 else 'low'} {name}"
            for code, name in names
        )
        return ", ".join(dict.fromkeys(said))

    @cached_property
    def _joint(self) -> dict[str, str]:
        """The coordinates of a hashed category or of a circle mean nothing one by one."""
        joint = (f for f in self.schema.axes if f.kind in ("onehot", "circle") and not f.values)
        return {name: f"rare {feature.field}" for feature in joint for name in feature.names}
