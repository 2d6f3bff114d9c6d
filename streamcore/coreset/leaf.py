"""The buffer of raw events."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers
from .events import Events
from .kept import concat_kept
from .recycling import recycled

Check: TypeAlias = Callable[[Array], None]
_CACHED_BYTES = 512 * 1024


class Rows(NamedTuple):
    """Events on their way in. The arrays may be the caller's, so they are only read."""

    points: Array
    weights: Floats | None = None
    times: Integers | None = None
    kept: pa.Table | None = None

    def take(self, rows: Integers) -> "Rows":
        weights, times, kept = self[1:]
        return Rows(
            self.points[rows],
            None if weights is None else weights[rows],
            None if times is None else times[rows],
            None if kept is None else kept.take(rows),
        )


@dataclass(frozen=True, eq=False)
class Leaf:
    """A view of the first `filled` rows of arrays that only grow.

    Appending writes past `filled` and returns a new view, so a reader of this one sees no change.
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
    #: Whether `points` is the caller's own array, which already holds the rows to come.
    borrowed: bool = False

    @classmethod
    def empty(cls, capacity: int, like: Array, timed: bool) -> "Leaf":
        points = recycled((capacity, *like.shape[1:]), like.dtype)
        times = np.empty(capacity, np.int64) if timed else None
        return cls(points, np.empty(capacity), np.empty(capacity, np.int64), times)

    def append(
        self,
        rows: Rows,
        sequence: Integers | range,
        part: slice,
        nbytes: int,
        check: Check | None = None,
    ) -> "Leaf":
        """`check` sees each run of points once it is copied, while it is still in cache."""
        count = part.stop - part.start
        room = slice(self.filled, self.filled + count)
        source, target = rows.points[part], self.points[room]
        step = _CACHED_BYTES // self.points.strides[0] + 1
        for start in range(0, count, step):
            if not self.borrowed:
                target[start : start + step] = source[start : start + step]
            if check is not None:
                check(target[start : start + step])
        self.weights[room] = 1.0 if rows.weights is None else rows.weights[part]
        numbers = sequence[part]
        self.sequence[room] = (
            np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        )
        if self.times is not None and rows.times is not None:
            self.times[room] = rows.times[part]
        # `take` copies, which lets go of the caller's memory.
        table = None if rows.kept is None else rows.kept.take(np.arange(part.start, part.stop))
        return Leaf(
            self.points,
            self.weights,
            self.sequence,
            self.times,
            self._kept_with(count, table),
            room.stop,
            self.rows_spent + count,
            self.bytes_spent + nbytes,
            self.borrowed,
        )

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
    def events(self) -> Events:
        end = self.filled
        kept = concat_kept([table for _, table in self.kept], [count for count, _ in self.kept])
        times = None if self.times is None else self.times[:end]
        return Events.raw(self.points[:end], self.weights[:end], self.sequence[:end], times, kept)
