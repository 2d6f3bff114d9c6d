"""Series once they are judged: where each departs from its usual, and how far."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...kernels import departures as kernel
from ...kernels.surprise import LEVEL, RISING_COUNT, SHARE
from ...kernels.threads import split_range
from .periods import DAY, HOUR, MINUTE, WEEK, Periods
from .series import Series

#: With under this share of its usual, a count is absent. A twentyfold rise is growth.
ABSENT = 0.03
_CALM_PERIODS, _SMOOTHED = 3, 15 * MINUTE
#: The most chance of a false alarm that a period has, however many false alarms are tolerated.
_MOST_CHANCE = 0.05
#: Once series have first come in so many periods, their coming and going is usual.
_NEWCOMERS, _YOUTH = 5, 3
#: Surprises are averaged over so many periods, so that a small one shows if it lasts.
_SPANS, _LONGEST_SPAN = np.array([1.0, 3, 10, 30, 100, 300]), 18 * HOUR
_ONE_VERDICT = {LEVEL: "moved", SHARE: "grew", RISING_COUNT: "appeared"}
_WORK_A_CELL = 500


@dataclass(frozen=True, eq=False)
class Judged:
    series: Series
    periods: Periods
    #: As the kernel gives them.
    status: Array
    figures: Array

    @classmethod
    def of(cls, series: Series, periods: Periods, false_alarms: float, threads: int) -> "Judged":
        """`false_alarms` are those of a week, over all the series of every kind."""
        from scipy.special import ndtri  # Slow to import.

        values, grains = (np.ascontiguousarray(each) for each in series.amounts[:2])
        if series.form == SHARE:  # As odds, since a share of 3% can rise only so far.
            rest = np.maximum(1 - values, np.abs(grains) / 2)
            values, grains = values / rest, grains / np.maximum(rest, 0.5)
        length, lags = periods.step.length, periods.lags
        # A series that has yet to come takes no part of the false alarms.
        present = np.cumsum(np.bincount(_firsts(values), minlength=len(periods) + 1))[:-1]
        chances = false_alarms * series.share * length / WEEK / 2 / np.maximum(1, present)
        chances = np.clip(chances, 1e-300, _MOST_CHANCE)
        spans = _SPANS[: max(3, np.searchsorted(_SPANS, _LONGEST_SPAN / length, "right"))]
        # A long average has fewer chances to stray, but its deviation is less well known.
        shares = np.where(spans > 3, spans / 40, 1)
        normal = -ndtri(np.minimum(chances[:, None] * shares, _MOST_CHANCE))
        # Bursts are taken to have a logistic tail.
        limits = np.column_stack([normal, -np.log(chances) * np.sqrt(3) / np.pi])
        paces = np.empty(kernel.PACES)
        paces[kernel.DAY], paces[kernel.REACH] = DAY / length, max(1, _SMOOTHED // length)
        paces[kernel.RECOVERY] = _CALM_PERIODS if length < DAY else 1
        status = np.zeros(values.shape, np.int8)
        figures = np.zeros((*values.shape, kernel.FIGURES))

        def judge(start: int, stop: int) -> None:
            rows = slice(start, stop)
            given = series.form, values[rows], grains[rows], lags, paces, spans, limits
            kernel.judge_series(*given, status[rows], figures[rows])

        split_range(judge, len(values), values.size * _WORK_A_CELL, threads)
        if series.form == SHARE:
            figures[..., : kernel.STRENGTH] /= 1 + figures[..., : kernel.STRENGTH]
        return cls(series, periods, status, figures)

    def verdicts(self, rows: Integers, places: Integers | int) -> Array:
        """For cells that depart."""
        if self.series.form in _ONE_VERDICT:
            return np.full(len(rows), _ONE_VERDICT[self.series.form])
        values, expected = self._values[rows, places], self.figures[rows, places, kernel.EXPECTED]
        tests = [expected < ABSENT * values, values < ABSENT * expected, values > expected]
        return np.select(tests, ["appeared", "vanished", "grew"], "shrank")

    def runs(self, wanted: Collection[str]) -> tuple[Integers, Integers, Mask]:
        """The row and the place of each cell of a departure or its recovery, and which depart.

        A departure counts from its first period with a verdict that is `wanted`.
        """
        rows, places = np.nonzero(self.status > kernel.CALM)
        verdicts = self.verdicts(rows, places)
        departs = self.status[rows, places] >= kernel.DEPARTING
        departs &= np.isin(verdicts, list(wanted)) & ~self._are_routine(rows, places, verdicts)
        begins = (np.diff(rows, prepend=-1) != 0) | (np.diff(places, prepend=-2) != 1)
        numbers = np.arange(len(rows))
        last_begun = np.maximum.accumulate(np.where(begins, numbers, -1))
        counts = np.maximum.accumulate(np.where(departs, numbers, -1)) >= last_begun
        return rows[counts], places[counts], departs[counts]

    @property
    def _values(self) -> Floats:
        return self.series.amounts.values

    @cached_property
    def births(self) -> Integers:
        return _firsts(self._values)

    def _are_routine(self, rows: Integers, places: Integers, verdicts: Array) -> Mask:
        """Where keys or patterns keep coming, as pods do, only a larger one's coming or going is news."""
        births, last = self.births, len(self.periods) - 1
        born = np.flatnonzero((births > 0) & (births <= last))
        if self.series.kind not in ("key", "pattern") or len(born) < _NEWCOMERS or not len(rows):
            return np.zeros(len(rows), bool)
        youth = np.minimum(births[born, None] + np.arange(_YOUTH), last)
        sizes = np.zeros(len(self.periods))
        np.fmax.at(sizes, births[born], np.fmax.reduce(self._values[born[:, None], youth], axis=1))
        bars, largest = np.zeros(len(self.periods)), [0.0] * _NEWCOMERS
        for place in np.flatnonzero(sizes).tolist():
            largest = sorted([*largest, sizes[place]])[1:]
            bars[place + _YOUTH :] = 2 * largest[0]
        day = max(_YOUTH, DAY // self.periods.step.length)
        # One has gone once it has been silent for a day.
        gone = np.sort(last - _firsts(self._values[born, ::-1]) + day)
        is_coming = places <= births[rows] + max(day, 7) + _YOUTH
        is_going = np.isin(verdicts, ["shrank", "vanished"])
        is_going &= np.searchsorted(gone, places, "right") >= _NEWCOMERS
        larger = np.maximum(self._values[rows, places], self.figures[rows, places, kernel.EXPECTED])
        return np.asarray((births[rows] > 0) & (is_coming | is_going) & (larger <= bars[places]))


def _firsts(values: Floats) -> Integers:
    """The place of each series' first value above zero, or the number of places."""
    are_there = values > 0
    return np.asarray(np.where(are_there.any(axis=1), are_there.argmax(axis=1), values.shape[1]))
