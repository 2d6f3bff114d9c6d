"""The reduce step: n weighted events in, at most `size` of them out."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers, Mask
from ..kernels.sampling import calibrate, draw_pivotal, fill_rates
from ..kernels.sensitivity import favour_recent, fill_sensitivities
from ..spaces.base import Space
from ..spaces.vectors import Euclidean
from . import means
from .cells import Cells, find_cells
from .recency import Recency, is_roughly_in_order
from .stored import StoredEvents


class Reduced(NamedTuple):
    sample: StoredEvents
    rows: Integers
    #: None if all the events were kept.
    cells: Cells | None


class Draw(NamedTuple):
    """Rows drawn from some groups of events, at least one from each."""

    #: Each event's group; each group's weight, and its number of events.
    groups: Integers
    weights: Floats
    sizes: Floats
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
    recency: Callable[[StoredEvents], Recency] | None = None,
    final: bool = False,
) -> Reduced:
    """A weighted sample that costs about what `events` do under any centres.

    With `recency`, half of the sample favours recent events. A `final` sample is not reduced again,
    so it can also be tilted toward each cell's mean without the bias adding up.
    """
    if len(events) <= size:
        return Reduced(events, np.arange(len(events)), None)
    cells = cells_for(events, space, size, max_k, rng)
    totals, scores = np.zeros((cells.count, 4)), np.empty(len(events))
    fill_sensitivities(cells.labels, events.weights, cells.distances, totals, scores)
    if recency is not None:
        steps, ages = recency(events)
        favour_recent(scores, events.clock, steps, 1 / (ages + size / 8))
    cell_rows, clock = totals[:, 3].copy(), events.clock
    if events.times is None or is_roughly_in_order(clock):
        rows, chances = stratified_sample(cells.labels, scores, cell_rows, size, rng)
    else:
        order = np.argsort(clock, kind="stable")
        rows, chances = stratified_sample(cells.labels[order], scores[order], cell_rows, size, rng)
        rows = order[rows]
    draw = Draw(cells.labels, totals[:, 0].copy(), cell_rows, rows, chances)
    sample = weigh_sample(events, space, cells, draw, rng)
    if final and isinstance(space, Euclidean) and events.points.shape[1] <= means.WIDEST:
        scaled = events.points * space.units_for(events.points)
        weights = means.match_means(scaled, events.weights, cells.labels, rows, sample.weights)
        sample = replace(sample, weights=weights)
    return Reduced(sample, rows, cells)


def cells_for(
    events: StoredEvents, space: Space, size: int, max_k: int, rng: np.random.Generator
) -> Cells:
    seeds = max(1, min(2 * max_k, size // 2))
    return find_cells(space, events.points, events.weights, seeds, size, rng)


def weigh_sample(
    events: StoredEvents, space: Space, cells: Cells, draw: Draw, rng: np.random.Generator
) -> StoredEvents:
    """The rows that were drawn, weighted so that each group keeps its exact totals."""
    sample, own, counts = events.take(draw.rows), draw.groups[draw.rows], draw.sizes
    if not events.are_raw:
        counts = np.bincount(draw.groups, events.counts, len(counts)).astype(np.float64)
    # `take` copied these arrays, so they may still change.
    calibrate(own, draw.chances, draw.weights, sample.weights, sample.variance)
    calibrate(own, draw.chances, counts, sample.counts, np.zeros(len(own)))
    tags = 2 * rng.integers(1, 2**30, len(counts), np.int32)
    if space.is_text:
        shared: dict[str, str] = {}  # So that equal strings are stored once.
        points = np.array([shared.setdefault(text, text) for text in sample.points], object)
        sample = replace(sample, points=points, seen=_spans(events, draw)[own])
        tags += _are_one_kind(events, cells, draw)
    return replace(sample, cells=np.where(draw.sizes[own] == 1, sample.tags, tags[own]))


def stratified_sample(
    labels: Integers, scores: Floats, cell_rows: Floats, size: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """`size` rows, at least one from each cell, and the probability that each had.

    Within a cell the probabilities follow `scores`, capped at 1, and the rows taken are spread
    evenly along the given order.
    """
    rates = np.zeros(len(cell_rows))
    fill_rates(labels, scores, cell_rows, size, rng.random(), rates)
    room = size + len(cell_rows)
    rows, chances = np.empty(room, np.int64), np.empty(room)
    taken = draw_pivotal(labels, scores, rates, int(rng.random() * 2**53), rows, chances)
    return rows[:taken], chances[:taken]


def _spans(events: StoredEvents, draw: Draw) -> Integers:
    spans, limits, count = events.spans, np.iinfo(np.int64), len(draw.sizes)
    first, last = np.full(count, limits.max), np.full(count, limits.min)
    np.minimum.at(first, draw.groups, spans[:, 0])
    np.maximum.at(last, draw.groups, spans[:, 1])
    return np.column_stack([first, last])


def _are_one_kind(events: StoredEvents, cells: Cells, draw: Draw) -> Mask:
    some_cell = np.zeros(len(draw.sizes), np.int64)
    some_cell[draw.groups] = cells.labels
    differs = (cells.distances > 0) | (cells.labels != some_cell[draw.groups]) | ~events.are_pure
    return np.asarray(np.bincount(draw.groups, differs, len(draw.sizes)) == 0)
