"""A cheaper way to a near centre, used only where a trial shows that it is near enough.

Sensitivities need a near centre, not the nearest. In many dimensions a few of them usually tell
the centres apart. An event that is misplaced only seems costlier, and so is more likely to be kept.
"""

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.products import RUN, assign_by_products
from ..kernels.threads import split_range

# The golden ratio spreads the trial over the rows without a stride that could alias.
_TRIAL = np.arange(256) * 0.6180339887 % 1
_SLACK = 1.15
_FEWEST_AXES = 8
# Each doubling takes one more bit from a gap, for the number of its centre.
_MOST_CENTRES = 2**14
_SKETCH_WIDTH, _WORTH_A_SKETCH = 24, 10**8


def sketch_for_seeding(rows: Array, units: Floats, seeds: int) -> tuple[Array, Floats]:
    """Rows and units to seed on: a random projection, where a pass for each seed would be slow."""
    if rows.shape[1] <= 2 * _SKETCH_WIDTH or rows.size * seeds < _WORTH_A_SKETCH:
        return rows, units
    matrix = np.random.default_rng(0).normal(size=(len(units), _SKETCH_WIDTH)) * units[:, None]
    origin, blocks = rows[0].astype(np.float64), np.array_split(rows, len(rows) // 512 + 1)
    return np.vstack([(block - origin) @ matrix for block in blocks]), np.ones(_SKETCH_WIDTH)


def assign_by_shortcut(
    rows: Array, weights: Floats, centres: Array, units: Floats, threads: int
) -> tuple[Integers, Floats] | None:
    """Labels and float32 squared distances; or None where there is no gain, or too much loss."""
    if len(rows) < 16 * len(_TRIAL) or len(centres) < 8 or centres.dtype != rows.dtype:
        return None
    return assign_on_axes(
        rows, centres, units, telling_axes(rows, weights, centres, units), threads
    )


def telling_axes(rows: Array, weights: Floats, centres: Array, units: Floats) -> Integers:
    """The fewest of the axes on which the centres differ most that serve about as well as all."""
    every, size = np.arange(len(units)), _FEWEST_AXES
    if len(every) < 4 * _FEWEST_AXES:
        return every
    picks = (_TRIAL * len(rows)).astype(np.int64)
    trial, weights = rows[picks], weights[picks]
    if (exact := assign_on_axes(trial, centres, units, every, 1)) is None:
        return every
    least, telling = exact[1], np.argsort(-centres.std(axis=0, dtype=float) * units, kind="stable")
    while 2 * size <= len(every):
        axes, size = np.sort(telling[:size]), 2 * size
        if (found := assign_on_axes(trial, centres, units, axes, 1)) is not None:
            # Both in sum and event by event, or one outlier's cost could hide harm to the rest.
            excess, harmed = found[1] - _SLACK * least, found[1] > 2 * least
            if weights @ excess <= 0 and np.count_nonzero(harmed) <= 0.01 * len(trial):
                return axes
    return every


def assign_on_axes(
    rows: Array, centres: Array, units: Floats, axes: Integers, threads: int
) -> tuple[Integers, Floats] | None:
    if len(centres) > _MOST_CENTRES:
        return None
    labels, gaps = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    fitted: list[bool] = []

    def run(start: int, stop: int) -> None:
        span = slice(start * RUN, stop * RUN)
        fitted.append(
            assign_by_products(rows[span], centres, units, axes, 0.0, labels[span], gaps[span])
        )

    split_range(run, -(-len(rows) // RUN), len(rows) * len(centres) * (len(axes) + 2), threads)
    return (labels, gaps) if all(fitted) else None
