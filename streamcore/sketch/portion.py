"""One stream's portion of a sample of several, so that their portions need only be put side by side.

No cell or slice then spans two streams, and so one's portion can be replaced without the others'.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._types import Floats, Integers
from .grid import Grid, keys_of, sums, with_keys
from .keys import OTHERS
from .leaf import Leaf
from .new_events import NewEvents
from .recency import ages_by_time
from .reduce import node_rng, reduce_events
from .rounds import FIRST_ROUNDS, Rounds
from .slicer import Slicer
from .snapshot import Reductions, Snapshot, finished
from .steps import shifted_bucket, shifted_events, shifted_timeline, timeline_of
from .stored import StoredEvents
from .tail import Tail
from .thinning import FLOOR, Thinner, census
from .timeline import Block, Timeline
from .totals import Totals
from .tree import Bucket, Loss

# Together the portions have at most the rows that one stream holds before it is first sampled.
# These are the shares of those that go to the tree, and to the newest events.
_OF_TREE, _OF_NEWEST = 0.5, 0.2
_FEWEST_ROWS = 256
#: A portion is thinned again once its share has shrunk by this much.
_SLACK = 1.25
# A slice's sample is drawn stream by stream, from cells that are too small to be exact, so it is larger.
_SLICE_FACTOR, _FEWEST_IN_A_SLICE = 2, 2
_PLACE = -3


def is_too_large(stream: Snapshot, share: float) -> bool:
    return sum(map(len, stream.parts)) > _SLACK * _rows_for(stream, share)


def portion_of(stream: Snapshot, share: float, whole: Snapshot | None) -> Snapshot:
    """`stream` has this `share` of all the events. `whole` has the others', and may have some of its own."""
    (tree, timeline), newest = stream.with_leaf, stream.newest
    moments, rows = stream.moments, _rows_for(stream, share)
    if sum(map(len, stream.parts)) > rows:
        cut = max(0, len(newest) - int(_OF_NEWEST * rows))
        older, newest = newest.view(slice(cut)), newest.take(np.arange(cut, len(newest)))
        if len(older) and stream.is_sliced:
            timeline = _with_events(timeline_of(stream), older)
        moments = None if stream.settings.retains else stream.settings.moments_of([older], moments)
        tree = _reduced(stream, [*tree, Bucket(older, 0, None)], newest, int(_OF_TREE * rows))
    if timeline is not None:
        timeline = _thinned(timeline, stream, share, whole)
    portion = replace(stream, moments=moments, forgotten=stream.horizon or stream.forgotten)
    return _holding(portion, Reductions(tree, timeline), newest)


def side_by_side(stream: Snapshot, other: Snapshot) -> Snapshot:
    """Both streams' stored events, none of which is sampled away."""
    both, offset = stream.counting(other), stream.count
    tree = (*stream.with_leaf.tree, *(shifted_bucket(b, offset) for b in other.with_leaf.tree))
    timeline = None
    if stream.is_sliced and (tree or stream.with_leaf.timeline or other.with_leaf.timeline):
        timeline = timeline_of(stream).plus(shifted_timeline(other, offset))
    newest = StoredEvents.concat([stream.newest, shifted_events(other.newest, offset)])
    return _holding(both, Reductions(tree, timeline), newest)


def _rows_for(stream: Snapshot, share: float) -> int:
    most = FIRST_ROUNDS * stream.budget.round_rows
    return max(round(share * most), min(_FEWEST_ROWS, most // 8), 8)


def _holding(stream: Snapshot, reductions: Reductions, newest: StoredEvents) -> Snapshot:
    budget = Snapshot.budget_for(stream.settings, newest.points, stream.timed)
    rounds = Rounds(have_begun=bool(reductions.tree)).extended(0, NewEvents.of(newest), budget)
    return replace(
        stream,
        budget=budget,
        tail=Tail.of(newest, rounds),
        leaf=Leaf.following(stream.count, stream.settings.size, budget),
        pending=(finished(reductions),),
    )


def _reduced(
    stream: Snapshot, buckets: list[Bucket], newest: StoredEvents, size: int
) -> tuple[Bucket, ...]:
    if not (buckets := [bucket for bucket in buckets if len(bucket.events)]):
        return ()
    events, settings = StoredEvents.concat([b.events for b in buckets]), stream.settings
    ages = partial(ages_by_time, stream=[events, newest]) if stream.timed else None
    rng = node_rng(settings.seed, _PLACE, events)
    sample = reduce_events(events, stream.space, size, settings.max_k, rng, ages).sample
    losses = [*(b.loss for b in buckets), Loss.of(events) if len(sample) < len(events) else None]
    return (Bucket(sample, 1 + max(b.level for b in buckets), Loss.total(losses)),)


def _with_events(timeline: Timeline, events: StoredEvents) -> Timeline:
    timeline, (block,) = timeline.coded([events])
    timeline = timeline.with_totals(Totals(block.codes, events.counts, events.weights))
    return timeline.with_block(block)


def _thinned(
    timeline: Timeline, stream: Snapshot, share: float, whole: Snapshot | None
) -> Timeline:
    """Each slice keeps its share of the rows that one summary of all the streams would give it."""
    settings = stream.settings
    thinner, room = Thinner(settings, lambda _: stream.space), int(share * stream.budget.memory)

    def thinned(blocks: tuple[Block, ...], grid: Grid) -> tuple[Block, ...]:
        if not (blocks := tuple(filter(len, blocks))):
            return ()
        slices, places, rows, counts = census(blocks, grid)
        everyones = np.maximum(counts, _counts_in(whole, timeline, grid, slices))
        shares = np.maximum(counts / everyones, share / 2)
        most = np.maximum(settings.slice_size(grid.widths[0]), rows * (grid.levels(slices) > 0))
        sizes = np.minimum(rows, _SLICE_FACTOR * shares * most)
        row_bytes = sum(block.nbytes for block in blocks) / len(places)
        sizes *= (fitting := min(1, room / row_bytes / sizes.sum()))
        sizes = np.ceil(np.maximum(sizes, np.maximum(_FEWEST_IN_A_SLICE, shares * FLOOR)))
        return thinner.chunks(blocks, places, sizes.astype(np.int64), fitting < 1)

    blocks = thinned(timeline.blocks, timeline.grid)
    unwritten = timeline.unwritten and thinned(timeline.unwritten, Grid.new(timeline.grid.widths))
    timeline = replace(timeline, blocks=blocks, unwritten=unwritten)
    if sum(block.nbytes for block in blocks) <= _SLACK * room:
        return timeline
    return Slicer(settings, thinner, room, None, stream.count).relieved(timeline, room)


def _counts_in(whole: Snapshot | None, own: Timeline, grid: Grid, slices: Integers) -> Floats:
    """How many events `whole` has counted in each of these slices."""
    if whole is None or (theirs := whole.with_leaf.timeline) is None:
        return np.zeros(len(slices))
    numbers, counts = own.keys.renumbering(theirs.keys), np.zeros(len(slices))
    for run in theirs.totals:
        keys = keys_of(run.codes)
        run = run.where((numbers[keys] != OTHERS) | (keys == OTHERS))
        starts = grid.starts(with_keys(run.codes, numbers))
        places = np.minimum(slices.searchsorted(starts), len(slices) - 1)
        counts += sums(places, run.counts * (slices[places] == starts), len(slices))
    return counts
