"""The sieve's loop for text: an even draw from each group of like lines."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel


@kernel
def draw_from_groups(
    groups: Array, clock: Integers, steps: Floats, reached: Floats, spans: Integers, rows: Integers
) -> int:
    """Draw a row whenever its group's `reached`, which grows by its step, passes 1. Returns how many.

    `spans` receives each group's first and last `clock`.
    """
    count = 0
    for row in range(len(groups)):
        group = np.uint32(groups[row])
        spans[group, 0] = min(spans[group, 0], clock[row])
        spans[group, 1] = max(spans[group, 1], clock[row])
        total = reached[group] + steps[group]
        is_drawn = total >= 1
        rows[np.uint64(count)], reached[group] = row, total - is_drawn
        count += is_drawn
    return count
