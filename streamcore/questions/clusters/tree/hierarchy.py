"""The order in which an answer's clusters join by Ward's rule, and the groups that each cut leaves.

Nodes are numbered as in SciPy: the k clusters first, and then each join, the cheapest first.
"""

from functools import cached_property

import numpy as np

from ...._types import Array, Floats, Integers
from ....solvers.grouping import Clusters
from ....solvers.ward import dendrogram
from ....spaces.vectors import VectorSpace
from ..fit import Fit

_LANDMARKS = 128


class Hierarchy:
    def __init__(self, fit: Fit) -> None:
        self.k, weights, (rows, units) = len(fit.centres), fit.weights, _as_vectors(fit)
        masses = np.maximum(weights / weights.mean(), 1e-30)
        spread = float(np.abs((rows - rows[0]) * units).max()) or 1.0
        clusters = Clusters(
            centres=rows, masses=masses, units=units / spread, threads=fit.space.threads
        )
        #: (k - 1, 2): the two nodes of each join; and their Ward distance, with weights whose mean is 1.
        self.pairs, costs = dendrogram(clusters)
        self.heights: Floats = np.sqrt(2 * costs) * spread
        sizes, own = [1] * self.k, weights.tolist()
        for pair in self.pairs:
            if own[pair[0]] < own[pair[1]]:  # The heavier comes first.
                pair[:] = pair[::-1].copy()
            sizes.append(sizes[pair[0]] + sizes[pair[1]])
            own.append(own[pair[0]] + own[pair[1]])
        #: Each node's number of clusters, and its weight.
        self.sizes, self.weights = np.array(sizes), np.array(own)

    @property
    def root(self) -> int:
        return 2 * self.k - 2

    def cut(self, count: int) -> Integers:
        """The nodes that are left when the last joins are undone, heaviest first."""
        undone = self.pairs[self.k - count :].ravel()
        nodes = undone[undone < 2 * self.k - count] if count > 1 else np.array([self.root])
        return np.asarray(nodes[np.lexsort((nodes, -self.weights[nodes]))])

    def children(self, node: int, count: int) -> list[int]:
        """None if it is whole in a cut into `count`."""
        return [] if node < 2 * self.k - count else list(self.pairs[node - self.k].tolist())

    def clusters_of(self, node: int) -> Integers:
        starts, order = self._layout
        return np.sort(order[starts[node] : starts[node] + self.sizes[node]])

    def groups(self, nodes: Integers) -> Integers:
        """For each cluster, the place of the one that it is under, or `len(nodes)`. No two may overlap."""
        groups = np.full(self.k, len(nodes))
        for place, node in enumerate(nodes.tolist()):
            groups[self.clusters_of(node)] = place
        return groups

    @cached_property
    def _layout(self) -> tuple[Integers, Integers]:
        """Where each node begins, in an order of the clusters that keeps every node's together."""
        starts = np.zeros(2 * self.k - 1, np.int64)
        for node in range(self.root, self.k - 1, -1):
            first, second = self.pairs[node - self.k]
            starts[first], starts[second] = starts[node], starts[node] + self.sizes[first]
        return starts, np.argsort(starts[: self.k])


def _as_vectors(fit: Fit) -> tuple[Array, Floats]:
    """A copy of the centres, and their units. Text and objects are placed by their distances to some."""
    if isinstance(space := fit.space, VectorSpace):
        rows = np.array(space.embed(fit.centres), float)
        return rows, space.units_for(rows)
    landmarks = fit.centres[:: len(fit.centres) // _LANDMARKS + 1]
    return np.array(space.distances(landmarks, fit.centres), float, order="C"), np.ones(
        len(landmarks)
    )
