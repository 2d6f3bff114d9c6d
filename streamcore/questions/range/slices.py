"""A range's stored events from the timeline, or from the tree where that is finer."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...errors import StateError
from ...sketch.grid import EARLIEST, LATEST, Grid, keys_of, numbered, pack, seconds_of, sums
from ...sketch.snapshot import Coded, Snapshot
from ...sketch.stored import StoredEvents
from ...sketch.timeline import Block, Timeline
from ...sketch.totals import Totals
from .coverage import Counted, Coverage, Sampled

# The tree must be clearly finer. Choosing by a row or two would favour lucky draws.
_FINER, _FEW = 1.25, 4
# Two samples of a slice differ in their spread by less than this, but for rare far events.
_UNLIKE, _SPREAD_AXES = 1.25, 64
# A whole slice has each cell's exact total. Cells of the tree that reach outside it must make up for that.
_FAR_FINER = 8
# A history is not read for a range that the state file holds this many buckets' worth of.
_ENOUGH_BUCKETS = 4
_UNSLICED = (
    "some of this range was read before the summary had a timeline: it is as coarse as it was "
    "then, and its counts are estimates"
)


class Pool(NamedTuple):
    """Stored events around a range, some of which may lie outside it."""

    events: StoredEvents
    in_range: Mask
    coverage: Coverage
    #: Whether no event of the range was sampled away.
    exact: bool
    notices: list[str]
    #: The rows whose cells in the tree have others that are not here, and whether those may be other keys'.
    are_parted: Mask | None = None
    is_parted_by_key: bool = False


def pool_for(
    stream: Snapshot,
    coded: Coded,
    bounds: tuple[int, int],
    wanted: Mask,
    is_filtered: bool,
    reads_all: bool,
) -> Pool:
    """`wanted` picks keys. `reads_all` asks for the history even over a wide range."""
    timeline, buckets, raw = coded
    # No event is later than the latest, so a range that reaches it has all of the last slices.
    if stream.timed and bounds[1] >= (stream.clock.latest or 0):
        bounds = bounds[0], LATEST * 1_000_000
    sliced, grid, notices = _finest(stream, timeline, bounds, wanted, reads_all)
    rivals = _touched(buckets, grid, bounds, wanted)
    codes = np.concatenate([np.empty(0, np.int64), *(block.codes for block in sliced + rivals)])
    slices, places = grid.slices(codes)
    ours, theirs = np.split(places, [sum(map(len, sliced))])
    firsts, lasts = grid.spans(slices)
    is_whole = _covers(bounds, firsts, lasts, stream.timed)
    our_worth = _worth(ours, sliced, bounds, len(slices))
    their_worth = _worth(theirs, rivals, bounds, len(slices))
    by_tree = their_worth > _FINER * our_worth + _FEW
    if (in_doubt := (by_tree & is_whole & (their_worth < _FAR_FINER * our_worth))[theirs]).any():
        own, tags = theirs[in_doubt], np.concatenate([b.events.tags for b in rivals])[in_doubt]
        by_tree[own[_are_parted(tags, own, stream)]] = False
    if stream.settings.space.is_text and not is_filtered:
        by_tree &= ~is_whole  # A slice has each kind's exact count.
    if stream.like.ndim == 2 and (by_tree & is_whole).any():
        units = stream.settings.scaled_by(stream.moments).units
        both = (sliced, ours), (rivals, theirs)
        by_tree &= ~(is_whole & _differ_in_spread(both, by_tree & is_whole, units))
    chosen = [*_picked(sliced, ~by_tree[ours]), *_picked(rivals, by_tree[theirs])]
    owners = np.concatenate([ours[~by_tree[ours]], theirs[by_tree[theirs]]])
    pool = Block.concat(
        [*chosen, *(b.where(wanted[keys_of(b.codes)] & _within(b, bounds)) for b in raw)]
    )
    counted, totalled = _counted(timeline, bounds, wanted, stream.timed)
    places = np.full(len(pool), -1)
    places[: len(owners)] = _places(totalled, timeline.totals_grid, pool.codes[: len(owners)])
    events, are_lost = _calibrated(pool.events, places, counted, grid.slices(totalled)[1])

    def having(rows: Mask) -> Mask:
        return sums(owners[rows[: len(owners)]], None, len(slices)) > 0

    is_sampled = by_tree | having(pool.events.variance > 0)
    are_pure = is_whole & ~by_tree & ~having(~pool.events.are_pure) & ~are_lost.any()
    spans = [np.column_stack([firsts, lasts, are_pure, keys_of(slices)])[is_sampled]]
    spans.append(
        np.column_stack([counted.firsts, counted.lasts, ~are_lost, counted.keys])[are_lost]
    )
    uncounted = timeline.unsliced
    if uncounted is not None and uncounted[0] <= bounds[1] and uncounted[1] >= bounds[0]:
        spans.append(np.array([[*uncounted, False, -1]]))
        notices.append(_UNSLICED)
    else:
        uncounted = None
    begins, ends, purity, sampled_keys = np.concatenate(spans).T
    is_complete = uncounted is None and bool(counted.are_known.all())
    is_complete &= math.isclose(
        events.counts[places >= 0].sum(), counted.counts.sum(), abs_tol=1e-8
    )
    sampled, keys = Sampled(begins, ends, purity == 1, sampled_keys), keys_of(pool.codes)
    coverage = Coverage(counted, sampled, places, keys, bounds, uncounted, False, is_complete)
    exact = not len(begins)
    are_parted = np.zeros(len(pool), bool)
    from_tree = slice(np.count_nonzero(~by_tree[ours]), len(owners))
    are_parted[from_tree] = _are_parted(pool.events.tags[from_tree], 0, stream)
    events = pool.events if exact else events
    by_key = bool(stream.settings.by) and not (wanted[1:].all() and by_tree[theirs].all())
    return Pool(events, _within(pool, bounds), coverage, exact, notices, are_parted, by_key)


def _are_parted(tags: Integers, parts: Integers | int, stream: Snapshot) -> Mask:
    """Which of these rows of the tree are of a cell that has others outside their part."""
    if not len(tags):
        return np.zeros(0, bool)
    (cells, sizes), places = stream.cell_sizes, numbered(np.int64(2**32) * parts + tags)[1]
    return np.asarray((sums(places, None)[places] < sizes[cells.searchsorted(tags)]) & (tags != 0))


def _finest(
    stream: Snapshot, timeline: Timeline, bounds: tuple[int, int], wanted: Mask, needs_all: bool
) -> tuple[list[Block], Grid, list[str]]:
    """The range's slices: from the history, unless the state file has plenty or a segment is lost."""
    blocks = _touched(timeline.blocks, timeline.grid, bounds, wanted)
    if timeline.unwritten is None:
        return blocks, timeline.grid, []
    worth = _worth(np.zeros(sum(map(len, blocks)), int), blocks, bounds, 1)[0]
    if worth >= _ENOUGH_BUCKETS * stream.settings.size and not needs_all:
        return blocks, timeline.grid, []
    try:
        grid = Grid.new(timeline.grid.widths)
        return _touched(_history(stream, timeline, bounds), grid, bounds, wanted), grid, []
    except StateError as error:
        notice = f"{error}, so this answer is from the state file alone, which is coarser"
        return blocks, timeline.grid, [notice]


def _places(totalled: Integers, grid: Grid, codes: Integers) -> Integers:
    """Each code's place among the slices that have totals, or -1."""
    slices, places = grid.slices(codes)
    found = np.searchsorted(totalled, slices)
    return np.where(np.append(totalled, -1)[found] == slices, found, -1)[places]


def _history(stream: Snapshot, timeline: Timeline, bounds: tuple[int, int]) -> Iterator[Block]:
    archive = stream.settings.archive
    assert archive is not None
    for segment in timeline.segments:
        if segment.first <= bounds[1] and segment.last >= bounds[0]:
            yield from timeline.coded([archive.read(segment).after(stream.horizon)])[1]
    yield from timeline.unwritten or ()


def _covers(bounds: tuple[int, int], firsts: Integers, lasts: Integers, timed: bool) -> Mask:
    return (firsts >= bounds[0]) & (lasts <= bounds[1]) if timed else np.ones(len(firsts), bool)


def _within(block: Block, bounds: tuple[int, int]) -> Mask:
    return (block.events.clock >= bounds[0]) & (block.events.clock <= bounds[1])


def _reach(grid: Grid, bounds: tuple[int, int], wanted: Mask) -> list[Integers]:
    """For each key, the start and the end of its slices that overlap the range: none, if unwanted."""
    keys, reach = np.arange(len(wanted)), []
    for side, (time, limit) in enumerate(zip(bounds, (EARLIEST, LATEST), strict=True)):
        is_open = abs(time) // 1_000_000 >= abs(limit) - 1
        ends = limit if is_open else seconds_of(grid.starts(pack(keys, time // 1_000_000), side))
        reach.append(np.where(wanted, ends, -limit) * 1_000_000)
    return reach


def _touched(
    blocks: Iterable[Block], grid: Grid, bounds: tuple[int, int], wanted: Mask
) -> list[Block]:
    """The rows of the wanted keys' slices that overlap the range."""
    found, (firsts, ends) = [], _reach(grid, bounds, wanted)
    earliest, end = firsts.min(), ends.max()
    for block in blocks:
        keys_there = slice(block.key_span[0], block.key_span[1] + 1) if len(block) else slice(0)
        if (
            wanted[keys_there].any()
            and block.events.span[0] < end
            and block.events.span[1] >= earliest
        ):
            own, clock = keys_of(block.codes), block.events.clock
            found.append(block.where((clock >= firsts[own]) & (clock < ends[own])))
    return list(filter(len, found))


def _worth(places: Integers, blocks: list[Block], bounds: tuple[int, int], count: int) -> Floats:
    """The effective size of each slice's sample, within the range."""
    counts = np.concatenate([np.empty(0), *(b.events.counts * _within(b, bounds) for b in blocks)])
    return sums(places, counts, count) ** 2 / np.maximum(sums(places, counts**2, count), 1e-300)


def _differ_in_spread(
    samples: Iterable[tuple[list[Block], Integers]], asked: Mask, units: Floats | None
) -> Mask:
    """For the slices that are asked about, whether two samples of them are unlike in their spread.

    The tree has more rows, but only a slice's own sample keeps what is rare in that slice alone.
    """
    spreads = []
    for blocks, places in samples:
        own, parts = (
            places[asked[places]],
            [block.events for block in _picked(blocks, asked[places])],
        )
        if not parts:
            return np.zeros(len(asked), bool)
        weights = np.concatenate([part.weights for part in parts])
        points = np.concatenate([part.points[:, :_SPREAD_AXES] for part in parts])
        shares, spread = weights / sums(own, weights)[own], np.zeros(len(asked))
        for axis, values in enumerate(points.T):
            offsets = values - sums(own, shares * values)[own]
            spread += sums(own, shares * offsets**2, len(asked)) * (
                1 if units is None else units[axis] ** 2
            )
        spreads.append(spread)
    return np.asarray(np.maximum(*spreads) > _UNLIKE * np.minimum(*spreads))


def _picked(blocks: list[Block], mask: Mask) -> list[Block]:
    masks = np.split(mask, np.cumsum([len(block) for block in blocks], dtype=int))
    return [block.where(own) for block, own in zip(blocks, masks, strict=False) if own.any()]


def _counted(
    timeline: Timeline, bounds: tuple[int, int], wanted: Mask, timed: bool
) -> tuple[Counted, Integers]:
    grid, runs = timeline.totals_grid, []
    begins, ends = _reach(grid, bounds, wanted)
    for run in timeline.totals:
        keys, starts = keys_of(run.codes), seconds_of(run.codes) * 1_000_000
        runs.append(run.where((starts >= begins[keys]) & (starts < ends[keys])))
    codes, counts, weights = Totals.joined(runs, grid)
    firsts, lasts = grid.spans(codes)
    are_known = _covers(bounds, firsts, lasts, timed)
    if timeline.unsliced is not None:
        are_known &= (lasts < timeline.unsliced[0]) | (firsts > timeline.unsliced[1])
    return Counted(keys_of(codes), firsts, lasts, counts, weights, are_known), codes


def _calibrated(
    events: StoredEvents, places: Integers, counted: Counted, slices: Integers
) -> tuple[StoredEvents, Mask]:
    """Scale each slice's rows to its known totals. Also gives the totals that no row stands for.

    `slices` groups the totals as the samples are grouped.
    """
    count, rows = len(slices), np.flatnonzero(np.append(counted.are_known, False)[places])
    own, sampled = slices[places[rows]].astype(np.intp), rows[events.variance[rows] > 0]

    def scale(values: Floats, totals: Floats) -> tuple[Floats, Floats]:
        known = sums(slices, totals * counted.are_known, count)
        found, values = sums(own, before := values[rows], count), values.copy()
        values[rows] = before * np.divide(known, found, out=np.ones(count), where=found > 0)[own]
        # The other slices' sampled rows stand in for those with no row.
        if len(sampled) and (missing := known[found == 0].sum()):
            values[sampled] *= 1 + missing / values[sampled].sum()
        return values, found

    counts, found = scale(events.counts, counted.counts)
    is_unweighted = np.array_equal(events.weights, events.counts) and np.array_equal(
        counted.weights, counted.counts
    )
    weights = counts.copy() if is_unweighted else scale(events.weights, counted.weights)[0]
    variance = events.variance * (weights / events.weights) ** 2
    events = replace(events, weights=weights, counts=counts, variance=variance)
    return events, counted.are_known & (found[slices] == 0)
