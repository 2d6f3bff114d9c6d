"""A cheaper way to a near centre, used only where a trial shows that it is near enough.

Sensitivities need a near centre, not the nearest. In many dimensions a few of them usually tell
the centres apart. An event that is misplaced only seems costlier, and so is more likely to be kept.
"""

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.distances import assign_rows
from ..kernels.lanes import SQUARES
from ..kernels.products import GROUP, LANES, assign_by_products, fill_own_gaps
from ..kernels.threads import split_range

_TRIAL_ROWS = 256
_SLACK = 1.15
_FEWEST_AXES = 8
# The product form errs by about this share of the squared distance from the origin.
_NOISE = 4 * float(np.finfo(np.float32).eps)
_CACHED_VALUES = 64_000


def assign_by_shortcut(
    rows: Array, weights: Floats, centres: Array, units: Floats, threads: int
) -> tuple[Integers, Floats] | None:
    """Labels and squared distances; or None where there is no gain, or too much loss."""
    count, width = rows.shape
    if count < 16 * _TRIAL_ROWS or not 16 <= len(centres) <= 2**14:
        return None
    centres = centres.astype(np.float64)
    shifted = (centres - centres[0]) * units
    if not 1e-12 < (reach := np.square(shifted).sum(axis=1).max()) < 1e24:
        return None
    # The golden ratio spreads the trial over the rows without a stride that could alias.
    picks = (np.arange(_TRIAL_ROWS) * 0.6180339887 % 1 * count).astype(np.int64)
    trial, least = rows[picks], np.empty(_TRIAL_ROWS)
    assign_rows(trial, centres[0], units, shifted, SQUARES, np.empty(_TRIAL_ROWS, np.int32), least)
    telling = np.argsort(-shifted.var(axis=0), kind="stable")
    sizes = [
        _FEWEST_AXES << doubling
        for doubling in range(max(0, (width // 2 // _FEWEST_AXES).bit_length()))
    ]
    for size in (*sizes, width):
        axes = np.sort(telling[:size])
        gaps = _assign(trial, centres, units, axes, True, 1)[1]
        # Both in sum and event by event, or one outlier's cost could hide harm to all the rest.
        if weights[picks] @ (gaps - _SLACK * least) <= 0 and (gaps > 2 * least).mean() < 0.01:
            rough = size < width or reach * _NOISE > 0.01 * np.median(least)
            labels, gaps = _assign(rows, centres, units, axes, rough, threads)
            return (labels, gaps) if gaps.max() < 1e30 else None
    return None


def _assign(
    rows: Array, centres: Floats, units: Floats, axes: Integers, remeasure: bool, threads: int
) -> tuple[Integers, Floats]:
    part = (centres - centres[0])[:, axes] * units[axes]
    terms = np.zeros((-(-len(part) // GROUP) * GROUP, len(axes) + 1), np.float32)
    terms[:, -1] = 1e38  # The padding loses to every centre.
    terms[: len(part)] = np.column_stack([-2 * part, np.square(part).sum(axis=1)])
    grouped = np.ascontiguousarray(terms.reshape(-1, GROUP, terms.shape[1]).transpose(0, 2, 1))
    tiles = -(-len(rows) // LANES)
    labels, gaps = np.empty(tiles * LANES, np.int32), np.empty(tiles * LANES)
    step = _CACHED_VALUES // (LANES * rows.shape[1]) + 1 if remeasure else tiles

    def run(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            span = slice(first * LANES, min(first + step, stop) * LANES)
            assign_by_products(
                rows[span], centres[0], units, axes, grouped, labels[span], gaps[span]
            )
            np.minimum(
                labels[span], len(centres) - 1, out=labels[span]
            )  # Overflow lets padding win.
            if remeasure:
                fill_own_gaps(rows[span], units, centres, labels[span], gaps[span])

    split_range(run, tiles, len(rows) * terms.size, threads)
    return labels[: len(rows)], gaps[: len(rows)]
