"""A stretch's departures from the usual, period by period, as changes."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..._types import Floats, Integers
from ...kernels import departures as kernel
from ...kernels.rhythm import DAYS
from ...kernels.surprise import COUNT, LEVEL, RISING_COUNT, SHARE
from ...sketch.grid import taken
from ..range.noise import Z, whole_ends
from ..range.scope import Scope
from ..range.window import Window
from ..usual.judged import Judged
from ..usual.routine import Runs, births_of
from ..usual.watchlist import Stretch
from .baseline import Baseline
from .change import Change, change, untold
from .rates import LEAST_CHANGE
from .wording import departure_summary

VERDICTS = "appeared", "vanished", "grew", "shrank", "moved"
_MOST_BASELINES = 6
#: When most parts have moved with their whole, one must differ from them by this factor to be told.
_APART = 2


class Departures:
    """A *place* is that of a period in the stretch's survey."""

    def __init__(self, stretch: Stretch, wanted: Collection[str] = VERDICTS) -> None:
        self.survey, self.total = stretch.survey, stretch.judged[0]
        self.periods, self._runs = self.survey.periods, dict[Judged, Runs]()
        #: For each period: whether anything departs or is recovering, and whether anything departs.
        self.are_unsettled, self.are_departing = np.zeros((2, len(self.periods)), bool)
        #: Whether that is news. New clusters and tails may find an old departure, which is not.
        self.are_news = np.zeros(len(self.periods), bool)
        for judged in stretch.judged:
            runs = judged.runs(wanted)
            self._runs[judged] = taken(runs, np.argsort(runs.places, kind="stable"))
            self.are_unsettled[runs.places] = self.are_departing[runs.places[runs.departs]] = True
            is_redefined = judged.series.kind in ("cluster", "feature")
            self.are_news[
                runs.places[runs.departs & (runs.begun >= self.survey.judged * is_redefined)]
            ] = True

    def _departing(self, judged: Judged, place: int) -> Integers:
        runs = self._runs[judged]
        own = slice(*np.searchsorted(runs.places, [place, place + 1]))
        return np.compress(runs.departs[own], runs.rows[own])

    def changes(self, place: int, most: int | None = None) -> list[Change]:
        """Each told once, the strongest first. Only the `most` strongest of each kind are looked at."""
        found = {judged.series: self._departing(judged, place) for judged in self._runs}
        wholes = {judged.series: judged for judged in self._runs}
        by_kind: dict[str, list[Change]] = {}
        told_by_parts, own = set(), {}
        for judged in self._runs:
            rows = found[series := judged.series]
            if series.whole is not None and len(rows) and len(found[series.whole]):
                rows = _apart_from(wholes[series.whole], judged, rows, place, found[series.whole])
                if len(rows) == len(found[series]) and series.kind == "feature":
                    told_by_parts.add(series.whole)
            own[judged] = rows
        for judged, rows in own.items():
            if judged.series not in told_by_parts:
                by_kind.setdefault(judged.series.kind, []).extend(
                    _strongest(judged, rows, place, most)
                )
        groups = by_kind.pop("cluster", []) + by_kind.pop("pattern", [])
        keys, total = by_kind.pop("key", []), by_kind.pop("total")
        # Weights and counts cannot be set side by side.
        if not any(judged.series.is_weighed for judged in self._runs):
            keys, total = untold(keys, groups), untold(untold(total, groups), keys)
        changes = [*groups, *keys, *total, *(each for rest in by_kind.values() for each in rest)]
        return sorted(changes, key=lambda each: -each["strength"])

    def has_endured(self, place: int) -> bool:
        """Whether a departure has lasted so long that it is the usual from here on."""
        return any(
            (judged.status[self._departing(judged, place), place] == kernel.ENDURED).any()
            for judged in self._runs
        )

    def new_patterns(self, place: int) -> Iterator[Change]:
        """Those that were never seen before, however few their lines."""
        for judged in (each for each in self._runs if each.series.kind == "pattern"):
            for row in np.flatnonzero(births_of(judged.series.amounts.values) == place).tolist():
                if (found := change_of(judged, row, place, "appeared"))["new"]:
                    yield found

    def scope_of(self, place: int) -> Scope:
        since, until = int(self.periods.starts[place]), int(self.periods.ends[place])
        return self.survey.scope._replace(window=Window(since=since, until=until))

    def baselines(self, place: int) -> list[Baseline]:
        """Calm periods like this one: of earlier weeks, or else days, or else the latest."""
        lags, calm = self.periods.lags[place], self._calm[self._calm < place]
        weeks, days = (each[np.isin(each, calm)] for each in (lags[DAYS:], lags[:DAYS]))
        chosen = weeks if len(weeks) >= 3 else np.union1d(weeks, days)[::-1]
        if len(chosen) < 3:
            chosen = np.append(chosen, np.setdiff1d(calm, chosen)[::-1])
        lengths = self.periods.ends - self.periods.starts
        return [
            Baseline(self.survey.state, self.scope_of(each), lengths[each] / lengths[place], [])
            for each in chosen[:_MOST_BASELINES].tolist()
        ]

    @cached_property
    def _calm(self) -> Integers:
        return np.flatnonzero(~self.are_unsettled & (self.total.series.amounts.values[0] > 0))


def change_of(judged: Judged, row: int, place: int, verdict: str | None) -> Change:
    """`before` is what was expected, and its interval is the band."""
    series, (expected, low, high, strength) = judged.series, judged.figures[row, place].tolist()
    value, _, error = (float(each[row, place]) for each in series.amounts)
    ends = [max(0.0, value - Z * error), value + Z * error]
    figures = np.array([expected, low, high, value, *ends])
    figures = np.minimum(figures, 1) if series.form == SHARE else series.shown(row, place, figures)
    shown = [float(f"{each:.12g}") for each in figures]
    if series.form in (COUNT, RISING_COUNT) and not series.is_weighed:
        whole = [*usual_count(expected, low, high), round(value), *whole_ends(figures[4:])]
        shown = list(map(float, whole))
    about: dict[str, Any] = series.about(row, place) | {"before": shown[0], "after": shown[3]}
    about |= {"before_interval": shown[1:3], "after_interval": shown[4:]}
    if series.form == LEVEL:
        shift = float(f"{shown[3] - shown[0]:.12g}")
        about |= {"distance": abs(shift), "shift": {about["feature"]: shift}}
    about |= {"scaled": False, "exact": False, "strength": round(strength, 2)}
    return change(series.kind, verdict, wording=departure_summary, **about)


def usual_count(expected: float, low: float, high: float) -> tuple[float, int, int]:
    """What was expected, and the least and the most events that are within its band."""
    return round(expected, 1), math.ceil(min(low, expected)), math.floor(high)


def _strongest(judged: Judged, rows: Integers, place: int, most: int | None) -> list[Change]:
    order = np.argsort(-judged.figures[rows, place, kernel.STRENGTH], kind="stable")
    # Of one field's tails or outcomes, the strongest says enough.
    is_of_one_field = judged.series.form == SHARE and judged.series.whole is None
    rows = rows[order[: 1 if is_of_one_field else most]]
    verdicts = judged.verdicts(rows, place).tolist()
    return [change_of(judged, r, place, v) for r, v in zip(rows.tolist(), verdicts, strict=True)]


def _apart_from(
    whole: Judged, parts: Judged, rows: Integers, place: int, own: Integers
) -> Integers:
    """Without the rows that merely went along with their whole, if three parts in four did."""
    ratios, usual = _ratios(parts, place), parts.figures[:, place, kernel.EXPECTED]
    are_telling = (parts.status[:, place] > kernel.UNJUDGED) & np.isfinite(ratios)
    if parts.series.form == COUNT:
        are_telling &= usual > 0
    if parts.series.form == RISING_COUNT or not are_telling.any():
        return rows
    way = np.sign(_ratios(whole, place)[own[0]])
    common = np.quantile(way * ratios[are_telling], 0.25, method="lower")
    if common < np.log(LEAST_CHANGE) / 2:
        return rows
    is_gone = parts.series.amounts.values[rows, place] == 0
    is_apart = (way * ratios[rows] > 2 * common + np.log(_APART)) & ~(
        is_gone & (common > np.log(_APART))
    )
    return np.compress(is_apart | (way * ratios[rows] < 0), rows)


def _ratios(judged: Judged, place: int) -> Floats:
    """The log of each value over what was expected."""
    values, grains = (each[:, place] for each in judged.series.amounts[:2])
    offsets = 0 if judged.series.form == LEVEL else np.abs(grains) / 2
    with np.errstate(divide="ignore"):
        return np.asarray(
            np.log((values + offsets) / (judged.figures[:, place, kernel.EXPECTED] + offsets))
        )
