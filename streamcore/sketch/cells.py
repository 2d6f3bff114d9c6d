"""Step 1 of a reduction: rough centres by D^z sampling, and each event's cell."""

from dataclasses import dataclass

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.draws import draw_rows
from ..spaces.base import Space
from .grid import first_places, numbered
from .stored import StoredEvents

_PILOT_PER_SEED = 8
_SMALLEST_PILOT = 512
_PROBES, _GLANCE = 256, 32
# Seeding goes on while tight groups far from every seed hold this share of the cost.
_FAR_SHARE = 0.25


@dataclass(frozen=True)
class Cells:
    labels: Integers
    #: Each event's distance to its cell's centre.
    distances: Floats
    count: int


def draw(
    weights: Floats, factors: Floats, count: int, rng: np.random.Generator, power: int = 1
) -> Integers:
    """`count` rows, with replacement, by weight x factor^power. Empty if that is always zero.

    No `weights` mean that all are 1.
    """
    rows = np.empty(count, np.int64)
    total = draw_rows(weights, factors, power, np.sort(rng.random(count)), rows)
    return rows if total > 0 else rows[:0]


def find_cells(
    space: Space, events: StoredEvents, seeds: int, size: int, rng: np.random.Generator
) -> Cells:
    """Split the events into about `seeds` cells, or more where a sample of `size` affords them."""
    points, weights = events.points, events.weights
    kinds = space.kinds(points) if events.signatures is None else numbered(events.signatures)[1]
    if kinds is None:
        return _seed_cells(space, points, weights, seeds, size, rng, not len(events.own_weights))
    examples = first_places(kinds)
    if len(examples) <= size:
        return Cells(kinds, np.zeros(len(points)), len(examples))
    cells = _seed_cells(
        space, points[examples], np.bincount(kinds, weights).astype(float), seeds, size, rng
    )
    return Cells(cells.labels[kinds], cells.distances[kinds], cells.count)


def _seed_cells(
    space: Space,
    points: Array,
    weights: Floats,
    seeds: int,
    size: int,
    rng: np.random.Generator,
    are_even: bool = False,
) -> Cells:
    draws, own = max(_SMALLEST_PILOT, _PILOT_PER_SEED * seeds), weights[:0] if are_even else weights
    rows = (
        (rng.random(draws) * len(points)).astype(int)
        if are_even
        else draw(own[:0], own, draws, rng)
    )
    pilot = points.take(rows, axis=0)
    centres = pilot[space.seed(pilot, rng.random(seeds))]
    cells = Cells(*space.near(points, weights, centres), len(centres))
    while (room := max(seeds, size // 16) - cells.count) > 0:
        count, power = min(_PROBES, max(64, size // 32)), 2 if space.has_mean else 1
        probes = draw(own, cells.distances, count, rng, power)
        rng.shuffle(probes)
        owed = max(0, seeds - cells.count)
        found = _far_groups(space, points[probes], cells.distances[probes], owed)[:room]
        if not found:
            break
        cells = _with_centres(
            cells, *space.near(points, weights, points[probes[found]]), len(found)
        )
    return (
        cells if space.novelty == np.inf else _cover_novelties(space, points, cells, size * 3 // 4)
    )


def group_reach(like: Array) -> float:
    """Events are of one far group if they are within this share of their distance to any centre."""
    # Chance alone puts them close together more often in few dimensions.
    return float(min(0.3, 0.1 ** (2 / (like.shape[1] if like.ndim == 2 else 8))))


def _far_groups(space: Space, probes: Array, distances: Floats, owed: int) -> list[int]:
    """One probe from each group that is much closer to itself than to any centre.

    While seeds are `owed`, because the pilot missed the light events, any probe will do.
    """
    if not len(probes):
        return []
    reach = group_reach(probes) * distances
    # Most streams have no such groups, which a few of the probes are enough to show.
    glance = space.distances(probes[:_GLANCE], probes) <= reach[:_GLANCE]
    if not owed and np.count_nonzero(glance) <= glance.shape[1] * (1 + _FAR_SHARE / 2):
        return []
    close = space.within(probes) <= reach
    if owed:
        return _leaders(close, np.arange(len(probes)))[:owed]
    grouped = close.sum(axis=0) > 1
    return _leaders(close, np.flatnonzero(grouped)) if grouped.mean() > _FAR_SHARE else []


def _leaders(close: Array, candidates: Integers) -> list[int]:
    leaders, covered = [], np.zeros(len(close), bool)
    for candidate in candidates.tolist():
        if not covered[candidate]:
            leaders.append(candidate)
            covered |= close[candidate]
    return leaders


def _cover_novelties(space: Space, points: Array, cells: Cells, limit: int) -> Cells:
    """Give a cell to whatever resembles no centre, farthest first.

    Under a bounded metric one odd event adds too little cost for sampling to notice.
    """
    while cells.count < limit and len(far := np.flatnonzero(cells.distances > space.novelty)):
        probes = far[np.argsort(-cells.distances[far], kind="stable")[:_PROBES]]
        close = space.within(points[probes]) <= space.novelty
        found = probes[_leaders(close, np.arange(len(probes)))[: limit - cells.count]]
        labels, distances = np.zeros_like(cells.labels), np.full(len(points), np.inf)
        labels[far], distances[far] = space.nearest(points[far], points[found])
        cells = _with_centres(cells, labels, distances, len(found))
        covered = np.count_nonzero(distances <= space.novelty)
        if covered < 2 * len(found) and len(far) > 4 * limit:
            break  # Nearly every event is a novelty, as in random text, so few could be kept.
    return cells


def _with_centres(cells: Cells, labels: Integers, distances: Floats, added: int) -> Cells:
    labels = np.where(distances < cells.distances, labels + cells.count, cells.labels)
    return Cells(labels, np.minimum(distances, cells.distances), cells.count + added)
