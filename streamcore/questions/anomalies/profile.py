"""What the fitted events looked like, as shares that those of new events can be tested against."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...kernels.anomaly import add_above
from ...spaces.spreads import quantiles_of, steps_of

#: Each feature is cut just below the first of these quantiles, and just above the second.
_BELOW, _ABOVE = (0.01, 0.1, 0.3, 0.5), (0.5, 0.7, 0.9, 0.99)
CUTS = len(_BELOW) + len(_ABOVE)
#: The cuts need only be near their quantiles, since the shares above them are then counted.
_SORTED = 2048
#: The chance, at most, that one look at events from the fitted source finds anything.
_FALSE_ALARMS = 1e-5


class Shares(NamedTuple):
    """Of some events: those above each cut (cuts, d), those in each cluster, the far ones, and
    those that lack each coordinate."""

    above: Floats
    clusters: Floats
    far: float
    gaps: Floats
    #: How many events these are worth, as a sample.
    size: float

    def plus(self, other: "Shares") -> "Shares":
        size = self.size + other.size
        own, theirs = self.size / size, other.size / size
        return Shares(
            own * self.above + theirs * other.above,
            own * self.clusters + theirs * other.clusters,
            own * self.far + theirs * other.far,
            own * self.gaps + theirs * other.gaps,
            size,
        )

    @property
    def values_above(self) -> Floats:
        """As shares of the events that have a value."""
        return self.above / self._present

    @property
    def tested(self) -> tuple[Floats, Floats]:
        """All the shares in a row, and how many events each is of."""
        shares = np.clip([*self.values_above.ravel(), *self.gaps, *self.clusters, self.far], 0, 1)
        sizes = np.full(len(shares), float(self.size))
        sizes[: self.above.size] *= np.tile(self._present, len(self.above))
        return shares, sizes

    @property
    def _present(self) -> Floats:
        return np.maximum(1 - self.gaps, 1e-9)


class Moves(NamedTuple):
    """Which of the shares differ from the fitted ones by much, and by more than chance."""

    above: Mask
    gaps: Mask
    clusters: Mask
    is_further: bool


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
        """`rows` have NaN for a gap."""
        some = np.random.default_rng(0).permutation(len(rows))[:_SORTED]
        known = np.nan_to_num(rows[some])
        cuts, steps = quantiles_of(known, weights[some], _BELOW + _ABOVE), steps_of(known)
        gaps = np.isnan(rows[some])
        for axis in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
            values, own = known[~gaps[:, axis], axis, None], weights[some][~gaps[:, axis]]
            cuts[:, axis] = quantiles_of(values, own, _BELOW + _ABOVE)[:, 0]
            steps[axis] = steps_of(values)[0]
        # Between two values, so that rounding moves no event across and no cut is an event's own.
        margins = np.maximum(steps / 2, 1e-6 * np.abs(cuts) + 1e-30)
        cuts += margins * np.repeat([-1, 1], [len(_BELOW), len(_ABOVE)])[:, None]
        return cls(cuts, far, _shares(rows, cuts, labels, k, remoteness > far, weights))

    def shares(self, rows: Array, labels: Integers, remoteness: Floats) -> Shares:
        k, are_far = len(self.fitted.clusters), remoteness > self.far
        return _shares(rows, self.cuts, labels, k, are_far, np.ones(len(rows)))

    def moved(self, new: Shares) -> Moves:
        (before, fitted), (after, seen) = self.fitted.tested, new.tested
        pooled = np.average([before, after], axis=0, weights=[fitted, seen])
        # The likelihood ratio of two binomials, with Chernoff's and Bonferroni's bounds.
        evidence = fitted * _divergence(before, pooled) + seen * _divergence(after, pooled)
        is_sure = evidence > np.log(2 * len(before) / _FALSE_ALARMS)
        # Enough events show any difference. It must be 15 points, or about threefold in a tail.
        tail = np.min([before, after, 1 - before, 1 - after], axis=0)
        has_moved = is_sure & (np.abs(after - before) >= np.minimum(0.15, 0.03 + 2 * tail))
        above, gaps, clusters = np.split(has_moved[:-1], np.cumsum([self.cuts.size, len(new.gaps)]))
        is_further = bool(has_moved[-1] and new.far > self.fitted.far)
        return Moves(above.reshape(self.cuts.shape), gaps, clusters, is_further)


def _shares(
    rows: Array, cuts: Floats, labels: Integers, k: int, are_far: Mask, weights: Floats
) -> Shares:
    weights, above = weights / weights.sum(), np.zeros(cuts.shape)
    add_above(np.ascontiguousarray(rows), weights, np.ascontiguousarray(cuts), above)
    clusters = np.bincount(labels, weights, k).astype(np.float64)
    gaps = weights @ np.isnan(rows) if np.isnan(rows.min(initial=0)) else np.zeros(rows.shape[1])
    far, size = float(weights[are_far].sum()), round(1 / (weights**2).sum())
    return Shares(above, clusters, far, gaps, size)


def _divergence(share: Floats, other: Floats) -> Floats:
    """Kullback and Leibler's, of one coin from another."""
    own, theirs = (np.maximum([each, 1 - each], 1e-15) for each in (share, other))
    return np.asarray((own * np.log(own / theirs)).sum(axis=0))
