"""Running moments, from which standard scaling gets its units."""

from dataclasses import dataclass

import numpy as np

from .._types import Array, Floats
from ..kernels.rows import add_moments


@dataclass(frozen=True)
class Moments:
    weight: float
    mean: Floats
    #: The weighted sum of squares about the mean.
    squares: Floats

    @classmethod
    def of(cls, points: Array, weights: Floats, known: "Moments | None" = None) -> "Moments":
        """Of the `known` points, and then these. `weights` may be one value for all."""
        known = known or cls(0.0, *np.zeros((2, points.shape[1])))
        mean, squares = known.mean.copy(), known.squares.copy()
        return cls(add_moments(points, weights, known.weight, mean, squares), mean, squares)

    def plus(self, other: "Moments | None") -> "Moments":
        """The moments of both sets together (Chan, Golub and LeVeque 1979)."""
        if other is None:
            return self
        weight, shift = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        between = shift**2 * (self.weight * share)
        return Moments(weight, self.mean + shift * share, self.squares + other.squares + between)

    def deviations(self) -> Floats:
        return np.asarray(np.sqrt(self.squares / self.weight))

    def units(self) -> Floats:
        """One over each column's standard deviation; 1 for a constant column."""
        deviation = self.deviations()
        return 1 / np.where(deviation > 1e-100, deviation, 1.0)
