"""k="auto": the k after which more clusters stop paying."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..coreset.stored import StoredEvents
from ..spaces.base import Space
from ..spaces.vectors import VectorSpace
from .breathing import drop_least_useful, improve
from .fasterpam import Distances, Medoids, seed_medoids
from .kmeans import seeded_problem

#: A best score below this means that the events show no natural number of clusters.
CLEAR_SCORE = 2.5
_LOOK_AHEAD = 2


class Score(NamedTuple):
    k: int
    cost: float
    score: float


def kmeans_curve(
    space: VectorSpace, sample: StoredEvents, most: int, rng: np.random.Generator
) -> Floats:
    """The cost at k = 1, 2, ..., a little past `most`, by removing one centre at a time."""
    problem, centres, _ = seeded_problem(space, sample, most + _LOOK_AHEAD, rng)
    partition = improve(problem, centres, rng)
    costs = [partition.cost]
    for k in range(len(partition.centres) - 1, 0, -1):
        partition = problem.descend(drop_least_useful(problem, partition, k), 1e-4, partition)
        costs.append(partition.cost)
    return np.array(costs[::-1])


def kmedoids_curve(
    space: Space, sample: StoredEvents, most: int, rng: np.random.Generator
) -> Floats:
    distances, costs = Distances(space, sample.points), []
    rows = seed_medoids(distances, sample.weights, most + _LOOK_AHEAD, rng)
    while len(rows):
        medoids = Medoids(distances, sample.weights, rows).converge(rng)
        costs.append(medoids.cost)
        rows = np.delete(medoids.rows, medoids.least_useful() if len(rows) > 1 else 0)
    return np.array(costs[::-1])


def score_curve(costs: Floats, most: int, rows: float) -> list[Score]:
    """Each k's gain in log cost, over the best gain of any larger k.

    Looking at every larger k keeps a few groups of groups from hiding the groups themselves.
    `rows` is how many events the costs are over.
    """
    ks = np.arange(1, len(costs) + 1)
    # Dividing by the degrees of freedom stops a small set from gaining just by running out.
    spread = np.maximum(costs, costs[0] * 1e-12 + 1e-300) / np.maximum(rows - ks, 1)
    gains = np.append(0.0, -np.diff(np.log(spread)))[: max(2, int(rows // 2) + 1)]
    later = np.append(np.maximum.accumulate(gains[::-1])[::-1][1:], 0.0)
    scores = np.maximum(gains, 0) / np.maximum(later, 1e-3)
    return [Score(k + 1, float(costs[k]), float(scores[k])) for k in range(min(most, len(scores)))]


def is_still_gaining(costs: Floats, most: int) -> bool:
    """Splitting a group gains less each time. Parting true groups gains more, as fewer are left."""
    if len(costs) <= most or most < 4 or costs[-1] <= 0:
        return False
    gains = -np.diff(np.log(costs))
    return bool(gains[-_LOOK_AHEAD:].min() > 1.1 * np.median(gains[most // 4 : 3 * most // 4]))
