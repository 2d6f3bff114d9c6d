"""k-means with many centres.

It sows some centres, halves the clusters until there are too many, and joins those by Ward's rule. That
does the work of greedy seeding and local search in a few passes. Between the steps a row is set only
against the centres near its own, so a pass takes no longer as k grows.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._types import Integers
from ..kernels.progress import stage
from ..sketch.cells import draw
from ..sketch.stored import StoredEvents
from ..spaces.vectors import Cosine, VectorSpace
from ..spaces.wide import Float32Axes
from .bisecting import split
from .efforts import DEPTH, Effort, effort_for
from .grouping import Grouping
from .hartigan import move_anywhere, move_to_neighbours, try_for_strays
from .neighbours import neighbours_of
from .sowing import projected, sown
from .ward import join_down

# Above this width, the search is on the main axes.
_WIDE = 192
# Past so many seeds, halving is the quicker way to more centres. Sowing never passes this multiple of k.
_ENOUGH_SEEDS, _MOST_SEEDS = 8192, 4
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
    weights = events.weights / events.weights.mean()
    float32 = Float32Axes.around(rows, space.units_for(rows))
    with stage(f"seeding {k:,} centres"):
        depth = DEPTH if rows.shape[1] > _WIDE or is_high_effort else DEPTH // 2
        if (turned := projected(rows, weights, float32, depth, threads, rng)) is None:
            return None
        effort = effort_for(events, k, is_high_effort, turned.is_lossy)
        surplus = effort.surplus(len(rows), k)
        least = most = min(surplus, len(rows) // effort.rows_a_seed + 1, _ENOUGH_SEEDS)
        if rows.shape[1] >= _ROOMY:
            least, most = max(least, k // 3), _MOST_SEEDS * k
        labels = sown(turned.rows[:, : effort.sowing_depth], weights, least, most, threads, rng)
    search = _Search(k, effort, price, rng)
    if is_projected := rows.shape[1] > _WIDE and not turned.is_lossy:
        grouping = Grouping.of(turned.rows, weights, np.ones(DEPTH), labels, False, threads)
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
