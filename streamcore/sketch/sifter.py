"""Passing the rounds that are due through the sieve, and handing on each leaf as it fills."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..kernels.threads import pool
from ..spaces.scaling import Moments
from .clock import Clock
from .leaf import THINNEST, Leaf
from .new_events import Check
from .periods import PeriodCounts
from .queue import Queue
from .rounds import NEWEST_ROUNDS, Rounds
from .snapshot import Reductions, Snapshot, finished, free_threads
from .steps import take_leaf
from .stretch import Sharing

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4


class Sifter:
    """For one queue, which begins with the snapshot's tail."""

    def __init__(
        self,
        snapshot: Snapshot,
        queue: Queue,
        rounds: Rounds,
        clock_at: Callable[[int], Clock],
        check: Check | None,
    ) -> None:
        """`clock_at` gives the clock as it was when so many rows of the queue had come."""
        self._snapshot, self._settings = snapshot, snapshot.settings
        self._queue, self._rounds, self._clock_at, self._check = queue, rounds, clock_at, check
        self._leaf, self._moments, self._pending = snapshot.leaf, snapshot.moments, snapshot.pending
        self._forgotten = snapshot.forgotten

    def sift(self, meanwhile: Callable[[], object] = lambda: None) -> dict[str, Any]:
        """Returns the snapshot's new fields. `meanwhile` gives other threads their next work."""
        rounds, settings, budget, done = self._rounds, self._settings, self._snapshot.budget, 0
        while done < rounds.due:
            start = rounds.start_of(done)
            if rounds.ends[done] == start:
                done += 1
                continue
            leaf = self._ready_leaf(start, rounds.ends[done + NEWEST_ROUNDS])
            ends = np.array(rounds.ends[done : rounds.due]) - start
            ends = ends[: leaf.rounds_with_room(ends, budget)]
            run = self._queue.view(start, start + int(ends[-1]))
            sharing = Sharing(free_threads(settings, self._pending), meanwhile, self._check)
            self._leaf, taken = leaf.sifted(run, ends, settings, budget, sharing)
            self._add_moments(run, int(ends[taken - 1]))
            done += taken
            if self._leaf.is_full(budget):
                self._end_leaf(done)
        return self._changes()

    def _changes(self) -> dict[str, Any]:
        sifted = {"leaf": self._leaf, "moments": self._moments}
        return sifted | {"pending": self._pending, "forgotten": self._forgotten}

    def _ready_leaf(self, start: int, stop: int) -> Leaf:
        """The leaf, with what it needs in order to take these rows."""
        snapshot, leaf = self._snapshot, self._leaf
        if leaf.periods is None and snapshot.is_sliced:
            timeline = snapshot.reductions().timeline_for(snapshot)
            leaf = replace(leaf, periods=PeriodCounts.following(timeline))
        if leaf.stretch is not None:
            return leaf
        coming = self._queue.view(start, stop)
        return leaf.with_stretch(
            coming, self._settings, snapshot.budget, self._moments, self._check
        )

    def _add_moments(self, queue: Queue, count: int) -> None:
        """Those of the queue's first events, whether or not they survived."""
        if self._settings.scaled and not self._settings.retains:
            for part in queue.view(0, count).parts:
                weights = np.ones(1) if part.weights is None else np.array(part.weights)
                self._moments = Moments.of(part.points, weights, self._moments)

    def _end_leaf(self, done: int) -> None:
        """It ends as it would have if the batch had ended when the last of `done` rounds was due."""
        settings, moment = self._settings, self._rounds.due_at(done)
        snapshot = replace(self._snapshot, clock=self._clock_at(moment), **self._changes())
        coming = self._queue.view(self._rounds.start_of(done), moment).without_points()
        step, self._forgotten = partial(take_leaf, snapshot, coming), snapshot.horizon
        self._pending = (finished(step()),) if settings.threads == 1 else self._queued(step)
        self._leaf = _next_leaf(snapshot)

    def _queued(self, step: Callable[[], Reductions]) -> "tuple[Future[Reductions], ...]":
        """The steps in flight, with this one. It waits until they are few enough."""
        # With keys most of a step waits for the one before, and each thread keeps memory of its own.
        # Without, one is usually waiting so, and a spare takes its core.
        most = min(self._settings.threads + 1, _MOST_IN_FLIGHT)
        # One that has ended would only keep an old tree in memory.
        running = (each for each in self._pending if not each.done() or each.exception())
        pending = (*running, pool("ingest", 1 if self._settings.by else most).submit(step))
        fitting = max(1, self._snapshot.budget.memory // max(1, 2 * self._leaf.load))
        while len(pending) > min(most, fitting + 1):
            pending[0].result()
            pending = pending[1:]
        return pending


def _next_leaf(snapshot: Snapshot) -> Leaf:
    """It goes by what came before the snapshot's own leaf, which is still being reduced."""
    leaf, settings, periods = snapshot.leaf, snapshot.settings, None
    before = leaf.extent.last_sequence + 1 if leaf.extent else 0.0
    if leaf.periods is not None:
        earlier = snapshot.reductions()
        periods = leaf.periods.for_next_leaf(earlier.timeline_for(snapshot), settings)
        before = earlier.event_count + leaf.count if settings.retains else before
    following = Leaf.following(before, settings.size, snapshot.budget)
    # Once the stream is long, fewer cells pay.
    has_grown_long = following.rate <= 1 / THINNEST < leaf.rate
    stretch = None if has_grown_long else leaf.stretch and leaf.stretch.renewed(following.rate)
    return replace(following, stretch=stretch, periods=periods)
