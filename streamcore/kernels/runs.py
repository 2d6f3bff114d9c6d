"""One series' departure while it lasts, and the evidence that it is over."""

import math

from .._types import Floats
from .burstiness import NOTABLE
from .compile import inlined
from .surprise import SHARE, offset_of, surprise_of

#: The places in a `run`. Its way is 1 or -1, or 0 if there is none. Then come its first period and the
#: latest that departed, and the sums over its periods so far.
WAY, BEGUN, LATEST, VALUES, USUALS, PERIODS, DEPARTURES = 0, 1, 2, 3, 4, 5, 6
#: Up to that latest period: its mean value and expectation, and the mean gap where it departed. Since
#: then: the calm periods, and the log of the odds that it is over.
VALUE, USUAL, GAP, CALM, EVIDENCE, PLACES = 7, 8, 9, 10, 11, 12
#: The least gaps that matter: at once, and if they last.
LEAST, LEAST_LASTING = math.log(1.25), math.log(1.1)
_ENOUGH_EVIDENCE = 10


@inlined
def go_on(run: Floats, period: int, value: float, usual: float, gap: float, departs: bool) -> None:
    if not run[WAY]:
        for place in range(PLACES):
            run[place] = 0
        run[BEGUN] = period
    run[VALUES] += value
    run[USUALS] += usual
    run[PERIODS] += 1
    if departs:
        run[WAY], run[LATEST], run[CALM], run[EVIDENCE] = 1 if gap > 0 else -1, period, 0, 0
        run[VALUE], run[USUAL] = run[VALUES] / run[PERIODS], run[USUALS] / run[PERIODS]
        run[DEPARTURES] += 1
        run[GAP] += (abs(gap) - run[GAP]) / run[DEPARTURES]


@inlined
def to_go_on(run: Floats) -> tuple[float, float]:
    """The surprise and the gap that it takes. Once recovery has shown, chance should not undo it."""
    return NOTABLE + run[EVIDENCE] / 4, max(LEAST_LASTING, min(math.log(2), run[GAP] / 2))


@inlined
def had_it_lasted(
    run: Floats, form: int, grain: float, burstiness: float, expected: float
) -> float:
    """The size of the surprise that it would have caused in this period.

    So a night with no flights says nothing of whether they are back.
    """
    value, usual = run[VALUE], run[USUAL]
    if form != SHARE:
        offset = offset_of(form, grain) if value > usual else 0.0
        value = (expected + offset) * (value + offset) / (usual + offset) - offset
    return abs(surprise_of(form, grain, burstiness, value, expected))


@inlined
def has_recovered(run: Floats, surprise: float, otherwise: float, fewest: float) -> bool:
    """After one more calm period, by Page's test of the usual against the departure."""
    run[EVIDENCE] = max(0.0, run[EVIDENCE] + otherwise * (otherwise / 2 - surprise * run[WAY]))
    run[CALM] += 1
    return bool(run[CALM] >= fewest and run[EVIDENCE] >= _ENOUGH_EVIDENCE)
