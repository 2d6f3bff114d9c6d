"""The series that are counted: all events, each key's, each pattern's, and rejected records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._types import Floats, Integers, Mask
from ...kernels.surprise import COUNT, SHARE
from ...sketch.grid import sums
from ...state.rejected import rejected_in_time
from ..patterns.describe import describe
from ..patterns.in_range import PatternsInRange
from ..range.scope import stream_of
from ..wording import key_text
from .periods import HOUR, MINUTE
from .series import FEWEST_ROWS, Amounts, Series, Survey, as_shares, ratio

#: A count is too rough to be judged if more of it than this was shared out by time.
_MOST_GUESSED = 0.1
#: A tenth of a percent of the records is not worth telling, however many that is.
_LEAST_REJECTED = 0.001


def total_series(survey: Survey, share: float) -> Series:
    amounts = _counted(survey, np.zeros(len(survey.keys[1]), np.int64), 1)
    return Series("total", COUNT, amounts, share, lambda *_: _named({}, "all events"))


def key_series(survey: Survey, share: float, total: Series) -> Series:
    keys, places = survey.keys
    amounts = _counted(survey, places, len(keys))
    return Series(
        "key",
        COUNT,
        amounts,
        share,
        lambda row, _: _named(keys[row], key_text(keys[row])),
        whole=total,
    )


def pattern_series(survey: Survey, by: Sequence[str] | None, share: float, total: Series) -> Series:
    found, periods = PatternsInRange(survey.state, survey.scope, by), survey.periods
    are_whole = not ((periods.starts % MINUTE).any() or (periods.ends % MINUTE).any())
    is_fine = are_whole or (periods.step.length >= HOUR and not survey.selection.exact)
    if is_fine and (cells := found.cells) is not None:
        is_there = (cells.lasts >= periods.starts[0]) & (cells.firsts < periods.ends[-1])
        rows, groups = np.unique(cells.groups[is_there], return_inverse=True)
        spans = cells.firsts[is_there], cells.lasts[is_there]
        amounts = _from_totals(survey, groups, *spans, cells.counts[is_there], len(rows))
    else:
        own = found.rows_of(survey.events) if len(survey.events) else np.empty(0, np.int64)
        rows, groups = np.unique(own, return_inverse=True)
        amounts = survey.summed(groups, len(rows), False, np.ones(len(periods)))

    def about(series: int, period: int) -> dict[str, Any]:
        (told,) = describe(found, rows[series : series + 1])
        return _named(told["key"], told["template"]) | {
            **{name: told[name] for name in ("id", "template", "example")},
            "center": told["example"],
            "new": bool(found.seen[0][rows[series]] >= periods.starts[period]),
        }

    return Series("pattern", COUNT, amounts, share, about, whole=total)


def rejected_series(survey: Survey, share: float, total: Series) -> Series:
    """As a share of the records."""
    rejected, periods = rejected_in_time(survey.state), survey.periods
    spans = rejected.firsts, rejected.lasts
    values, grains, errors = _from_totals(survey, 0 * rejected.numbers, *spans, rejected.counts, 1)
    if rejected.unknown_to is not None:
        values[:, periods.starts <= rejected.unknown_to] = np.nan
    records = values + total.amounts.values
    grains = np.copysign(
        np.maximum(1, _LEAST_REJECTED * records), np.minimum(grains, total.amounts.grains)
    )
    errors = np.hypot(errors, ratio(values, records, 0.0) * total.amounts.errors)

    def about(_: int, period: int) -> dict[str, Any]:
        is_there = (spans[1] >= periods.starts[period]) & (spans[0] < periods.ends[period])
        counts = sums(rejected.numbers[is_there], rejected.counts[is_there], len(rejected.causes))
        return _named({}, rejected.causes[counts.argmax()])

    amounts = as_shares(Amounts(values, grains, errors), records)
    return Series("rejected", SHARE, amounts, share, about)


def _named(key: dict[str, Any], description: str) -> dict[str, Any]:
    return {"key": key, "description": description}


def _from_totals(
    survey: Survey, groups: Integers, firsts: Integers, lasts: Integers, counts: Floats, size: int
) -> Amounts:
    """Where no sample can say how a total that a period's edge cuts is shared out."""
    periods, places = survey.periods, survey.periods.holding(firsts, lasts)
    guessed = periods.spread(groups, firsts, lasts, counts * (places < 0), size)
    coarse = periods.spread(
        groups, firsts, lasts, counts * _are_coarse(survey, firsts, lasts), size
    )
    values = periods.tabulator(groups, places, size)(counts) + guessed
    return _marked(Amounts(values, np.ones(values.shape), guessed / 2), guessed, coarse)


def _counted(survey: Survey, by_key: Integers, size: int) -> Amounts:
    """From the totals that lie within a period, and from the sample of those that an edge cuts."""
    selection, periods, events = survey.selection, survey.periods, survey.events
    coverage, counted = selection.coverage, selection.coverage.counted
    groups, owners = by_key[coverage.keys], by_key[counted.keys]
    if selection.exact or coverage.is_filtered or coverage.uncounted is not None:
        return survey.summed(groups, size, False, survey.typical_count)

    # A total that is still open holds nothing after the last event that has left the tail.
    tree = stream_of(survey.state).tree
    latest = max(b.events.span[1] if b.loss is None else b.loss.last_clock for b in tree)
    firsts, lasts = counted.firsts, np.maximum(counted.firsts, np.minimum(counted.lasts, latest))
    places = np.where(counted.are_known, periods.holding(firsts, lasts), -1)
    is_cut, totals = places < 0, coverage.places
    exact = periods.tabulator(owners, places, size)(counted.counts)
    exact += survey.tabulator(np.where(totals < 0, groups, -1), size)(events.counts)
    if not is_cut.any():
        return Amounts(exact, np.ones(exact.shape), np.zeros(exact.shape))

    def spread(amounts: Floats) -> Floats:
        return periods.spread(owners[is_cut], firsts[is_cut], lasts[is_cut], amounts[is_cut], size)

    rows, stood_for = (
        sums(totals + 1, each, len(places) + 1)[1:] for each in (None, events.counts)
    )
    even, even_rows = spread(counted.counts), spread(counted.counts * ratio(rows, stood_for, 0.0))
    by_sample = (even_rows >= FEWEST_ROWS) | (even_rows >= 0.9 * even)
    loose = np.where(np.append(is_cut, False)[totals], groups, -1)
    sampled, guessed = survey.tabulator(loose, size)(events.counts), even * ~by_sample
    each = np.maximum(1, ratio(even, even_rows, 1.0))
    grains = ratio(exact + even * np.where(by_sample, each, 1), exact + even, 1.0)
    errors = np.where(by_sample, np.sqrt(np.maximum(sampled, each) * (each - 1)), guessed / 2)
    coarse = spread(counted.counts * _are_coarse(survey, firsts, lasts)) * ~by_sample
    values = exact + np.where(by_sample, sampled, even)
    return _marked(Amounts(values, grains, errors), guessed, coarse)


def _are_coarse(survey: Survey, firsts: Integers, lasts: Integers) -> Mask:
    """The totals that would flatten a day's rhythm, if they were shared out."""
    return lasts - firsts >= max(HOUR, survey.periods.step.length + HOUR)


def _marked(amounts: Amounts, guessed: Floats, coarse: Floats) -> Amounts:
    values, grains, errors = amounts
    most = np.maximum(0.5, _MOST_GUESSED * values)
    return Amounts(
        np.where(coarse > most, np.nan, values), np.where(guessed > most, -grains, grains), errors
    )
