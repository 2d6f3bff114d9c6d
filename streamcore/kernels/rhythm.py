"""What a series would usually be in a period, from its earlier periods."""

import math

import numpy as np

from .._types import Floats, Integers
from .compile import inlined

#: The columns of a period's `lags`: the same time on so many earlier days, and then weeks.
DAYS, WEEKS = 7, 5
#: The guesses: the latest level, the lasting level, and then by days and by weeks, sharp and smooth.
LATEST, LASTING, BY_DAYS, BY_WEEKS, GUESSES = 0, 1, 2, 4, 6
#: The rows of a series' `past`: its usual values, and the running sum and count of the known ones.
VALUES, SUMS, KNOWN = 0, 1, 2


@inlined
def remember(past: Floats, period: int, value: float) -> None:
    """`value` is NaN if it is not known."""
    is_known = not math.isnan(value)
    past[VALUES, period] = value
    past[SUMS, period + 1] = past[SUMS, period] + (value if is_known else 0.0)
    past[KNOWN, period + 1] = past[KNOWN, period] + is_known


@inlined
def insert(ordered: Floats, count: int, value: float) -> int:
    """Keep the first `count` in order. Gives the new count."""
    place = count
    while place > 0 and ordered[place - 1] > value:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = value
    return count + 1


@inlined
def median(ordered: Floats, count: int) -> float:
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2


@inlined
def seasonal(
    past: Floats, lags: Integers, first: int, period: int, reach: int, ordered: Floats
) -> float:
    """The trimmed mean of the `lags` from `first` on, each averaged with the periods in `reach`."""
    count = 0
    for lag in lags:
        if lag >= first and not math.isnan(past[VALUES, lag]):
            value = past[VALUES, lag]
            if reach:
                low, high = max(first, lag - reach), min(period, lag + reach + 1)
                value = past[SUMS, high] - past[SUMS, low]
                value = max(0.0, value / (past[KNOWN, high] - past[KNOWN, low]))
            count = insert(ordered, count, value)
    trimmed, total = (count > 2) + (count > 6), 0.0
    for place in range(trimmed, count - trimmed):
        total += ordered[place]
    return total / (count - 2 * trimmed) if count else np.nan


@inlined
def guess_by_rhythm(
    past: Floats,
    lags: Integers,
    first: int,
    period: int,
    reach: int,
    ordered: Floats,
    guesses: Floats,
) -> None:
    """With no earlier week it is as by days, and with no earlier day it is the latest level."""
    for smooth in range(2):
        guess = seasonal(past, lags[:DAYS], first, period, reach * smooth, ordered)
        guesses[BY_DAYS + smooth] = guesses[LATEST] if math.isnan(guess) else guess
        guess = seasonal(past, lags[DAYS:], first, period, reach * smooth, ordered)
        guesses[BY_WEEKS + smooth] = guesses[BY_DAYS + smooth] if math.isnan(guess) else guess


@inlined
def blend(guesses: Floats, errors: Floats, first: int) -> float:
    """Of the guesses from `first` on, in which those that have erred least count for nearly all."""
    least = np.inf
    for place in range(first, GUESSES):
        least = min(least, errors[place])
    total = weights = 0.0
    for place in range(first, GUESSES):
        weight = ((least + 1e-9) / (errors[place] + 1e-9)) ** 4
        total, weights = total + weight * guesses[place], weights + weight
    return total / weights
