"""The series that are shares of the events: those in a tail, with a gap, or with a rare outcome."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._types import Floats, Integers, Mask
from ...kernels.surprise import SHARE
from ...sketch.grid import sums
from ...sketch.keys import Keys, values_in
from ...sketch.outcomes import names_an_outcome
from ..wording import key_text
from .columns import Column, about_feature, known_rows
from .groups import Groups
from .series import FEWEST_KNOWN, Amounts, Series, Survey, as_shares

#: A tail is the events above what this share of the reference exceeded. Keys have the first alone.
_TAILS = 0.01, 0.001
#: A share rises from no less than this, since a smaller one is not worth telling.
_LEAST_SHARE = 1e-4
_MOST_FIELDS, _MOST_OUTCOMES = 4, 64


def tail_series(
    survey: Survey, column: Column, groups: Groups, share: float, whole: Series | None
) -> Series:
    (places, rows), size = known_rows(survey, column, groups), len(groups.keys)
    counts, values, tails = survey.events.counts, column.values, _TAILS[: 1 if whole else None]
    known, totals = sums(places[rows], counts[rows], size), survey.tabulator(places, size)(counts)
    rows = column.largest_first[places[column.largest_first] >= 0]
    rows = rows[np.argsort(places[rows].astype(np.uint16), kind="stable")]
    reached, ranked = np.cumsum(counts[rows]), np.append(values[rows], np.inf)

    def exceeded_by(part: float) -> Floats:
        return column.shown(
            ranked[np.searchsorted(reached, np.cumsum(known) - known * (1 - part), "right")]
        )

    limits, parts, in_units = [], [], column.in_units
    for tail in tails:
        are_set = known * tail >= 1
        limit = np.where(are_set, _rounded_up(exceeded_by(tail), exceeded_by(0.5), are_set), np.inf)
        # Undoing a log may leave a value a hair above itself.
        above = np.where(
            in_units > (limit * (1 + 1e-6 * np.sign(limit) * column.is_log))[places], places, -1
        )
        parts.append(_shares(survey, groups, above, totals, known, are_set))
        limits += (limit + 0.0).tolist()  # Never a negative zero.

    def about(series: int, _: int) -> dict[str, Any]:
        told = f"{column.feature.field} over {limits[series]:,.12g}"
        return about_feature(column, groups.keys[series % size], "tail", told) | {
            "over": limits[series]
        }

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


def gap_series(survey: Survey, groups: Groups, share: float, whole: Series | None) -> Series:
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

    amounts = _shares(survey, groups, lacking, totals, np.full(size, np.inf), np.ones(size, bool))
    return Series("feature", SHARE, amounts, share, about, whole=whole)


def outcome_series(survey: Survey, share: float, whole: Groups) -> Iterator[Series]:
    """For each kept field such as a status: every value but the reference's commonest."""
    schema, rows = survey.state.schema, survey.reference
    fields = [f for f in schema.kept_fields if names_an_outcome(f) and f not in schema.pattern_keys]
    for field in (fields := fields[:_MOST_FIELDS] if len(rows) >= FEWEST_KNOWN else []):
        keys, places = Keys((field,)).of(values_in(survey.events, (field,)))
        if len(keys) <= _MOST_OUTCOMES:
            yield _outcomes(survey, whole, keys, places, share / len(fields))


def _outcomes(survey: Survey, whole: Groups, keys: Keys, places: Integers, share: float) -> Series:
    counts, rows, size = survey.events.counts, survey.reference, len(keys)
    known = sums(places[rows], counts[rows])
    totals = np.repeat(survey.tabulator(whole.places, 1)(counts), size, axis=0)
    others = np.where(places == known.argmax(), -1, places)
    amounts = _shares(
        survey, whole, others, totals, np.full(size, known.sum()), np.ones(size, bool)
    )

    def about(series: int, _: int) -> dict[str, Any]:
        (field,), (value,) = keys.fields, keys.values[series - 1]
        told = {"description": key_text({field: value}), "statistic": "outcome", "value": value}
        return {"key": {}, "feature": field, **told}

    return Series("feature", SHARE, amounts, share, about)


def _shares(
    survey: Survey, groups: Groups, places: Integers, totals: Floats, known: Floats, are_set: Mask
) -> Amounts:
    """A reference of `known` events cannot tell a share that is under one in so many from none."""
    counted = survey.summed(places, len(totals), False, np.ones(len(survey.periods)))
    values, grains, errors = as_shares(counted, totals * are_set[:, None])
    least = np.maximum(_LEAST_SHARE, 1 / np.maximum(known, 1))[:, None]
    return Amounts(values, np.maximum(grains, least), np.hypot(errors, groups.missed * values))
