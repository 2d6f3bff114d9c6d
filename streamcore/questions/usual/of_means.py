"""The series of a feature's mean."""

from functools import cache
from typing import Any

import numpy as np

from ..._types import Floats
from ...kernels.surprise import LEVEL
from ...sketch.grid import sums
from ..wording import number
from .columns import Column, about_feature, known_rows
from .groups import Groups
from .series import Amounts, Series, Survey, ratio

#: The stored events that a period's mean needs.
_FEWEST_FOR_A_MEAN = 5
#: A mean must move by about a quarter of a unit, which is so many deviations of the events.
_DEVIATIONS_A_UNIT = 2


def mean_series(
    survey: Survey, column: Column, groups: Groups, share: float, whole: Series | None
) -> Series:
    """Each is judged by its distance from the reference's, on a scale that turns into a log."""
    (places, rows), size = known_rows(survey, column, groups), len(groups.keys)
    events, values = survey.events, column.for_means
    own, weights = places[rows], events.weights

    def mean(each: Floats) -> Floats:
        return ratio(sums(own, weights[rows] * each, size), sums(own, weights[rows], size), np.nan)

    centres = mean(values[rows])
    offsets = values - np.nan_to_num(centres)[places]
    deviations = np.sqrt(mean(offsets[rows] ** 2))
    # Where a few events are vast, a mean that doubles has moved by little of their deviation.
    is_positive = (sums(own, values[rows] < 0, size) == 0) & (centres > 0)
    most = 1 if column.is_geometric else np.where(is_positive, centres, np.inf)
    least = np.where(centres == 0, 1e-6, 1e-6 * np.abs(centres))
    units = np.maximum(np.minimum(_DEVIATIONS_A_UNIT * deviations, most), least)[:, None]

    table, squared = survey.tabulator(places, size), weights**2
    totals = table(weights)
    means = ratio(table(weights * offsets), totals, np.nan)
    squares = (offsets - np.nan_to_num(means)[places, survey.places]) ** 2
    noise, errors = (
        np.sqrt(ratio(table(each), totals**2, np.nan)) / units
        for each in (squared * squares, events.variance * squares)
    )
    errors = np.hypot(errors, groups.missed * np.hypot(means, deviations[:, None]) / units)
    # A period that lacks the rare far events has little spread of its own, and is no surer for that.
    so_far = ratio(np.cumsum(table(weights * squares), axis=1), np.cumsum(totals, axis=1), 0.0)
    usual = np.sqrt(
        np.maximum(so_far, deviations[:, None] ** 2) * ratio(table(squared), totals**2, 0.0)
    )
    noise = np.maximum(noise, usual / units)
    means = np.where(table(None) >= _FEWEST_FOR_A_MEAN, means / units, np.nan)
    # On that scale a mean is as many deviations of its noise from the centre as it was before.
    noise *= ratio(np.arcsinh(np.abs(means)), np.abs(means), 1.0)
    levels = np.exp(np.clip(np.arcsinh(means), -60, 60))
    name = f"{'geometric mean' if column.is_geometric else 'mean'} {column.feature.field}"

    def about(series: int, period: int) -> dict[str, Any]:
        told = name
        if column.is_geometric and not column.is_log:
            own = column.values[(places == series) & (survey.places == period)]
            told += f", with 0 or less taken as {number(column.least)}," * bool((own <= 0).any())
        return about_feature(column, groups.keys[series], "mean", told)

    extremes = cache(lambda: _extremes(survey, column))

    def shown(series: int, period: int, each: Floats) -> Floats:
        found = centres[series] + units[series] * np.sinh(np.log(np.maximum(each, 1e-30)))
        # No mean lies beyond all of the values, so no band should: that of a flag ends at 1.
        found = np.clip(found, *extremes()[:, period])
        return np.exp(found) if column.is_geometric and not column.is_log else column.shown(found)

    return Series(
        "feature",
        LEVEL,
        Amounts(levels, np.maximum(noise**2, 1e-12), errors * levels / np.hypot(1, means)),
        share,
        about,
        shown,
        whole,
    )


def _extremes(survey: Survey, column: Column) -> Floats:
    """The least and the greatest value that had come by the end of each period."""
    rows = np.flatnonzero((survey.places >= 0) & ~np.isnan(column.values))
    found = np.full((2, len(survey.periods)), [[np.inf], [-np.inf]])
    for ends, extreme in zip(found, (np.minimum, np.maximum), strict=True):
        extreme.at(ends, survey.places[rows], column.for_means[rows])
        extreme.accumulate(ends, out=ends)
    return found
