"""How far a series usually strays from what is expected, in one period and over longer spans.

A *spread* has a row for each length that surprises are averaged over, of which the first is 1, and
then a last row about the series itself.
"""

import math

from .._types import Floats
from .compile import inlined

#: A span's columns. The last two are the mean fourth powers of its average, above and below 0.
LENGTH, AVERAGE, ABOVE, BELOW, COLUMNS = 0, 1, 2, 3, 4
#: The last row's: the burstiness, the two running means that it is the ratio of, and the number of
#: periods that were learnt from.
BURSTINESS, EXCESS, INFORMATION, LEARNT = 0, 1, 2, 3
#: A smaller surprise neither begins a departure nor keeps one going.
NOTABLE = 1.6

# What is believed of a series at first is worth so many periods.
_FIRST_WORTH = 5.0
# In deviations: the most that a period teaches, so that one incident cannot hide the next; and how
# far the latest surprises may lean one way in a series that is not straying.
_MOST_TAUGHT, _STRAYING = 4.2, 1.5


@inlined
def _set_burstiness(spread: Floats, burstiness: float, information: float) -> None:
    spread[-1, BURSTINESS], spread[-1, INFORMATION] = burstiness, information
    spread[-1, EXCESS] = burstiness * information


@inlined
def begin_spread(spread: Floats, lengths: Floats, burstiness: float) -> None:
    _set_burstiness(spread, burstiness, burstiness**-2)
    spread[-1, LEARNT] = 1
    for span in range(len(lengths)):
        spread[span, LENGTH], spread[span, AVERAGE] = lengths[span], 0
        spread[span, ABOVE] = spread[span, BELOW] = 3 * max(0.24, lengths[span] ** -0.8) ** 2


@inlined
def widen(spread: Floats, variance: float) -> None:
    """For a new way of guessing, whose errors have this much more variance, and may last."""
    burstiness = spread[-1, BURSTINESS] + variance
    _set_burstiness(spread, burstiness, min(spread[-1, INFORMATION], burstiness**-2))
    for span in range(1, len(spread) - 1):
        for side in (ABOVE, BELOW):
            spread[span, side] = max(spread[span, side], 3 * (variance / burstiness / 2) ** 2)


@inlined
def forget_averages(spread: Floats) -> None:
    for span in range(len(spread) - 1):
        spread[span, AVERAGE] = 0


@inlined
def adopt(spread: Floats, learnt: Floats, is_whole: bool) -> None:
    """Take over the averages of one that has learnt more; or the whole of it."""
    for row in range(len(spread)):
        for column in range(COLUMNS):
            if is_whole or (column == AVERAGE and row < len(spread) - 1):
                spread[row, column] = learnt[row, column]


@inlined
def _deviation(spread: Floats, span: int, way: float) -> float:
    """From fourth powers, so that rare bursts count. One period's has each side's own."""
    fourth = (spread[span, ABOVE] + spread[span, BELOW]) / 2
    if span == 0:
        fourth = spread[0, ABOVE] if way > 0 else spread[0, BELOW]
    return max(math.sqrt(math.sqrt(fourth / 3)), 1.1 / math.sqrt(2 * spread[span, LENGTH] - 1))


@inlined
def is_straying(spread: Floats) -> bool:
    return bool(abs(spread[1, AVERAGE]) > _STRAYING * _deviation(spread, 1, 1.0))


@inlined
def sudden_limit(spread: Floats, limits: Floats, chance: float, way: float) -> float:
    """The surprise that is a departure at once. Bursts have a longer tail than chance has."""
    bursty = spread[-1, BURSTINESS] / (spread[-1, BURSTINESS] + chance)
    deviations = limits[0] + max(0.0, limits[-1] - limits[0]) * bursty
    return float(deviations * _deviation(spread, 0, way) * (1 + spread[-1, LEARNT] ** -1.5))


@inlined
def lasting_limit(spread: Floats, limits: Floats, way: float) -> float:
    """The surprise that would take one of the longer averages past its limit."""
    limit = math.inf
    for span in range(1, len(spread) - 1):
        length = spread[span, LENGTH]
        most = limits[span] * _deviation(spread, span, way) * (1 + length / spread[-1, LEARNT])
        limit = min(limit, most * length - way * spread[span, AVERAGE] * (length - 1))
    return max(limit, NOTABLE)


@inlined
def learn_spread(spread: Floats, gap: float, chance: float, memory: float) -> None:
    """The first periods were guessed worst, so they are forgotten soonest."""
    spread[-1, LEARNT] += 1
    learnt, variance = spread[-1, LEARNT], spread[-1, BURSTINESS] + chance
    surprise, most = gap / math.sqrt(variance), _MOST_TAUGHT * _deviation(spread, 0, gap)
    for span in range(len(spread) - 1):
        length = spread[span, LENGTH]
        spread[span, AVERAGE] += (min(max(surprise, -most), most) - spread[span, AVERAGE]) / length
        rate = max(1.5 / (learnt + max(_FIRST_WORTH, length / 2)), 1 / memory)
        average = spread[span, AVERAGE]
        spread[span, ABOVE] += rate * (2 * max(average, 0.0) ** 4 - spread[span, ABOVE])
        spread[span, BELOW] += rate * (2 * min(average, 0.0) ** 4 - spread[span, BELOW])
    # A period counts by what it can tell of the burstiness, which is little where chance is large.
    rate = max(1.5 / (learnt + _FIRST_WORTH), 1 / memory)
    excess = (min(surprise**2, 9.0) * variance - chance) / variance**2
    spread[-1, INFORMATION] += rate * (1 / variance**2 - spread[-1, INFORMATION])
    spread[-1, EXCESS] += rate * (excess - spread[-1, EXCESS])
    spread[-1, BURSTINESS] = max(1e-4, spread[-1, EXCESS] / spread[-1, INFORMATION])
