"""k-means with many centres.

It sows some centres, halves the clusters until there are too many, and joins those by Ward's rule. That
does the work of greedy seeding and local search in a few passes. Between the steps a row is set only
against the centres near its own, so a pass takes no longer as k grows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.progress import stage
from ..sketch.cells import draw
from ..sketch.stored import StoredEvents
from ..spaces.vectors import Cosine, VectorSpace
from ..spaces.wide import Float32Axes
from .bisecting import split
from .grouping import Grouping
from .hartigan import Strays, move_to_neighbours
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


_LEAN = Effort(64, 100, 64, 96, 0.01, 0.02, 0)
_THOROUGH = Effort(64, 50, 30, 48, 0.003, 0.004, 0)
_HIGH = Effort(128, 80, 30, 48, 0.002, 0.003, 1)
# On narrow rows the passes are cheap, and gain slowly.
_NARROW_NORMAL = Effort(64, 100, 50, 18, 0.0003, 0.01, 12)
_NARROW_HIGH = Effort(64, 50, 25, 24, 0.0001, 0.002, 36)
# With so many events to a centre, reading them took longer than a thorough search does.
_PLENTY = 256
# Rows are narrow below the first width. Above the second, the search is on so many axes.
_NARROW, _WIDE, _DEPTH = 64, 192, 128
_MOST_SEEDS, _LEAST_SURPLUS, _MOST_SURPLUS = 8192, 1.25, 4
# In one step the clusters grow or shrink by about this factor, and in a breath by this one.
_STEP, _BREATH = 1.7, 1.2
_MOST_PASSES, _GLANCE = 30, 1024
# A search for strays among more centres than this takes so long that it must gain more.
_CHEAP_SEARCH = 2500
# In a balanced fit, a row pays this many mean gaps for each mean cluster's weight in its cluster.
_PRICE, _BREATHS_TO_BALANCE = 8, 6


def fit_many(
    space: VectorSpace,
    events: StoredEvents,
    k: int,
    rng: np.random.Generator,
    is_high_effort: bool = False,
    is_balanced: bool = False,
) -> Grouping | None:
    """None if the rows' scales are beyond float32. There are fewer than k clusters if the points run out."""
    rows, weights, threads = (
        space.embed_sparingly(events.points),
        events.weights / events.weights.mean(),
        space.threads,
    )
    float32, is_wide = Float32Axes.around(rows, space.units_for(rows)), rows.shape[1] > _WIDE
    effort = _effort_for(events, k, is_high_effort)
    search = _Search(k, effort, is_balanced, rng)
    surplus = math.ceil(
        np.clip(len(rows) / effort.rows_a_cluster, _LEAST_SURPLUS * k, _MOST_SURPLUS * k)
    )
    seeds = min(surplus, max(k // 8 + 1, len(rows) // effort.rows_a_seed), _MOST_SEEDS)
    with stage(f"seeding {k:,} centres"):
        turned = projected(
            rows, weights, float32, _DEPTH if is_wide else effort.sowing_depth, threads, rng
        )
        if turned is None:
            return None
        labels = sown(turned[:, : effort.sowing_depth], weights, seeds, threads, rng)
    if is_wide:
        grouping = Grouping.of(turned, weights, np.ones(_DEPTH), labels, False, threads)
        search.settle(grouping)
        search.grow_and_join(grouping, surplus)
        search.breathe(grouping, _BREATHS_TO_BALANCE * is_balanced)
        labels, surplus = grouping.labels, k
    del turned  # It is large.
    grouping = Grouping.of(rows, weights, float32.units, labels, isinstance(space, Cosine), threads)
    if not is_wide or is_balanced or Strays(grouping, rng).gain >= effort.least_gain:
        search.settle(grouping)
    search.grow_and_join(grouping, surplus)
    search.breathe(
        grouping, max(effort.breaths, _BREATHS_TO_BALANCE * (is_balanced and not is_wide))
    )
    return grouping


def _effort_for(events: StoredEvents, k: int, is_high: bool) -> Effort:
    if events.points.shape[1] < _NARROW:
        return _NARROW_HIGH if is_high else _NARROW_NORMAL
    usual = _THOROUGH if events.counts.sum() >= _PLENTY * k else _LEAN
    return (
        _HIGH._replace(rows_a_seed=min(_HIGH.rows_a_seed, usual.rows_a_seed)) if is_high else usual
    )


@dataclass(frozen=True)
class _Search:
    k: int
    effort: Effort
    is_balanced: bool
    rng: np.random.Generator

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
        if self.is_balanced:
            gap = grouping.gaps_of(
                draw(grouping.weights[:0], grouping.weights, _GLANCE, self.rng)
            ).mean()
            grouping.evenness = _PRICE / 2 * float(gap) * self.k / len(grouping.rows)
        with stage(f"improving {len(grouping):,} clusters"):
            neighbours = neighbours_of(grouping, effort.neighbours)
            gain, rivals = move_to_neighbours(grouping, neighbours)
            least = effort.least_gain * max(1, len(grouping) / _CHEAP_SEARCH)
            if gain >= effort.least_gain and (strays := Strays(grouping, self.rng)).gain >= least:
                strays.move()
            for _ in range(_MOST_PASSES):
                if gain < effort.tolerance:
                    break
                gain, _ = move_to_neighbours(grouping, neighbours, np.flatnonzero(rivals >= 0))
