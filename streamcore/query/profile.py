"""What the fitted events looked like, as shares that those of new events can be tested against."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.anomaly import add_above
from .spreads import quantiles_of, steps_of

#: Each feature is cut just below the first of these quantiles, and just above the second.
_BELOW, _ABOVE = (0.01, 0.1, 0.3, 0.5), (0.5, 0.7, 0.9, 0.99)
CUTS = len(_BELOW) + len(_ABOVE)
#: The cuts need only be near their quantiles, since the shares above them are then counted.
_SORTED = 2048
#: The chance, at most, that one look at events from the fitted source finds anything.
_FALSE_ALARMS = 1e-5


class Shares(NamedTuple):
    """Of some events: those above each cut (cuts, d), those in each cluster, and the far ones."""

    above: Floats
    clusters: Floats
    far: float
    #: How many events these are worth, as a sample.
    size: float

    def plus(self, other: "Shares") -> "Shares":
        size = self.size + other.size
        own, theirs = self.size / size, other.size / size
        return Shares(
            own * self.above + theirs * other.above,
            own * self.clusters + theirs * other.clusters,
            own * self.far + theirs * other.far,
            size,
        )


@dataclass(frozen=True, eq=False)
class Profile:
    #: (cuts, d). There are no columns where coordinates mean nothing one by one.
    cuts: Floats
    #: An event is far if its remoteness is above this.
    far: float
    fitted: Shares

    @classmethod
    def of(
        cls, rows: Array, labels: Integers, k: int, remoteness: Floats, far: float, weights: Floats
    ) -> "Profile":
        some = np.random.default_rng(0).permutation(len(rows))[:_SORTED]
        cuts = quantiles_of(rows[some], weights[some], _BELOW + _ABOVE)
        # Between two values, so that rounding moves no event across and no cut is an event's own.
        margins = np.maximum(steps_of(rows[some]) / 2, 1e-6 * np.abs(cuts) + 1e-30)
        cuts += margins * np.repeat([-1, 1], [len(_BELOW), len(_ABOVE)])[:, None]
        return cls(cuts, far, _shares(rows, cuts, labels, k, remoteness > far, weights))

    def shares(self, rows: Array, labels: Integers, remoteness: Floats) -> Shares:
        k, are_far = len(self.fitted.clusters), remoteness > self.far
        return _shares(rows, self.cuts, labels, k, are_far, np.ones(len(rows)))

    def moved(self, new: Shares) -> tuple[Mask, Mask, bool]:
        """Which of the shares differ from the fitted ones by much, and by more than chance."""
        before, after = (
            np.clip([*each.above.ravel(), *each.clusters, each.far], 0, 1)
            for each in (self.fitted, new)
        )
        counts = self.fitted.size, new.size
        pooled = np.average([before, after], axis=0, weights=counts)
        # The likelihood ratio of two binomials, with Chernoff's and Bonferroni's bounds.
        evidence = counts[0] * _divergence(before, pooled) + counts[1] * _divergence(after, pooled)
        is_sure = evidence > np.log(2 * len(before) / _FALSE_ALARMS)
        # Enough events show any difference. It must be 15 points, or about threefold in a tail.
        tail = np.min([before, after, 1 - before, 1 - after], axis=0)
        has_moved = is_sure & (np.abs(after - before) >= np.minimum(0.15, 0.03 + 2 * tail))
        above, clusters = np.split(has_moved[:-1], [self.cuts.size])
        is_further = bool(has_moved[-1] and new.far > self.fitted.far)
        return above.reshape(self.cuts.shape), clusters, is_further


def _shares(
    rows: Array, cuts: Floats, labels: Integers, k: int, are_far: Mask, weights: Floats
) -> Shares:
    weights, above = weights / weights.sum(), np.zeros(cuts.shape)
    add_above(np.ascontiguousarray(rows), weights, np.ascontiguousarray(cuts), above)
    clusters = np.bincount(labels, weights, k).astype(np.float64)
    return Shares(above, clusters, float(weights[are_far].sum()), round(1 / (weights**2).sum()))


def _divergence(share: Floats, other: Floats) -> Floats:
    """Kullback and Leibler's, of one coin from another."""
    own, theirs = (np.maximum([each, 1 - each], 1e-15) for each in (share, other))
    return np.asarray((own * np.log(own / theirs)).sum(axis=0))
