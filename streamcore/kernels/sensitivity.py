"""Step 2 of a reduction: how much each event can matter to any clustering's cost.

`labels` (n,) gives each event's cell.
"""

import numpy as np

from .._types import Floats, Integers
from .compile import inlined, kernel
from .draws import value_at


@kernel
def fill_sensitivities(
    labels: Integers,
    weights: Floats,
    distances: Floats,
    favours: Floats,
    totals: Floats,
    scores: Floats,
) -> None:
    """weight x sensitivity, as the sum of the normalised bounds for z = 1 and z = 2.

    With d an event's distance^z, W and Cj its cell's weight and cost, C the total cost and b the
    number of cells, a bound is d/C + (Cj/W)/C + (1/W + d/Cj)/b. Adds to `totals` (cells, 4) each
    cell's weight, its cost at z = 1 and at z = 2, and its number of rows. The rows are cut into as many
    equal runs as there are `favours`, and each run's scores are multiplied by its own.
    """
    for row in range(len(labels)):
        cell, weight, distance = np.uint32(labels[row]), value_at(weights, row), distances[row]
        totals[cell, 0] += weight
        totals[cell, 1] += weight * distance
        totals[cell, 2] += weight * distance * distance
        totals[cell, 3] += 1.0
    terms = np.zeros((len(totals), 3))
    for power in range(1, 3):
        _add_bound(totals, power, terms)
    for run in range(len(favours)):
        favour, stop = favours[run], len(labels) * (run + 1) // len(favours)
        for place in range(len(labels) * run // len(favours), stop):
            at = np.uint64(place)
            cell, distance = np.uint32(labels[at]), distances[at]
            bound = terms[cell, 0] + distance * (terms[cell, 1] + distance * terms[cell, 2])
            # Every event keeps some chance.
            scores[at] = max(value_at(weights, at) * favour * bound, 1e-30)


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
