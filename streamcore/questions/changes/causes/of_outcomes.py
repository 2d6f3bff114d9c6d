"""The segments in which an outcome has become common, such as an error or a gap."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...._types import Floats, Integers, Mask
from ..rates import LEAST_CHANGE
from .evidence import (
    MOST_ROUNDS,
    deviations_of,
    rates_differ,
    typical_weight,
)
from .fields import Fields
from .finding import Finding, needed_since_before, share_of, sides_of
from .roles import Outcome
from .sample import Sample
from .segments import best_segment, sharpened
from .variation import Departure, by_window, departure_of, rate_figures

_FEWEST_ROWS = 3
#: A value's own rate counts for half once so many of its rows should have had the outcome.
_PRIOR_ROWS = 5
#: A rise in the count of an outcome makes up for so many standard deviations of doubt about its odds.
_CREDIT = 1.2


def outcome_findings(
    sample: Sample, fields: Fields, outcome: Outcome, alarms: float
) -> Iterator[Finding]:
    """`alarms` is the chance of a false cause that this may spend.

    Rows are compared with each other by their odds, unweighted. Those are the same however much
    likelier the sampler was to keep one kind of outcome.
    """
    has, live = outcome.has, np.ones(len(outcome.has), bool)
    usual = _usual_rates(sample, fields, has)
    for _ in range(MOST_ROUNDS):
        rows, now = np.flatnonzero(live), live & sample.now
        if not _FEWEST_ROWS <= has[now].sum() < now.sum():
            return
        terms = np.array([now, now & has, now * usual, sample.shares * usual])[:, rows]
        # With these units, the last term varies as a count of rows does.
        terms[-1] /= typical_weight(terms[-1])
        evidence = partial(_evidence, terms.sum(axis=1))
        if (best := best_segment(fields, rows, terms, evidence, alarms)) is None:
            return
        inside = fields.holding(best.segment) & live
        gains = _gains(sample, has, usual, live & sample.now, inside)
        segment = sharpened(sample, fields, live, best.segment, gains)
        earlier, later, new = sides_of(sample, fields, segment, live)
        since_before = _since_before(sample, has, earlier, later)
        if since_before >= needed_since_before(fields, segment, alarms):
            *sides, _ = sides_of(sample, fields, segment, np.ones_like(live))
            before, after = (share_of(sample, each, has) for each in sides)
            departure = _departure(sample, fields.peers(segment), has, live, earlier, later)
            if (
                after.value > LEAST_CHANGE * before.value
                and (deviations := departure.deviations(best.deviations)) >= best.needed
                and (outcome.is_failure or _has_displaced(sample, has, earlier, later))
            ):
                named, held = fields.named(segment), fields.holding(segment)
                yield Finding(named, outcome.measure, before, after, deviations, held, new)
                live = live & ~held
                continue
        # It is always so, or may be. Once that is expected of it, a fault within it can show.
        own, theirs = (
            (has[each & now].sum() + 0.5) / np.dot(sample.shares[each], usual[each])
            for each in (inside, live & ~inside)
        )
        usual[inside] *= max(2, own / theirs)


def _usual_rates(sample: Sample, fields: Fields, has: Mask) -> Floats:
    """For each row, a product of one factor for each of its values. Only their ratios matter."""
    rates, then = np.ones(len(has)), sample.then
    if not (hits := has & then).any():
        return rates
    weights, unit = sample.weights[then], typical_weight(sample.weights[hits])
    factors = [np.ones(size) for size in fields.sizes]
    rates *= sample.weights[hits].sum() / weights.sum()
    for _ in range(2):
        for field, factor in zip(fields.each, factors, strict=True):
            found = np.bincount(field.codes[hits], sample.weights[hits], len(factor)) / unit
            expected = np.bincount(field.codes[then], weights * rates[then], len(factor)) / unit
            fitted = (found + _PRIOR_ROWS) / (expected / factor + _PRIOR_ROWS)
            rates *= (fitted / factor)[field.codes]
            factor[:] = fitted
    return rates


def _evidence(totals: Floats, _: Floats, sums: Floats) -> Floats:
    """That a segment has more of the outcome than its usual rates give it.

    That is judged by its other rows in the range; or by its share of the events in all the windows,
    which is the surer where only a part of its events have the outcome.
    """
    count, hits, usual, exposure = sums
    other_count, other_hits, other_usual, other_exposure = np.maximum(totals[:, None] - sums, 1e-12)
    # What it would have at the range's present rate, short of all its rows.
    expected = np.minimum(usual * totals[1] / totals[2], count)
    misses = count - hits, other_count - other_hits
    room = np.maximum(count - expected, 1e-9), np.maximum(other_count - totals[1] + expected, 1e-9)
    by_rows = rates_differ((hits, other_hits), (usual, other_usual)) + rates_differ(misses, room)
    by_share = rates_differ((hits, exposure), (totals[1], totals[3]))
    by_share += rates_differ((other_hits, other_exposure), (totals[1], totals[3]))
    by_share *= hits / totals[1] > exposure / totals[3]
    return np.where((hits >= _FEWEST_ROWS) & (hits > expected), np.maximum(by_rows, by_share), 0)


def _gains(sample: Sample, has: Mask, usual: Floats, now: Mask, inside: Mask) -> Floats:
    """For each row's having the outcome as often as those inside do."""
    weights, own, others = sample.weights, now & inside, now & ~inside
    unit = typical_weight(weights[now]) / 2
    rate = (weights[own & has].sum()) / (weights[own].sum() + unit)
    scale = (weights[others & has].sum() + unit) / np.dot(weights[others], usual[others])
    rates = np.minimum(usual * scale, rate)
    return np.asarray(np.log(np.where(has, rate / rates, (1 - rate) / (1 - rates))))


def _since_before(sample: Sample, has: Mask, earlier: Mask, later: Mask) -> float:
    """In standard deviations, by a test of the odds of the rows that the weights are worth."""
    if not (earlier.any() and (later & has).any()):
        return 0.0
    # A row for each side, and a column for the rows with the outcome and for those without.
    totals, units = np.empty((2, 2, 2))
    for place, (rows, side) in enumerate(((earlier, sample.then), (later, sample.now))):
        for column, kind in enumerate((has, ~has)):
            own, like = sample.weights[rows & kind], side & kind
            usual = typical_weight(sample.weights[like if like.any() else side])
            totals[place, column] = own.sum()
            units[place, column] = (np.square(own).sum() + 2 * usual**2) / (own.sum() + 2 * usual)
    # Where the outcome was favoured more, its rows count only as far as on the other side.
    favours = units[:, 1] / units[:, 0]
    hits, misses = totals[:, 0] / units[:, 1] * favours.min(), totals[:, 1] / units[:, 1]
    sizes = tuple(hits + misses)
    by_odds = float(rates_differ(tuple(hits), sizes) + rates_differ(tuple(misses), sizes))
    # Few of its other rows may be stored. It also tells if its failures have outgrown both all the
    # events and its own.
    wholes = np.array([sample.weights[side].sum() for side in (sample.then, sample.now)])
    wholes[1] = max(wholes[1], wholes[0] * totals[1].sum() / totals[0].sum())
    by_count = float(rates_differ(tuple(totals[:, 0] / units[:, 0]), tuple(wholes / units[:, 0])))
    return max(
        deviations_of(by_odds), min(deviations_of(by_count), deviations_of(by_odds) + _CREDIT)
    )


def _departure(
    sample: Sample, cells: Integers, has: Mask, live: Mask, earlier: Mask, later: Mask
) -> Departure:
    weights = sample.weights * live
    totals, all_squares, found, squares = (
        by_window(sample.windows, cells, each, len(sample.lengths))
        for each in (weights, weights**2, weights * has, weights**2 * has)
    )
    # A window's own rate is taken out, since segments are compared with each other.
    rates = (found.sum(axis=1) + 1e-9) / (totals.sum(axis=1) + 1e-9)
    figures, precisions = rate_figures(found, squares, totals * rates[:, None])
    # The events that a rate is among are estimated too.
    precisions /= 1 + precisions * all_squares / np.maximum(totals**2, 1e-300)
    unit = typical_weight(weights[later & has])

    def log_odds(rows: Mask) -> float:
        return math.log(weights[rows & has].sum() + unit / 4) - math.log(
            weights[rows & ~has].sum() + unit / 4
        )

    change = max(0.0, log_odds(later) - log_odds(earlier))
    shared = max(0.0, log_odds(sample.now & ~later) - log_odds(sample.then & ~earlier))
    return departure_of(change, shared, figures, precisions, int(cells[later.argmax()]))


def _has_displaced(sample: Sample, has: Mask, earlier: Mask, later: Mask) -> bool:
    """Whether the events with the outcome took the place of others, and did not just come on top."""
    weights = sample.weights
    growth = weights[sample.now & ~has].sum() / max(weights[sample.then & ~has].sum(), 1e-300)
    gained, lost = (
        weights[later & own].sum() - growth * weights[earlier & own].sum() for own in (has, ~has)
    )
    return bool(-lost > gained / 2)
