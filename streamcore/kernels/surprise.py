"""How far a value is from what was expected.

Its *gap* is the log of their ratio. The gap's variance is that of chance, plus the series' own
*burstiness*. The *surprise* is the gap in deviations. A value's *grain* is the size of one event that
comes by chance; or, for a level, the variance of its log.
"""

import math

from .compile import inlined

#: What a series holds. The middle two matter only when they rise, and a share is given as odds.
COUNT, RISING_COUNT, SHARE, LEVEL = 0, 1, 2, 3


@inlined
def offset_of(form: int, grain: float) -> float:
    """Half an event, so that a count of zero has a log."""
    return 0.0 if form == LEVEL else grain / 2


@inlined
def gap_of(form: int, grain: float, value: float, expected: float) -> float:
    return math.log((value + offset_of(form, grain)) / (expected + offset_of(form, grain)))


@inlined
def chance_of(form: int, grain: float, value: float, expected: float) -> float:
    """The variance of a gap, if events came independently. It is close to Poisson's in both tails."""
    if form == LEVEL:
        return grain
    return grain / math.sqrt((value + grain / 2) * (expected + grain / 2))


@inlined
def surprise_of(form: int, grain: float, burstiness: float, value: float, expected: float) -> float:
    spread = math.sqrt(burstiness + chance_of(form, grain, value, expected))
    return gap_of(form, grain, value, expected) / spread


@inlined
def edge_of(
    form: int, grain: float, burstiness: float, expected: float, surprise: float, least: float
) -> float:
    """The nearest value with this surprise and at least the `least` gap, or zero."""
    offset, way = offset_of(form, grain), 1.0 if surprise > 0 else -1.0
    near, far = least, 64.0
    for _ in range(30):
        middle = (near + far) / 2
        value = (expected + offset) * math.exp(way * middle) - offset
        if value < 0 or abs(surprise_of(form, grain, burstiness, value, expected)) > abs(surprise):
            far = middle
        else:
            near = middle
    return max(0.0, (expected + offset) * math.exp(way * far) - offset)
