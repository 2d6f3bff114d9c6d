"""From one snapshot to the next: events join the tail, pass the sieve, and fill leaves."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._types import Array
from ..kernels.products import keep_lanes_awake
from ..kernels.sharing import RUN_BYTES, SharedJobs
from .clock import Clock
from .leaf import Leaf
from .new_events import Check, NewEvents
from .queue import Queue
from .rounds import Rounds
from .settings import TreeSettings
from .sifter import Sifter
from .snapshot import Reductions, Snapshot, finished, free_threads
from .steps import settled, take_other
from .stored import StoredEvents

# A long batch is taken in pieces, so that the arrays made for it stay small.
_PIECE_ROWS, _COPIED_BYTES = 2**19, 2**25
_NEVER, _ALL = -(2**62), 2**62


class Writer:
    """Each step makes a new snapshot, so the one that it began from stays as it was, even after an error."""

    def __init__(self, start: Snapshot) -> None:
        self._snapshot, self._settings = start, start.settings
        self._check: Check | None = None

    def add(self, events: NewEvents, check: Check | None = None) -> Snapshot:
        end = self._snapshot.count + len(events.points)
        events = events._replace(lines=None).numbered_from(self._snapshot.count)
        if events.weights is not None and not events.weights.all():
            if check is not None:
                check()
            events = events.take(np.flatnonzero(events.weights))
        if self._snapshot.shortfall is not None:  # It has become a stream of its own.
            self._set(shortfall=None)
        self._widen_for(events.points)
        self._check = check
        for piece in _pieces(events, self._snapshot.like):
            self._append(piece, moves_clock=events.times is not None)
        return self._set(count=end)

    def count(self, events: NewEvents) -> Snapshot:
        """Without storing any."""
        own = self._snapshot
        return self._set(count=own.count + len(events.points), clock=_clock_at(own, events, _ALL))

    def merge(self, other: Snapshot) -> Snapshot:
        """The other's tail joins this one's."""
        own, theirs = self._snapshot, other.with_leaf
        self._widen_for(other.like)
        self._snapshot = self._snapshot.counting(other)
        if theirs.tree or theirs.timeline:
            self._begin_after(take_other(self._snapshot, other, own.count))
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
        snapshot, settings = self._snapshot, self._settings
        tail, budget = snapshot.tail, snapshot.budget
        rounds = tail.rounds.extended(tail.filled, events, budget)
        clock_at = partial(_clock_at, snapshot, events if moves_clock else None)
        if not rounds.due:
            tail = tail.append(events, rounds, budget, self._check, self._free_threads())
            self._set(tail=tail, clock=clock_at(_ALL))
        elif settings.retains and _may_expire(snapshot, events, clock_at(_ALL)):
            self._append_expiring(events, rounds, moves_clock)
        else:
            self._pass_on(events, rounds, clock_at)

    def _pass_on(self, events: NewEvents, rounds: Rounds, clock_at: Callable[[int], Clock]) -> None:
        """The rounds that are due are read where they lie, and only the rest go to the tail."""
        snapshot, tail = self._snapshot, self._snapshot.tail
        gone, rest = rounds.start_of(rounds.due), rounds.without_first(rounds.due)
        shorter = tail.from_row(min(gone, tail.filled), rest)
        staying = events.view(max(0, gone - tail.filled), len(events.points))
        threads = self._free_threads()
        copy = partial(shorter.append, staying, rest, snapshot.budget, self._check, threads)
        chores = SharedJobs[Any]([copy, partial(clock_at, _ALL)], threads)
        if snapshot.is_sliced:  # Counting the periods keeps this thread from the lanes for a while.
            keep_lanes_awake()
            SharedJobs([keep_lanes_awake], threads).start()
        sifter = Sifter(snapshot, Queue([tail.rows, events]), rounds, clock_at, self._check)
        # Another thread does the chores while this one ends the sifting. A long copy needs both.
        is_long = staying.points.nbytes > 2 * RUN_BYTES
        changes = sifter.sift() if is_long else sifter.sift(chores.start)
        tail, clock = chores.results()
        self._set(tail=tail, clock=clock, **changes)

    def _free_threads(self) -> int:
        return free_threads(self._settings, self._snapshot.pending)

    def _append_expiring(self, events: NewEvents, rounds: Rounds, moves_clock: bool) -> None:
        """What has expired is dropped before it is sifted, so now must be known at each round's end."""
        tail, budget = self._snapshot.tail, self._snapshot.budget
        ends = (end - tail.filled for end in rounds.ends[len(tail.rounds.ends) :])
        for start, stop in pairwise(sorted({0, *ends, len(events.points)})):
            tail, piece = self._snapshot.tail, events.view(start, stop)
            clock = _clock_at(self._snapshot, piece if moves_clock else None, _ALL)
            rounds = tail.rounds.extended(tail.filled, piece, budget)
            self._set(tail=tail.append(piece, rounds, budget, self._check), clock=clock)
            if rounds.due:
                self._pass_on_unexpired()

    def _pass_on_unexpired(self) -> None:
        horizon, clock = self._snapshot.horizon, self._snapshot.clock
        snapshot = self._set(leaf=self._snapshot.leaf.after(horizon))
        tail = snapshot.tail.after(horizon)
        sifter = Sifter(snapshot, Queue([tail.rows]), tail.rounds, lambda _: clock, None)
        changes, due = sifter.sift(), tail.rounds.due
        tail = tail.from_row(tail.rounds.start_of(due), tail.rounds.without_first(due))
        self._set(tail=tail, **changes)


def _clock_at(snapshot: Snapshot, events: NewEvents | None, row: int) -> Clock:
    """The clock when so many rows of the tail and then of these events had come."""
    count = row - snapshot.tail.filled
    if events is None or events.times is None or count <= 0:
        return snapshot.clock
    stamped = None if events.are_stamped is None else events.are_stamped[:count]
    return snapshot.clock.advance(events.times[:count], stamped)


def _may_expire(snapshot: Snapshot, events: NewEvents, later: Clock) -> bool:
    """Whether an event that the sieve has or is to get could expire while these are added."""
    retain = snapshot.settings.retain
    if retain is None or events.times is None:
        return False
    # A stray time that these bear out can become now.
    latest = max(int(events.times.max()), later.read(retain).now or _NEVER)
    horizon = max(latest - retain, snapshot.horizon or _NEVER)
    earliest = snapshot.tail.clock.min(initial=events.times.min())
    return bool(earliest <= horizon) or snapshot.leaf.has_expired_stretch(horizon)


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
