"""How far a series usually strays from what is expected, in one period and over longer spans."""

import math

from .._types import Floats
from .compile import inlined

#: The columns of `spans`, which has a row for each length that surprises are averaged over. The first
#: length is 1. The last two are the mean fourth powers of the average, where it is above and below 0.
LENGTH, AVERAGE, ABOVE, BELOW, SPAN_COLUMNS = 0, 1, 2, 3, 4
#: The places in `spread`: the burstiness, the two running means that it is the ratio of, and the
#: number of periods that were learnt from.
BURSTINESS, EXCESS, INFORMATION, LEARNT, SPREAD_PLACES = 0, 1, 2, 3, 4
#: A smaller surprise neither begins a departure nor keeps one going.
NOTABLE = 1.6

# Until more is known, a series strays by 30%. That belief is worth so many periods.
_FIRST_BURSTINESS, _FIRST_WORTH = 0.09, 5.0
# No period teaches more than so many deviations, so one incident cannot hide the next.
_MOST_TAUGHT = 4.2


@inlined
def begin_spread(spread: Floats, spans: Floats) -> None:
    _set_burstiness(spread, _FIRST_BURSTINESS, _FIRST_BURSTINESS**-2)
    spread[LEARNT] = 1
    for span in range(len(spans)):
        variance = max(0.24, spans[span, LENGTH] ** -0.8)
        spans[span, AVERAGE] = 0
        spans[span, ABOVE] = spans[span, BELOW] = 3 * variance**2


@inlined
def _set_burstiness(spread: Floats, burstiness: float, information: float) -> None:
    spread[BURSTINESS], spread[INFORMATION] = burstiness, information
    spread[EXCESS] = burstiness * information


@inlined
def widen(spread: Floats, spans: Floats, variance: float) -> None:
    """For a new way of guessing, whose errors have this much more variance, and may last."""
    burstiness = spread[BURSTINESS] + variance
    _set_burstiness(spread, burstiness, min(spread[INFORMATION], burstiness**-2))
    for span in range(1, len(spans)):
        for side in (ABOVE, BELOW):
            spans[span, side] = max(spans[span, side], 3 * (variance / burstiness / 2) ** 2)


@inlined
def forget_averages(spans: Floats) -> None:
    for span in range(len(spans)):
        spans[span, AVERAGE] = 0


@inlined
def _deviation(spans: Floats, span: int, way: float) -> float:
    """From fourth powers, so that rare bursts count. One period's has each side's own."""
    fourth = (spans[span, ABOVE] + spans[span, BELOW]) / 2
    if span == 0:
        fourth = spans[0, ABOVE] if way > 0 else spans[0, BELOW]
    return max(math.sqrt(math.sqrt(fourth / 3)), 1.1 / math.sqrt(2 * spans[span, LENGTH] - 1))


@inlined
def sudden_limit(spread: Floats, spans: Floats, limits: Floats, chance: float, way: float) -> float:
    """The surprise that is a departure at once. Bursts have a longer tail than chance has."""
    bursty = spread[BURSTINESS] / (spread[BURSTINESS] + chance)
    deviations = limits[0] + max(0.0, limits[len(spans)] - limits[0]) * bursty
    return float(deviations * _deviation(spans, 0, way) * (1 + spread[LEARNT] ** -1.5))


@inlined
def lasting_limit(spread: Floats, spans: Floats, limits: Floats, way: float) -> float:
    """The surprise that would take one of the longer averages past its limit."""
    limit = math.inf
    for span in range(1, len(spans)):
        length = spans[span, LENGTH]
        most = limits[span] * _deviation(spans, span, way) * (1 + length / spread[LEARNT])
        limit = min(limit, most * length - way * spans[span, AVERAGE] * (length - 1))
    return max(limit, NOTABLE)


@inlined
def learn_spread(
    spread: Floats, spans: Floats, surprise: float, chance: float, memory: float
) -> None:
    """The first periods were guessed worst, so they are forgotten soonest."""
    spread[LEARNT] += 1
    learnt, most = spread[LEARNT], _MOST_TAUGHT * _deviation(spans, 0, surprise)
    for span in range(len(spans)):
        length = spans[span, LENGTH]
        spans[span, AVERAGE] += (min(max(surprise, -most), most) - spans[span, AVERAGE]) / length
        rate = max(1.5 / (learnt + max(_FIRST_WORTH, length / 2)), 1 / memory)
        average = spans[span, AVERAGE]
        spans[span, ABOVE] += rate * (2 * max(average, 0.0) ** 4 - spans[span, ABOVE])
        spans[span, BELOW] += rate * (2 * min(average, 0.0) ** 4 - spans[span, BELOW])
    # A period counts by what it can tell of the burstiness, which is little where chance is large.
    rate, variance = max(1.5 / (learnt + _FIRST_WORTH), 1 / memory), spread[BURSTINESS] + chance
    excess = (min(surprise**2, 9.0) * variance - chance) / variance**2
    spread[INFORMATION] += rate * (1 / variance**2 - spread[INFORMATION])
    spread[EXCESS] += rate * (excess - spread[EXCESS])
    spread[BURSTINESS] = max(1e-4, spread[EXCESS] / spread[INFORMATION])
