"""Periods of the UTC calendar, as questions name them."""

from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..errors import UsageError

MOST_PERIODS = 10_000
NO_TIMES = "periods need the events' times: give --time when reading"
_WEEK = 7 * 86_400_000_000
_FIRST_MONDAY = 4 * 86_400_000_000


class Step(NamedTuple):
    """A period's length: in microseconds, or in months."""

    length: int
    is_months: bool = False

    def numbers(self, times: Integers) -> Integers:
        ticks = times.astype("datetime64[us]").astype(self._unit).astype(np.int64)
        return (ticks - self._origin) // self.length

    def starts(self, numbers: Integers) -> Integers:
        ticks = numbers * self.length + self._origin
        return ticks.astype(self._unit).astype("datetime64[us]").astype(np.int64)

    def shown(self, numbers: Integers) -> Integers:
        """All from the first to the last; or, if those are too many, only these."""
        if not len(numbers):
            return numbers
        can_show_gaps = np.ptp(numbers) < MOST_PERIODS
        shown = np.arange(numbers.min(), numbers.max() + 1) if can_show_gaps else np.unique(numbers)
        if len(shown) > MOST_PERIODS:
            raise UsageError(
                f"that makes over {MOST_PERIODS:,} periods: choose a longer one, or a shorter range"
            )
        return shown

    @property
    def _unit(self) -> str:
        return "datetime64[M]" if self.is_months else "datetime64[us]"

    @property
    def _origin(self) -> int:
        return 0 if self.length % _WEEK else _FIRST_MONDAY
