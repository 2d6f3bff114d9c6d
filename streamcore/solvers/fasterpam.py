"""Weighted FasterPAM. A weight multiplies the distance of the event that is served."""

import math
from collections.abc import Callable

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.abandon import stop_if_abandoned
from ..kernels.swaps import rank_all, try_swaps
from ..sketch.cells import draw
from ..spaces.base import BLOCK_DISTANCES, Space

_MOST_CACHED = 8_000_000
_MOST_PASSES = 30


class Distances:
    """Distances among points: all of them held if they are few, else computed as asked for."""

    def __init__(self, space: Space, points: Array, *, hold: bool = True) -> None:
        self.rows: Callable[[Integers], Floats] = lambda rows: space.distances(points, points[rows])
        if hold and len(points) ** 2 <= _MOST_CACHED:
            self.rows = np.ascontiguousarray(space.within(points)).__getitem__


class Medoids:
    """A set of medoids that swaps improve in place."""

    def __init__(self, distances: Distances, weights: Floats, rows: Integers) -> None:
        self._distances, self._weights, self.rows = distances, weights, np.array(rows, np.int64)
        self._to_medoids = np.array(distances.rows(self.rows), order="C")
        self._ranks, self._gaps = np.empty((2, len(weights)), np.int32), np.empty((2, len(weights)))
        rank_all(self._to_medoids, self._ranks, self._gaps)

    @property
    def labels(self) -> Integers:
        return np.asarray(self._ranks[0])

    @property
    def gaps(self) -> Floats:
        return np.asarray(self._gaps[0])

    @property
    def cost(self) -> float:
        return float((self._weights * self.gaps).sum())

    def least_useful(self) -> int:
        regret = self._weights * (self._gaps[1] - self.gaps)
        return int(np.bincount(self.labels, regret, len(self.rows)).argmin())

    def sweep(self, candidates: Integers) -> int:
        """Try each candidate once. Returns the number of swaps."""
        step = max(4, BLOCK_DISTANCES // 8 // len(self._weights))
        blocks = (candidates[start : start + step] for start in range(0, len(candidates), step))
        return sum(self._try(block) for block in blocks)

    def converge(self, rng: np.random.Generator) -> "Medoids":
        """Swap until no point can improve on any medoid."""
        candidates = rng.permutation(len(self._weights))
        for _ in range(_MOST_PASSES):
            if not self.sweep(candidates):
                break
        return self

    def _try(self, candidates: Integers) -> int:
        stop_if_abandoned()
        block = np.ascontiguousarray(self._distances.rows(candidates))
        if len(self.rows) > 1:
            state = self.rows, self._to_medoids, self._ranks, self._gaps
            return try_swaps(block, candidates, self._weights, *state)
        costs = np.einsum("ij,j->i", block, self._weights)
        if costs.min() >= self.cost * (1 - 1e-12):
            return 0
        self.rows[0], self._gaps[0] = candidates[costs.argmin()], block[costs.argmin()]
        return 1


def seed_medoids(
    distances: Distances, weights: Floats, k: int, rng: np.random.Generator
) -> Integers:
    """Greedy D¹ seeding. There are fewer than k medoids if the distinct points run out."""
    chosen, gaps = [], np.ones(len(weights))
    for index in range(k):
        if not len(trials := draw(weights, gaps, 2 + int(math.log(k)), rng)):
            break
        outcomes = np.minimum(distances.rows(trials), gaps if index else np.inf)
        best = int(np.einsum("ij,j->i", outcomes, weights).argmin())
        chosen.append(trials[best])
        gaps = outcomes[best]
        gaps[trials[best]] = 0
    return np.array(chosen)
