"""How odd an event is: its mean distance to the nearest tenth of the weight.

The distance to the nearest centre will not do, since anomalies get centres of their own.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._types import Array, Floats, Integers
from ..coreset.grid import sums
from ..coreset.reduce import reduce_events
from ..coreset.stored import StoredEvents
from ..kernels.anomaly import MOST_ANCHORS, score_rows
from ..kernels.threads import split_range
from ..spaces.base import Space
from ..spaces.scaling import Moments
from ..spaces.vectors import Euclidean, VectorSpace
from .fit import Fit
from .kmeans import seeded_problem

_MASS = 0.1
#: An anchor is the mean of at least so many stored events, so that it gives none away.
_FEWEST_EVENTS = 5
_FITTED, _AT_ONCE, _FARTHEST = 8192, 16_384, 1e30
#: The shares of the events for which the least score is kept.
TAILS = np.geomspace(1, 1e-6, 61)


@dataclass(frozen=True, eq=False)
class Oddness:
    anchors: Array
    shares: Floats
    #: Anchors of vectors are of `(space.embed(points) - origin) * units`. Others are points.
    origin: Floats | None
    units: Floats | None
    #: The median distance, which scores are multiples of; and the score at each of `TAILS`.
    usual: float = 1.0
    tails: Floats | None = None

    @classmethod
    def of(cls, fit: Fit, unscaled: Array | None) -> "Oddness":
        """`unscaled` are the columns of categories."""
        space, events = fit.space, fit.selection.events
        if isinstance(space, VectorSpace):
            oddness = _of_vectors(space, events, unscaled)
        else:
            oddness = cls(fit.centres, fit.weights / fit.weights.sum(), None, None)
        scores = oddness.score(space, events.points)[0]
        order = np.argsort(-scores, kind="stable")
        above = np.cumsum(events.weights[order]) / events.weights.sum()
        places = np.minimum(np.searchsorted(above, [0.5, *TAILS]), len(order) - 1)
        median, *tails = scores[order[places]]
        usual = float(median or np.average(scores, weights=events.weights) or 1.0)
        return replace(oddness, usual=usual, tails=np.array(tails) / usual)

    def threshold(self, share: float) -> float:
        """The score that this share of the fitted events reached."""
        assert self.tails is not None
        return float(np.interp(-np.log(share), -np.log(TAILS), self.tails))

    def score(self, space: Space, points: Array) -> tuple[Floats, Integers]:
        """And the reasons, as `score_rows` gives them."""
        scores, reasons = np.empty(len(points)), np.zeros((len(points), 2), np.int32)

        def run(first: int, end: int) -> None:
            for start in range(first, end, _AT_ONCE):
                part = slice(start, min(end, start + _AT_ONCE))
                if isinstance(space, VectorSpace):
                    rows, anchors = self.placed(space, points[part]), self.anchors.T.copy()
                    score_rows(rows, anchors, self.shares, _MASS, scores[part], reasons[part])
                else:
                    scores[part] = self._by_distances(space.distances(points[part], self.anchors))

        threads = space.threads if isinstance(space, VectorSpace) else 1
        split_range(run, len(points), len(points) * self.anchors.size, threads)
        return scores / self.usual, reasons

    def placed(self, space: VectorSpace, points: Array) -> Array:
        rows = np.multiply(space.embed(points) - self.origin, np.asarray(self.units))
        return np.ascontiguousarray(np.clip(rows, -_FARTHEST, _FARTHEST), np.float32)

    def _by_distances(self, distances: Floats) -> Floats:
        order = np.argsort(distances, axis=0, kind="stable")
        used = np.diff(np.minimum(np.cumsum(self.shares[order], axis=0), _MASS), axis=0, prepend=0)
        return np.asarray((used * np.take_along_axis(distances, order, 0)).sum(axis=0) / _MASS)


def _of_vectors(space: VectorSpace, events: StoredEvents, unscaled: Array | None) -> Oddness:
    moments = Moments.of(space.embed(events.points), events.weights)
    # Where the columns are features, each counts in its own spread, whatever the summary's scale.
    units = moments.units() if space.name in ("euclidean", "manhattan") else 1 + 0 * moments.mean
    units = units if unscaled is None else np.where(unscaled, 1, units)
    oddness, rng = Oddness(np.empty(0), np.empty(0), moments.mean, units), np.random.default_rng(0)
    events, plain = (
        replace(events, points=oddness.placed(space, events.points), kept=None),
        Euclidean(),
    )
    sample = reduce_events(events, plain, _FITTED, MOST_ANCHORS // 2, rng).sample
    problem, seeds, _ = seeded_problem(plain, sample, min(MOST_ANCHORS, len(sample) // 10 + 1), rng)
    anchors = problem.descend(seeds, 1e-3).centres
    sizes = sums(plain.nearest(sample.points, anchors)[0], None, len(anchors))
    anchors = anchors[sizes >= min(_FEWEST_EVENTS, sizes.max())]
    weights = sums(plain.nearest(events.points, anchors)[0], events.weights, len(anchors))
    return replace(oddness, anchors=anchors.astype(np.float32), shares=weights / weights.sum())
