"""The periods that series are cut into, and which of them are the same time on other days."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._types import Floats, Integers
from ...kernels.rhythm import DAYS, WEEKS
from ...records.periods import Step
from ...sketch.grid import sums
from ...zones import instants, offsets

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = (count * SECOND for count in (60, 3600, 86_400, 604_800))
#: Sums a value for each item, or counts the items, as (groups, periods).
Tabulator: TypeAlias = Callable[[Floats | None], Floats]


class Calendar(NamedTuple):
    """Numbered periods, by the clocks of the step's zone. Times are in microseconds."""

    step: Step
    #: How long after each step's start its period begins, and how long that is if it ends early.
    offset: int = 0
    length: int | None = None

    @classmethod
    def through(cls, start: int, end: int, zone: str | None) -> "Calendar":
        """With this range as one period, and the same time on each earlier day or week as others."""
        length = end - start
        if length <= DAY + HOUR:  # A day on which the clocks change may be an hour longer.
            strides = (n * SECOND for n in range(1, 86_400) if 86_400 % n == 0)
            stride = next((each for each in strides if each >= length), DAY)
        else:
            stride = -(-(length - HOUR) // WEEK) * WEEK
        whole = cls(Step(stride, zone=zone))
        shifted = whole._replace(offset=start - whole.start(whole.number(start)))
        is_whole = shifted.start(shifted.number(start) + 1) == end
        return shifted if is_whole else shifted._replace(length=length)

    def number(self, time: int) -> int:
        """Of the last period that begins by this time."""
        return int(self.step.numbers(np.array([time - self.offset]))[0])

    def start(self, number: int) -> int:
        return int(self.step.starts(np.array([number]))[0]) + self.offset

    def periods(self, first: int, stop: int) -> "Periods":
        edges = self.step.starts(np.arange(first, stop + 1)) + self.offset
        ends = edges[1:] if self.length is None else np.minimum(edges[1:], edges[:-1] + self.length)
        return Periods(self.step, first, edges[:-1], ends)


@dataclass(frozen=True, eq=False)
class Periods:
    step: Step
    #: The number of the first in its calendar.
    first: int
    starts: Integers
    #: The microsecond after each one's last.
    ends: Integers

    def __len__(self) -> int:
        return len(self.starts)

    def places(self, times: Integers) -> Integers:
        """The period that each time is in, or -1."""
        places = np.searchsorted(self.starts, times, "right") - 1
        return np.where(times < self.ends[places], places, -1)

    @cached_property
    def lags(self) -> Integers:
        """For each, the places of the same time on earlier days, and then weeks; or -1."""
        zone, middles = self.step.zone, (self.starts + self.ends) // 2
        backs = np.append(DAY * np.arange(1, DAYS + 1), WEEK * np.arange(1, WEEKS + 1))
        walls = ((middles + offsets(middles, zone))[:, None] - backs).ravel()
        times = instants(walls, lambda each: offsets(each, zone))[0]
        places = np.searchsorted(self.starts, times, "right").reshape(len(self), -1) - 1
        cycles = np.repeat([DAY, WEEK], [DAYS, WEEKS])
        return np.where(cycles >= 2 * self.step.length, places, -1)

    def tabulator(self, groups: Integers, places: Integers, size: int) -> Tabulator:
        """For some items, of which one with a group or a place of -1 is left out."""
        count = size * len(self)
        cells = groups * np.int64(len(self)) + places
        cells[(groups < 0) | (places < 0)] = count
        return lambda values: sums(cells, values, count + 1)[:count].reshape(size, len(self))

    def holding(self, firsts: Integers, lasts: Integers) -> Integers:
        """The period that holds all of each span, or -1."""
        places = self.places(firsts)
        return np.where(lasts < self.ends[places], places, -1)

    def spread(
        self, groups: Integers, firsts: Integers, lasts: Integers, amounts: Floats, size: int
    ) -> Floats:
        """As (groups, periods), with each amount shared out evenly over its span of time."""
        if not amounts.any():
            return np.zeros((size, len(self)))
        edges = np.union1d(self.starts, self.ends)
        widths, rates = np.diff(edges, append=edges[-1]), amounts / (lasts + 1 - firsts)
        steps, parts = np.zeros((2, size * len(edges)))
        for times, sign in ((firsts, 1), (lasts + 1, -1)):
            times = np.clip(times, edges[0], edges[-1])
            places = np.searchsorted(edges, times, "right") - 1
            cells = groups * np.int64(len(edges)) + places
            steps += sums(cells, sign * rates, len(steps))
            parts -= sums(cells, sign * rates * (times - edges[places]), len(steps))
        shares = np.cumsum(steps.reshape(size, -1), axis=1) * widths + parts.reshape(size, -1)
        shares = shares[:, np.searchsorted(edges, self.starts)]
        return np.where(shares > 1e-6, shares, 0.0)
