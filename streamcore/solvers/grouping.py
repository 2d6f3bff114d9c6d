"""Weighted rows in many clusters, which the steps of `many_centres.py` change in place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.rows import add_offsets
from ..kernels.sharing import in_blocks
from ..sketch.grid import sums
from ..spaces.levels import Levels
from .alternate import sorted_by_label

# A block of clusters has about so many of the rows' values.
_BLOCK_VALUES = 2**18


@dataclass(eq=False, kw_only=True)
class Clusters:
    centres: Array
    #: Each cluster's weight; or on a sphere, the length of its rows' weighted sum.
    masses: Floats
    #: In the centres' type, and such that their spread is near 1.
    units: Array
    threads: int
    #: The cost includes this times the square of each mass, which evens them out.
    evenness: float = 0.0

    def __len__(self) -> int:
        return len(self.centres)


@dataclass(eq=False, kw_only=True)
class Grouping(Clusters):
    """With their rows, which have the centres' type."""

    rows: Array
    #: Their mean is 1.
    weights: Floats
    labels: Integers
    #: Each row's squared distance to its centre, when that was last measured.
    gaps: Floats
    is_spherical: bool
    _known_means: tuple[Integers, tuple[Floats, Floats]] | None = None

    @classmethod
    def of(
        cls,
        rows: Array,
        weights: Floats,
        units: Floats,
        labels: Integers,
        is_spherical: bool,
        threads: int,
    ) -> "Grouping":
        grouping = cls(
            centres=rows[:0],
            masses=weights[:0],
            units=units.astype(rows.dtype),
            threads=threads,
            rows=rows,
            weights=weights,
            labels=labels,
            gaps=np.ones(len(rows)),
            is_spherical=is_spherical,
        )
        grouping.relabel(labels)
        return grouping

    @property
    def cost(self) -> float:
        return float(np.einsum("i,i", self.weights, self.gaps))

    @property
    def for_kernels(self) -> tuple[Array, Floats, Array, Array, Floats, float]:
        return self.rows, self.weights, self.units, self.centres, self.masses, self.evenness

    def gaps_of(self, rows: Integers) -> Floats:
        """As they are now."""
        offsets = (self.rows[rows] - self.centres[self.labels[rows]]) * self.units
        return np.asarray(np.einsum("ij,ij->i", offsets, offsets, dtype=float))

    def nearest(self, rows: Integers) -> tuple[Integers, Floats]:
        """Their nearest centres of all, and the gaps."""
        levels = Levels(self.centres, self.units.astype(float), self.threads)
        return levels.nearest(rows, self.rows.__getitem__, self.labels[rows])

    def relabel(self, labels: Integers) -> None:
        """Take these clusters, less the empty ones."""
        self.labels = (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - np.int32(1))[labels]
        centres, masses = self.means()
        self.centres, self.masses = centres.astype(self.rows.dtype), masses.copy()

    def means(self) -> tuple[Floats, Floats]:
        """The centres in float64, and the masses, free of the rounding that moves add up."""
        if self._known_means is None or not np.array_equal(self._known_means[0], self.labels):
            self._known_means = self.labels.copy(), self._find_means()
        return self._known_means[1]

    def _find_means(self) -> tuple[Floats, Floats]:
        masses = sums(self.labels, self.weights, count := int(self.labels.max()) + 1)
        one_of_each = np.empty(count, np.int64)
        one_of_each[self.labels] = np.arange(len(self.labels))
        centres = self.rows[one_of_each].astype(float)
        totals = np.zeros((count, centres.shape[1] + 1))

        def add(part: slice) -> None:
            wanted = np.zeros(count, bool)
            wanted[part] = True
            add_offsets(self.rows, self.weights, self.labels, wanted, centres, totals)

        in_blocks(add, count, -(-count // self.threads), self.threads)
        centres += totals[:, :-1] / totals[:, -1:]
        if not self.is_spherical:
            return centres, masses
        lengths = np.linalg.norm(centres, axis=1)
        # Opposite rows have no mean direction, so one of them stands for it.
        centres[lengths < 1e-6], lengths[lengths < 1e-6] = self.rows[one_of_each[lengths < 1e-6]], 1
        return centres / lengths[:, None], masses * lengths

    def members(self, among: Integers | None = None) -> tuple[Integers, Integers]:
        """The rows in the order of their clusters, and where each cluster's begin."""
        labels = self.labels if among is None else self.labels[among]
        order, starts = sorted_by_label(labels, len(self))
        return order if among is None else among[order], starts

    def for_each(self, clusters: Integers, task: Callable[[Integers], object]) -> None:
        """Run the task on blocks of these clusters."""
        step = max(1, _BLOCK_VALUES * len(self) // self.rows.size)
        in_blocks(lambda part: task(clusters[part]), len(clusters), step, self.threads)
