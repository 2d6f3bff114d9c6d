"""The newest events, which are all held as they came."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers
from ..kernels.rows import copy_values
from ..kernels.sharing import in_runs
from .kept import concat_kept, copied
from .new_events import PLAINLY_FIT, Check, NewEvents
from .recycling import recycled
from .rounds import FIRST_ROUNDS, Rounds
from .settings import Budget
from .stored import StoredEvents

#: Runs of rows with their kept fields, as (rows, table).
KeptRuns = tuple[tuple[int, pa.Table | None], ...]


@dataclass(frozen=True, eq=False)
class Tail:
    """A view of the first `filled` rows of arrays that only grow.

    The first to append to a view writes past `filled`, and any other works on a copy. So no row
    that some view shows is ever written again.
    """

    points: Array
    times: Integers | None
    #: None while all are 1.
    weights: Floats | None = None
    #: A range while no place has been skipped.
    sequence: Integers | range = range(0)
    filled: int = 0
    rounds: Rounds = field(default_factory=Rounds)
    kept: KeptRuns = ()
    #: Those of the rows, while every row has come with one.
    signatures: Integers | None = None
    #: Taken by the first to append, and never given back.
    claim: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def empty(cls, like: Array, timed: bool, capacity: int = 0) -> "Tail":
        points = recycled((capacity, *like.shape[1:]), like.dtype)
        return cls(points, np.empty(capacity, np.int64) if timed else None)

    @classmethod
    def of(cls, events: StoredEvents, rounds: Rounds) -> "Tail":
        """With no copy, and so with no room to grow."""
        count, weights = len(events), events.weights if len(events.own_weights) else None
        kept = () if events.kept is None else ((count, events.kept),)
        return cls(events.points, events.times, weights, events.sequence, count, rounds, kept)

    @cached_property
    def rows(self) -> NewEvents:
        end = self.filled
        return NewEvents(
            self.points[:end],
            None if self.weights is None else self.weights[:end],
            None if self.times is None else self.times[:end],
            concat_kept([table for _, table in self.kept], [count for count, _ in self.kept]),
            signatures=None if self.signatures is None else self.signatures[:end],
            sequence=self.sequence[:end],
        )

    @cached_property
    def events(self) -> StoredEvents:
        return self.rows.stored()

    @property
    def clock(self) -> Integers:
        return self.rows.clock

    def after(self, horizon: int | None) -> "Tail":
        """Without the events that have expired."""
        if horizon is None or (are_live := self.clock > horizon).all():
            return self
        first, rounds = int(np.count_nonzero(~are_live)), self.rounds.where(are_live)
        if are_live[first:].all():
            return self.from_row(first, rounds)
        return Tail.of(self.rows.take(np.flatnonzero(are_live)).stored(), rounds)

    def from_row(self, first: int, rounds: Rounds) -> "Tail":
        """The same arrays and the same claim on them, without the rows before this one."""
        kept, skipped = [], first
        for count, table in self.kept:
            if skipped < count:
                kept.append((count - skipped, table and table.slice(skipped)))
            skipped = max(0, skipped - count)
        times, weights, signatures = (
            cast(Array | None, None if each is None else each[first:])
            for each in (self.times, self.weights, self.signatures)
        )
        arrays = self.points[first:], times, weights, self.sequence[first:]
        return Tail(*arrays, self.filled - first, rounds, tuple(kept), signatures, self.claim)

    def append(
        self,
        events: NewEvents,
        rounds: Rounds,
        budget: Budget,
        check: Check | None = None,
        threads: int = 1,
    ) -> "Tail":
        """`events` have their places, and C-ordered points of this type. `rounds` include them."""
        needed, tail = self.filled + len(events.points), self
        # With no row to keep, new arrays cost nothing, and the same few stay in the cache.
        if needed > len(self.points) or not (self.filled and self.claim.acquire(blocking=False)):
            capacity = max(needed, FIRST_ROUNDS * budget.round_rows)
            tail = Tail.empty(self.points, self.times is not None, capacity)
            if self.filled:
                _copy(self.rows.points, tail.points[: self.filled], threads)
                tail = tail.with_columns_of(self.rows, self.rounds)
        is_fit = _copy(events.points, tail.points[self.filled : needed], threads)
        if not is_fit and check is not None:
            check()
        return tail.with_columns_of(events, rounds)

    def with_columns_of(self, events: NewEvents, rounds: Rounds) -> "Tail":
        """The rest of an append, once the points have been written."""
        count = len(events.points)
        room = slice(self.filled, self.filled + count)
        if self.times is not None and events.times is not None:
            self.times[room] = events.times
        weights, signatures = self.weights, None
        if weights is not None or events.weights is not None:
            weights = np.ones(len(self.points)) if weights is None else weights
            weights[room] = 1.0 if events.weights is None else events.weights
        if events.signatures is not None and (self.signatures is not None or not self.filled):
            known = self.signatures
            signatures = np.empty(len(self.points), np.int64) if known is None else known
            signatures[room] = events.signatures
        kept = self._kept_with(count, None if events.kept is None else copied(events.kept))
        arrays = self.points, self.times, weights, self._sequence_with(events, room)
        return Tail(*arrays, room.stop, rounds, kept, signatures)

    def _sequence_with(self, events: NewEvents, room: slice) -> Integers | range:
        own, added = self.sequence, events.sequence
        if isinstance(own, range):
            if isinstance(added, range) and (not own or own.stop == added.start):
                return range(added.start - len(own), added.stop)
            own = np.arange(own.start, own.start + len(self.points))
        own[room] = events.numbers
        return own

    def _kept_with(self, count: int, table: pa.Table | None) -> KeptRuns:
        if table is None and not self.kept:
            return ()
        runs = list(self.kept or ([(self.filled, None)] if self.filled else []))
        # Joining short runs keeps their number logarithmic when events come one at a time.
        while runs and runs[-1][0] <= min(count, 1024):
            earlier_count, earlier = runs.pop()
            table = concat_kept([earlier, table], [earlier_count, count])
            table, count = table and table.combine_chunks(), earlier_count + count
        return (*runs, (count, table))


def _copy(source: Array, target: Array, threads: int) -> bool:
    """Returns whether the points are plainly fit."""
    if target.dtype == object:
        target[:] = source
        return True

    def squares_of(rows: slice) -> float:
        values, room = source[rows].reshape(-1), target[rows].reshape(-1)
        values.flags.writeable = False  # So that one compiled form serves all arrays.
        return copy_values(values, room, room.__array_interface__["data"][0])

    return sum(in_runs(squares_of, source, threads)) < PLAINLY_FIT
