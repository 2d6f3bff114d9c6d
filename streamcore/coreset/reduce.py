"""The reduce step: n weighted events in, at most `size` of them out."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._types import Floats, Integers
from ..kernels.sampling import favour_recent
from ..spaces.base import Space
from .cells import Cells, find_cells
from .events import Events
from .sampling import stratified_sample
from .sensitivity import cell_totals, sensitivity_scores


def node_rng(seed: int, place: int, events: Events) -> np.random.Generator:
    """A random stream fixed by the seed, a place in the tree and the content.

    The content makes shards that share a seed draw differently.
    """
    glance = events.points[:: len(events) // 16 + 1]
    if glance.dtype == object:
        content = ascii([point for point in glance if isinstance(point, str)]).encode()
    else:
        content = glance.astype(np.float64).tobytes()
    return np.random.default_rng([seed, place, int(events.sequence[0]), zlib.crc32(content)])


def reduce_events(
    events: Events,
    space: Space,
    size: int,
    max_k: int,
    rng: np.random.Generator,
    count_newer: Callable[[Events], Floats] | None = None,
) -> tuple[Events, Integers]:
    """A weighted sample that costs about what `events` do under any centres, and its rows.

    `count_newer` gives, for each event, how many of the stream's events are later. With it, half
    of the sample favours recent ones.
    """
    if len(events) <= size:
        return events, np.arange(len(events))
    seeds = max(1, min(2 * max_k, size // 2))
    cells = find_cells(space, events.points, events.weights, seeds, size, rng)
    totals = cell_totals(cells, events.weights)
    scores = sensitivity_scores(cells, events.weights, totals)
    if count_newer is not None:
        favour_recent(scores, count_newer(events), size / 8)
    clock = events.clock
    if events.times is None or (clock[1:] >= clock[:-1]).all():
        rows, chances = stratified_sample(cells.labels, scores, totals[:, 3], size, rng)
    else:
        order = np.argsort(clock, kind="stable")
        rows, chances = stratified_sample(
            cells.labels[order], scores[order], totals[:, 3], size, rng
        )
        rows = order[rows]
    sample = _reweigh(events, cells, totals, rows, chances)
    if space.is_text:
        shared: dict[str, str] = {}  # So that equal strings are stored once.
        points = np.array([shared.setdefault(text, text) for text in sample.points], object)
        sample = replace(sample, points=points, seen=_cell_spans(events, cells)[cells.labels[rows]])
    return sample, rows


def _reweigh(
    events: Events, cells: Cells, totals: Floats, rows: Integers, chances: Floats
) -> Events:
    """Step 4: weigh by 1 / chance, then rescale so that each cell keeps its exact totals."""
    sample, labels = events.take(rows), cells.labels[rows]

    def calibrate(estimates: Floats, cell_sums: Floats) -> Floats:
        return estimates * (cell_sums[labels] / np.bincount(labels, estimates)[labels])

    weights = calibrate(sample.weights / chances, totals[:, 0])
    is_raw = events.counts.strides == (0,)
    cell_counts = totals[:, 3] if is_raw else np.bincount(cells.labels, events.counts)
    counts = calibrate(sample.counts / chances, np.asarray(cell_counts, float))
    # The Horvitz-Thompson estimate of this draw's variance, on top of that of the earlier ones.
    inherited = sample.variance * (weights / sample.weights) ** 2 * chances
    return replace(
        sample, weights=weights, counts=counts, variance=inherited + weights**2 * (1 - chances)
    )


def _cell_spans(events: Events, cells: Cells) -> Integers:
    spans, limits = events.spans, np.iinfo(np.int64)
    first, last = np.full(cells.count, limits.max), np.full(cells.count, limits.min)
    np.minimum.at(first, cells.labels, spans[:, 0])
    np.maximum.at(last, cells.labels, spans[:, 1])
    return np.column_stack([first, last])
