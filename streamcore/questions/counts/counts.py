"""The one shape of a count, whether it is of keys, of patterns or of periods."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ..range.noise import whole_ends

MOST_COUNTS = 5_000_000


def open_above(intervals: Array) -> Array:
    return np.column_stack([intervals[:, 0].astype(object), np.full(len(intervals), None)])


class Counts(NamedTuple):
    """A row for each group and period, in that order. One that is left out had no events."""

    groups: Integers
    #: As `Step.numbers` gives them, or 0 where the range is not cut into periods.
    periods: Integers
    counts: Floats
    exact: Mask
    #: With a last axis for the two ends.
    intervals: Floats
    weights: Floats
    weight_intervals: Floats

    @classmethod
    def between(
        cls, groups: Integers, periods: Integers, counts: Floats, lows: Floats, highs: Floats
    ) -> "Counts":
        """Of events that are counted, and not weighed."""
        intervals = np.column_stack([lows, highs])
        return cls(groups, periods, counts, lows == highs, intervals, counts, intervals)

    @classmethod
    def none(cls) -> "Counts":
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls.between(whole, whole, real, real, real)

    def figures(self, are_least: bool = False) -> list[dict[str, Any]]:
        """Each row as JSON gives it. If they `are_least`, their intervals have no upper end."""
        ends = whole_ends(self.intervals)
        exact, ends = (self.exact & False, open_above(ends)) if are_least else (self.exact, ends)
        columns = self.counts.round().astype(int), exact, ends
        return [
            {"count": count, "exact": exact, "interval": interval}
            for count, exact, interval in zip(*(each.tolist() for each in columns), strict=True)
        ]
