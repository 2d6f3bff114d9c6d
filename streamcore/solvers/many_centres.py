"""k-means with many centres.

It sows some centres, halves the clusters until there are too many, and joins those by Ward's rule. That
does the work of greedy seeding and local search in a few passes. Between the steps a row is set only
against the centres near its own, so a pass takes no longer as k grows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..kernels.progress import stage
from ..sketch.cells import draw
from ..sketch.stored import StoredEvents
from ..spaces.vectors import Cosine, VectorSpace
from ..spaces.wide import Float32Axes
from .bisecting import split
from .grouping import Grouping
from .hartigan import move_anywhere, move_to_neighbours, try_for_strays
from .neighbours import neighbours_of
from .sowing import projected, sown
from .ward import join_down


class Effort(NamedTuple):
    #: The axes that the seeds are sown on.
    sowing_depth: int
    #: The rows for each seed, and for each cluster before the joining.
    rows_a_seed: int
    rows_a_cluster: int
    neighbours: int
    #: The share of the cost that a pass must gain for another to follow, and that a search for strays must.
    tolerance: float
    least_gain: float
    #: The most times that some clusters are halved and as many joined, at the end.
    breaths: int


_SHORT = Effort(96, 12, 12, 96, 0.01, 0.005, 0)
_SHORT_HIGH = Effort(128, 12, 12, 96, 0.002, 0.003, 2)
_LONG_LEAN = Effort(64, 100, 64, 72, 0.01, 0.02, 0)
_LONG = Effort(64, 50, 30, 48, 0.003, 0.004, 0)
_LONG_HIGH = Effort(128, 80, 30, 48, 0.002, 0.003, 1)
# On narrow rows the passes are cheap, and gain slowly.
_NARROW_NORMAL = Effort(64, 100, 50, 18, 0.0003, 0.01, 12)
_NARROW_HIGH = Effort(64, 50, 25, 24, 0.0001, 0.002, 36)
# A search is long past so many rows times centres. It is then lean, unless there are so many events to
# a centre that reading them took longer than it does.
_LONGEST_SHORT, _PLENTY = 10**8, 256
# Rows are narrow below the first width. Above the second, the search is on so many axes.
_NARROW, _WIDE, _DEPTH = 64, 192, 128
_ENOUGH_SEEDS, _LEAST_SURPLUS, _MOST_SURPLUS = 8192, 1.25, 4
# In one step the clusters grow or shrink by about this factor, and in a breath by this one.
_STEP, _BREATH = 1.7, 1.2
_MOST_PASSES, _GLANCE = 30, 1024
# A search for strays among more centres than this takes so long that it must gain more.
_CHEAP_SEARCH = 2500
# From so many axes on, groups can all lie about equally far apart, and no neighbour leads to the right one.
_ROOMY = 16
# A row is far at so many times the median gap. Once such rows have this share of the cost, breaths follow.
_FAR, _FAR_SHARE, _MENDING_BREATHS = 2.5, 0.002, 6


def fit_many(
    space: VectorSpace,
    events: StoredEvents,
    k: int,
    rng: np.random.Generator,
    is_high_effort: bool = False,
    price: float = 0.0,
) -> Grouping | None:
    """None if the rows' scales are beyond float32. There are fewer than k clusters if the points run out.

    A `price` evens the clusters out: a row pays so many mean gaps to be in one of the mean weight.
    """
    rows, threads = space.embed_sparingly(events.points), space.threads
    weights, float32 = (
        events.weights / events.weights.mean(),
        Float32Axes.around(rows, space.units_for(rows)),
    )
    with stage(f"seeding {k:,} centres"):
        depth = _DEPTH if rows.shape[1] > _WIDE or is_high_effort else _DEPTH // 2
        if (turned := projected(rows, weights, float32, depth, threads, rng)) is None:
            return None
        effort = _effort_for(events, k, is_high_effort, turned.is_lossy)
        surplus = math.ceil(
            np.clip(len(rows) / effort.rows_a_cluster, _LEAST_SURPLUS * k, _MOST_SURPLUS * k)
        )
        least = most = min(surplus, len(rows) // effort.rows_a_seed + 1, _ENOUGH_SEEDS)
        if rows.shape[1] >= _ROOMY:
            least, most = max(least, k // 3), _MOST_SURPLUS * k
        labels = sown(turned.rows[:, : effort.sowing_depth], weights, least, most, threads, rng)
    search = _Search(k, effort, price, rng)
    if is_projected := rows.shape[1] > _WIDE and not turned.is_lossy:
        grouping = Grouping.of(turned.rows, weights, np.ones(_DEPTH), labels, False, threads)
        search.run(grouping, surplus)
        labels = grouping.labels
    del turned  # It is large.
    grouping = Grouping.of(rows, weights, float32.units, labels, isinstance(space, Cosine), threads)
    if not is_projected:
        search.run(grouping, surplus)
    elif price or len(grouping) < k or try_for_strays(grouping, rng).gain >= effort.least_gain:
        search.settle(grouping)
        search.grow_and_join(grouping, k)
    search.breathe(grouping, effort.breaths)
    return grouping


def _effort_for(events: StoredEvents, k: int, is_high: bool, is_lossy: bool) -> Effort:
    if events.points.shape[1] < _NARROW:
        return _NARROW_HIGH if is_high else _NARROW_NORMAL
    has_plenty = events.counts.sum() >= _PLENTY * k
    if len(events) * k <= _LONGEST_SHORT:
        effort = _SHORT_HIGH if is_high else _SHORT
    elif is_high:
        effort = _LONG_HIGH._replace(rows_a_seed=_LONG.rows_a_seed) if has_plenty else _LONG_HIGH
    else:
        effort = _LONG if has_plenty or is_lossy else _LONG_LEAN
    return effort._replace(sowing_depth=_DEPTH) if is_lossy else effort


@dataclass(frozen=True)
class _Search:
    k: int
    effort: Effort
    price: float
    rng: np.random.Generator

    def run(self, grouping: Grouping, surplus: int) -> None:
        self.settle(grouping)
        self.grow_and_join(grouping, surplus)
        # Far rows are a sign of groups that still share a centre.
        far = _far_rows(grouping)
        if self.price or grouping.weights[far] @ grouping.gaps[far] > _FAR_SHARE * grouping.cost:
            self.breathe(grouping, _MENDING_BREATHS)

    def grow_and_join(self, grouping: Grouping, surplus: int) -> None:
        while (lacking := surplus - len(grouping)) > 0:
            count = lacking if lacking <= len(grouping) else math.ceil((_STEP - 1) * len(grouping))
            if not split(grouping, count, self.rng):
                break
            self.settle(grouping)
        while (count := len(grouping)) > self.k:
            join_down(grouping, self.k if count <= 2 * self.k else int(count / _STEP))
            self.settle(grouping)

    def breathe(self, grouping: Grouping, most: int) -> None:
        for _ in range(most):
            before = grouping.cost
            self.grow_and_join(grouping, math.ceil(_BREATH * self.k))
            if abs(before - grouping.cost) <= self.effort.tolerance * before:
                break

    def settle(self, grouping: Grouping) -> None:
        effort = self.effort
        if self.price:
            some = draw(grouping.weights[:0], grouping.weights, _GLANCE, self.rng)
            gap = grouping.gaps_of(some).mean()
            grouping.evenness = self.price / 2 * float(gap) * self.k / len(grouping.rows)
        with stage(f"improving {len(grouping):,} clusters"):
            neighbours = neighbours_of(grouping, effort.neighbours)
            gain, rivals = move_to_neighbours(grouping, neighbours)
            move_anywhere(grouping, self._strays(grouping, gain))
            for _ in range(_MOST_PASSES):
                if gain < effort.tolerance:
                    break
                gain, _ = move_to_neighbours(grouping, neighbours, np.flatnonzero(rivals >= 0))

    def _strays(self, grouping: Grouping, gain_among_neighbours: float) -> Integers:
        """The rows that are worth setting against all the centres."""
        least = self.effort.least_gain
        if gain_among_neighbours >= least:
            gain, gap = try_for_strays(grouping, self.rng)
            if gain >= least * max(1, len(grouping) / _CHEAP_SEARCH):
                return np.flatnonzero(grouping.gaps >= gap)
        return _far_rows(grouping)


def _far_rows(grouping: Grouping) -> Integers:
    """On few axes, gaps vary too much for any to be a sign."""
    if len(grouping.units) < _ROOMY:
        return np.empty(0, np.int64)
    usual = np.median(grouping.gaps[:: len(grouping.gaps) // _GLANCE + 1])
    return np.flatnonzero(grouping.gaps > _FAR * usual)
