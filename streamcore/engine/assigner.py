"""What it takes to label new events: small, and free of the stored ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..query.fit import Fit
from ..records.arrays import refuse_invalid
from ..records.schema import Schema
from ..spaces.base import Space
from .arguments import read_points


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

    @classmethod
    def of(cls, fit: Fit, ids: Integers, schema: Schema) -> "Assigner":
        radii, order = fit.radii, fit.precedence
        # A cluster of equal events has no spread of its own, so it borrows the others'.
        usual = float(np.average(fit.distances, weights=fit.selection.events.weights)) or 1.0
        radii = np.where(radii > 1e-9 * usual, radii, usual)
        return cls(fit.space, schema, fit.centres[order], ids[order], radii[order])

    def points(self, data: Any) -> Array:
        """Events in any form that `Summary.add` takes, as checked points."""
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
