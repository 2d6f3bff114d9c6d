"""Steps 3 and 4 of a reduction: a sample without replacement, stratified by cell, and its weights.

`labels` (n,) gives each event's cell. A row's chance is min(1, its score x its cell's rate).
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel

# The columns of the table of cells.
_LIGHT, _FREE, _CAPPED, _QUOTA = range(4)


@kernel
def fill_rates(
    labels: Integers, scores: Floats, cell_rows: Floats, size: int, uniform: float, rates: Floats
) -> None:
    """The rates at which each cell's chances sum to a whole quota, and the quotas to `size`."""
    total = 0.0
    for row in range(len(scores)):
        total += scores[row]
    # The search passes only over the rows that could reach the cap. If it strays, then over all.
    heavy, cutoff = np.empty(len(labels), np.uint32), total / size / 3
    while True:
        cells, count = np.zeros((len(rates), 4)), 0
        for row in range(len(labels)):
            is_light = scores[row] < cutoff
            cells[np.uint32(labels[row]), _LIGHT] += scores[row] * is_light
            heavy[np.uint32(count)] = row
            count += not is_light
        rate = _common_rate(labels, scores, heavy[:count], size, total, cells, rates)
        _fill_quotas(cell_rows, size, rate, uniform, cells)
        _fit_rates(labels, scores, heavy[:count], cell_rows, cells, rates)
        for cell in range(len(rates)):
            if 1 < cells[cell, _QUOTA] < cell_rows[cell] and cells[cell, _LIGHT] > 0:
                rate = max(rate, rates[cell])
        if not rate * cutoff >= 1:
            return
        cutoff = 0.0


@inlined
def _split(labels: Integers, scores: Floats, heavy: Array, rates: Floats, cells: Floats) -> int:
    """Sum each cell's scores below the cap, and count its rows at it. Returns all of those."""
    for cell in range(len(cells)):
        cells[cell, _FREE], cells[cell, _CAPPED] = cells[cell, _LIGHT], 0.0
    capped = 0
    for place in range(len(heavy)):
        own, score = np.uint32(labels[heavy[place]]), scores[heavy[place]]
        is_capped = score * rates[own] >= 1
        cells[own, _FREE] += score * (not is_capped)
        cells[own, _CAPPED] += is_capped
        capped += is_capped
    return capped


@inlined
def _common_rate(
    labels: Integers,
    scores: Floats,
    heavy: Array,
    size: int,
    total: float,
    cells: Floats,
    rates: Floats,
) -> float:
    """The rate of an unstratified sample: what capped rows cannot use goes to the rest."""
    rate, capped = size / total, 0
    while True:
        for cell in range(len(rates)):
            rates[cell] = rate
        before, capped, free = capped, _split(labels, scores, heavy, rates, cells), 0.0
        for cell in range(len(rates)):
            free += cells[cell, _FREE]
        if capped == before or free == 0:
            return rate
        rate = max(rate, (size - capped) / free)


@inlined
def _fill_quotas(cell_rows: Floats, size: int, rate: float, uniform: float, cells: Floats) -> None:
    """One row for each cell, and the rest by systematic rounding of what each expects."""
    spare, wanted = float(size), 0.0
    for cell in range(len(cells)):
        first = min(cell_rows[cell], 1.0)
        spare -= first
        wanted += max(cells[cell, _CAPPED] + rate * cells[cell, _FREE] - first, 0.0)
        cells[cell, _QUOTA] = wanted
    given = 0.0
    for cell in range(len(cells)):
        reached = 0.0
        if spare > 0 and wanted > 0:
            reached = min(spare, float(int(cells[cell, _QUOTA] / wanted * spare + uniform)))
        cells[cell, _QUOTA] = min(1 + reached - given, cell_rows[cell])
        given = reached


@inlined
def _fit_rates(
    labels: Integers,
    scores: Floats,
    heavy: Array,
    cell_rows: Floats,
    cells: Floats,
    rates: Floats,
) -> None:
    """Raise each cell's rate until its capped chances sum to its quota."""
    for cell in range(len(rates)):
        rates[cell] = 0.0 if cells[cell, _QUOTA] < cell_rows[cell] else np.inf
    capped = -1
    while True:
        before, capped = capped, _split(labels, scores, heavy, rates, cells)
        if capped == before:
            return
        for cell in range(len(rates)):
            if cells[cell, _FREE] > 0:
                owed = cells[cell, _QUOTA] - cells[cell, _CAPPED]
                rates[cell] = max(rates[cell], owed / cells[cell, _FREE])


@inlined
def next_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """Knuth's 64-bit congruential generator; only its top bits are used."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    # Just short of 1, so that a sum which rounding left short of whole still passes it.
    return state, np.int64(state >> np.uint64(11)) * (2.0**-53 * (1 - 1e-9))


@kernel
def draw_spread(
    labels: Integers, scores: Floats, rates: Floats, seed: int, rows: Integers, chances: Floats
) -> int:
    """Write the rows of a sample, in order, with their chances. Returns how many.

    Deville's systematic sampling (1998), which is ordered pivotal sampling by another route: one
    random threshold in each unit of a cell's running sum of chances. So the sample is spread evenly
    along the rows, with no fixed stride, and a cell gets the whole number that it sums to.
    """
    # A limit is the threshold while a unit has no row yet, and then the unit's end.
    masses, limits, state, taken = np.zeros(len(rates)), np.zeros(len(rates)), np.uint64(seed), 0
    for first in range(len(rates)):
        state, limits[first] = next_uniform(state)
    for row in range(len(labels)):
        cell = np.uint32(labels[row])
        chance = scores[row] * rates[cell]
        if masses[cell] + chance < limits[cell]:
            masses[cell] += chance
            continue
        state, masses[cell], limits[cell], is_drawn = past_limit(
            state, masses[cell], limits[cell], chance
        )
        rows[np.uint64(taken)], chances[np.uint64(taken)] = row, min(chance, 1.0)
        taken += is_drawn
    return taken


@inlined
def past_limit(
    state: np.uint64, before: float, limit: float, chance: float
) -> tuple[np.uint64, float, float, bool]:
    """For a row whose chance takes the running sum from `before` past its limit: the random state,
    the new sum and limit, and whether the row is drawn."""
    # This is settled by arithmetic, as branches on it would be mispredicted.
    is_open, mass = limit < 1, before + chance
    state, uniform = next_uniform(state)
    state, threshold = next_uniform(state)
    if chance >= 1:
        return state, before, limit, True
    ends_unit = mass >= 1
    mass -= ends_unit
    # A row that straddles two units, and lost the first, may win the second.
    wins_next = ends_unit & (not is_open) & (uniform * before < mass)
    limit = max(mass + threshold * (1 - mass), 1.0 * (wins_next | (not ends_unit)))
    return state, mass, limit, is_open | wins_next


@kernel
def calibrate(
    groups: Integers,
    chances: Floats,
    totals: Floats,
    weights: Floats,
    counts: Floats,
    variances: Floats,
) -> None:
    """Divide the sampled `weights` and `counts` by their chances, and rescale them to each group's
    exact `totals`, which begin with those two.

    `variances` gain the Horvitz-Thompson estimate for this draw, on top of the earlier ones'.
    """
    estimates = np.zeros(totals.shape)
    for row in range(len(groups)):
        estimates[groups[row], 0] += weights[row] / chances[row]
        estimates[groups[row], 1] += counts[row] / chances[row]
    for row in range(len(groups)):
        group, chance = groups[row], chances[row]
        factor = totals[group, 0] / estimates[group, 0] / chance
        weight = weights[row] = weights[row] * factor
        counts[row] *= totals[group, 1] / estimates[group, 1] / chance
        variances[row] = variances[row] * factor * factor * chance + weight * weight * (1 - chance)
