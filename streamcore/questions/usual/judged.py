"""Series once they are judged: where each departs from its usual, and how far."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..._types import Array, Integers
from ...kernels import departures as kernel
from ...kernels.surprise import LEVEL, RISING_COUNT, SHARE
from ...kernels.threads import split_range
from ...sketch.grid import taken
from .periods import DAY, HOUR, MINUTE, WEEK, Periods
from .routine import Runs, are_routine, births_of
from .series import Series

#: With under this share of its usual, a count is absent. A twentyfold rise is growth.
ABSENT = 0.03
_CALM_PERIODS, _SMOOTHED = 3, 15 * MINUTE
#: The most chance of a false alarm that a period has, however many false alarms are tolerated.
_MOST_CHANCE = 0.05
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
    def of(
        cls, series: Series, periods: Periods, false_alarms: float, threads: int, bands: int = 1
    ) -> "Judged":
        """`false_alarms` are those of a week, over all the series of every kind.

        The last `bands` periods get their band, whether or not they depart from it.
        """
        from scipy.special import ndtri  # Slow to import.

        values, grains = (np.ascontiguousarray(each) for each in series.amounts[:2])
        if series.form == SHARE:  # As odds, since a share of 3% can rise only so far.
            rest = np.maximum(1 - values, np.abs(grains) / 2)
            values, grains = values / rest, grains / np.maximum(rest, 0.5)
        length, lags = periods.step.length, periods.lags
        # A series that has yet to come takes no part of the false alarms.
        present = np.cumsum(np.bincount(births_of(values), minlength=len(periods) + 1))[:-1]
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
            kernel.judge_series(*given, len(periods) - bands, status[rows], figures[rows])

        split_range(judge, len(values), values.size * _WORK_A_CELL, threads)
        if series.form == SHARE:
            figures[..., : kernel.STRENGTH] /= 1 + figures[..., : kernel.STRENGTH]
        return cls(series, periods, status, figures)

    def verdicts(self, rows: Integers, places: Integers | int) -> Array:
        """For cells that depart."""
        if self.series.form in _ONE_VERDICT:
            return np.full(len(rows), _ONE_VERDICT[self.series.form])
        values = self.series.amounts.values[rows, places]
        expected = self.figures[rows, places, kernel.EXPECTED]
        tests = [expected < ABSENT * values, values < ABSENT * expected, values > expected]
        return np.select(tests, ["appeared", "vanished", "grew"], "shrank")

    def runs(self, wanted: Collection[str]) -> Runs:
        """A departure counts from its first period that is news, with a verdict that is `wanted`."""
        rows, places = np.nonzero(self.status > kernel.CALM)
        begins = (np.diff(rows, prepend=-1) != 0) | (np.diff(places, prepend=-2) != 1)
        numbers = np.arange(len(rows))
        firsts = np.maximum.accumulate(np.where(begins, numbers, -1))
        runs = Runs(rows, places, self.status[rows, places] >= kernel.DEPARTING, places[firsts])
        verdicts, expected = self.verdicts(rows, places), self.figures[..., kernel.EXPECTED]
        departs = runs.departs & np.isin(verdicts, list(wanted))
        departs &= ~are_routine(self.series, self.periods, runs, verdicts, expected[rows, places])
        counts = np.maximum.accumulate(np.where(departs, numbers, -1)) >= firsts
        return taken(runs._replace(departs=departs), counts)
