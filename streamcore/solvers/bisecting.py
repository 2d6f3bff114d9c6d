"""Bisecting k-means (Steinbach, Karypis and Kumar 2000), for many clusters at once."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.halving import halve_clusters
from .grouping import Grouping


class Halves(NamedTuple):
    #: Which rows are in the second half of their cluster.
    are_beyond: Mask
    #: (k, 2, d): from each centre to its halves', times the units; and (k, 2): their weights.
    steps: Array
    masses: Floats

    def centres(self, grouping: Grouping, clusters: Integers) -> Array:
        """(clusters, 2, d)"""
        steps, units = self.steps[clusters], grouping.units
        return np.asarray(
            grouping.centres[clusters, None] + np.divide(steps, units, steps, where=units > 0)
        )


def halves_of(
    grouping: Grouping, clusters: Integers, evenness: float, rng: np.random.Generator
) -> Halves:
    """The other clusters' halves have no weight."""
    rows, k = grouping.rows, len(grouping)
    steps = np.zeros((k, 2, rows.shape[1]), rows.dtype)
    halves = Halves(np.zeros(len(rows), bool), steps, np.zeros((k, 2)))
    given = rows, grouping.weights, grouping.units, grouping.centres, evenness
    (order, starts), gaps, uniforms = grouping.members(), grouping.gaps, rng.random(k)
    grouping.for_each(
        clusters, lambda own: halve_clusters(*given, own, order, starts, gaps, uniforms, *halves)
    )
    np.divide(
        steps,
        halves.masses[:, :, None],
        steps,
        where=halves.masses[:, :, None] > 0,
        casting="same_kind",
    )
    return halves


def split(grouping: Grouping, count: int, rng: np.random.Generator) -> int:
    """Halve the clusters that gain most by it, up to so many. Returns how many could be."""
    k = len(grouping)
    halves = are_beyond, steps, masses = halves_of(grouping, np.arange(k), grouping.evenness, rng)
    apart = steps[:, 0] - steps[:, 1]
    gaps = np.einsum("ij,ij->i", apart, apart, dtype=float)
    gains = masses.prod(axis=1) * (gaps / masses.sum(axis=1) + 2 * grouping.evenness)
    chosen = np.argsort(-gains, kind="stable")[: min(count, np.count_nonzero(gains > 0))]
    twins = np.arange(k, dtype=np.int32)
    twins[chosen] = k + np.arange(len(chosen))
    grouping.labels = np.where(are_beyond, twins[grouping.labels], grouping.labels)
    if grouping.is_spherical:
        grouping.relabel(grouping.labels)
        return len(chosen)
    centres = halves.centres(grouping, chosen)
    grouping.centres[chosen], grouping.masses[chosen] = centres[:, 0], masses[chosen, 0]
    grouping.centres = np.concatenate([grouping.centres, centres[:, 1]])
    grouping.masses = np.concatenate([grouping.masses, masses[chosen, 1]])
    return len(chosen)
