"""The series of each feature: its mean, its tail, and the events that lack it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...kernels.departures import LEVEL, SHARE
from ...records.features import Feature, in_user_units
from ...sketch.grid import sums
from .series import Amounts, Series, Survey, as_shares, ratio

_MOST_FEATURES, _MOST_CELLS = 32, 3_000_000
#: The stored events that a reference needs, and that a period's mean does.
_FEWEST_KNOWN, _FEWEST_FOR_A_MEAN = 30, 5
#: A tail is the events above what this share of the reference exceeded. Keys have the first alone.
_TAILS = 0.01, 0.001
#: A share rises from no less than this, since a smaller one is not worth telling.
_LEAST_SHARE = 1e-4


class _Groups(NamedTuple):
    keys: list[dict[str, Any]]
    #: Each stored event's, or -1.
    places: Integers


class _Column(NamedTuple):
    feature: Feature
    #: As they are stored, which may be as logs. NaN where there was a gap.
    values: Floats

    def shown(self, values: Floats) -> Floats:
        return in_user_units(np.reshape(values, (-1, 1)), [self.feature])[:, 0]


def feature_series(survey: Survey, share: float) -> Iterator[Series]:
    """For the whole stream, and then for as many of the largest keys as there is room for."""
    if not (columns := _columns(survey)) or len(survey.reference) < _FEWEST_KNOWN:
        return
    whole = _Groups([{}], np.zeros(len(survey.events), np.int64))
    room = _MOST_CELLS // (len(survey.periods) * (2 * len(columns) + 1))
    keys = _largest_keys(survey, room) if survey.by else None
    makers = [_means, _tails, *[_gaps] * (survey.events.gaps is not None)]
    own = share / len(makers) / len(columns) / 2
    for make in makers:
        for column in columns[: 1 if make is _gaps else None]:
            yield (series := make(survey, column, whole, own, None))
            if keys is not None and len(keys.keys) > 1:
                yield make(survey, column, keys, own, series)


def _columns(survey: Survey) -> list[_Column]:
    """The features that are each one number. The axes of a vector are left to the clusters."""
    points, gaps, start, columns = survey.events.points, survey.events.gaps, 0, list[_Column]()
    if points.ndim != 2 or (not survey.state.schema.axes and points.shape[1] > _MOST_FEATURES):
        return []
    for feature in survey.state.schema.axes or map(Feature, survey.state.feature_names):
        is_number = feature.kind in ("number", "log") and feature.length is None
        if is_number and len(columns) < _MOST_FEATURES:
            values = points[:, start].astype(np.float64)
            if gaps is not None:
                values[gaps[:, start]] = np.nan
            columns.append(_Column(feature, values))
        start += feature.width
    return columns


def _largest_keys(survey: Survey, most: int) -> _Groups:
    keys, own = survey.keys[0], survey.key_places[survey.reference]
    counts = sums(own, survey.events.counts[survey.reference], len(keys))
    counts[sums(own, None, len(keys)) < _FEWEST_KNOWN] = 0
    largest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    places = np.full(len(keys), -1)
    places[largest] = np.arange(len(largest))
    return _Groups([keys[each] for each in largest.tolist()], places[survey.key_places])


def _known(survey: Survey, column: _Column, groups: _Groups) -> tuple[Integers, Integers]:
    """Each stored event's group, or -1 if it has a gap; and the reference's rows that have one."""
    places = np.where(np.isnan(column.values), -1, groups.places)
    return places, survey.reference[places[survey.reference] >= 0]


def _about(column: _Column, key: dict[str, Any], statistic: str, told: str) -> dict[str, Any]:
    return {
        "key": key,
        "description": told,
        "feature": column.feature.field,
        "statistic": statistic,
    }


def _means(
    survey: Survey, column: _Column, groups: _Groups, share: float, whole: Series | None
) -> Series:
    """Each is judged by its distance from the reference's, on a scale that turns into a log."""
    (places, rows), size = _known(survey, column, groups), len(groups.keys)
    events, values = survey.events, np.nan_to_num(column.values)
    own, weights = places[rows], events.weights

    def mean(each: Floats) -> Floats:
        return ratio(
            sums(own, (weights * each)[rows], size), sums(own, weights[rows], size), np.nan
        )

    centres = mean(values)
    offsets = values - np.nan_to_num(centres)[places]
    deviations = np.sqrt(mean(offsets**2))
    # Where a few events are vast, a mean that doubles has moved by little of their deviation.
    is_positive = (sums(own, values[rows] < 0, size) == 0) & (centres > 0)
    units = np.where(is_positive, np.minimum(deviations, centres), deviations)
    units = np.minimum(units, 1) if column.feature.kind == "log" else units
    units = np.maximum(units, np.where(centres == 0, 1e-6, 1e-6 * np.abs(centres)))[:, None]

    totals = survey.table(places, weights, size)
    means = ratio(survey.table(places, weights * offsets, size), totals, np.nan)
    squares = (offsets - np.nan_to_num(means)[places, survey.places]) ** 2
    noise, errors = (
        np.sqrt(ratio(survey.table(places, each * squares, size), totals**2, np.nan)) / units
        for each in (weights**2, events.variance)
    )
    counts = survey.table(places, None, size)
    noise = np.maximum(
        noise, ratio(np.sqrt(survey.table(places, weights**2, size)), totals, 0.0) / 2
    )
    means = np.where(counts >= _FEWEST_FOR_A_MEAN, means / units, np.nan)
    # Toward the centre, so that one wild event cannot make its period's mean look sure.
    noise = (np.arcsinh(np.abs(means)) - np.arcsinh(np.abs(means) - 3 * noise)) / 3
    levels = np.exp(np.clip(np.arcsinh(means), -60, 60))
    errors = errors * levels / np.hypot(1, means)
    name = f"{'geometric mean' if column.feature.kind == 'log' else 'mean'} {column.feature.field}"

    def shown(series: int, each: Floats) -> Floats:
        logs = np.log(np.maximum(each, 1e-30))
        return column.shown(centres[series] + units[series] * np.sinh(logs))

    return Series(
        "feature",
        LEVEL,
        Amounts(levels, np.maximum(noise**2, 1e-12), errors),
        share,
        lambda series, _: _about(column, groups.keys[series], "mean", name),
        shown,
        whole,
    )


def _tails(
    survey: Survey, column: _Column, groups: _Groups, share: float, whole: Series | None
) -> Series:
    (places, rows), size = _known(survey, column, groups), len(groups.keys)
    counts, values, tails = survey.events.counts, column.values, _TAILS[: 1 if whole else None]
    rows = rows[np.lexsort((-values[rows], places[rows]))]
    reached, known = np.cumsum(counts[rows]), sums(places[rows], counts[rows], size)
    totals, limits, parts = survey.table(places, counts, size), [], []
    for tail in tails:
        at = np.searchsorted(reached, np.cumsum(known) - known * (1 - tail), "right")
        limit = np.where(known * tail >= 1, np.append(values[rows], np.inf)[at], np.inf)
        above = np.where(values > limit[places], places, -1)
        parts.append(_shares(survey, above, totals, known, np.isfinite(limit)))
        limits += column.shown(limit).tolist()

    def about(series: int, _: int) -> dict[str, Any]:
        told = f"{column.feature.field} over {limits[series]:,.6g}"
        return _about(column, groups.keys[series % size], "tail", told) | {"over": limits[series]}

    amounts = Amounts(*map(np.concatenate, zip(*parts, strict=True)))
    return Series("feature", SHARE, amounts, share, about, whole=whole)


def _gaps(
    survey: Survey, _: _Column, groups: _Groups, share: float, whole: Series | None
) -> Series:
    """Of all the features together, since a record that lacks one tends to lack others."""
    events, size, names = survey.events, len(groups.keys), survey.state.feature_names
    gaps = events.gaps
    assert gaps is not None
    lacking = np.where(gaps.any(axis=1), groups.places, -1)
    totals = survey.table(groups.places, events.counts, size)

    def about(series: int, period: int) -> dict[str, Any]:
        rows = (lacking == series) & (survey.places == period)
        name = names[int((events.counts[rows] @ gaps[rows]).argmax())]
        told = {"description": f"a gap, most often in {name}", "statistic": "gaps"}
        return {"key": groups.keys[series], "feature": name, **told}

    amounts = _shares(survey, lacking, totals, np.full(size, np.inf), np.ones(size, bool))
    return Series("feature", SHARE, amounts, share, about, whole=whole)


def _shares(
    survey: Survey, places: Integers, totals: Floats, known: Floats, are_set: Any
) -> Amounts:
    """A reference of `known` events cannot tell a share that is under one in so many from none."""
    counted = survey.summed(places, len(totals), False, np.ones(len(survey.periods)))
    values, grains, errors = as_shares(counted, totals * are_set[:, None])
    least = np.maximum(_LEAST_SHARE, 1 / np.maximum(known, 1))[:, None]
    return Amounts(values, np.maximum(grains, least), errors)
