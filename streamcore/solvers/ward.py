"""Joining clusters by Ward's rule: first those whose union raises the cost least."""

import numpy as np

from .._types import Array, Floats, Integers
from ..spaces.wide import blocks

_NEIGHBOURS = 12


def join_down(centres: Floats, weights: Floats, count: int) -> Floats:
    """`count` centres. Each is joined only with those that began among its nearest."""
    centres, weights = centres[weights > 0], weights[weights > 0]
    neighbours = None
    while (excess := len(centres) - count) > 0:
        own = np.arange(len(centres))
        if neighbours is None or (neighbours == own[:, None]).all(axis=1).any():
            neighbours = _neighbours(centres.astype(np.float32))
        costs = np.column_stack([_costs(centres, weights, others) for others in neighbours.T])
        partners = neighbours[own, costs.argmin(axis=1)].tolist()
        # A pair is listed by both of its sides. The rest wait, since a join changes their costs.
        cheapest = np.argsort(costs.min(axis=1), kind="stable")[: excess + excess // 2]
        targets, joined = own.copy(), set[int]()
        for first in cheapest.tolist():
            if len(joined) < 2 * excess and joined.isdisjoint((first, second := partners[first])):
                joined |= {first, second}
                targets[first] = second
                weights[second] += weights[first]
                centres[second] += (centres[first] - centres[second]) * (
                    weights[first] / weights[second]
                )
        kept = targets == own
        centres, weights = centres[kept], weights[kept]
        neighbours = (np.cumsum(kept) - 1)[targets][neighbours[kept]]
    return centres


def _costs(centres: Floats, weights: Floats, others: Integers) -> Floats:
    offsets = centres - centres[others]
    costs = np.einsum("ij,ij->i", offsets, offsets) / (1 / weights + 1 / weights[others])
    return np.where(others == np.arange(len(others)), np.inf, costs)


def _neighbours(centres: Array) -> Integers:
    count, halves = min(_NEIGHBOURS, len(centres)), np.einsum("ij,ij->i", centres, centres) / 2
    neighbours = np.empty((len(centres), count), np.int64)
    for part in blocks(len(centres), len(centres)):
        gaps = halves - centres[part] @ centres.T
        neighbours[part] = np.argpartition(gaps, count - 1, axis=1)[:, :count]
    return neighbours
