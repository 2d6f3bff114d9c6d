"""The alternating k-medoids method: assign, then let each cluster pick its best member."""

from itertools import pairwise

import numpy as np

from .._types import Array, Floats, Integers
from ..spaces.base import Space

_BLOCK = 512
_MOST_ITERATIONS = 100


def alternate(space: Space, points: Array, weights: Floats, medoids: Integers) -> Integers:
    for _ in range(_MOST_ITERATIONS):
        moved = iterate(space, points, weights, medoids)
        if np.array_equal(moved, medoids):
            break
        medoids = moved
    return medoids


def iterate(space: Space, points: Array, weights: Floats, medoids: Integers) -> Integers:
    """One iteration: k n distances to assign, and one for each pair within a cluster."""
    labels = space.nearest(points, points[medoids])[0]
    labels[medoids] = np.arange(len(medoids))
    moved = medoids.copy()
    for cluster, members in enumerate(members_of(labels, len(medoids))):
        costs = _costs_as_medoid(space, points[members], weights[members])
        if costs.min() < costs[members == medoids[cluster]][0] * (1 - 1e-12):
            moved[cluster] = members[costs.argmin()]
    return moved


def members_of(labels: Integers, k: int) -> list[Integers]:
    order, starts = sorted_by_label(labels, k)
    return [order[start:end] for start, end in pairwise(starts.tolist())]


def sorted_by_label(labels: Integers, k: int) -> tuple[Integers, Integers]:
    """The rows in the order of their labels; and where each label's begin, and the last one's end."""
    starts = np.append(0, np.bincount(labels, minlength=k).cumsum())
    # NumPy sorts integers of one or two bytes in linear time.
    return labels.astype(np.min_scalar_type(len(starts) - 1)).argsort(kind="stable"), starts


def _costs_as_medoid(space: Space, points: Array, weights: Floats) -> Floats:
    costs = np.zeros(len(points))
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(points), _BLOCK)]
    for index, rows in enumerate(blocks):
        costs[rows] += np.einsum("ij,j->i", space.within(points[rows]), weights[rows])
        for columns in blocks[:index]:
            block = space.distances(points[columns], points[rows])
            costs[rows] += np.einsum("ij,j->i", block, weights[columns])
            costs[columns] += np.einsum("ij,i->j", block, weights[rows])
    return costs
