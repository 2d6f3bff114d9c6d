"""The cost at each k, and how sharply it bends there."""

import numpy as np

from ...._types import Floats
from ....solvers.breathing import drop_least_useful, split_costliest
from ....solvers.lloyd import Partition, Problem

_TOLERANCE = 2e-3
#: A slope below this is noise, and nothing to divide by.
_FLATTEST = 0.02
_FEWEST_FOR_TREND = 32


class Curve:
    """The cheapest centres that have been seen for each k."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.centres: dict[int, Floats] = {}
        self._costs: dict[int, float] = {}

    def note(self, partition: Partition) -> None:
        if partition.cost < self._costs.get(k := len(partition.centres), np.inf):
            self.centres[k], self._costs[k] = partition.centres, partition.cost

    def descend(self, partition: Partition, least: int = 1) -> None:
        """Note this partition, and those that are left as its least useful centres go."""
        self.note(partition)
        for k in range(len(partition.centres) - 1, least - 1, -1):
            centres = drop_least_useful(self.problem, partition, k)
            self.note(partition := self.problem.descend(centres, _TOLERANCE / k**0.5, partition))

    def ascend(self, most: int, rng: np.random.Generator) -> None:
        """Try each k up to `most` again, by splitting a cluster of the k before."""
        for k in range(1, most):
            split = split_costliest(self.problem, known := self.partition(k), 1, rng)
            self.note(self.problem.descend(split, _TOLERANCE / k**0.5, known))

    @property
    def costs(self) -> Floats:
        """At k = 1, 2, ..., once a descent has reached 1. Gaps are filled by a power law."""
        ks, costs = np.array(sorted(self._costs.items())).T
        logs = np.interp(np.log(np.arange(1, ks[-1] + 1)), np.log(ks), np.log(costs + 1e-300))
        filled: Floats = np.exp(logs)
        filled[ks.astype(int) - 1] = costs
        return filled

    def partition(self, k: int) -> Partition:
        """The one for k; or, if there is none, for the nearest k above, or else the largest."""
        near = min((own for own in self.centres if own >= k), default=max(self.centres))
        return self.problem.assign(self.centres[near])


def bends(costs: Floats, rows: float) -> Floats:
    """For k = 1, 2, ...: how many times faster the cost falls on reaching k than after it.

    Both axes are logarithmic. Cutting up one even cloud gives a straight line there, and so about 1.
    `rows` is how many events the costs are over.

    >>> bends(np.array([900, 400, 30, 22.5, 18, 15, 12.9]), 1000).round().tolist()
    [0.0, 0.0, 6.0, 1.0, 1.0, 1.0, 0.0]
    """
    ks, last = np.arange(1, len(costs) + 1), len(costs) - 1
    falls = _falls(costs, rows)
    slopes = np.diff(falls) / np.diff(np.log(ks))
    inner = np.arange(1, last)
    # Looking on to twice k keeps a pause from passing for the end.
    ends = np.minimum(2 * inner + 3, last)
    onward = (falls[ends] - falls[inner]) / np.log(ks[ends] / ks[inner])
    found = np.zeros(len(costs))
    found[inner] = slopes[:-1].clip(0) / np.maximum(slopes[1:], onward).clip(_FLATTEST)
    if last and costs[-1] <= costs[0] * 1e-12:  # The distinct points ran out.
        found[-1] = max(slopes[-1], 0) / _FLATTEST
    return found


def steepening(costs: Floats, rows: float) -> float:
    """How many times faster the cost falls at the curve's end than well before it.

    Cutting up a cloud gains at a steady rate. Parting true groups gains more, as fewer are left.
    """
    if (top := len(costs)) < _FEWEST_FOR_TREND:
        return 0.0
    falls = _falls(costs, rows)
    early, late = (
        (falls[k - 1] - falls[k // 2 - 1]) / np.log(k / (k // 2)) for k in (top // 4, top)
    )
    return float(late / max(early, _FLATTEST))


def _falls(costs: Floats, rows: float) -> Floats:
    # Dividing by the degrees of freedom stops a small set from gaining just by running out.
    freedom = np.maximum(rows - np.arange(1, len(costs) + 1), 1)
    return np.asarray(-np.log(np.maximum(costs, costs[0] * 1e-12 + 1e-300) / freedom))
