"""Finding groups: start from too many clusters, and join those with no valley between them.

The cost alone cannot do this. Halving a large group may gain more than setting a small one apart.
"""

import numpy as np

from ...._types import Floats, Integers
from ....sketch.cells import draw
from ....solvers.lloyd import Partition, Problem
from .curve import Curve
from .valleys import valley_evidence

#: The evidence from which a valley is likely, and from which it is beyond doubt.
_LIKELY, _SURE = 2.0, 6.0
_NEIGHBOURS = 3
_TOLERANCE = 5e-3
_MANY_DIMENSIONS = 12
_MOST_RETRIES, _FEWEST_NEW_SEEDS = 4, 6


def join_within_groups(curve: Curve, seeds: Floats, hurry_to: int) -> Partition:
    """Join the cheapest pair that has no valley, until every pair of neighbours has one.

    Down to `hurry_to` clusters several pairs are joined at once, which leaves gaps in the curve.
    """
    problem, valleys = curve.problem, set[bytes]()
    partition = problem.descend(seeds, _TOLERANCE)
    while True:
        curve.note(partition)
        k, weights, pairs = len(partition.centres), _weights(problem, partition), list[int]()
        count = max(1, min(k // 10, k - hurry_to))
        # A pair waits while a cheaper join changes one of its sides, and so do those far costlier.
        waiting = 0
        for pair in _cheapest_pairs(problem, partition):
            if not set(pairs).isdisjoint(pair):
                waiting += 1
            elif (key := weights[pair].tobytes() + _rounded(partition.centres[pair])) in valleys:
                continue
            elif valley_evidence(problem, partition, *pair) >= _LIKELY:
                valleys.add(key)
            else:
                pairs += pair.tolist()
            if len(pairs) == 2 * count or waiting > count:
                break
        if not pairs:
            return partition
        partition = _joined(problem, partition, np.reshape(pairs, (-1, 2)))


def with_small_groups(curve: Curve, groups: Partition, rng: np.random.Generator) -> Partition:
    """Seeding goes by cost, and so misses light groups. Try again among each group's far events."""
    for _ in range(_MOST_RETRIES):
        if not len(seeds := _far_seeds(curve.problem, groups, rng)):
            break
        found = join_within_groups(curve, np.vstack([groups.centres, seeds]), len(groups.centres))
        if len(found.centres) <= len(groups.centres):
            break
        groups = found
    return groups


def without_doubtful_valleys(problem: Problem, groups: Partition, least: int) -> Partition:
    """Join across valleys that chance could have made, down to no fewer than `least` groups."""
    while (k := len(groups.centres)) > least:
        pair = _cheapest_pairs(problem, groups)[0]
        # Each group is another chance for a false valley.
        if valley_evidence(problem, groups, *pair) >= _SURE + np.log(k / 2):
            break
        groups = _joined(problem, groups, pair[None])
    return groups


def share_apart(problem: Problem, partition: Partition) -> float:
    """The share of the clusters that have a valley toward their nearest neighbour."""
    clusters = range(len(partition.centres))
    pairs = ((own, problem.neighbour(partition.centres, own)) for own in clusters)
    return float(np.mean([valley_evidence(problem, partition, *p) >= _LIKELY for p in pairs]))


def _far_seeds(problem: Problem, groups: Partition, rng: np.random.Generator) -> Floats:
    """Toward some events that are unusually far from their centre, and not near each other."""
    spreads = problem.cluster_costs(groups) / _weights(problem, groups) + 1e-300
    # Several small groups may share a cluster, whose own spread then hides them.
    usuals = spreads[groups.labels], np.median(spreads)
    # In many dimensions an event is far even from its fellows, and a seed on it would get none.
    reach = 1.0 if problem.rows.shape[1] < _MANY_DIMENSIONS else 0.6
    gaps, seeds = groups.gaps, []
    for turn in range(max(_FEWEST_NEW_SEEDS, len(groups.centres) // 3)):
        excess = (np.minimum(gaps, 1e6 * usuals[turn % 2]) / usuals[turn % 2] - 1).clip(0)
        for row in draw(problem.weights, np.square(np.square(excess)), 1, rng):
            centre = groups.centres[groups.labels[row]]
            seeds.append(centre + reach * (problem.rows[row] - centre))
            gaps = np.minimum(gaps, problem.gaps(seeds[-1][None])[0])
    return np.array(seeds)


def _cheapest_pairs(problem: Problem, partition: Partition) -> Integers:
    """Neighbours, by what joining them would add to the cost (Ward's rule)."""
    centres, weights = partition.centres * problem.units, _weights(problem, partition)
    if not (count := min(_NEIGHBOURS, len(centres) - 1)):
        return np.empty((0, 2), np.int64)
    centres -= np.median(centres, axis=0)
    own, gaps = np.arange(len(centres)), np.square(centres).sum(axis=1) / 2 - centres @ centres.T
    np.fill_diagonal(gaps, np.inf)
    codes = []
    for _ in range(count):
        gaps[own, nearest := gaps.argmin(axis=1)] = np.inf
        codes.append(np.minimum(own, nearest) * len(own) + np.maximum(own, nearest))
    first, second = np.divmod(np.unique(codes), len(own))
    costs = np.square(centres[first] - centres[second]).sum(axis=1)
    order = np.argsort(costs / (1 / weights[first] + 1 / weights[second]), kind="stable")
    return np.column_stack([first, second])[order]


def _joined(problem: Problem, partition: Partition, pairs: Integers) -> Partition:
    weights = _weights(problem, partition)[pairs][:, :, None]
    means = (partition.centres[pairs] * (weights / weights.sum(axis=1, keepdims=True))).sum(axis=1)
    centres = np.vstack([np.delete(partition.centres, pairs.ravel(), axis=0), means])
    return problem.descend(centres, _TOLERANCE / len(centres) ** 0.5, partition)


def _weights(problem: Problem, partition: Partition) -> Floats:
    return np.bincount(partition.labels, problem.weights, len(partition.centres)) + 1e-300


def _rounded(centres: Floats) -> bytes:
    return centres.astype(np.float32).tobytes()
