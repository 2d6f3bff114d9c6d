"""The reduce step: n weighted events in, at most `size` of them out."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.sampling import calibrate, draw_spread, fill_rates
from ..kernels.sensitivity import fill_sensitivities
from ..spaces.base import Space
from ..spaces.vectors import Euclidean
from . import means
from .cells import Cells, find_cells
from .recency import favours_by, time_order
from .stored import StoredEvents

# On wide vectors, more cells than these cost much and tell little. Tight groups still get their own.
_FEW_CELLS, _CELL_VALUES = 256, 2**18


class Reduced(NamedTuple):
    sample: StoredEvents
    #: None if all the events were kept.
    cells: Cells | None


class Draw(NamedTuple):
    """Rows drawn from some groups of events, at least one from each."""

    #: Each event's group; and each group's weight, number of events and number of rows.
    groups: Integers
    totals: Floats
    rows: Integers
    chances: Floats


def node_rng(seed: int, place: int, events: StoredEvents) -> np.random.Generator:
    """A random stream fixed by the seed, a place in the tree and the content.

    The content makes shards that share a seed draw differently.
    """
    glance = events.points[:: len(events) // 16 + 1]
    if glance.dtype == object:
        content = ascii([point for point in glance if isinstance(point, str)]).encode()
    else:
        content = glance.astype(np.float64).tobytes()
    digest = hashlib.blake2b(
        b"%d %d %d " % (seed, place, events.sequence[0]) + content, digest_size=8
    )
    return np.random.default_rng(int.from_bytes(digest.digest()))


def reduce_events(
    events: StoredEvents,
    space: Space,
    size: int,
    max_k: int,
    rng: np.random.Generator,
    ages: Callable[[StoredEvents, Integers | None], Floats] | None = None,
    final: bool = False,
) -> Reduced:
    """A weighted sample that costs about what `events` do under any centres.

    With `ages`, half of the sample favours recent events. A `final` sample is not reduced again,
    so it can also be tilted toward each cell's mean without the bias adding up.
    """
    if len(events) <= size:
        return Reduced(events, None)
    cells = cells_for(events, space, size, max_k, rng)
    order = None if events.times is None else time_order(events.times)
    labels, weights, distances = cells.labels, events.own_weights, cells.distances
    if order is not None:
        labels, weights, distances = labels[order], events.weights[order], distances[order]
    favours = np.ones(1) if ages is None else favours_by(ages(events, order) + size / 8)
    totals, scores = np.zeros((cells.count, 4)), np.empty(len(events), np.float32)
    fill_sensitivities(labels, weights, distances, favours, totals, scores)
    rows, chances = stratified_sample(labels, scores, totals[:, 3].copy(), size, rng)
    rows, totals = rows if order is None else order[rows], totals.take([0, 3, 3], axis=1)
    if not events.are_raw:
        totals[:, 1] = np.bincount(cells.labels, events.counts, cells.count)
    draw = Draw(cells.labels, totals, rows, chances)
    sample = weigh_sample(events, space, cells, draw, rng)
    if final and isinstance(space, Euclidean) and events.points.shape[1] <= means.WIDEST:
        scaled = events.points * space.units_for(events.points)
        weights = means.match_means(scaled, events.weights, cells.labels, rows, sample.weights)
        sample = replace(sample, weights=weights)
    return Reduced(sample, cells)


def cells_for(
    events: StoredEvents, space: Space, size: int, max_k: int, rng: np.random.Generator
) -> Cells:
    return find_cells(space, events, seed_count(events.points, size, max_k), size, rng)


def seed_count(like: Array, size: int, max_k: int) -> int:
    """How many cells a sample of `size` gets, for points as wide as these."""
    affordable = max(_FEW_CELLS, _CELL_VALUES // math.prod(like.shape[1:]))
    return max(1, min(2 * max_k, size // 2, affordable))


def weigh_sample(
    events: StoredEvents, space: Space, cells: Cells, draw: Draw, rng: np.random.Generator
) -> StoredEvents:
    """The rows that were drawn, weighted so that each group keeps its exact totals."""
    sample, own = events.take(draw.rows), draw.groups.take(draw.rows)
    # `take` copied these arrays, so they may still change.
    calibrate(own, draw.chances, draw.totals, sample.weights, sample.counts, sample.variance)
    tags = 2 * rng.integers(1, 2**30, len(draw.totals), np.int32)
    if space.is_text:
        shared: dict[str, str] = {}  # So that equal strings are stored once.
        points = np.array([shared.setdefault(text, text) for text in sample.points], object)
        sample = replace(sample, points=points, seen=_spans(events, draw)[own])
        tags += _are_one_kind(events, cells, draw)
    tags, is_alone = tags.take(own), draw.totals[:, 2] == 1
    return replace(
        sample, cells=np.where(is_alone[own], sample.tags, tags) if is_alone.any() else tags
    )


def stratified_sample(
    labels: Integers, scores: Floats, cell_rows: Floats, size: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """`size` rows, at least one from each cell, and the probability that each had.

    Within a cell the probabilities follow `scores`, capped at 1, and the rows taken are spread
    evenly along the given order.
    """
    rates = np.zeros(len(cell_rows))
    fill_rates(labels, scores, cell_rows, size, rng.random(), rates)
    room = size + len(cell_rows) + 1
    rows, chances = np.empty(room, np.int64), np.empty(room)
    taken = draw_spread(labels, scores, rates, int(rng.random() * 2**53), rows, chances)
    return rows[:taken], chances[:taken]


def _spans(events: StoredEvents, draw: Draw) -> Integers:
    spans, limits, count = events.spans, np.iinfo(np.int64), len(draw.totals)
    first, last = np.full(count, limits.max), np.full(count, limits.min)
    np.minimum.at(first, draw.groups, spans[:, 0])
    np.maximum.at(last, draw.groups, spans[:, 1])
    return np.column_stack([first, last])


def _are_one_kind(events: StoredEvents, cells: Cells, draw: Draw) -> Mask:
    some_cell = np.zeros(len(draw.totals), np.int64)
    some_cell[draw.groups] = cells.labels
    differs = (cells.distances > 0) | (cells.labels != some_cell[draw.groups]) | ~events.are_pure
    return np.asarray(np.bincount(draw.groups, differs, len(draw.totals)) == 0)
