"""Step 3 of a reduction: a sample without replacement, stratified by cell."""

import numpy as np

from .._types import Floats, Integers
from ..kernels.sampling import add_capped_totals, draw_pivotal


def stratified_sample(
    labels: Integers, scores: Floats, cell_rows: Floats, size: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """`size` rows, at least one from each cell, and the probability that each had.

    Within a cell the probabilities follow `scores`, capped at 1, and the rows taken are spread
    evenly along the given order.
    """
    uncapped = _capped_totals(labels, scores, np.zeros(len(cell_rows)))
    quotas = _whole_quotas(_expected_rows(labels, scores, uncapped, size), cell_rows, size, rng)
    rates = _cell_rates(labels, scores, uncapped, quotas, cell_rows)
    taken = np.zeros(len(labels), bool)
    draw_pivotal(labels, scores, rates, int(rng.integers(2**63)), taken)
    rows = np.flatnonzero(taken)
    return rows, np.minimum(scores[rows] * rates[labels[rows]], 1)


def _capped_totals(labels: Integers, scores: Floats, rates: Floats) -> Floats:
    totals = np.zeros((len(rates), 3))
    add_capped_totals(labels, scores, rates, totals)
    return totals


def _expected_rows(labels: Integers, scores: Floats, totals: Floats, size: int) -> Floats:
    """Each cell's share of an unstratified sample: what capped rows cannot use goes to the rest."""
    rate = 0.0
    while True:
        free, largest, capped = totals.T
        rate = max(rate, (size - capped.sum()) / free.sum())
        if not rate * largest.max() >= 1:
            expected: Floats = capped + rate * free
            return expected
        totals = _capped_totals(labels, scores, np.full(len(totals), rate))


def _whole_quotas(
    expected: Floats, cell_rows: Floats, size: int, rng: np.random.Generator
) -> Floats:
    first = np.minimum(cell_rows, 1)
    wanted = np.cumsum(np.maximum(expected - first, 0))
    spare = size - first.sum()
    if spare <= 0 or wanted[-1] == 0:
        return first
    reached = np.floor(wanted / wanted[-1] * spare + rng.random())
    quotas: Floats = np.minimum(first + np.diff(reached, prepend=0), cell_rows)
    return quotas


def _cell_rates(
    labels: Integers, scores: Floats, totals: Floats, quotas: Floats, cell_rows: Floats
) -> Floats:
    """For each cell, the factor at which its capped probabilities sum to its quota."""
    sampled = quotas < cell_rows
    rates = np.where(sampled, 0, np.inf)
    while True:
        free, largest, capped = totals[sampled].T
        rates[sampled] = np.maximum(rates[sampled], (quotas[sampled] - capped) / free)
        if not (rates[sampled] * largest >= 1).any():
            return rates
        totals = _capped_totals(labels, scores, rates)
