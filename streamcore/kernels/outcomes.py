"""How much likelier to survive an event should be, for having a rare outcome such as an error."""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .draws import value_at

#: An outcome is known by one byte.
OUTCOMES = 256
# Each outcome is to have this share of the draws, but none more than so many times its own share.
_SHARE, _MOST_FAVOUR = 0.16, 12.0
# All the rare outcomes together add at most this share.
_MOST_ADDED = 0.25
# Earlier digits do not change a number's lowest byte.
_DIGITS = 8
_ZERO, _MINUS = ord("0"), ord("-")


@kernel
def add_numbers(values: Integers, factor: int, outcomes: Array) -> None:
    """Mix one more field's values into each event's outcome."""
    for row in range(len(outcomes)):
        outcomes[row] += np.uint8(abs(values[row]) * factor)


@kernel
def add_texts(offsets: Integers, data: Array, factor: int, outcomes: Array) -> None:
    """As `add_numbers`, with each text read as decimal digits, whatever they are. So "500" is 500."""
    for row in range(len(outcomes)):
        stop, number = offsets[row + 1], 0
        for at in range(max(offsets[row], stop - _DIGITS), stop):
            mark = data[np.uint64(at)]
            number = 10 * number + (mark - _ZERO) * (mark != _MINUS)
        outcomes[row] += np.uint8(number * factor)


@inlined
def fill_favours(outcomes: Array, counts: Floats, favours: Floats) -> float:
    """For each outcome, the least chance of such an event over the mean chance of these events.

    It is 0 for a common outcome. No `counts` mean that all are 1. Returns the share of the draws that
    this adds.
    """
    for outcome in range(OUTCOMES):
        favours[outcome] = 0.0
    if not len(outcomes):
        return 0.0
    first, of_first, total = outcomes[0], 0.0, 0.0
    for row in range(len(outcomes)):
        if outcomes[row] == first:  # Most are, and this sum stays in a register.
            of_first += value_at(counts, row)
        else:
            favours[outcomes[row]] += value_at(counts, row)
    favours[first], added = of_first, _MOST_ADDED / 1e9
    for outcome in range(OUTCOMES):
        total += favours[outcome]
    for outcome in range(OUTCOMES):
        share = favours[outcome] / total
        favours[outcome] = min(_MOST_FAVOUR, _SHARE / share) - 1 if 0 < share < _SHARE else 0.0
        added += favours[outcome] * share
    allowed = min(1.0, _MOST_ADDED / added)
    for outcome in range(OUTCOMES):
        favours[outcome] = (favours[outcome] > 0) * (1 + favours[outcome] * allowed)
    return added * allowed
