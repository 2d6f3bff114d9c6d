"""Metrics over vectors.

Each is an embedding, the squared Euclidean or Manhattan gap there, and an increasing function of
that gap. So all four share one set of kernels.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..errors import DataError
from ..kernels.distances import assign_rows, seed_tiles
from ..kernels.lanes import ABSOLUTE, LANE_BYTES, SQUARES
from ..kernels.rows import scale_to_unit
from ..kernels.threads import split_range
from .base import Finder, Space
from .levels import Levels, are_many
from .shortcut import assign_by_shortcut, sketch_for_seeding
from .tiles import Tiles, suits_float32

EARTH_RADIUS_KM = 6371.0088
# Fewer points do not repay arranging the centres.
_WORTH_LEVELS = 256


@dataclass(frozen=True, eq=False)
class VectorSpace(Space):
    units: Floats | None = None
    threads: int = 1
    _form: ClassVar[bool | None] = SQUARES
    #: Whether `embed` gives other values than the points' own.
    embeds: ClassVar[bool] = False

    def embed(self, points: Array) -> Array:
        """C-ordered rows between which the kernels' gap, after `units`, orders as this metric."""
        return points if points.flags.carray else np.array(points, order="C")

    def embed_sparingly(self, points: Array) -> Array:
        """With no copy, if the points are as good as their embedding. They may take gigabytes."""
        return self.embed(points)

    def from_gaps(self, gaps: Floats) -> Floats:
        """Turn the kernels' gaps into distances, in place."""
        return gaps

    def tuned(self, *, units: Floats | None = None, threads: int = 1) -> "VectorSpace":
        return replace(self, units=units, threads=threads)

    def units_for(self, rows: Array) -> Floats:
        return np.ones(rows.shape[1]) if self.units is None else self.units

    def distances(self, points: Array, centres: Array) -> Floats:
        rows, centres = self.embed(points), self.embed(centres)
        origin, units = np.zeros(rows.shape[1]), self.units_for(rows)
        tiles = Tiles(rows, origin, units, np.float64, self.threads)
        return self.from_gaps(tiles.gaps(centres * units, self._form))

    def nearest(self, points: Array, centres: Array) -> tuple[Integers, Floats]:
        if self._suits_levels(centres) and len(points) >= _WORTH_LEVELS:
            return self.by_levels(centres)(points)
        rows, centres = self.embed(points), self.embed(centres)
        labels, gaps = self._assign(rows, np.zeros(rows.shape[1]), centres * self.units_for(rows))
        return labels, self.from_gaps(gaps)

    def finder(self, centres: Array) -> Finder:
        return self.by_levels(centres) if self._suits_levels(centres) else super().finder(centres)

    def by_levels(self, centres: Array) -> "partial[tuple[Integers, Floats]]":
        """A finder that also takes guesses at the labels. Not for the Manhattan distance."""
        embedded = self.embed(centres)
        return partial(self._find, Levels(embedded, self.units_for(embedded), self.threads))

    def _find(
        self, levels: Levels, points: Array, guesses: Integers | None = None
    ) -> tuple[Integers, Floats]:
        labels, gaps = levels.nearest(points, self.embed, guesses)
        return labels, self.from_gaps(gaps)

    def near(self, points: Array, weights: Floats, centres: Array) -> tuple[Integers, Floats]:
        rows, given, centres = self.embed(points), centres, self.embed(centres)
        if self._form is SQUARES and (
            found := assign_by_shortcut(rows, weights, centres, self.units_for(rows), self.threads)
        ):
            return found[0], self.from_gaps(found[1])
        origin = centres[0].astype(np.float64)
        shifted = (centres - origin) * self.units_for(rows)
        squares = np.einsum("ij,ij->i", shifted, shifted)
        with np.errstate(over="ignore"):
            labels, gaps = self._assign(rows, origin, shifted.astype(np.float32))
            cost = float(np.einsum("i,i", weights, gaps * gaps if self._form else gaps))
        weight, reach = float(weights.sum()), float(squares.max())
        # The bound by the farthest centre usually settles it, and saves a pass over the points.
        if not (
            suits_float32(weight, cost, weight * reach, reach)
            or suits_float32(weight, cost, float(np.einsum("i,i", weights, squares[labels])), reach)
        ):
            return self.nearest(points, given)
        return labels, self.from_gaps(gaps)

    def seed(self, points: Array, uniforms: Floats) -> Integers:
        return self.seed_with_far_groups(points, uniforms, len(uniforms), 0.0)

    def seed_with_far_groups(
        self, points: Array, uniforms: Floats, sure: int, reach: float
    ) -> Integers:
        """So many `sure` seeds, and then those that have a neighbour within `reach` times their gap."""
        rows = self.embed(points)
        units = self.units_for(rows)
        if self._form is SQUARES:
            rows, units = sketch_for_seeding(rows, units, sure)
        tiles = Tiles(rows, np.zeros(rows.shape[1]), units, np.float64).data
        chosen = np.empty(len(uniforms), np.int64)
        return chosen[: seed_tiles(tiles, len(rows), self._form, uniforms, sure, reach, chosen)]

    def _suits_levels(self, centres: Array) -> bool:
        return self._form is SQUARES and are_many(*centres.shape)

    def _assign(self, rows: Array, origin: Floats, centres: Array) -> tuple[Integers, Floats]:
        count, units = len(rows), self.units_for(rows)
        lanes = LANE_BYTES // centres.itemsize
        tiles = -(-count // lanes)
        labels, gaps = np.empty(tiles * lanes, np.int32), np.empty(tiles * lanes)

        def run(start: int, stop: int) -> None:
            part = slice(start * lanes, stop * lanes)
            assign_rows(rows[part], origin, units, centres, self._form, labels[part], gaps[part])

        split_range(run, tiles, count * centres.size, self.threads)
        return labels[:count], gaps[:count]


class Euclidean(VectorSpace):
    name = "euclidean"
    has_mean = True

    def from_gaps(self, gaps: Floats) -> Floats:
        return np.sqrt(gaps, out=gaps)


class Manhattan(VectorSpace):
    name = "manhattan"
    _form = ABSOLUTE


class Cosine(VectorSpace):
    """1 - cos, which is half the squared distance between unit vectors."""

    name = "cosine"
    embeds = True
    has_mean = True

    def embed(self, points: Array) -> Array:
        units = np.empty(points.shape, points.dtype)
        if scale_to_unit(np.require(points, requirements=["C", "A"]), units):
            return units
        return self.embed(points / np.abs(points).max(axis=1, keepdims=True))

    def embed_sparingly(self, points: Array) -> Array:
        are_units = np.abs(np.einsum("ij,ij->i", points, points) - 1).max() < 1e-5
        return super().embed(points) if are_units else self.embed(points)

    def from_gaps(self, gaps: Floats) -> Floats:
        return np.multiply(gaps, 0.5, out=gaps)

    def faults(self, points: Array) -> list[tuple[Mask, str]]:
        return [(~np.asarray(points.any(axis=1)), "a zero vector has no cosine distance")]


class Haversine(VectorSpace):
    """Kilometres along the Earth from (latitude, longitude) in degrees, by way of the chord."""

    name = "haversine"
    embeds = True

    def embed(self, points: Array) -> Array:
        latitude, longitude = np.radians(points, dtype=np.float64).T
        ring = np.cos(latitude)
        return np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        )

    def from_gaps(self, gaps: Floats) -> Floats:
        half_angle = np.arcsin(np.minimum(np.sqrt(gaps) / 2, 1))
        return np.multiply(half_angle, 2 * EARTH_RADIUS_KM, out=gaps)

    def faults(self, points: Array) -> list[tuple[Mask, str]]:
        return [
            (np.abs(points[:, 0]) > 90, "the latitude (the first feature) is outside -90 to 90"),
            (np.abs(points[:, 1]) > 360, "the longitude is outside -360 to 360"),
        ]

    def check_width(self, width: int) -> None:
        if width != 2:
            raise DataError(f"haversine takes two features, latitude then longitude, not {width}")
