"""Step 2 of a reduction: how much each event can matter to any clustering's cost.

`labels` (n,) gives each event's cell.
"""

import numpy as np

from .._types import Floats, Integers
from .compile import inlined, kernel


@kernel
def fill_sensitivities(
    labels: Integers, weights: Floats, distances: Floats, totals: Floats, scores: Floats
) -> None:
    """weight x sensitivity, as the sum of the normalised bounds for z = 1 and z = 2.

    With d an event's distance^z, W and Cj its cell's weight and cost, C the total cost and b the
    number of cells, a bound is d/C + (Cj/W)/C + (1/W + d/Cj)/b. Adds to `totals` (cells, 4) each
    cell's weight, its cost at z = 1 and at z = 2, and its number of rows.
    """
    for row in range(len(labels)):
        cell, weight, distance = np.uint32(labels[row]), weights[row], distances[row]
        totals[cell, 0] += weight
        totals[cell, 1] += weight * distance
        totals[cell, 2] += weight * distance * distance
        totals[cell, 3] += 1.0
    terms = np.zeros((len(totals), 3))
    for power in range(1, 3):
        _add_bound(totals, power, terms)
    for row in range(len(labels)):
        cell, distance = np.uint32(labels[row]), distances[row]
        bound = terms[cell, 0] + distance * (terms[cell, 1] + distance * terms[cell, 2])
        scores[row] = max(weights[row] * bound, 1e-200)  # Every event keeps some chance.


@inlined
def _add_bound(totals: Floats, power: int, terms: Floats) -> None:
    """Add one bound, scaled to sum to 1, to each cell's polynomial in the distance."""
    weight = cost = filled = costly = 0.0
    for cell in range(len(totals)):
        weight += totals[cell, 0]
        cost += totals[cell, power]
        filled += totals[cell, 0] > 0
        costly += _inverse(totals[cell, power]) > 0
    per_cost = _inverse(cost)
    total = 2 + (per_cost > 0) + costly / filled
    for cell in range(len(totals)):
        # With no cost to share out, heavy cells still need more rows for time ranges to work.
        share = totals[cell, power] * per_cost if per_cost else totals[cell, 0] / weight
        terms[cell, 0] += (share + 1 / filled) * _inverse(totals[cell, 0]) / total
        terms[cell, power] = (per_cost + _inverse(totals[cell, power]) / filled) / total


@inlined
def _inverse(value: float) -> float:
    """A term over a zero is zero."""
    return 1 / value if value > 1e-290 else 0.0


@kernel
def favour_recent(scores: Floats, clocks: Integers, steps: Integers, favours: Floats) -> None:
    """Make `scores` sum to 2: one part as they were, one part times each event's favour.

    `steps` rise, from one below every clock to one above. From each on, its own favour holds.
    """
    own, plain, recent = np.empty(len(scores), np.float32), 0.0, 0.0
    low, high, favour = 0, 0, 0.0
    for row in range(len(scores)):
        clock = clocks[row]
        if not low <= clock < high:
            step, span = 0, len(steps) - 1
            while span > 1:
                half = span // 2
                step += half * (steps[np.uint64(step + half)] <= clock)
                span -= half
            low, high, favour = steps[step], steps[step + 1], favours[step]
        own[row] = favour
    for row in range(len(scores)):
        plain += scores[row]
        recent += scores[row] * own[row]
    per_plain, per_recent = 1.0 / plain, 1.0 / recent
    for row in range(len(scores)):
        scores[row] *= per_plain + per_recent * own[row]
