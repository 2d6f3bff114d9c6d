"""What becomes of a full leaf, and of another summary's buckets and slices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..spaces.base import Space
from .filled import users_fields
from .slicer import Slicer
from .snapshot import Reductions, Snapshot
from .stored import StoredEvents
from .thinning import Thinner
from .timeline import Block, Timeline
from .tree import Bucket, Loss, Tree, TreeBuilder


def take_leaf(snapshot: Snapshot, coming: StoredEvents) -> Reductions:
    """The snapshot's reductions with its leaf. `coming` are the events after that.

    The slow part comes first, and only then are the earlier reductions waited for.
    """
    leaf = snapshot.leaf.after(snapshot.horizon)
    builder, earlier = _builder(snapshot, coming), cache(snapshot.reductions)
    block, buckets, cells = leaf.block, [], None
    if block is not None:
        bucket, reduced = builder.reduce_leaf(
            Bucket(block.events, 0, leaf.loss), lambda: earlier().tree
        )
        buckets, cells = [bucket], reduced.cells
    tree = builder.settle([*earlier().tree, *buckets])
    if leaf.periods is None:
        return Reductions(tree)
    timeline = leaf.periods.added_to(earlier().timeline_for(snapshot))
    slicer = _slicer(snapshot, tree, coming)
    return Reductions(tree, timeline if block is None else slicer.take(timeline, block, cells))


def take_other(snapshot: Snapshot, other: Snapshot, offset: int) -> Reductions:
    """Buckets join by level, and slices by key and period. `offset` events come before the other's."""
    theirs = (shifted_bucket(bucket, offset) for bucket in other.with_leaf.tree)
    buckets = sorted((b for b in (*snapshot.with_leaf.tree, *theirs) if len(b.events)), key=_age)
    if not snapshot.is_sliced:
        return settled(snapshot, buckets, None)
    return settled(snapshot, buckets, timeline_of(snapshot).plus(shifted_timeline(other, offset)))


def settled(snapshot: Snapshot, buckets: Sequence[Bucket], timeline: Timeline | None) -> Reductions:
    """These, brought within the snapshot's retention and memory."""
    tree = _builder(snapshot, snapshot.newest).settle(buckets)
    if timeline is not None:
        slicer = _slicer(snapshot, tree, snapshot.newest)
        timeline = slicer.settle(timeline.after(snapshot.horizon), is_merged=True)
    return Reductions(tree, timeline)


def _builder(snapshot: Snapshot, coming: StoredEvents) -> TreeBuilder:
    # Merged shards without times have no order, so no event is more recent than another.
    raw = None if snapshot.merged and not snapshot.timed else coming
    now, space_for = snapshot.own_time.now, partial(_space_for, snapshot)
    is_live = raw is not None and now is not None and len(raw) > 0 and raw.span[1] >= now
    return TreeBuilder(
        snapshot.settings,
        snapshot.budget,
        space_for,
        raw,
        is_live and not snapshot.merged,
        snapshot.horizon,
    )


def _space_for(snapshot: Snapshot, events: StoredEvents) -> Space:
    settings = snapshot.settings
    return settings.scaled_by(
        settings.moments_of([events]) if settings.retains else snapshot.moments
    )


def _slicer(snapshot: Snapshot, tree: Tree, coming: StoredEvents) -> Slicer:
    settings = snapshot.settings
    has_fields = any(users_fields(bucket.events.kept) is not None for bucket in tree)
    do_rows_vary = snapshot.like.dtype == object or has_fields
    memory = snapshot.budget.left_by(sum(bucket.events.nbytes for bucket in tree), do_rows_vary)
    if not (settings.by or settings.resolution):
        memory = min(memory, snapshot.budget.memory // 2)  # Every reader loads all of it.
    closed = snapshot.own_time.now
    if closed is not None and len(coming):
        # The middle of the events that came next, so that a stray future time closes nothing.
        closed = min(closed, int(np.median(coming.clock[:: len(coming) // 100 + 1])))
    thinner = Thinner(settings, partial(_space_for, snapshot))
    return Slicer(settings, thinner, memory, closed, snapshot.count)


def timeline_of(stream: Snapshot) -> Timeline:
    return stream.with_leaf.timeline_for(stream)


def _age(bucket: Bucket) -> tuple[int, float]:
    return -bucket.level, float(np.median(bucket.events.clock))


def shifted_bucket(bucket: Bucket, offset: int) -> Bucket:
    """The bucket as it would be if `offset` events had come before its stream."""
    loss, tick = bucket.loss, offset if bucket.events.times is None else 0
    if loss is not None:
        loss = Loss(loss.first_clock + tick, loss.last_clock + tick, loss.last_sequence + offset)
    return Bucket(shifted_events(bucket.events, offset), bucket.level, loss)


def shifted_timeline(stream: Snapshot, offset: int) -> Timeline:
    timeline = timeline_of(stream)
    blocks = (Block(shifted_events(b.events, offset), b.codes) for b in timeline.blocks)
    return replace(timeline, blocks=tuple(blocks))


def shifted_events(events: StoredEvents, offset: int) -> StoredEvents:
    tick = offset if events.times is None else 0
    seen = None if events.seen is None else events.seen + tick
    return replace(events, sequence=events.sequence + offset, seen=seen)
