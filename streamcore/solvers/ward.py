"""Joining clusters by Ward's rule (1963): first those whose union raises the cost least."""

import numpy as np

from .._types import Floats, Integers
from ..kernels.neighbours import find_partners, join_pairs
from ..kernels.sharing import in_blocks
from .grouping import Clusters, Grouping
from .neighbours import neighbours_of

_NEIGHBOURS = 12
# Neighbours are found again once this share of the clusters have joined with all of theirs.
_LONELY = 0.05
_BLOCK_WORK = 2**21


class Joining:
    """Joins clusters in place, in rounds, each with one of so many that were `near` it."""

    def __init__(self, clusters: Clusters, near: int = _NEIGHBOURS) -> None:
        self._clusters, self._near = clusters, near
        self._neighbours = neighbours_of(clusters, near)

    def partners(self) -> tuple[Integers, Floats]:
        """Each cluster's cheapest partner, and what joining it would cost."""
        clusters = self._clusters
        own = np.arange(k := len(clusters))
        if k <= self._near or (self._neighbours == own[:, None]).all(axis=1).mean() > _LONELY:
            self._neighbours = neighbours_of(clusters, self._near)
        partners, costs = np.empty(k, np.int32), np.empty(k)
        given = clusters.centres, clusters.masses, clusters.units, clusters.evenness
        in_blocks(
            lambda part: find_partners(*given, own[part], self._neighbours, partners, costs),
            k,
            _BLOCK_WORK // (self._near * len(clusters.units)) + 1,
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
