"""A cheaper way to a near centre, used only where a trial shows that it is near enough.

Sensitivities need a near centre, not the nearest. In many dimensions a few of them usually tell
the centres apart. An event that is misplaced only seems costlier, and so is more likely to be kept.
"""

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.distances import assign_rows
from ..kernels.lanes import SQUARES
from ..kernels.products import BLOCK, assign_by_products
from ..kernels.threads import split_range

# The golden ratio spreads the trial over the rows without a stride that could alias.
_TRIAL = np.arange(256) * 0.6180339887 % 1
_SLACK = 1.15
_FEWEST_AXES = 8
# The product form errs by about this share of the squared distance from the origin.
_NOISE = 4 * float(np.finfo(np.float32).eps)


def assign_by_shortcut(
    rows: Array, weights: Floats, centres: Array, units: Floats, threads: int
) -> tuple[Integers, Floats] | None:
    """Labels and squared distances; or None where there is no gain, or too much loss."""
    count, width = rows.shape
    if count < 16 * len(_TRIAL) or not 8 <= len(centres) <= 2**14 or centres.dtype != rows.dtype:
        return None
    origin = centres[0].astype(np.float64)
    shifted = (centres - origin) * units
    if not 1e-12 < (reach := np.einsum("ij,ij->i", shifted, shifted).max()) < 1e24:
        return None
    picks = (_TRIAL * count).astype(np.int64)
    trial, labels, least = rows[picks], np.empty(len(picks), np.int32), np.empty(len(picks))
    assign_rows(trial, origin, units, shifted, SQUARES, labels, least)
    rough = bool(reach * _NOISE > 0.01 * np.sort(least)[len(least) // 2])
    for axes in _subspaces(shifted):
        if rough or len(axes) < width:
            if (found := _assign(trial, centres, units, axes, True, 1)) is None:
                return None
            # Both in sum and event by event, or one outlier's cost could hide harm to the rest.
            excess, harmed = found[1] - _SLACK * least, found[1] > 2 * least
            if weights[picks] @ excess > 0 or np.count_nonzero(harmed) > 0.01 * len(picks):
                continue
        return _assign(rows, centres, units, axes, rough or len(axes) < width, threads)
    return None


def _subspaces(centres: Floats) -> list[Integers]:
    """The few axes on which the centres differ most, then twice as many, and so on up to all."""
    width = centres.shape[1]
    sizes = [
        _FEWEST_AXES << doubling for doubling in range((width // 2 // _FEWEST_AXES).bit_length())
    ]
    if not sizes:
        return [np.arange(width)]
    telling = np.argsort(-centres.var(axis=0), kind="stable")
    return [np.sort(telling[:size]) for size in (*sizes, width)]


def _assign(
    rows: Array, centres: Array, units: Floats, axes: Integers, remeasure: bool, threads: int
) -> tuple[Integers, Floats] | None:
    labels, gaps, fitted = np.empty(len(rows), np.int32), np.empty(len(rows)), []

    def run(start: int, stop: int) -> None:
        span = slice(start * BLOCK, stop * BLOCK)
        fitted.append(
            assign_by_products(
                rows[span], centres, units, axes, remeasure, labels[span], gaps[span]
            )
        )

    split_range(run, -(-len(rows) // BLOCK), len(rows) * len(centres) * (len(axes) + 2), threads)
    return (labels, gaps) if all(fitted) else None
