"""The inner loop of weighted FasterPAM (Schubert and Rousseeuw 2021)."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel


@kernel
def rank_medoids(to_medoids: Floats, point: int, ranks: Integers, gaps: Floats) -> None:
    """Write the point's nearest and second nearest medoid to `ranks` (2, n), and their distances
    to `gaps` (2, n). `to_medoids` is (k, n)."""
    first, second, first_gap, second_gap = 0, 0, np.inf, np.inf
    for medoid in range(len(to_medoids)):
        gap = to_medoids[medoid, point]
        if gap < first_gap:
            second, second_gap = first, first_gap
            first, first_gap = medoid, gap
        elif gap < second_gap:
            second, second_gap = medoid, gap
    ranks[0, point], ranks[1, point] = first, second
    gaps[0, point], gaps[1, point] = first_gap, second_gap


@kernel
def rank_all(to_medoids: Floats, ranks: Integers, gaps: Floats) -> None:
    for point in range(to_medoids.shape[1]):
        rank_medoids(to_medoids, point, ranks, gaps)


@kernel
def _removal_losses(weights: Floats, ranks: Integers, gaps: Floats, losses: Floats) -> float:
    """What removing each medoid would add to the cost. Returns the cost."""
    losses[:] = 0.0
    cost = 0.0
    for point in range(len(weights)):
        losses[ranks[0, point]] += weights[point] * (gaps[1, point] - gaps[0, point])
        cost += weights[point] * gaps[0, point]
    return cost


@kernel
def try_swaps(
    to_candidates: Array,
    candidates: Integers,
    weights: Floats,
    medoids: Integers,
    to_medoids: Floats,
    ranks: Integers,
    gaps: Floats,
) -> int:
    """Swap in each candidate that lowers the cost, at once. Returns how many did. Needs k > 1."""
    count, swaps = len(weights), 0
    losses, changes = np.empty(len(medoids)), np.empty(len(medoids))
    affected = np.empty(count + 1, np.uint32)
    cost = _removal_losses(weights, ranks, gaps, losses)
    for index in range(len(candidates)):
        # Listing the few points that the candidate could serve needs no branch to be predicted.
        found = 0
        for point in range(count):
            affected[found] = point
            found += to_candidates[index, point] < gaps[1, point]
        for medoid in range(len(medoids)):
            changes[medoid] = losses[medoid]
        shared = 0.0
        for point in affected[:found]:
            gap, weight = to_candidates[index, point], weights[point]
            shared += weight * min(gap - gaps[0, point], 0.0)
            changes[ranks[0, point]] += weight * (max(gap, gaps[0, point]) - gaps[1, point])
        leaving = changes.argmin()
        # The margin keeps rounding in the large losses from passing for a gain.
        if changes[leaving] + shared < -1e-12 * (cost + losses[leaving]):
            medoids[leaving] = candidates[index]
            for point in range(count):
                gap = to_medoids[leaving, point] = to_candidates[index, point]
                if gap < gaps[1, point] or ranks[0, point] == leaving or ranks[1, point] == leaving:
                    rank_medoids(to_medoids, point, ranks, gaps)
            cost = _removal_losses(weights, ranks, gaps, losses)
            swaps += 1
    return swaps
