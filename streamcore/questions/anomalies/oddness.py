"""How odd an event is: far from the nearest tenth of the weight, or far out in its own segment.

The distance to the nearest centre will not do, since anomalies get centres of their own.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._types import Array, Floats, Integers
from ...kernels.anomaly import MOST_ANCHORS, score_rows
from ...kernels.threads import split_range
from ...sketch.grid import sums
from ...sketch.reduce import reduce_events
from ...sketch.stored import StoredEvents
from ...solvers.kmeans import seeded_problem
from ...spaces.base import Space
from ...spaces.spreads import deviations_of, middles_and_spreads, steps_of
from ...spaces.vectors import Euclidean, VectorSpace
from .segments import Segments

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
    segments: Segments | None = None

    @classmethod
    def of_vectors(
        cls, space: VectorSpace, events: StoredEvents, unscaled: Array | None, is_ordered: bool
    ) -> "Oddness":
        """`unscaled` are the columns of categories. If the events are ordered, a group of them that
        comes only for a while is no segment."""
        rng, plain = np.random.default_rng(0), Euclidean()
        oddness = cls(np.empty(0), np.empty(0), *_origin_and_units(space, events, unscaled, rng))
        placed = replace(events, points=oddness.placed(space, events.points), kept=None)
        sample = reduce_events(placed, plain, _FITTED, MOST_ANCHORS // 2, rng).sample
        anchors = _anchors(sample, rng)
        weights = sums(plain.nearest(placed.points, anchors)[0], placed.weights, len(anchors))
        oddness = replace(
            oddness, anchors=anchors.astype(np.float32), shares=weights / weights.sum()
        )
        if unscaled is not None and unscaled.all():
            return oddness

        size = _sorted_size(anchors.shape[1])
        sample = reduce_events(sample, plain, size, MOST_ANCHORS // 2, rng).sample
        distances = np.empty(len(sample))
        oddness.measure(sample.points, distances, np.empty((len(sample), 2), np.int32))
        segments = Segments.of(sample, distances, unscaled, is_ordered, rng)
        return replace(oddness, segments=segments)

    @classmethod
    def of_points(cls, anchors: Array, weights: Floats) -> "Oddness":
        """For text and objects, which have distances but no coordinates."""
        return cls(anchors, weights / weights.sum(), None, None)

    def calibrated(self, space: Space, events: StoredEvents) -> tuple["Oddness", Floats]:
        """With the `usual` and the `tails` of these events; and their scores."""
        scores = self.score(space, events.points)[0]
        order = np.argsort(-scores, kind="stable")
        above = np.cumsum(events.weights[order]) / events.weights.sum()
        places = np.minimum(np.searchsorted(above, [0.5, *TAILS]), len(order) - 1)
        median, *tails = scores[order[places]]
        usual = float(median or np.average(scores, weights=events.weights) or 1.0)
        return replace(self, usual=usual, tails=np.array(tails) / usual), scores / usual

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
                    self.measure(self.placed(space, points[part]), scores[part], reasons[part])
                else:
                    scores[part] = self._by_distances(space.distances(points[part], self.anchors))

        threads = space.threads if isinstance(space, VectorSpace) else 1
        split_range(run, len(points), len(points) * self.anchors.size, threads)
        return scores / self.usual, reasons

    def placed(self, space: VectorSpace, points: Array) -> Array:
        rows = np.multiply(space.embed(points) - self.origin, np.asarray(self.units))
        return np.ascontiguousarray(np.clip(rows, -_FARTHEST, _FARTHEST), np.float32)

    def measure(self, rows: Array, scores: Floats, reasons: Integers) -> None:
        """Of rows that are `placed`, and before they are set against the usual."""
        score_rows(rows, self.anchors.T.copy(), self.shares, _MASS, scores, reasons)
        if self.segments is not None:
            self.segments.judge(rows, scores, reasons)

    def _by_distances(self, distances: Floats) -> Floats:
        order = np.argsort(distances, axis=0, kind="stable")
        used = np.diff(np.minimum(np.cumsum(self.shares[order], axis=0), _MASS), axis=0, prepend=0)
        return np.asarray((used * np.take_along_axis(distances, order, 0)).sum(axis=0) / _MASS)


def _origin_and_units(
    space: VectorSpace, events: StoredEvents, unscaled: Array | None, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    every = space.embed(events.points)
    some = rng.permutation(len(events))[: 2 * _sorted_size(every.shape[1])]
    origin, spreads = middles_and_spreads(every[some], events.weights[some])
    deviations = deviations_of(every, events.weights)
    if space.name not in ("euclidean", "manhattan"):
        return origin, np.full(len(origin), 1 / (np.sqrt(np.mean(deviations**2)) or 1))
    # Where the columns are features, each counts in its own spread, whatever the summary's scale.
    spreads = np.where(spreads > 1e-12 * np.abs(origin), spreads, deviations)
    spreads = np.maximum(spreads, np.minimum(steps_of(every[some]) / 2, deviations))
    is_scaled = spreads > 1e-100 if unscaled is None else (spreads > 1e-100) & ~unscaled
    return origin, 1 / np.where(is_scaled, spreads, 1)


def _sorted_size(width: int) -> int:
    """Medians and gaps need each column sorted, so they are taken from fewer events if wide."""
    return min(4096, max(1536, 200_000 // width))


def _anchors(sample: StoredEvents, rng: np.random.Generator) -> Floats:
    plain = Euclidean()
    problem, seeds, _ = seeded_problem(plain, sample, min(MOST_ANCHORS, len(sample) // 10 + 1), rng)
    anchors = problem.descend(seeds, 1e-3).centres
    sizes = sums(plain.nearest(sample.points, anchors)[0], None, len(anchors))
    return np.asarray(anchors[sizes >= min(_FEWEST_EVENTS, sizes.max())])
