"""Running moments, from which standard scaling gets its units."""

from dataclasses import dataclass

import numpy as np

from .._types import Array, Floats
from ..kernels.rows import add_offsets, add_squares


@dataclass(frozen=True)
class Moments:
    weight: float
    mean: Floats
    #: The weighted sum of squares about the mean.
    squares: Floats

    @classmethod
    def of(cls, points: Array, weights: Floats) -> "Moments":
        width = points.shape[1]
        first, sums, squares = points[:1].astype(float), np.zeros((1, width + 1)), np.zeros(width)
        add_offsets(points, weights, np.zeros(len(points), np.int32), np.ones(1, bool), first, sums)
        mean = first[0] + sums[0, :-1] / sums[0, -1]
        add_squares(points, weights, mean, squares)
        return cls(float(sums[0, -1]), mean, squares)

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
