"""Independent draws in proportion to weight x distance^z, as seeding needs."""

import numpy as np

from .._types import Floats, Integers
from .compile import inlined, kernel

_BLOCK = 64


@inlined
def value_at(values: Floats, row: int | np.uint64) -> float:
    """Weights and counts that are all 1 are passed as no values, which spares the cache."""
    return float(values[row]) if len(values) else 1.0


@inlined
def _raised(value: float, power: int) -> float:
    return value if power == 1 else value * value


@kernel
def draw_rows(
    weights: Floats, factors: Floats, power: int, uniforms: Floats, rows: Integers
) -> float:
    """Draw a row in proportion to weight x factor^power for each of the sorted `uniforms`.

    Returns the total of those products. If it is zero, `rows` means nothing.
    """
    # Sums over blocks vectorise, and leave each draw only one block to walk through.
    reached = np.zeros((len(factors) + _BLOCK - 1) // _BLOCK + 1)
    for block in range(len(reached) - 1):
        mass = 0.0
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(factors))):
            mass += value_at(weights, np.uint64(row)) * _raised(factors[np.uint64(row)], power)
        reached[block + 1] = reached[block] + mass
    total, block = reached[-1], 0
    for drawn in range(len(rows) if total > 0 else 0):
        threshold = uniforms[drawn] * total
        while reached[block + 1] <= threshold and reached[block + 1] < total:
            block += 1
        remaining = threshold - reached[block]
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(factors))):
            share = value_at(weights, row) * _raised(factors[row], power)
            if share > 0:
                rows[drawn] = row
                remaining -= share
                if remaining < 0:
                    break
    return float(total)
