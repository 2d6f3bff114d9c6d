"""The passes that turn cells into a sample: totals, scores, inclusion rates and the draw.

`labels` (n,) gives each event's cell.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel

_BLOCK = 64


@kernel
def _raised(value: float, power: int) -> float:
    return 1.0 if power == 0 else value if power == 1 else value * value


@kernel
def draw_rows(
    weights: Floats, factors: Floats, power: int, uniforms: Floats, rows: Integers
) -> float:
    """Draw a row in proportion to weight x factor^power for each of the sorted `uniforms`.

    Returns the total of those products. If it is zero, `rows` means nothing.
    """
    # Sums over blocks vectorise, and leave each draw only one block to walk through.
    reached = np.zeros((len(weights) + _BLOCK - 1) // _BLOCK + 1)
    for block in range(len(reached) - 1):
        mass = 0.0
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(weights))):
            mass += weights[np.uint64(row)] * _raised(factors[np.uint64(row)], power)
        reached[block + 1] = reached[block] + mass
    total, block = reached[-1], 0
    for drawn in range(len(rows) if total > 0 else 0):
        threshold = uniforms[drawn] * total
        while reached[block + 1] <= threshold and reached[block + 1] < total:
            block += 1
        remaining = threshold - reached[block]
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(weights))):
            share = weights[row] * _raised(factors[row], power)
            if share > 0:
                rows[drawn] = row
                remaining -= share
                if remaining < 0:
                    break
    return float(total)


@kernel
def add_cell_totals(labels: Integers, weights: Floats, distances: Floats, totals: Floats) -> None:
    """Add to `totals` (cells, 4): the weight, weight x distance, weight x distance², and rows."""
    for row in range(len(labels)):
        cell, weight, distance = np.uint32(labels[row]), weights[row], distances[row]
        totals[cell, 0] += weight
        totals[cell, 1] += weight * distance
        totals[cell, 2] += weight * distance * distance
        totals[cell, 3] += 1.0


@kernel
def fill_scores(
    labels: Integers, weights: Floats, distances: Floats, terms: Floats, scores: Floats
) -> None:
    """weight x a quadratic in the distance, whose coefficients `terms` (cells, 3) go by cell."""
    for row in range(len(labels)):
        cell, distance = np.uint32(labels[row]), distances[row]
        bound = terms[cell, 0] + distance * (terms[cell, 1] + distance * terms[cell, 2])
        scores[row] = max(weights[row] * bound, 1e-200)  # Every event keeps some chance.


@kernel
def favour_recent(scores: Floats, newer: Floats, damping: float) -> None:
    """Make `scores` sum to 2: one part as they were, one part divided by `newer + damping`."""
    plain, recent = 0.0, 0.0
    for row in range(len(scores)):
        plain += scores[row]
        recent += scores[row] / (newer[row] + damping)
    per_plain, per_recent = 1.0 / plain, 1.0 / recent
    for row in range(len(scores)):
        scores[row] *= per_plain + per_recent / (newer[row] + damping)


@kernel
def add_capped_totals(labels: Integers, scores: Floats, rates: Floats, totals: Floats) -> None:
    """Split each cell at score x rate = 1.

    `totals` (cells, 3) receives the sum of the scores below, their largest, and the rows above.
    """
    for row in range(len(labels)):
        cell, score = np.uint32(labels[row]), scores[row]
        if score * rates[cell] < 1.0:
            totals[cell, 0] += score
            totals[cell, 1] = max(totals[cell, 1], score)
        else:
            totals[cell, 2] += 1.0


@kernel
def draw_pivotal(labels: Integers, scores: Floats, rates: Floats, seed: int, kept: Array) -> None:
    """Mark in `kept` a sample that holds each row with probability min(1, score x its cell's rate).

    Ordered pivotal sampling (Deville and Tillé 1998): within a cell, each row duels with the
    survivor of the rows before it, until their masses fill a whole place. So the sample is spread
    evenly along the rows, with no fixed stride, and a cell gets the whole number that it sums to.
    """
    survivors = np.zeros(len(rates), np.int64)
    masses = np.zeros(len(rates), np.float64)
    state = np.uint64(seed)
    for row in range(len(labels)):
        cell = np.uint32(labels[row])
        chance = scores[row] * rates[cell]
        if chance >= 1.0:
            kept[row] = True
            continue
        # Knuth's 64-bit congruential generator; only its top bits are used.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        uniform = np.int64(state >> np.uint64(11)) * 2.0**-53
        survivor, joint = survivors[cell], masses[cell] + chance
        if joint < 1.0:
            survivors[cell] = row if uniform * joint < chance else survivor
            masses[cell] = joint
        else:
            if uniform * (2.0 - joint) < 1.0 - chance:
                kept[survivor] = True
                survivors[cell] = row
            else:
                kept[row] = True
            masses[cell] = joint - 1.0
    for last in range(len(rates)):
        if masses[last] > 0.5:  # Rounding left the last place just short of whole.
            kept[survivors[last]] = True
