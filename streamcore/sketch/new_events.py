"""Events on their way in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers, Mask
from .stored import StoredEvents
from .texts import as_points, texts_apart

#: Raises if a point is not fit to be stored. It is called only where one is not plainly fit.
Check: TypeAlias = Callable[[], None]
#: Points whose squares sum to less than this are plainly fit.
PLAINLY_FIT = 1e100


class NewEvents(NamedTuple):
    """The arrays may be the caller's, so they are only read, and none is kept."""

    points: Array
    weights: Floats | None = None
    times: Integers | None = None
    kept: pa.Table | None = None
    #: What is quicker to find while texts are still in Arrow: their lengths and their signatures.
    lengths: Integers | None = None
    signatures: Integers | None = None
    #: Which have a time of their own, if some only borrow a neighbour's.
    are_stamped: Mask | None = None
    #: Their places in the stream, once those are known.
    sequence: Integers | range | None = None
    #: The texts as `logs/lines.py` has them, if their patterns are to be counted.
    lines: Any = None

    @classmethod
    def of(cls, events: StoredEvents) -> "NewEvents":
        return cls(events.points, events.weights, events.times, events.kept)

    def numbered_from(self, first: int) -> "NewEvents":
        return self._replace(sequence=range(first, first + len(self.points)))

    @property
    def numbers(self) -> Integers:
        """`sequence`, as an array."""
        assert self.sequence is not None
        if isinstance(self.sequence, range):
            return np.arange(self.sequence.start, self.sequence.stop)
        return self.sequence

    @property
    def clock(self) -> Integers:
        return self.numbers if self.times is None else self.times

    def stored(self, first: int | None = None) -> StoredEvents:
        """With no copy, but of texts that were in Arrow. If they have no places yet, `first` events came before these."""
        weights = np.ones(len(self.points)) if self.weights is None else self.weights
        sequence = (self if first is None else self.numbered_from(first)).numbers
        texts, kept = texts_apart(self.kept)
        events = StoredEvents.raw(
            as_points(self.points, texts), weights, sequence, self.times, kept
        )
        return events if self.signatures is None else replace(events, signatures=self.signatures)

    def view(self, start: int, stop: int) -> "NewEvents":
        columns: list[Any] = [
            None if each is None else each[start:stop] for each in cast(tuple[Any, ...], self)
        ]
        return NewEvents(*columns)

    def take(self, rows: Integers) -> "NewEvents":
        return NewEvents(*(_taken(column, rows) for column in self._replace(lines=None)))


def _taken(column: Any, rows: Integers) -> Any:
    if isinstance(column, range):
        return column.start + rows
    if isinstance(column, np.ndarray):
        return column.take(rows, axis=0)
    return None if column is None else column.take(rows)
