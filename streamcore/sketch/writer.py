"""From one snapshot to the next: events join the tail, pass the sieve, and fill leaves."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._types import Array
from ..kernels.sharing import SharedJobs
from ..kernels.threads import pool
from ..spaces.scaling import Moments
from .clock import Clock
from .leaf import Leaf
from .measuring import Measured, Measuring
from .new_events import Check, NewEvents
from .periods import PeriodCounts
from .queue import Queue, weights_of
from .rounds import NEWEST_ROUNDS, Rounds
from .settings import TreeSettings
from .snapshot import Reductions, Snapshot, finished
from .steps import settled, take_leaf, take_other
from .stored import StoredEvents

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4
_PIECE_ROWS, _COPIED_BYTES = 2**19, 2**25
_NEVER = -(2**62)


class Writer:
    """Each step makes a new snapshot, so the one that it began from stays as it was, even after an error."""

    def __init__(self, start: Snapshot) -> None:
        self._snapshot, self._settings = start, start.settings
        self._check: Check | None = None

    def add(self, events: NewEvents, check: Check | None = None) -> Snapshot:
        end = self._snapshot.count + len(events.points)
        events = events.numbered_from(self._snapshot.count)
        if events.weights is not None and not events.weights.all():
            if check is not None:
                check()
            events = events.take(np.flatnonzero(events.weights))
        self._widen_for(events.points)
        self._check = check
        for piece in _pieces(events, self._snapshot.like):
            self._append(piece, moves_clock=events.times is not None)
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
        leaf = Leaf.following(reductions.event_count, self._settings.size, self._snapshot.budget)
        self._set(pending=(finished(reductions),), leaf=leaf)

    def _reappend(self, events: StoredEvents, offset: int) -> None:
        placed = NewEvents.of(events)._replace(sequence=events.sequence + offset)
        for piece in _pieces(placed, self._snapshot.like):
            self._append(piece, moves_clock=False)

    def _append(self, events: NewEvents, moves_clock: bool) -> None:
        """Sift the rounds that are due, and copy only the rest of these events to the tail."""
        snapshot, count = self._snapshot, len(events.points)
        tail, budget = snapshot.tail, snapshot.budget
        held, rounds = tail.filled, tail.rounds.extended(tail.filled, events, budget)

        def clock_at(row: int) -> Clock:
            """As it was when so many rows of the tail and these had come."""
            told = events.view(0, max(0, row - held))
            if not moves_clock or told.times is None or not len(told.times):
                return snapshot.clock
            return snapshot.clock.advance(told.times, told.are_stamped)

        final_clock = partial(clock_at, tail.filled + count)
        if not rounds.due:
            self._set(tail=tail.append(events, rounds, budget, self._check), clock=final_clock())
        elif self._settings.retains and _may_expire(snapshot, events, final_clock()):
            self._append_expiring(events, rounds, moves_clock)
        else:
            gone, rest = rounds.start_of(rounds.due), rounds.without_first(rounds.due)
            shorter = tail.from_row(min(gone, tail.filled), rest)
            staying = events.view(max(0, gone - tail.filled), count)
            copy = partial(shorter.append, staying, rest, budget, self._check)
            chores = SharedJobs[Any]([copy, final_clock], self._settings.threads)
            queue = Queue([tail.rows, events])
            measuring = self._sift(queue, rounds, tail.measured, clock_at, chores.start)
            tail, clock = chores.results()
            measured = measuring and measuring.rest(gone)
            self._set(tail=replace(tail, measured=measured), clock=clock)

    def _append_expiring(self, events: NewEvents, rounds: Rounds, moves_clock: bool) -> None:
        """What has expired is dropped before it is sifted, so now must be known at each round's end."""
        tail, budget = self._snapshot.tail, self._snapshot.budget
        ends = (end - tail.filled for end in rounds.ends[len(tail.rounds.ends) :])
        for start, stop in pairwise(sorted({0, *ends, len(events.points)})):
            tail, clock, piece = self._snapshot.tail, self._snapshot.clock, events.view(start, stop)
            if moves_clock and piece.times is not None:
                clock = clock.advance(piece.times, piece.are_stamped)
            rounds = tail.rounds.extended(tail.filled, piece, budget)
            snapshot = self._set(tail=tail.append(piece, rounds, budget, self._check), clock=clock)
            if due := rounds.due:
                tail = snapshot.tail.after(snapshot.horizon)
                self._set(leaf=snapshot.leaf.after(snapshot.horizon))
                queue = Queue([tail.rows])
                if measuring := self._sift(
                    queue, tail.rounds, None, lambda _: self._snapshot.clock
                ):
                    measuring.drop()
                self._set(
                    tail=tail.from_row(tail.rounds.start_of(due), tail.rounds.without_first(due))
                )

    def _sift(
        self,
        queue: Queue,
        rounds: Rounds,
        known: Measured | None,
        clock_at: Callable[[int], Clock],
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Measuring | None:
        """Returns the measuring of the other rows, if that goes on.

        `meanwhile` gives other threads work for when they have measured the events.
        """
        settings, budget, done, measuring = self._settings, self._snapshot.budget, 0, None
        while done < rounds.due:
            start = rounds.start_of(done)
            if rounds.ends[done] == start:
                done += 1
                continue
            leaf = self._ready_leaf(queue, start, rounds.ends[done + NEWEST_ROUNDS])
            assert leaf.stretch is not None
            ends = np.array(rounds.ends[done : rounds.due]) - start
            ends = ends[: max(1, leaf.rounds_with_room(ends, budget))]
            run = queue.view(start, start + ends[-1])
            if measuring is None:
                measuring = Measuring(
                    leaf.stretch.sieve, queue, start, known, settings, self._check
                )
                meanwhile()
            measure = partial(measuring.rows, start, start + ends[-1])
            leaf, taken = leaf.sifted(run, ends, measure, settings, budget)
            self._set(leaf=leaf, moments=self._moments_with(run, ends[taken - 1]))
            done += taken
            if not leaf.rounds_with_room(ends, budget):
                # It ends as it would have if the batch had ended when its last round was due.
                self._set(clock=clock_at(rounds.due_at(done)))
                self._end_leaf(queue.view(rounds.start_of(done), rounds.due_at(done)))
            stretch = self._snapshot.leaf.stretch
            if stretch is None or stretch.sieve is not measuring.sieve:
                measuring.drop()
                measuring = None
        return measuring

    def _ready_leaf(self, queue: Queue, start: int, stop: int) -> Leaf:
        """The leaf, with what it needs in order to take these rows."""
        snapshot, leaf = self._snapshot, self._snapshot.leaf
        if leaf.periods is None and snapshot.is_sliced:
            timeline = snapshot.reductions().timeline_for(snapshot)
            leaf = replace(leaf, periods=PeriodCounts.following(timeline))
        if leaf.stretch is not None:
            return leaf
        coming = queue.view(start, stop)
        return leaf.with_stretch(coming, self._settings, snapshot.moments, self._check)

    def _moments_with(self, queue: Queue, count: int) -> Moments | None:
        """With the first events of the queue, whether or not they survived."""
        moments = self._snapshot.moments
        if self._settings.scaled and not self._settings.retains:
            for part in queue.view(0, count).parts:
                moments = Moments.of(part.points, weights_of(part), moments)
        return moments

    def _end_leaf(self, coming: Queue) -> None:
        settings = self._settings
        snapshot = self._set(forgotten=self._snapshot.horizon)
        step = partial(take_leaf, snapshot, coming.without_points())
        if settings.threads == 1:
            pending: tuple[Future[Reductions], ...] = (finished(step()),)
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


def _may_expire(snapshot: Snapshot, events: NewEvents, later: Clock) -> bool:
    """Whether an event that the sieve has or is to get could expire while these are added."""
    retain = snapshot.settings.retain
    if retain is None or events.times is None:
        return False
    # A stray time that these bear out can become now.
    latest = max(int(events.times.max()), later.read(retain).now or _NEVER)
    horizon = max(latest - retain, snapshot.horizon or _NEVER)
    earliest = snapshot.tail.events.clock.min(initial=events.times.min())
    return bool(earliest <= horizon) or snapshot.leaf.has_expired_stretch(horizon)


def _next_leaf(snapshot: Snapshot) -> Leaf:
    """It goes by what came before the snapshot's own leaf, which is still being reduced."""
    leaf, settings, periods = snapshot.leaf, snapshot.settings, None
    before = leaf.extent.last_sequence if leaf.extent else 0.0
    if leaf.periods is not None:
        earlier = snapshot.reductions()
        periods = leaf.periods.for_next_leaf(earlier.timeline_for(snapshot), settings)
        before = earlier.event_count + leaf.count if settings.retains else before
    following = Leaf.following(before, settings.size, snapshot.budget)
    stretch = leaf.stretch and leaf.stretch.renewed(following.rate)
    return replace(following, stretch=stretch, periods=periods)


def _pieces(events: NewEvents, like: Array) -> Iterator[NewEvents]:
    """The events, with their points C-ordered and of this type. Only others are copied."""
    points, step = events.points, _PIECE_ROWS
    is_alike = points.dtype == like.dtype and points.flags.c_contiguous and points.flags.aligned
    if not is_alike:
        step = min(step, _COPIED_BYTES // max(1, like.itemsize * points[:1].size) + 1)
    for start in range(0, len(points), step):
        piece = events if len(points) <= step else events.view(start, start + step)
        if not is_alike:
            piece = piece._replace(points=np.require(piece.points, like.dtype, ["C", "A"]))
        yield piece
