"""Weighted Lloyd iterations and greedy k-means++ (Arthur and Vassilvitskii 2007)."""

import math
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..coreset.cells import draw
from ..kernels.rows import add_offsets
from ..spaces.tiles import Tiles

_MOST_ITERATIONS = 200


class Partition(NamedTuple):
    #: In the points' own coordinates.
    centres: Floats
    labels: Integers
    #: Each point's squared distance to its centre, after scaling.
    gaps: Floats
    cost: float


class Problem:
    """Weighted points, ready for many passes in `dtype`."""

    def __init__(
        self,
        rows: Array,
        weights: Floats,
        units: Floats,
        dtype: type,
        spherical: bool,
        threads: int,
    ) -> None:
        self.rows, self.weights, self._units, self._spherical = rows, weights, units, spherical
        # float32 needs an origin among the points. float64 is exact about zero.
        self._origin = np.zeros(rows.shape[1]) if dtype is np.float64 else typical_row(rows)
        self._tiles = Tiles(rows, self._origin, units, dtype, threads)

    def gaps(self, centres: Array) -> Floats:
        return self._tiles.gaps(self._place(centres))

    def runner_up(self, centres: Floats) -> Floats:
        return self._tiles.runner_up(self._place(centres))

    def neighbour(self, centres: Floats, centre: int) -> int:
        """The centre that is nearest to this one."""
        gaps = np.square((centres - centres[centre]) * self._units).sum(axis=1)
        gaps[centre] = np.inf
        return int(gaps.argmin())

    def assign(self, centres: Floats) -> Partition:
        labels, gaps = self._tiles.nearest(self._place(centres))
        return Partition(centres, labels, gaps, float(np.einsum("i,i", self.weights, gaps)))

    def seed(self, k: int, rng: np.random.Generator) -> Floats:
        """Greedy k-means++. There are fewer than k centres if the points run out."""
        chosen, gaps = [], np.ones(len(self.rows))
        for index in range(k):
            trials = draw(self.weights, gaps, 2 + int(math.log(k)) if index else 1, rng)
            if not len(trials):
                break
            outcomes = self.gaps(self.rows[trials])
            if index:
                np.minimum(outcomes, gaps, out=outcomes)
            best = int(np.argmin(np.einsum("ij,j->i", outcomes, self.weights)))
            chosen.append(trials[best])
            gaps = outcomes[best]
        return self.rows[chosen].astype(np.float64)

    def descend(self, centres: Floats, tolerance: float, rival: float = np.inf) -> Partition:
        """Iterate until a step gains less than `tolerance`, or has no hope of beating `rival`."""
        partition, stale = self.assign(centres), np.ones(len(centres), bool)
        for _ in range(_MOST_ITERATIONS):
            moved = self.assign(self._means(partition, stale))
            changed = np.flatnonzero(moved.labels != partition.labels)
            stale[:] = False
            stale[moved.labels[changed]] = stale[partition.labels[changed]] = True
            gain, partition = partition.cost - moved.cost, moved
            if not len(changed) or gain <= tolerance * moved.cost or moved.cost - 20 * gain > rival:
                break
        return partition

    def _means(self, partition: Partition, stale: Array) -> Floats:
        centres = partition.centres.copy()
        sums = np.zeros((len(centres), centres.shape[1] + 1))
        add_offsets(self.rows, self.weights, partition.labels, stale, centres, sums)
        filled = sums[:, -1] > 0
        centres[filled] += sums[filled, :-1] / sums[filled, -1:]
        if self._spherical:
            norms = np.linalg.norm(centres, axis=1, keepdims=True)
            centres = np.divide(centres, norms, out=partition.centres.copy(), where=norms > 1e-12)
        if len(empty := np.flatnonzero(stale & ~filled)):
            costliest = np.argsort(-self.weights * partition.gaps, kind="stable")[: len(empty)]
            centres[empty[: len(costliest)]] = self.rows[costliest]
        return centres

    def _place(self, centres: Array) -> Floats:
        return (centres - self._origin) * self._units


def typical_row(rows: Array) -> Floats:
    return np.asarray(np.median(rows[:: len(rows) // 64 + 1], axis=0), np.float64)
