"""What becomes of a full leaf, and of another summary's buckets and slices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..spaces.base import Space
from .filled import users_fields
from .keys import Found
from .slicer import Slicer
from .snapshot import Reductions, Snapshot
from .stored import StoredEvents
from .thinning import Thinner
from .timeline import Block, Timeline
from .tree import Bucket, Loss, Tree, TreeBuilder


def take_leaf(draft: Snapshot, events: StoredEvents, found: Found) -> Reductions:
    """The slow part comes first, and only then are the draft's own reductions waited for."""
    builder, earlier = _builder(draft), cache(draft.reductions)
    if not len(events):
        return earlier()._replace(tree=builder.settle(earlier().tree))
    bucket, reduced = builder.reduce_leaf(events, lambda: earlier().tree)
    tree = builder.settle([*earlier().tree, bucket])
    if not draft.is_sliced:
        return Reductions(tree)
    timeline = earlier().timeline_for(draft)
    return Reductions(tree, _slicer(draft, tree).take(timeline, events, reduced, found))


def take_other(draft: Snapshot, other: Snapshot, offset: int) -> Reductions:
    """Buckets join by level, and slices by key and period. `offset` events come before the other's."""
    theirs = (_shifted(bucket, offset) for bucket in other.tree)
    buckets = sorted((b for b in (*draft.tree, *theirs) if len(b.events)), key=_age)
    if not draft.is_sliced:
        return settled(draft, buckets, None)
    return settled(draft, buckets, _timeline_of(draft).plus(_shifted_timeline(other, offset)))


def settled(draft: Snapshot, buckets: Sequence[Bucket], timeline: Timeline | None) -> Reductions:
    """These, brought within the draft's retention and memory."""
    tree = _builder(draft).settle(buckets)
    if timeline is not None:
        timeline = _slicer(draft, tree).settle(timeline.after(draft.horizon), is_merged=True)
    return Reductions(tree, timeline)


def _builder(draft: Snapshot) -> TreeBuilder:
    # Merged shards without times have no order, so no event is more recent than another.
    raw = None if draft.merged and not draft.timed else draft.leaf.events
    now, space_for = draft.time.now, partial(_space_for, draft)
    is_live = raw is not None and now is not None and len(raw) > 0 and raw.span[1] >= now
    return TreeBuilder(
        draft.settings, draft.budget, space_for, raw, is_live and not draft.merged, draft.horizon
    )


def _space_for(draft: Snapshot, events: StoredEvents) -> Space:
    settings = draft.settings
    return settings.scaled_by(settings.moments_of([events]) if settings.retains else draft.moments)


def _slicer(draft: Snapshot, tree: Tree) -> Slicer:
    settings, raw = draft.settings, draft.leaf.events
    has_fields = any(users_fields(bucket.events.kept) is not None for bucket in tree)
    do_rows_vary = raw.points.dtype == object or has_fields
    memory = draft.budget.left_by(sum(bucket.events.nbytes for bucket in tree), do_rows_vary)
    if not (settings.by or settings.resolution):
        memory = min(memory, draft.budget.memory // 2)  # Every checkpoint writes all of it.
    closed = draft.time.now
    if closed is not None and len(raw):
        # The middle of the events that came next, so that a stray future time closes nothing.
        closed = min(closed, int(np.median(raw.clock[:: len(raw) // 100 + 1])))
    thinner = Thinner(settings, partial(_space_for, draft))
    return Slicer(settings, thinner, memory, closed, draft.count)


def _timeline_of(stream: Snapshot) -> Timeline:
    return Reductions(stream.tree, stream.timeline).timeline_for(stream)


def _age(bucket: Bucket) -> tuple[int, float]:
    return -bucket.level, float(np.median(bucket.events.clock))


def _shifted(bucket: Bucket, offset: int) -> Bucket:
    """The bucket as it would be if `offset` events had come before its stream."""
    loss, tick = bucket.loss, offset if bucket.events.times is None else 0
    if loss is not None:
        loss = Loss(loss.first_clock + tick, loss.last_clock + tick, loss.last_sequence + offset)
    return Bucket(_shifted_events(bucket.events, offset), bucket.level, loss)


def _shifted_timeline(stream: Snapshot, offset: int) -> Timeline:
    timeline = _timeline_of(stream)
    blocks = (Block(_shifted_events(b.events, offset), b.codes) for b in timeline.blocks)
    return replace(timeline, blocks=tuple(blocks))


def _shifted_events(events: StoredEvents, offset: int) -> StoredEvents:
    tick = offset if events.times is None else 0
    seen = None if events.seen is None else events.seen + tick
    return replace(events, sequence=events.sequence + offset, seen=seen)
