"""Joining clusters by Ward's rule (1963): first those whose union raises the cost least."""

import numpy as np

from .._types import Floats, Integers
from ..kernels.neighbours import find_partners, join_pairs
from ..kernels.progress import stage
from ..kernels.sharing import in_blocks
from .grouping import Clusters, Grouping
from .neighbours import neighbours_of

_NEIGHBOURS = 12
# Neighbours are found again when only the first share of the clusters are left, or the second have
# joined with all of theirs.
_STALE, _LONELY = 0.6, 0.05
# A dendrogram of up to so many clusters is exact.
_EXACT = 512
_BLOCK_WORK = 2**21


class Joining:
    """Joins clusters in place, in rounds, each with one of so many that were `near` it.

    Once there are only `all_within`, any two may join.
    """

    def __init__(
        self, clusters: Clusters, near: int = _NEIGHBOURS, all_within: int = _NEIGHBOURS
    ) -> None:
        self._clusters, self._near, self._all_within = clusters, near, all_within
        self._find_neighbours()

    def _find_neighbours(self) -> None:
        k = self._found_among = len(self._clusters)
        self._neighbours = neighbours_of(self._clusters, k if k <= self._all_within else self._near)

    def partners(self) -> tuple[Integers, Floats]:
        """Each cluster's cheapest partner, and what joining it would cost."""
        clusters = self._clusters
        own = np.arange(k := len(clusters))
        lonely = (self._neighbours == own[:, None]).all(axis=1).mean()
        if k <= max(self._all_within, _STALE * self._found_among) or lonely > _LONELY:
            self._find_neighbours()
        partners, costs = np.empty(k, np.int32), np.empty(k)
        given = clusters.centres, clusters.masses, clusters.units, clusters.evenness
        in_blocks(
            lambda part: find_partners(*given, own[part], self._neighbours, partners, costs),
            k,
            _BLOCK_WORK // (self._neighbours.shape[1] * len(clusters.units)) + 1,
            clusters.threads,
        )
        return partners, costs

    def join(self, firsts: Integers, partners: Integers, most: int) -> Integers:
        """Join these to their partners, up to so many and each only once. Returns every new number."""
        clusters, into = self._clusters, np.arange(len(self._clusters))
        join_pairs(clusters.centres, clusters.masses, firsts, partners, most, into)
        are_kept = into == np.arange(len(into))
        numbers = (np.cumsum(are_kept, dtype=np.int32) - np.int32(1))[into]
        clusters.centres, clusters.masses = clusters.centres[are_kept], clusters.masses[are_kept]
        self._neighbours = numbers[self._neighbours[are_kept]]
        return numbers


def join_down(grouping: Grouping, count: int) -> None:
    joining, numbers = Joining(grouping), np.arange(len(grouping), dtype=np.int32)
    while (excess := len(grouping) - count) > 0:
        partners, costs = joining.partners()
        # A pair is listed by both of its sides. The rest wait, since a join changes their costs.
        cheapest = np.argsort(costs, kind="stable")[: min(excess + excess // 2, len(costs) // 2)]
        numbers = joining.join(cheapest, partners, excess)[numbers]
    grouping.labels = numbers[grouping.labels]
    if grouping.is_spherical:
        grouping.relabel(grouping.labels)


def dendrogram(clusters: Clusters) -> tuple[Integers, Floats]:
    """The (k - 1, 2) nodes of each join and its cost, the cheapest first. Join j is node k + j.

    Two clusters that are each other's cheapest partners will join whatever the others do (Murtagh 1983).
    """
    k, joining = len(clusters), Joining(clusters, 4 * _NEIGHBOURS, _EXACT)
    nodes, heights = np.arange(k), np.zeros(2 * k - 1)
    pairs, made = np.empty((k - 1, 2), np.int64), 0
    while len(clusters) > 1:
        with stage(f"joining {len(clusters):,} groups"):
            partners, costs = joining.partners()
        # A dear pair waits, in case it has a better partner that is not among its neighbours.
        are_ripe = (costs <= costs[partners]) & (costs <= np.median(costs))
        numbers = joining.join(np.flatnonzero(are_ripe), partners, k)
        order = np.argsort(numbers, kind="stable")
        twice = np.flatnonzero(np.diff(numbers[order]) == 0)
        joined = np.column_stack([order[twice], order[twice + 1]])
        new = k + made + np.arange(len(twice))
        pairs[new - k], made = nodes[joined], made + len(twice)
        heights[new] = np.maximum(costs[joined].min(axis=1), heights[nodes[joined]].max(axis=1))
        nodes = nodes[order[np.append(0, np.flatnonzero(np.diff(numbers[order])) + 1)]]
        nodes[numbers[joined[:, 0]]] = new
    order = np.argsort(heights[k:], kind="stable")
    return np.append(np.arange(k), k + np.argsort(order))[pairs[order]], heights[k:][order]
