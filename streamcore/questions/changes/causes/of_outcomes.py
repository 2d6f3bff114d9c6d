"""The segments in which an outcome has become common, such as an error or a gap."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...._types import Floats, Integers, Mask
from ..rates import LEAST_CHANGE
from .evidence import (
    MOST_ROUNDS,
    deviations_for,
    deviations_of,
    effective_size,
    in_series,
    rates_differ,
    typical_weight,
)
from .fields import Fields
from .finding import Finding, forerunners, share_of
from .roles import Outcome
from .sample import Sample
from .segments import best_segment
from .variation import beyond_variation, by_window, rate_figures

_FEWEST_ROWS = 3
#: A value's own rate counts for half once so many of its rows should have had the outcome.
_PRIOR_ROWS = 5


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
        rows = np.flatnonzero(live & sample.now)
        if not _FEWEST_ROWS <= has[rows].sum() < len(rows):
            return
        terms = np.array([np.ones(len(rows)), has[rows], usual[rows]])
        best = best_segment(fields, rows, terms, partial(_evidence, terms.sum(axis=1)))
        if best is None:
            return
        needed = deviations_for(alarms * np.exp(-best.cost))
        if (among_peers := deviations_of(best.evidence)) < needed:
            return
        segment = best.segment
        inside, (earlier, new) = (
            fields.holding(segment) & live,
            forerunners(sample, fields, segment),
        )
        later, earlier = inside & sample.now, earlier & live
        if earlier.any():
            before, after = share_of(sample, earlier, has), share_of(sample, later, has)
            steady = _beyond_variation(sample, fields.peers(segment), has, live, earlier, later)
            most_values = fields.sizes[fields.owners[list(segment)]].max()
            if (
                after.value > LEAST_CHANGE * before.value
                and _since_before(sample, has, earlier, later)
                >= deviations_for(alarms / most_values)
                and (deviations := in_series(among_peers, steady)) >= needed
                and (outcome.is_failure or _has_displaced(sample, has, earlier, later))
            ):
                named = fields.named(segment)
                yield Finding(named, outcome.measure, before, after, deviations, inside, new)
                live = live & ~inside
                continue
        # It is always so, or may be. Once that is expected of it, a fault within it can show.
        others = live & sample.now & ~inside
        own, theirs = ((has[each].sum() + 0.5) / usual[each].sum() for each in (later, others))
        usual[inside] *= own / theirs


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


def _evidence(totals: Floats, sums: Floats) -> Floats:
    """That a segment has more of the outcome than its usual rates give it, beside the other rows."""
    (count, hits, usual), (other_count, other_hits, other_usual) = sums, totals[:, None] - sums
    other_usual = np.maximum(other_usual, 1e-12)
    # What it would have at the others' present rate, short of all its rows.
    expected = np.minimum(usual * totals[1] / totals[2], count)
    misses = count - hits, other_count - other_hits
    room = np.maximum(count - expected, 1e-9), np.maximum(other_count - totals[1] + expected, 1e-9)
    found = rates_differ((hits, other_hits), (usual, other_usual)) + rates_differ(misses, room)
    return np.where((hits >= _FEWEST_ROWS) & (hits > expected), found, 0)


def _since_before(sample: Sample, has: Mask, earlier: Mask, later: Mask) -> float:
    """In standard deviations. The second test gains where the outcome's rows are light and many."""
    weights, sides = sample.weights, (earlier, later)
    sizes = np.array([effective_size(weights[rows]) for rows in sides])
    totals = np.array([weights[rows].sum() for rows in sides])
    found = np.array([weights[rows & has].sum() for rows in sides])
    hits = sizes * found / totals
    plain = rates_differ(tuple(hits), tuple(sizes)) + rates_differ(
        tuple(sizes - hits), tuple(sizes)
    )
    usual = has & sample.then if (has & sample.then).sum() >= _FEWEST_ROWS else sample.then
    units = np.array([typical_weight(weights[each]) for each in (usual, later & has)])
    by_rate = deviations_of(float(rates_differ(tuple(found / units), tuple(totals / units))))
    rates = (found + units / 2) / totals
    exposed = math.log(rates[1] / rates[0]) / math.sqrt((1 / sizes).sum())
    return max(deviations_of(float(plain)), in_series(by_rate, exposed))


def _beyond_variation(
    sample: Sample, cells: Integers, has: Mask, live: Mask, earlier: Mask, later: Mask
) -> float:
    weights = sample.weights * live
    totals, found, squares = (
        by_window(sample.windows, cells, each, len(sample.lengths))
        for each in (weights, weights * has, weights**2 * has)
    )
    # A window's own rate is taken out, since segments are compared with each other.
    rates = (found.sum(axis=1) + 1e-9) / (totals.sum(axis=1) + 1e-9)
    figures, precisions = rate_figures(found, squares, totals * rates[:, None])
    unit = typical_weight(weights[later & has])
    before, after = (
        (weights[rows & has].sum() + unit / 4) / (weights[rows & ~has].sum() + unit / 4)
        for rows in (earlier, later)
    )
    change = max(0.0, math.log(after / before))
    return beyond_variation(change, figures, precisions, int(cells[later.argmax()]))


def _has_displaced(sample: Sample, has: Mask, earlier: Mask, later: Mask) -> bool:
    """Whether the events with the outcome took the place of others, and did not just come on top."""
    weights = sample.weights
    growth = weights[sample.now & ~has].sum() / max(weights[sample.then & ~has].sum(), 1e-300)
    gained, lost = (
        weights[later & own].sum() - growth * weights[earlier & own].sum() for own in (has, ~has)
    )
    return bool(-lost > gained / 2)
