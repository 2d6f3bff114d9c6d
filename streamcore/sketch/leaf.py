"""The buffer of raw events."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers, Mask
from ..kernels.rows import copy_values
from .kept import concat_kept, copied
from .recycling import recycled
from .stored import StoredEvents

#: Raises if a point is not fit to be stored. It is called only where one is not plainly fit.
Check: TypeAlias = Callable[[], None]
_PLAINLY_FIT = 1e100
_CACHED_BYTES = 512 * 1024


class NewEvents(NamedTuple):
    """Events on their way in. The arrays may be the caller's, so they are only read."""

    points: Array
    weights: Floats | None = None
    times: Integers | None = None
    kept: pa.Table | None = None
    #: What is quicker to find while texts are still in Arrow: their lengths and their signatures.
    lengths: Integers | None = None
    signatures: Integers | None = None
    #: Which have a time of their own, if some only borrow a neighbour's.
    are_stamped: Mask | None = None

    @classmethod
    def of(cls, events: StoredEvents) -> "NewEvents":
        return cls(events.points, events.weights, events.times, events.kept)

    def stored(self, first: int) -> StoredEvents:
        """With no copy. `first` events came before these."""
        weights = np.ones(len(self.points)) if self.weights is None else self.weights
        sequence = np.arange(first, first + len(weights))
        events = StoredEvents.raw(self.points, weights, sequence, self.times, self.kept)
        return replace(events, signatures=self.signatures)

    def take(self, rows: Integers) -> "NewEvents":
        columns: list[Any] = [
            None if each is None else each.take(rows) if isinstance(each, pa.Table) else each[rows]
            for each in cast(tuple[Any, ...], self)
        ]
        return NewEvents(*columns)


@dataclass(frozen=True, eq=False)
class Leaf:
    """A view of the first `filled` rows of arrays that only grow.

    The first to append to a view writes past `filled`, and any other works on a copy. So no row
    that some view shows is ever written again.
    """

    points: Array
    weights: Floats
    sequence: Integers
    times: Integers | None
    #: Runs of rows with their kept fields, as (rows, table).
    kept: tuple[tuple[int, pa.Table | None], ...] = ()
    filled: int = 0
    #: The rows and bytes ever appended. Expiry leaves these, so leaves end at the same events
    #: whether or not a restart dropped the expired ones.
    rows_spent: int = 0
    bytes_spent: int = 0
    #: Those of the rows, while every row has come with one.
    signatures: Integers | None = None
    #: Taken by the first to append, and never given back.
    claim: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def empty(cls, capacity: int, like: Array, timed: bool) -> "Leaf":
        points = recycled((capacity, *like.shape[1:]), like.dtype)
        times = np.empty(capacity, np.int64) if timed else None
        return cls(points, np.empty(capacity), np.empty(capacity, np.int64), times)

    @classmethod
    def of(cls, events: StoredEvents, capacity: int, rows_spent: int, bytes_spent: int) -> "Leaf":
        count = len(events)
        # A release with longer leaves may have saved these.
        leaf = cls.empty(max(capacity, count + 1), events.points, events.times is not None)
        leaf = leaf.append(NewEvents.of(events), events.sequence, slice(0, count), bytes_spent)
        return replace(leaf, rows_spent=max(rows_spent, count))

    def append(
        self,
        rows: NewEvents,
        sequence: Integers | range,
        part: slice,
        nbytes: int,
        check: Check | None = None,
    ) -> "Leaf":
        if not self.claim.acquire(blocking=False):
            own = Leaf.of(self.events, len(self.weights), self.rows_spent, self.bytes_spent)
            return own.append(rows, sequence, part, nbytes, check)
        count = part.stop - part.start
        room = slice(self.filled, self.filled + count)
        if not _copy(rows.points[part], self.points[room]) and check is not None:
            check()
        self.weights[room] = 1.0 if rows.weights is None else rows.weights[part]
        numbers = sequence[part]
        self.sequence[room] = (
            np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        )
        if self.times is not None and rows.times is not None:
            self.times[room] = rows.times[part]
        signatures = None
        if rows.signatures is not None and (self.signatures is not None or not self.filled):
            signatures = (
                np.empty_like(self.sequence) if self.signatures is None else self.signatures
            )
            signatures[room] = rows.signatures[part]
        table = None if rows.kept is None else copied(rows.kept[part])
        arrays = self.points, self.weights, self.sequence, self.times
        spent = self.rows_spent + count, self.bytes_spent + nbytes
        return Leaf(*arrays, self._kept_with(count, table), room.stop, *spent, signatures)

    def _kept_with(
        self, count: int, table: pa.Table | None
    ) -> tuple[tuple[int, pa.Table | None], ...]:
        if table is None and not self.kept:
            return ()
        runs = list(self.kept or ([(self.filled, None)] if self.filled else []))
        # Joining short runs keeps their number logarithmic when events come one at a time.
        while runs and runs[-1][0] <= min(count, 1024):
            earlier_count, earlier = runs.pop()
            table = concat_kept([earlier, table], [earlier_count, count])
            table, count = table and table.combine_chunks(), earlier_count + count
        return (*runs, (count, table))

    @cached_property
    def events(self) -> StoredEvents:
        end = self.filled
        kept = concat_kept([table for _, table in self.kept], [count for count, _ in self.kept])
        times = None if self.times is None else self.times[:end]
        columns = self.points[:end], self.weights[:end], self.sequence[:end]
        events = StoredEvents.raw(*columns, times, kept)
        return (
            events if self.signatures is None else replace(events, signatures=self.signatures[:end])
        )


def _copy(source: Array, target: Array) -> bool:
    """Returns whether the points are plainly fit."""
    if target.dtype == object:
        target[:] = source
        return True
    is_alike = source.flags.c_contiguous and source.dtype == target.dtype
    step, squares = (len(source) if is_alike else _CACHED_BYTES // target.strides[0]) + 1, 0.0
    for start in range(0, len(source), step):
        values = np.require(source[start : start + step], target.dtype, ["C", "A"]).reshape(-1)
        values.flags.writeable = False  # So that one compiled form serves all arrays.
        room = target[start : start + step].reshape(-1)
        squares += copy_values(values, room, room.__array_interface__["data"][0])
    return squares < _PLAINLY_FIT
