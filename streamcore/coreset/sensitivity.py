"""Step 2 of a reduction: how much each event can matter to any clustering's cost."""

import numpy as np

from .._types import Floats
from ..kernels.sampling import add_cell_totals, fill_scores
from .cells import Cells


def cell_totals(cells: Cells, weights: Floats) -> Floats:
    """For each cell: its weight, its cost at z = 1 and at z = 2, and its number of rows."""
    totals = np.zeros((cells.count, 4))
    add_cell_totals(cells.labels, weights, cells.distances, totals)
    return totals


def sensitivity_scores(cells: Cells, weights: Floats, totals: Floats) -> Floats:
    """weight x sensitivity, as the sum of the normalised bounds for z = 1 and z = 2.

    With d an event's distance^z, W and Cj its cell's weight and cost, C the total cost and b the
    number of cells, a bound is d/C + (Cj/W)/C + (1/W + d/Cj)/b.
    """
    cell_weights = totals[:, 0]
    per_weight, per_cell = _inverse(cell_weights), 1 / np.count_nonzero(cell_weights)
    terms = np.zeros((cells.count, 3))
    for power in (1, 2):
        costs = totals[:, power]
        per_cost = float(_inverse(costs.sum(keepdims=True))[0])
        # With no cost to share out, heavy cells still need more rows for time ranges to work.
        share = costs * per_cost if per_cost else cell_weights / cell_weights.sum()
        constant = (share + per_cell) * per_weight
        slope = per_cost + _inverse(costs) * per_cell
        total = (constant * cell_weights + slope * costs).sum()
        terms[:, 0] += constant / total
        terms[:, power] = slope / total
    scores = np.empty(len(weights))
    fill_scores(cells.labels, weights, cells.distances, terms, scores)
    return scores


def _inverse(values: Floats) -> Floats:
    """A term over a zero is zero."""
    inverse: Floats = np.divide(1, values, out=np.zeros(len(values)), where=values > 1e-290)
    return inverse
