"""The segments whose events have surged or dropped, beside the others'."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...._types import Floats
from ..rates import LEAST_CHANGE
from .evidence import (
    MOST_ROUNDS,
    rates_differ,
    typical_weight,
)
from .fields import Fields
from .finding import Finding, Measure, total_of
from .sample import Sample
from .segments import best_segment
from .variation import by_window, departure_of, rate_figures

#: A segment with under this share of the events has moved if it differs from the rest.
_SMALL = 1 / 3


def count_findings(sample: Sample, fields: Fields, alarms: float) -> Iterator[Finding]:
    """`alarms` is the chance of a false cause that this may spend."""
    live, length = np.ones(len(sample.weights), bool), sample.baseline_length
    each = np.array([sample.weights, sample.squares])
    terms = np.concatenate([each * sample.now, each * sample.then])
    for _ in range(MOST_ROUNDS):
        rows = np.flatnonzero(live)
        totals = terms[:, rows].sum(axis=1)
        if not totals.all():
            return
        evidence = partial(_evidence, totals, length)
        if (best := best_segment(fields, rows, terms[:, rows], evidence, alarms / 2)) is None:
            return
        whole, cells = fields.holding(best.segment), fields.peers(best.segment)
        found, squares = (
            by_window(sample.windows, cells, own * live, len(sample.lengths)) for own in each
        )
        own = int(cells[whole.argmax()])
        others = np.delete(found, own, 1).sum(axis=1, keepdims=True)
        figures, precisions = rate_figures(found, squares, np.broadcast_to(others, found.shape))
        unit = typical_weight(sample.weights[whole], sample.squares[whole]) / 4
        expected = found[1:, own].sum() * others[0, 0] / max(others[1:].sum(), 1e-300)
        change = math.log((found[0, own] + unit) / (expected + unit))
        deviations = departure_of(change, 0.0, figures, precisions, own).deviations(best.deviations)
        before, after = (total_of(sample, whole, side) for side in (sample.then, sample.now))
        # The figures that will be shown must bear it out.
        low, high = sorted((before.value / length, after.value))
        is_shown = high > LEAST_CHANGE * low and (high == after.value) == (change > 0)
        if deviations >= best.needed and is_shown:
            named = fields.named(best.segment)
            yield Finding(named, Measure("count"), before, after, deviations, whole, share=length)
        live &= ~whole


def _evidence(totals: Floats, length: float, _: Floats, sums: Floats) -> Floats:
    """That a segment's share has changed, and that it is the one that has moved."""
    (now, _, then, _), (other_now, _, other_then, _) = sums, np.maximum(totals[:, None] - sums, 0)
    # Weights over their dispersion vary as counts do. A few light rows may have had heavy fellows.
    typical = totals[1::2, None] / totals[::2, None]
    dispersions = (sums[1::2] + 2 * typical**2) / (sums[::2] + 2 * typical)
    scaled, exposures = sums[::2] / dispersions, totals[::2, None] / dispersions
    found = rates_differ(tuple(scaled), tuple(exposures))
    others = np.array([other_now, other_then]) / typical
    found += rates_differ(tuple(others), tuple(totals[::2, None] / typical))
    growth, other_growth = (
        np.log((later * length + 1e-9) / (earlier + 1e-9))
        for later, earlier in ((now, then), (other_now, other_then))
    )
    is_small = np.minimum(now / totals[0], then / totals[2]) < _SMALL
    is_small &= now / totals[0] + then / totals[2] < 1
    lead = growth - other_growth
    has_moved = (lead * growth > 0) & (is_small | (abs(growth) > abs(other_growth)))
    return np.where(has_moved & (abs(lead) > math.log(LEAST_CHANGE)), found, 0)
