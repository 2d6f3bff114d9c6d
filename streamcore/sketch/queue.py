"""The tail and a batch, end to end. The sieve reads both where they lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers
from ..spaces.base import Space
from .edge import Ends
from .kept import concat_kept
from .new_events import NewEvents
from .outcomes import outcomes_in
from .stored import StoredEvents

_NO_PLACES = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Queue:
    """Some events in their order of arrival, in one or two parts."""

    parts: Sequence[NewEvents]

    @property
    def count(self) -> int:
        return sum(len(part.points) for part in self.parts)

    def view(self, start: int, stop: int) -> "Queue":
        parts = []
        for part in self.parts:
            count = len(part.points)
            if max(start, 0) < min(stop, count):
                parts.append(part.view(max(start, 0), stop))
            start, stop = start - count, stop - count
        return Queue(parts)

    def take(self, rows: Integers) -> list[NewEvents]:
        """Copies of these rows, which are in order."""
        taken, first = [], 0
        for part in self.parts:
            start, stop = rows.searchsorted((first, first + len(part.points)))
            if start < stop:
                taken.append(part.take(rows[start:stop] - first))
            first += len(part.points)
        return taken

    @cached_property
    def weights(self) -> Floats | None:
        if all(part.weights is None for part in self.parts):
            return None
        return np.concatenate([_weights_of(part) for part in self.parts])

    @cached_property
    def times(self) -> Integers | None:
        times = [part.times for part in self.parts if part.times is not None]
        return np.concatenate(times) if times else None

    @property
    def clock(self) -> Integers:
        return np.concatenate([part.clock for part in self.parts])

    def signatures(self, space: Space) -> Integers:
        each = (
            space.signatures(part.stored().points) if part.signatures is None else part.signatures
            for part in self.parts
        )
        return np.concatenate(list(each))

    @cached_property
    def outcomes(self) -> Array | None:
        return outcomes_in([p.kept for p in self.parts], [len(p.points) for p in self.parts])

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and last time, or without times the first and last place in the stream."""
        first, last = self.parts[0].sequence, self.parts[-1].sequence
        assert first is not None
        assert last is not None
        ends = [Ends.of(p.times, len(p.times)) for p in self.parts if p.times is not None]
        if not ends:
            return int(first[0]), int(last[-1])
        return min(int(e.earliest[0]) for e in ends), max(int(e.latest[0]) for e in ends)

    def kept(self, fields: Sequence[str]) -> pa.Table | None:
        tables = (
            part.kept and part.kept.select([f for f in fields if f in part.kept.column_names])
            for part in self.parts
        )
        return concat_kept(list(tables), [len(part.points) for part in self.parts])

    def without_points(self) -> StoredEvents:
        """A copy of only their places and times."""
        points: Array = np.empty((self.count, 0))
        sequence = np.concatenate([_NO_PLACES, *(part.numbers for part in self.parts)])
        return StoredEvents.raw(points, np.ones(self.count), sequence, self.times)


def _weights_of(events: NewEvents) -> Floats:
    return np.ones(len(events.points)) if events.weights is None else events.weights
