"""From one snapshot to the next: events join the tail, pass the sieve, and fill leaves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._types import Array
from ..kernels.sharing import SharedJobs
from ..kernels.threads import pool
from ..spaces.scaling import Moments
from .clock import Clock
from .leaf import Leaf
from .new_events import Check, NewEvents
from .periods import PeriodCounts
from .queue import Queue, weights_of
from .rounds import NEWEST_ROUNDS, Rounds
from .settings import TreeSettings
from .snapshot import Reductions, Snapshot, finished
from .steps import settled, take_leaf, take_other
from .stored import StoredEvents
from .tail import Tail

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4
_CONVERTED_BYTES = 32 * 2**20


class Writer:
    """Each step makes a new snapshot, so the one that it began from stays as it was, even after an error."""

    def __init__(self, start: Snapshot) -> None:
        self._snapshot, self._settings = start, start.settings
        self._check: Check | None = None
        #: The events that the clock has yet to be told of.
        self._untimed: NewEvents | None = None

    def add(self, events: NewEvents, check: Check | None = None) -> Snapshot:
        end = self._snapshot.count + len(events.points)
        events = events.numbered_from(self._snapshot.count)
        if events.weights is not None and not events.weights.all():
            if check is not None:
                check()
            events = events.take(np.flatnonzero(events.weights))
        self._widen_for(events.points)
        self._check = check
        for piece in _converted(events, self._snapshot.like):
            self._append(piece, moves_clock=True)
        return self._set(count=end)

    def merge(self, other: Snapshot) -> Snapshot:
        """The other's tail joins this one's."""
        own, moments, theirs = self._snapshot, other.moments, other.with_leaf
        if other.settings.retains:
            moments = self._settings.moments_of([bucket.events for bucket in theirs.tree])
        self._widen_for(other.like)
        gaps = own.lacks_to, other.lacks_to, other.horizon if other.has_lost_events else None
        snapshot = self._set(
            count=own.count + other.count,
            lacks_to=max((gap for gap in gaps if gap is not None), default=None),
            clock=own.clock.plus(other.clock, other.settings.retain),
            moments=moments if own.moments is None else own.moments.plus(moments),
            merged=own.merged or other.merged or bool(own.count and other.count),
        )
        if theirs.tree or theirs.timeline:
            self._begin_after(take_other(snapshot, other, own.count))
        self._reappend(other.newest, own.count)
        return self._snapshot

    def reshape(self, settings: TreeSettings, like: Array | None = None) -> Snapshot:
        """The same events under another retention or memory, or with points of a wider type."""
        own, self._settings = self._snapshot, settings
        empty = Snapshot.empty(settings, own.like if like is None else like, own.timed)
        snapshot = self._set(
            settings=settings,
            budget=empty.budget,
            tail=replace(empty.tail, rounds=Rounds(have_begun=own.tail.rounds.have_begun)),
            moments=None if settings.retains else own.moments,
            forgotten=own.horizon,
        )
        self._begin_after(settled(snapshot, *snapshot.with_leaf))
        self._reappend(own.newest, 0)
        return self._snapshot

    def _set(self, **changes: Any) -> Snapshot:
        self._snapshot = replace(self._snapshot, **changes)
        return self._snapshot

    def _widen_for(self, points: Array) -> None:
        """float32 stays float32 until points arrive that it might not hold."""
        if self._snapshot.like.dtype == np.float32 != points.dtype:
            self.reshape(self._settings, np.empty((0, points.shape[1])))

    def _begin_after(self, reductions: Reductions) -> None:
        """They include the leaf, so a new one begins."""
        leaf = Leaf.following(reductions.count, self._settings.size, self._snapshot.budget)
        self._set(pending=(finished(reductions),), leaf=leaf)

    def _reappend(self, events: StoredEvents, offset: int) -> None:
        placed = NewEvents.of(events)._replace(sequence=events.sequence + offset)
        for piece in _converted(placed, self._snapshot.like):
            self._append(piece, moves_clock=False)

    def _append(self, events: NewEvents, moves_clock: bool) -> None:
        tail, count = self._snapshot.tail, len(events.points)
        rounds = tail.rounds.extended(tail.filled, events, self._snapshot.budget)
        self._untimed = events if moves_clock and events.times is not None else None
        if not (rounds.due and self._may_expire(events)):
            self._pass_on(events, rounds)
            return
        # What has expired is dropped before it is sifted, so now must be known at each round's end.
        ends, start = [end - tail.filled for end in rounds.ends[len(tail.rounds.ends) :]], 0
        for stop in dict.fromkeys([*ends, count]):
            snapshot, piece, start = self._snapshot, events.view(start, stop), stop
            rounds = snapshot.tail.rounds.extended(snapshot.tail.filled, piece, snapshot.budget)
            tail = snapshot.tail.append(piece, rounds, snapshot.budget, self._check)
            snapshot = self._set(tail=tail, clock=self._clock_until(count - stop))
            if rounds.due:
                tail, leaf = tail.after(snapshot.horizon), snapshot.leaf.after(snapshot.horizon)
                self._set(tail=tail, leaf=leaf)
                self._sift(Queue([tail.rows]), tail.rounds, self._untimed_count())
                self._set(tail=_without_due(tail))

    def _may_expire(self, events: NewEvents) -> bool:
        """Whether an event that the sieve has or is to get could expire while these are added."""
        snapshot, retain = self._snapshot, self._settings.retain
        if retain is None or events.times is None:
            return False
        # A stray time that these bear out can become now.
        clock = snapshot.clock if self._untimed is None else snapshot.clock.advance(events.times)
        latest = max(int(events.times.max()), clock.read(retain).now or -(2**62))
        horizon = max(latest - retain, snapshot.horizon or -(2**62))
        earliest = snapshot.tail.events.clock.min(initial=events.times.min())
        return bool(earliest <= horizon) or snapshot.leaf.has_expired_stretch(horizon)

    def _pass_on(self, events: NewEvents, rounds: Rounds) -> None:
        """Sift the rounds that are due, and copy only the rest of these events to the tail."""
        tail, budget, count = self._snapshot.tail, self._snapshot.budget, len(events.points)
        if not rounds.due:
            tail = tail.append(events, rounds, budget, self._check)
        else:
            gone, rest = rounds.start_of(rounds.due), rounds.without_first(rounds.due)
            staying = events.view(max(0, gone - tail.filled), count)
            shorter = tail.from_row(min(gone, tail.filled), rest)
            copy = partial(shorter.append, staying, rest, budget, self._check)
            copying = SharedJobs([copy], self._settings.threads)
            self._sift(Queue([tail.rows, events]), rounds, 0)
            (tail,) = copying.results()
        self._set(tail=tail, clock=self._clock_until(0))

    def _sift(self, queue: Queue, rounds: Rounds, later: int) -> None:
        """`later` events of the batch come after the queue."""
        settings, budget, done = self._settings, self._snapshot.budget, 0
        while done < rounds.due:
            snapshot, start = self._snapshot, rounds.start_of(done)
            if rounds.ends[done] == start:
                done += 1
                continue
            leaf, moments = snapshot.leaf, snapshot.moments
            if leaf.periods is None and snapshot.is_sliced:
                timeline = snapshot.reductions().timeline_for(snapshot)
                leaf = replace(leaf, periods=PeriodCounts.following(timeline))
            if leaf.stretch is None:
                coming = queue.view(start, rounds.ends[done + NEWEST_ROUNDS])
                leaf = leaf.with_stretch(coming, settings, moments, self._check)
            ends = np.array(rounds.ends[done : rounds.due]) - start
            ends = ends[: max(1, leaf.rounds_with_room(ends, budget))]
            run = queue.view(start, start + ends[-1])
            leaf, taken = leaf.sifted(run, ends, settings, budget, self._check)
            done += taken
            if settings.scaled and not settings.retains:
                for part in run.view(0, ends[taken - 1]).parts:
                    moments = Moments.of(part.points, weights_of(part), moments)
            self._set(leaf=leaf, moments=moments)
            if not leaf.rounds_with_room(ends, budget):
                # It ends as it would have if the batch had ended when its last round was due.
                self._set(clock=self._clock_until(later + queue.count - rounds.due_at(done)))
                self._end_leaf(queue.view(rounds.start_of(done), rounds.due_at(done)))

    def _untimed_count(self) -> int:
        return 0 if self._untimed is None else len(self._untimed.points)

    def _clock_until(self, later: int) -> Clock:
        """The clock once it has been told of all the batch's events but so many `later` ones."""
        clock, events, count = self._snapshot.clock, self._untimed, self._untimed_count()
        if events is None or count <= later:
            return clock
        told, self._untimed = events.view(0, count - later), events.view(count - later, count)
        assert told.times is not None
        return clock.advance(told.times, told.are_stamped)

    def _end_leaf(self, coming: Queue) -> None:
        settings = self._settings
        snapshot = self._set(forgotten=self._snapshot.horizon)
        step = partial(take_leaf, snapshot, coming.without_points())
        if settings.threads == 1:
            pending = (finished(step()),)
        else:
            # With keys most of a step waits for the one before, and each thread keeps memory of its own.
            # Without, one is usually waiting so, and a spare takes its core.
            workers = 1 if settings.by else min(settings.threads + 1, _MOST_IN_FLIGHT)
            pending = (*snapshot.pending, pool("ingest", workers).submit(step))
            fitting = max(1, snapshot.budget.memory // max(1, 2 * snapshot.leaf.load))
            while len(pending) > min(settings.threads + 1, _MOST_IN_FLIGHT, fitting + 1):
                pending[0].result()
                pending = pending[1:]
        self._set(pending=pending, leaf=_next_leaf(snapshot))


def _without_due(tail: Tail) -> Tail:
    rounds = tail.rounds
    return tail.from_row(rounds.start_of(rounds.due), rounds.without_first(rounds.due))


def _next_leaf(snapshot: Snapshot) -> Leaf:
    """It goes by what came before the snapshot's own leaf, which is still being reduced."""
    leaf, settings, periods = snapshot.leaf, snapshot.settings, None
    before = leaf.extent.last_sequence if leaf.extent else 0.0
    if leaf.periods is not None:
        earlier = snapshot.reductions()
        periods = leaf.periods.for_next_leaf(earlier.timeline_for(snapshot), settings)
        before = earlier.count + leaf.count if settings.retains else before
    following = Leaf.following(before, settings.size, snapshot.budget)
    stretch = leaf.stretch and leaf.stretch.renewed(following.rate)
    return replace(following, stretch=stretch, periods=periods)


def _converted(events: NewEvents, like: Array) -> Iterator[NewEvents]:
    """The events, with their points C-ordered and of this type. Others are copied a piece at a time."""
    points, count = events.points, len(events.points)
    if points.dtype == like.dtype and points.flags.c_contiguous and points.flags.aligned:
        yield from [events] if count else []
        return
    step = _CONVERTED_BYTES // (like.itemsize * points[:1].size or 1) + 1
    for start in range(0, count, step):
        piece = events.view(start, start + step)
        yield piece._replace(points=np.require(piece.points, like.dtype, ["C", "A"]))
