"""From one snapshot to the next: filling leaves, and handing the full ones to the tree."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Array, Integers
from ..kernels.threads import pool
from ..spaces.base import Space
from .leaf import Check, Leaf, NewEvents
from .snapshot import Snapshot, finished
from .stored import StoredEvents, variable_bytes
from .tree import Bucket, Loss, Tree, TreeBuilder, expire

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4


class Writer:
    """Works on a draft, so the snapshot that it began from stays as it was, even after an error."""

    def __init__(self, start: Snapshot) -> None:
        self._draft, self._settings = start, start.settings

    def add(self, events: NewEvents, check: Check | None = None) -> Snapshot:
        first, end = self._draft.count, self._draft.count + len(events.points)
        sequence: Integers | range = range(first, end)
        if events.weights is not None and not events.weights.all():
            if check is not None:
                check(np.array(events.points, self._draft.leaf.points.dtype, order="C"))
            weighty = np.flatnonzero(events.weights)
            events, sequence = events.take(weighty), first + weighty
        self._widen_for(events.points)
        self._append(events, sequence, check, moves_clock=True)
        return self._set(count=end)

    def merge(self, other: Snapshot) -> Snapshot:
        """The other's raw events stay raw, and its buckets join by level."""
        own, moments = self._draft, other.moments
        if other.settings.retains:
            moments = self._settings.moments_of([bucket.events for bucket in other.tree])
        self._widen_for(other.leaf.points)
        draft = self._set(
            count=own.count + other.count,
            clock=own.clock.plus(other.clock, self._settings.retains),
            moments=moments if own.moments is None else own.moments.plus(moments),
            merged=own.merged or other.merged or bool(own.count and other.count),
        )
        if other.tree:
            theirs = (_shifted(bucket, own.count) for bucket in other.tree)
            buckets = [*expire(draft.trees[-1].result(), draft.horizon), *theirs]
            buckets = sorted((b for b in buckets if len(b.events)), key=_age)
            self._set(trees=(finished(self._builder().settle(buckets)),))
        self._reappend(other.raw, own.count)
        return self._draft

    def _set(self, **changes: Any) -> Snapshot:
        self._draft = replace(self._draft, **changes)
        return self._draft

    def _widen_for(self, points: Array) -> None:
        """float32 stays float32 until points arrive that it might not hold."""
        narrow = self._draft
        if narrow.leaf.points.dtype == np.float32 != points.dtype:
            wide = Snapshot.empty(self._settings, np.empty((0, points.shape[1])), narrow.timed)
            self._set(budget=wide.budget, leaf=wide.leaf, held=None)
            self._reappend(narrow.raw, 0)

    def _reappend(self, parts: list[StoredEvents], offset: int) -> None:
        for part in parts:
            self._append(NewEvents.of(part), part.sequence + offset, None, moves_clock=False)

    def _append(
        self, events: NewEvents, sequence: Integers | range, check: Check | None, moves_clock: bool
    ) -> None:
        budget, start, has_lent = self._draft.budget, 0, False
        extra = variable_bytes(events.points, events.kept)
        ends = None if extra is None else np.append(0, np.cumsum(extra + budget.row_bytes))
        can_lend = ends is None and self._can_borrow(events.points)
        while start < len(sequence):
            leaf, clock = self._draft.leaf, self._draft.clock
            # A leaf that will be reduced before this call returns need not be copied.
            will_be_reduced = len(sequence) - start >= budget.leaf_rows * 5 // 4
            if can_lend and will_be_reduced and not leaf.rows_spent:
                points = events.points[start : start + budget.leaf_rows]
                leaf = replace(leaf, points=points, borrowed=True)
                has_lent = True
            divisor = 1 if self._draft.held is None else 4
            free_rows = max(1, budget.leaf_rows // divisor - leaf.rows_spent)
            free_bytes = budget.leaf_bytes // divisor - leaf.bytes_spent
            stop = min(len(sequence), start + free_rows)
            nbytes = (stop - start) * budget.row_bytes
            if ends is not None:
                stop = min(stop, int(np.searchsorted(ends, ends[start] + max(1, free_bytes))))
                nbytes = int(ends[stop] - ends[start])
            leaf = leaf.append(events, sequence, slice(start, stop), nbytes, check)
            if moves_clock and events.times is not None:
                clock = clock.advance(events.times[start:stop], self._settings.retains)
            self._set(leaf=leaf, clock=clock)
            if stop - start == free_rows or (ends is not None and nbytes >= free_bytes):
                self._turn_leaf()
            start = stop
        if has_lent:
            self._draft.trees[-1].result()

    def _can_borrow(self, points: Array) -> bool:
        """A leaf hardly longer than a bucket might join the tree as it is, and keep the array."""
        is_sampled = self._draft.budget.leaf_rows > self._settings.size + 4
        return is_sampled and points.flags.carray and points.dtype == self._draft.leaf.points.dtype

    def _turn_leaf(self) -> None:
        draft, settings = self._draft, self._settings
        if draft.held is None:
            fresh = Leaf.empty(draft.budget.leaf_rows, draft.leaf.points, draft.timed)
            self._set(held=draft.leaf, leaf=fresh)
            return
        events = draft.held.events.after(draft.horizon)
        moments = None if settings.retains else settings.moments_of([events], draft.moments)
        self._set(held=None, moments=moments)
        builder, earlier, timed = self._builder(), draft.trees[-1], draft.timed

        def grow() -> Tree:
            if not len(events):
                return builder.settle(earlier.result())
            bucket = builder.reduce_leaf(events, earlier.result if timed else tuple)
            return builder.settle([*earlier.result(), bucket])

        if settings.threads == 1:
            self._set(trees=(finished(grow()),))
            return
        trees = (*draft.trees, pool("ingest", settings.threads).submit(grow))
        fitting = max(1, draft.budget.memory // max(1, 2 * draft.held.bytes_spent))
        while len(trees) > min(settings.threads + 1, _MOST_IN_FLIGHT, fitting + 1):
            trees[0].result()
            trees = trees[1:]
        self._set(trees=trees)

    def _builder(self) -> TreeBuilder:
        draft, settings, known = self._draft, self._settings, self._draft.moments

        def space_for(events: StoredEvents) -> Space:
            return settings.scaled_by(settings.moments_of([events]) if settings.retains else known)

        # Merged shards without times have no order, so no event is more recent than another.
        clocks = None if draft.merged and not draft.timed else draft.leaf.events.clock
        return TreeBuilder(settings, draft.budget, space_for, clocks, draft.horizon)


def _age(bucket: Bucket) -> tuple[int, float]:
    return -bucket.level, float(np.median(bucket.events.clock))


def _shifted(bucket: Bucket, offset: int) -> Bucket:
    """The bucket as it would be if `offset` events had come before its stream."""
    events, loss = bucket.events, bucket.loss
    tick = offset if events.times is None else 0
    seen = None if events.seen is None else events.seen + tick
    if loss is not None:
        loss = Loss(loss.first_clock + tick, loss.last_clock + tick, loss.last_sequence + offset)
    return Bucket(replace(events, sequence=events.sequence + offset, seen=seen), bucket.level, loss)
