"""From one snapshot to the next: filling leaves, and handing on the full ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Array, Integers
from ..kernels.threads import pool
from .filled import users_fields
from .keys import values_in
from .leaf import Check, Leaf, NewEvents
from .settings import TreeSettings
from .snapshot import Snapshot, finished
from .steps import settled, take_leaf, take_other
from .stored import StoredEvents, variable_bytes

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4


class Writer:
    """Each step makes a new snapshot, so the one that it began from stays as it was, even after an error."""

    def __init__(self, start: Snapshot) -> None:
        self._snapshot, self._settings = start, start.settings

    def add(self, events: NewEvents, check: Check | None = None) -> Snapshot:
        first, end = self._snapshot.count, self._snapshot.count + len(events.points)
        sequence: Integers | range = range(first, end)
        if events.weights is not None and not events.weights.all():
            if check is not None:
                check()
            weighty = np.flatnonzero(events.weights)
            events, sequence = events.take(weighty), first + weighty
        self._widen_for(events.points)
        self._append(events, sequence, check, moves_clock=True)
        return self._set(count=end)

    def merge(self, other: Snapshot) -> Snapshot:
        """The other's raw events stay raw."""
        own, moments = self._snapshot, other.moments
        if other.settings.retains:
            moments = self._settings.moments_of([bucket.events for bucket in other.tree])
        self._widen_for(other.leaf.points)
        gaps = own.lacks_to, other.lacks_to, other.horizon if other.has_lost_events else None
        snapshot = self._set(
            count=own.count + other.count,
            lacks_to=max((gap for gap in gaps if gap is not None), default=None),
            clock=own.clock.plus(other.clock, other.settings.retain),
            moments=moments if own.moments is None else own.moments.plus(moments),
            merged=own.merged or other.merged or bool(own.count and other.count),
        )
        if other.tree or other.timeline:
            self._set(pending=(finished(take_other(snapshot, other, own.count)),))
        self._reappend(other.raw, own.count)
        return self._snapshot

    def reshape(self, settings: TreeSettings) -> Snapshot:
        """The same events under another retention or memory."""
        own, self._settings = self._snapshot, settings
        empty = Snapshot.empty(settings, own.leaf.points, own.timed)
        snapshot = self._set(
            settings=settings,
            budget=empty.budget,
            leaf=empty.leaf,
            held=None,
            moments=None if settings.retains else own.moments,
            forgotten=own.horizon,
        )
        self._set(pending=(finished(settled(snapshot, snapshot.tree, snapshot.timeline)),))
        self._reappend(own.raw, 0)
        return self._snapshot

    def _set(self, **changes: Any) -> Snapshot:
        self._snapshot = replace(self._snapshot, **changes)
        return self._snapshot

    def _widen_for(self, points: Array) -> None:
        """float32 stays float32 until points arrive that it might not hold."""
        narrow = self._snapshot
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
        budget, start = self._snapshot.budget, 0
        # Where a leaf ends must not depend on which batches had gaps.
        extra = variable_bytes(events.points, users_fields(events.kept), events.lengths)
        ends = None if extra is None else np.append(0, np.cumsum(extra + budget.row_bytes))
        while start < len(sequence):
            leaf, clock = self._snapshot.leaf, self._snapshot.clock
            divisor = 1 if self._snapshot.held is None else 4
            free_rows = max(1, budget.leaf_rows // divisor - leaf.rows_spent)
            free_bytes = budget.leaf_bytes // divisor - leaf.bytes_spent
            stop = min(len(sequence), start + free_rows)
            nbytes = (stop - start) * budget.row_bytes
            if ends is not None:
                stop = min(stop, int(np.searchsorted(ends, ends[start] + max(1, free_bytes))))
                nbytes = int(ends[stop] - ends[start])
            leaf = leaf.append(events, sequence, slice(start, stop), nbytes, check)
            if moves_clock and events.times is not None:
                stamped = None if events.are_stamped is None else events.are_stamped[start:stop]
                clock = clock.advance(events.times[start:stop], stamped)
            self._set(leaf=leaf, clock=clock)
            if stop - start == free_rows or (ends is not None and nbytes >= free_bytes):
                self._turn_leaf()
            start = stop

    def _turn_leaf(self) -> None:
        snapshot, settings = self._snapshot, self._settings
        if snapshot.held is None:
            fresh = Leaf.empty(snapshot.budget.leaf_rows, snapshot.leaf.points, snapshot.timed)
            self._set(held=snapshot.leaf, leaf=fresh)
            return
        events = snapshot.held.events.after(snapshot.horizon)
        moments = None if settings.retains else settings.moments_of([events], snapshot.moments)
        spent = snapshot.held.bytes_spent
        snapshot = self._set(held=None, moments=moments, forgotten=snapshot.horizon)
        found = values_in(events, settings.by)
        if settings.threads == 1:
            self._set(pending=(finished(take_leaf(snapshot, events, found)),))
            return
        # With keys most of a step waits for the one before, and each thread keeps memory of its own.
        # Without, one is usually waiting so, and a spare takes its core.
        workers = pool("ingest", 1 if settings.by else min(settings.threads + 1, _MOST_IN_FLIGHT))
        pending = (*snapshot.pending, workers.submit(take_leaf, snapshot, events, found))
        fitting = max(1, snapshot.budget.memory // max(1, 2 * spent))
        while len(pending) > min(settings.threads + 1, _MOST_IN_FLIGHT, fitting + 1):
            pending[0].result()
            pending = pending[1:]
        self._set(pending=pending)
