"""Periods of the calendar, as questions name them."""

import re
from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..errors import UsageError
from ..sketch.grid import DAY, HOUR, numbered
from ..spelling import setting
from ..zones import instants, offsets
from .quantities import Duration, microseconds

MOST_PERIODS = 10_000
_HOUR = 3_600_000_000
_WEEK = 7 * 86_400_000_000
_FIRST_MONDAY = 4 * 86_400_000_000


class Step(NamedTuple):
    """A period's length: in microseconds, or in months. Periods begin by the clocks of the zone.

    So a day may have 23 or 25 hours, while an hour that the clocks repeat is two periods.
    """

    length: int
    is_months: bool = False
    zone: str | None = None

    def numbers(self, times: Integers) -> Integers:
        walls = times if self.zone is None else times + self._offsets(times)
        ticks = walls.astype("datetime64[us]").astype(self._unit).astype(np.int64)
        numbers = (ticks - self._origin) // self.length
        if self.zone is None:
            return numbers
        # Clocks that change may cross a period's start twice, or jump over it.
        distinct, places = numbered(numbers)
        starts, ends = self.starts(distinct)[places], self.starts(distinct + 1)[places]
        return np.asarray(numbers + (times >= ends) - (times < starts))

    def starts(self, numbers: Integers) -> Integers:
        ticks = numbers * self.length + self._origin
        walls = ticks.astype(self._unit).astype("datetime64[us]").astype(np.int64)
        return walls if self.zone is None else instants(walls, self._offsets)[0]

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

    def _offsets(self, times: Integers) -> Integers:
        ahead = offsets(times, self.zone)
        return ahead % self.length if self.length <= _HOUR and not self.is_months else ahead

    @property
    def _unit(self) -> str:
        return "datetime64[M]" if self.is_months else "datetime64[us]"

    @property
    def _origin(self) -> int:
        return 0 if self.length % _WEEK else _FIRST_MONDAY


def no_times(what: str = "periods need") -> UsageError:
    return UsageError(f"{what} the events' times: give {setting('time')} when reading")


def period_step(every: Duration, name: str = "every") -> Step:
    text = str(every).strip().lower()
    if calendar := re.fullmatch(r"([1-9]\d{0,3})? ?(mo|months?|y|years?)", text):
        return Step(int(calendar[1] or 1) * (12 if calendar[2][0] == "y" else 1), is_months=True)
    return Step(microseconds(every, name))


def spelt_width(width: int) -> str:
    if width < 0:
        return f"{-width}mo"
    unit, letter = next(
        u for u in ((DAY, "d"), (HOUR, "h"), (60, "m"), (1, "s")) if width % u[0] == 0
    )
    return f"{width // unit}{letter}"
