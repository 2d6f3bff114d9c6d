"""The series of each feature: its mean, its tail, and the events that lack it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...kernels.surprise import LEVEL, SHARE
from ...records.features import Feature, in_user_units
from ...sketch.grid import sums
from .series import Amounts, Series, Survey, as_shares, ratio

_MOST_FEATURES, _MOST_CELLS = 32, 3_000_000
#: The stored events that a reference needs, and that a period's mean does.
_FEWEST_KNOWN, _FEWEST_FOR_A_MEAN = 30, 5
#: A tail is the events above what this share of the reference exceeded. Keys have the first alone.
_TAILS = 0.01, 0.001
#: Positive values are skewed if their logs deviate by more than this.
_SKEWED = 0.4
#: A mean must move by about a quarter of a unit, which is so many deviations of the events.
_DEVIATIONS_A_UNIT = 2
#: A share rises from no less than this, since a smaller one is not worth telling.
_LEAST_SHARE = 1e-4


class _Groups(NamedTuple):
    keys: list[dict[str, Any]]
    #: Each stored event's, or -1.
    places: Integers


@dataclass(frozen=True, eq=False)
class _Column:
    feature: Feature
    #: As they are stored, which may be as logs. NaN where there was a gap.
    values: Floats
    #: The reference's rows that have no gap.
    known: Integers

    @property
    def is_log(self) -> bool:
        return self.feature.kind == "log"

    def shown(self, values: Floats) -> Floats:
        return in_user_units(np.reshape(values, (-1, 1)), [self.feature])[:, 0]

    @cached_property
    def largest_first(self) -> Integers:
        return self.known[np.argsort(-self.values[self.known])]

    @cached_property
    def is_geometric(self) -> bool:
        """Whether its level is a mean of logs. A plain mean of skewed values follows the few largest."""
        values = self.values[self.known]
        is_positive = len(values) > 0 and values.min() > 0
        return self.is_log or bool(is_positive and np.log(values).std() > _SKEWED)

    @cached_property
    def for_means(self) -> Floats:
        if self.is_log or not self.is_geometric:
            return np.nan_to_num(self.values)
        return np.asarray(np.log(np.fmax(self.values, self.values[self.known].min())))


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
            known = survey.reference[~np.isnan(values[survey.reference])]
            columns.append(_Column(feature, values, known))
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
    return places, column.known[places[column.known] >= 0]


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
    # A period that lacks the rare far events has little spread of its own, and is no surer for that.
    noise, errors = (
        np.sqrt(ratio(table(each), totals**2, np.nan)) / units
        for each in (squared * squares, events.variance * squares)
    )
    usual = ratio(np.sqrt(table(squared)), totals, 0.0)
    noise = np.maximum(noise, usual * deviations[:, None] / units)
    means = np.where(table(None) >= _FEWEST_FOR_A_MEAN, means / units, np.nan)
    # On that scale a mean is as many deviations of its noise from the centre as it was before.
    noise *= ratio(np.arcsinh(np.abs(means)), np.abs(means), 1.0)
    levels = np.exp(np.clip(np.arcsinh(means), -60, 60))
    name = f"{'geometric mean' if column.is_geometric else 'mean'} {column.feature.field}"

    def shown(series: int, each: Floats) -> Floats:
        found = centres[series] + units[series] * np.sinh(np.log(np.maximum(each, 1e-30)))
        if column.is_geometric and column.feature.kind != "log":
            return np.asarray(np.exp(np.minimum(found, 700)))
        return column.shown(np.minimum(found, 700) if column.is_geometric else found)

    return Series(
        "feature",
        LEVEL,
        Amounts(levels, np.maximum(noise**2, 1e-12), errors * levels / np.hypot(1, means)),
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
    known, totals = sums(places[rows], counts[rows], size), survey.tabulator(places, size)(counts)
    rows = column.largest_first[places[column.largest_first] >= 0]
    rows = rows[np.argsort(places[rows].astype(np.uint16), kind="stable")]
    reached, ranked = np.cumsum(counts[rows]), np.append(values[rows], np.inf)

    def exceeded_by(part: float) -> Floats:
        return column.shown(
            ranked[np.searchsorted(reached, np.cumsum(known) - known * (1 - part), "right")]
        )

    limits, parts, in_units = [], [], column.shown(values)
    for tail in tails:
        are_set = known * tail >= 1
        limit = np.where(are_set, _rounded_up(exceeded_by(tail), exceeded_by(0.5), are_set), np.inf)
        # Undoing a log may leave a value a hair above itself.
        above = np.where(
            in_units > (limit * (1 + 1e-6 * np.sign(limit) * column.is_log))[places], places, -1
        )
        parts.append(_shares(survey, above, totals, known, are_set))
        limits += limit.tolist()

    def about(series: int, _: int) -> dict[str, Any]:
        told = f"{column.feature.field} over {limits[series]:,.12g}"
        return _about(column, groups.keys[series % size], "tail", told) | {"over": limits[series]}

    amounts = Amounts(*map(np.concatenate, zip(*parts, strict=True)))
    return Series("feature", SHARE, amounts, share, about, whole=whole)


def _rounded_up(limits: Floats, medians: Floats, are_set: Mask) -> Floats:
    """To two digits of their distance from the median, so that a message can give each exactly."""
    limits, medians = np.where(are_set, limits, 0), np.where(are_set, medians, 0)
    spans = np.where(limits > medians, limits - medians, np.where(limits, np.abs(limits), 1) * 1e-4)
    digits = (1 - np.floor(np.log10(spans))).astype(int).tolist()
    return np.array(
        [
            round(np.ceil(x * 10.0**n - 1e-6) / 10.0**n, n)
            for x, n in zip(limits.tolist(), digits, strict=True)
        ]
    )


def _gaps(
    survey: Survey, _: _Column, groups: _Groups, share: float, whole: Series | None
) -> Series:
    """Of all the features together, since a record that lacks one tends to lack others."""
    events, size, names = survey.events, len(groups.keys), survey.state.feature_names
    gaps = events.gaps
    assert gaps is not None
    lacking = np.where(gaps.any(axis=1), groups.places, -1)
    totals = survey.tabulator(groups.places, size)(events.counts)

    def about(series: int, period: int) -> dict[str, Any]:
        rows = (lacking == series) & (survey.places == period)
        name = names[int((events.counts[rows] @ gaps[rows]).argmax())]
        told = {"description": f"a gap, most often in {name}", "statistic": "gaps"}
        return {"key": groups.keys[series], "feature": name, **told}

    amounts = _shares(survey, lacking, totals, np.full(size, np.inf), np.ones(size, bool))
    return Series("feature", SHARE, amounts, share, about, whole=whole)


def _shares(
    survey: Survey, places: Integers, totals: Floats, known: Floats, are_set: Mask
) -> Amounts:
    """A reference of `known` events cannot tell a share that is under one in so many from none."""
    counted = survey.summed(places, len(totals), False, np.ones(len(survey.periods)))
    values, grains, errors = as_shares(counted, totals * are_set[:, None])
    least = np.maximum(_LEAST_SHARE, 1 / np.maximum(known, 1))[:, None]
    return Amounts(values, np.maximum(grains, least), errors)
