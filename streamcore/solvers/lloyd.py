"""Weighted Lloyd iterations and greedy k-means++ (Arthur and Vassilvitskii 2007)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.rows import add_offsets
from ..sketch.cells import draw
from ..sketch.grid import sums
from ..spaces.tiles import Tiles

MOST_ITERATIONS = 200
# Below this many coordinates among the centres, a full pass is quicker than the bookkeeping.
_WORTH_UPDATING = 1024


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
        self.rows, self.weights, self.units, self.is_spherical = rows, weights, units, spherical
        self.threads = threads
        # float32 needs an origin among the points. float64 is exact about zero.
        self._origin = np.zeros(rows.shape[1]) if dtype is np.float64 else typical_row(rows)
        self._tiled = functools.partial(
            Tiles, origin=self._origin, units=units, dtype=dtype, threads=threads
        )

    @functools.cached_property
    def tiles(self) -> Tiles:
        return self._tiled(self.rows)

    def gaps(self, centres: Array) -> Floats:
        return self.tiles.gaps(self.place(centres))

    def runner_up(self, centres: Floats) -> Floats:
        return self.tiles.runner_up(self.place(centres))

    def neighbour(self, centres: Floats, centre: int) -> int:
        """The centre that is nearest to this one."""
        gaps = np.square((centres - centres[centre]) * self.units).sum(axis=1)
        gaps[centre] = np.inf
        return int(gaps.argmin())

    def cluster_costs(self, partition: Partition) -> Floats:
        return sums(partition.labels, self.weights * partition.gaps, len(partition.centres))

    def assign(self, centres: Floats, known: Partition | None = None) -> Partition:
        """`known` saves the work on the centres that it shares with these."""
        found = None
        if known is not None and centres.size >= _WORTH_UPDATING:
            found = self._update(centres, known)
        labels, gaps = found or self._nearest(centres)
        return Partition(centres, labels, gaps, float(np.einsum("i,i", self.weights, gaps)))

    def _update(self, centres: Floats, known: Partition) -> tuple[Integers, Floats] | None:
        """No old centre is nearer than a point's known gap. So only the new ones need a look,
        unless the point's own has gone and none of the new is as near."""
        places = {centre.tobytes(): place for place, centre in enumerate(centres)}
        kept = np.array([places.get(centre.tobytes(), -1) for centre in known.centres], np.int32)
        new = np.setdiff1d(np.arange(len(centres)), kept)
        if len(new) > len(centres) // 3:
            return None
        labels, gaps = kept[known.labels], known.gaps.copy()
        if len(new):
            rivals, rival_gaps = self._nearest(centres[new])
            won = np.flatnonzero(rival_gaps < gaps)
            labels[won], gaps[won] = new[rivals[won]], rival_gaps[won]
        lost = np.flatnonzero(labels < 0)
        for start in range(0, len(lost), step := 2**22 // centres.shape[1] + 1):
            block = lost[start : start + step]
            labels[block], gaps[block] = self._nearest(centres, block)
        return labels, gaps

    def _nearest(self, centres: Floats, rows: Integers | None = None) -> tuple[Integers, Floats]:
        tiles = self.tiles if rows is None else self._tiled(self.rows[rows])
        return tiles.nearest(self.place(centres))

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

    def descend(
        self,
        centres: Floats,
        tolerance: float,
        known: Partition | None = None,
        rival: float = np.inf,
    ) -> Partition:
        """Iterate until a step gains less than `tolerance`, or has no hope of beating `rival`."""
        partition, stale = self.assign(centres, known), np.ones(len(centres), bool)
        for _ in range(MOST_ITERATIONS):
            moved = self.assign(self.means(partition, stale), partition)
            changed = np.flatnonzero(moved.labels != partition.labels)
            stale[:] = False
            stale[moved.labels[changed]] = stale[partition.labels[changed]] = True
            gain, partition = partition.cost - moved.cost, moved
            if not len(changed) or gain <= tolerance * moved.cost or moved.cost - 20 * gain > rival:
                break
        return partition

    def means(self, partition: Partition, stale: Array) -> Floats:
        centres = partition.centres.copy()
        totals = np.zeros((len(centres), centres.shape[1] + 1))
        add_offsets(self.rows, self.weights, partition.labels, stale, centres, totals)
        filled = totals[:, -1] > 0
        centres[filled] += totals[filled, :-1] / totals[filled, -1:]
        if self.is_spherical:
            norms = np.linalg.norm(centres, axis=1, keepdims=True)
            centres = np.divide(centres, norms, out=partition.centres.copy(), where=norms > 1e-12)
        if centres.size >= _WORTH_UPDATING and stale.all():
            # A centre that moves by rounding alone would count as new in `_update`.
            steps = np.square((centres - partition.centres) * self.units).sum(axis=1)
            settled = steps * totals[:, -1] <= 1e-20 * self.cluster_costs(partition)
            centres[settled] = partition.centres[settled]
        if len(empty := np.flatnonzero(stale & ~filled)):
            costliest = np.argsort(-self.weights * partition.gaps, kind="stable")[: len(empty)]
            centres[empty[: len(costliest)]] = self.rows[costliest]
        return centres

    def place(self, centres: Array) -> Floats:
        return (centres - self._origin) * self.units

    def unplace(self, placed: Array) -> Floats:
        return np.asarray(placed / self.units + self._origin)


def typical_row(rows: Array) -> Floats:
    """The median of a few. `np.median` would take five times as long."""
    few = np.sort(rows[:: len(rows) // 64 + 1], axis=0)
    return np.asarray((few[(len(few) - 1) // 2] + few[len(few) // 2]) / 2, np.float64)
