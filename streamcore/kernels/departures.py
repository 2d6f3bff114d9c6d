"""Going through a series period by period: expecting, judging, and learning from what was usual.

A value's *gap* is the log of its ratio to what was expected. Its variance is that of chance, plus the
series' own *burstiness*. The *surprise* is the gap in deviations. docs/design.md has the method.
"""

import math

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .rhythm import (
    BY_DAYS,
    DAYS,
    GUESSES,
    LASTING,
    LATEST,
    blend,
    guess_by_rhythm,
    insert,
    median,
    remember,
)

#: What a series holds. A share matters only when it rises.
COUNT, RISING_COUNT, SHARE, LEVEL = 0, 1, 2, 3
#: A period's status. A departure has `ENDURED` in the period in which it becomes the usual.
UNJUDGED, CALM, RECOVERING, DEPARTING, ENDURED = 0, 1, 2, 3, 4
#: The last axis of `figures`. The last three are given where it departs, and for the last period.
EXPECTED, LOW, HIGH, STRENGTH, FIGURES = 0, 1, 2, 3, 4
#: The places in `paces`, each a number of periods.
DAY, REACH, RECOVERY, PACES = 0, 1, 2, 3

#: Surprises are also averaged over so many periods, so that a small one shows if it lasts.
_SPANS = (1.0, 3.0, 10.0)
# Before anything is learnt: the burstiness, the variance of each average, and their worth in periods.
_FIRST_BURSTINESS, _FIRST_VARIANCES, _FIRST_WORTH = 0.09, (1.0, 0.4, 0.24), 5.0
# A surprise of at least this keeps a departure going.
_NOTABLE = 1.6
# The least gaps that matter: at once, and if they last.
_LEAST, _LEAST_LASTING = math.log(1.25), math.log(1.1)
# A departure teaches how bursty the series is by its first periods alone, each as so many deviations.
_TEACHING, _MOST_TAUGHT = 3, 4.2
_FEWEST_REMEMBERED = 672


@inlined
def _offset(form: int, grain: float) -> float:
    """Half an event, so that a count of zero has a log."""
    return 0.0 if form == LEVEL else grain / 2


@inlined
def _gap(form: int, grain: float, value: float, expected: float) -> float:
    return math.log((value + _offset(form, grain)) / (expected + _offset(form, grain)))


@inlined
def _chance(form: int, grain: float, value: float, expected: float) -> float:
    """The variance of a gap, if events came independently. It is close to Poisson's in both tails."""
    if form == LEVEL:
        return grain
    return grain / math.sqrt((value + grain / 2) * (expected + grain / 2))


@inlined
def _surprise(form: int, grain: float, burstiness: float, value: float, expected: float) -> float:
    spread = math.sqrt(burstiness + _chance(form, grain, value, expected))
    return _gap(form, grain, value, expected) / spread


@inlined
def _edge(
    form: int, grain: float, burstiness: float, expected: float, surprise: float, least: float
) -> float:
    """The nearest value with this surprise and at least the `least` gap, or zero."""
    offset, way = _offset(form, grain), 1.0 if surprise > 0 else -1.0
    near, far = least, 64.0
    for _ in range(30):
        middle = (near + far) / 2
        value = (expected + offset) * math.exp(way * middle) - offset
        if value < 0 or way * _surprise(form, grain, burstiness, value, expected) > way * surprise:
            far = middle
        else:
            near = middle
    return max(0.0, (expected + offset) * math.exp(way * far) - offset)


@inlined
def _precedent(
    values: Floats, status: Array, lags: Integers, first: int, end: int, few: int, ordered: Floats
) -> float:
    """What really came at the `lags` from `first` to `end`, if those are `few` or most departed.

    So the second weekend, or a new nightly job, is expected although the first was a departure.
    """
    count = departed = 0
    for lag in lags:
        if first <= lag < end and not math.isnan(values[lag]):
            count, departed = insert(ordered, count, values[lag]), departed + (status[lag] > CALM)
    return median(ordered, count) if count and (count <= few or 2 * departed > count) else np.nan


@inlined
def _deviation(fourths: Floats, span: int, way: float) -> float:
    """From fourth powers, so that rare bursts count. One period's has each side's own."""
    fourth = fourths[0, int(way < 0)] if span == 0 else (fourths[span, 0] + fourths[span, 1]) / 2
    return max(math.sqrt(math.sqrt(fourth / 3)), 1.1 / math.sqrt(2 * _SPANS[span] - 1))


@inlined
def _lasting_limit(
    averages: Floats, fourths: Floats, way: float, normal: float, learnt: float
) -> float:
    """The surprise that would take one of the longer averages past its limit."""
    limit = np.inf
    for span in range(1, len(_SPANS)):
        length = _SPANS[span]
        most = normal * _deviation(fourths, span, way) * (1 + length / learnt)
        limit = min(limit, most * length - way * averages[span] * (length - 1))
    return max(limit, _NOTABLE)


@inlined
def _learn_spread(averages: Floats, fourths: Floats, surprise: float, rate: float) -> None:
    for span in range(len(_SPANS)):
        averages[span] += (surprise - averages[span]) / _SPANS[span]
        for side in range(2):
            own = 2 * averages[span] ** 4 if (averages[span] < 0) == side else 0.0
            fourths[span, side] += rate * (own - fourths[span, side])


@inlined
def _could_show(form: int, grain: float, burstiness: float, expected: float, peak: Floats) -> bool:
    """Whether the departure would show, had it gone on. A night with no flights shows no recovery."""
    if form in (COUNT, RISING_COUNT) and peak[0] > peak[1]:
        return True
    value = peak[0] if form == SHARE else expected * peak[0] / peak[1]
    return abs(_surprise(form, grain, burstiness, value, expected)) > _NOTABLE


@kernel
def judge_series(
    form: int,
    values: Floats,
    grains: Floats,
    lags: Integers,
    paces: Floats,
    limits: Floats,
    status: Array,
    figures: Array,
) -> None:
    """Fill in `status` and `figures` for each row of `values`, none from any later period.

    A value is NaN if it is not known. Its grain is the size of one event that comes by chance, or
    for a level the variance of its log. It is negated if the value is too rough to be judged.
    `limits` has two for each period, in deviations: for normal noise, and for bursts.
    """
    length, day, reach = values.shape[1], paces[DAY], int(paces[REACH])
    past, ordered, peak = np.zeros((3, length + 1)), np.empty(DAYS), np.zeros(3)
    plain, guesses = np.empty(GUESSES), np.empty(GUESSES)
    errors, drifts = np.empty(GUESSES), np.empty(GUESSES)
    averages, fourths = np.empty(len(_SPANS)), np.empty((len(_SPANS), 2))
    for row in range(len(values)):
        series, own = values[row], status[row]
        errors[:], drifts[:], averages[:] = 0, 0, 0
        for span in range(len(_SPANS)):
            fourths[span] = 3 * _FIRST_VARIANCES[span] ** 2
        burstiness, information = _FIRST_BURSTINESS, _FIRST_BURSTINESS**-2
        excess, learnt, log_grain = burstiness * information, 1.0, 0.0
        # The usual goes by the periods from `first`. A departure has a way, which is 1 or -1.
        first, best, ongoing, begun, latest, calm, has_been = -1, LATEST, 0.0, 0, 0, 0, False
        for period in range(length):
            value, grain = series[period], grains[row, period]
            if ongoing:
                ongoing *= period - latest <= max(day, paces[RECOVERY])
                own[period] = RECOVERING if ongoing else UNJUDGED
            remember(past, period, np.nan if ongoing and grain < 0 else value)
            if math.isnan(value):
                continue
            if first < 0:
                first, log_grain = period, math.log(abs(grain))
                plain[LATEST] = plain[LASTING] = value
            if period == first or grain < 0:
                if not ongoing:
                    plain[LATEST] += (value - plain[LATEST]) / max(1.7, reach)
                    plain[LASTING] += (value - plain[LASTING]) / max(12, 2 * day)
                    has_been |= value > 0
                continue

            if best == LATEST and period - first >= max(2 * day, 8):
                # The latest level would follow a slow incident. What replaces it may err more.
                best, error = LASTING, errors[LASTING:].min()
                if error > 1.1 * errors[LATEST]:
                    burstiness += 3 * (error**2 - errors[LATEST] ** 2)
                    information = min(information, burstiness**-2)
                    excess, fourths[1:] = burstiness * information, max(3.0, fourths.max())
            if form != LEVEL:  # What was learnt from coarse samples is no finer than they were.
                grain = max(grain, math.exp(log_grain) / 2)
            offset = _offset(form, grain)
            guess_by_rhythm(past, lags[period], first, period, reach, ordered, plain)
            for place in range(GUESSES):
                guesses[place] = max(0.0, (plain[place] + offset) * (1 + drifts[place]) - offset)
            lowest = highest = expected = blend(guesses, errors, best)
            end = begun if ongoing else period
            for part in range(2):
                some, few = (lags[period, DAYS:], DAYS) if part else (lags[period, :DAYS], 3)
                seen = _precedent(series, own, some, first, end, few, ordered)
                if not math.isnan(seen):
                    lowest, highest = min(lowest, seen), max(highest, seen)
            nearest = min(max(value, lowest), highest)
            gap, chance = _gap(form, grain, value, nearest), _chance(form, grain, value, nearest)
            surprise = gap / math.sqrt(burstiness + chance)

            normal, heavy = limits[period]
            bursty = burstiness / (burstiness + _chance(form, grain, expected, expected))
            sudden = (normal + max(0.0, heavy - normal) * bursty) * (1 + 1 / learnt)
            way, departs = 1.0 if gap > 0 else -1.0, False
            for side in (way, -way):
                limit = sudden * _deviation(fourths, 0, side)
                lasting, least = _lasting_limit(averages, fourths, side, normal, learnt), _LEAST
                if side == ongoing:
                    lasting, least = _NOTABLE, min(_LEAST, peak[2] / 2)
                least = max(least, _LEAST_LASTING) if side == ongoing else _LEAST_LASTING
                if side == way and (way > 0 or form in (COUNT, LEVEL)):
                    departs = abs(surprise) > limit and abs(gap) > _LEAST
                    departs |= abs(surprise) > lasting and abs(gap) > least and lasting < limit
                    figures[row, period, STRENGTH] = abs(surprise) / limit
                if not departs and period < length - 1:
                    break
                start = highest if side > 0 else lowest
                edge = _edge(form, grain, burstiness, start, side * limit, _LEAST)
                if lasting < limit:
                    other = _edge(form, grain, burstiness, start, side * lasting, least)
                    edge = min(edge, other) if side > 0 else max(edge, other)
                figures[row, period, HIGH if side > 0 else LOW] = edge
            figures[row, period, EXPECTED] = expected

            if departs and not ongoing:
                begun, peak[2] = period, 0.0
            if not departs or period - begun < _TEACHING:
                learnt += 1
                rate = max(1.5 / (learnt + _FIRST_WORTH), 1 / max(_FEWEST_REMEMBERED, 7 * day))
                taught = min(abs(surprise), _MOST_TAUGHT * _deviation(fourths, 0, way))
                _learn_spread(averages, fourths, way * taught, rate)
                variance = burstiness + chance
                information += rate * (variance**-2 - information)
                excess += rate * (
                    (min(surprise**2, 9.0) * variance - chance) / variance**2 - excess
                )
                burstiness = max(1e-4, excess / information)
            if departs:
                ongoing, latest, calm, own[period] = way, period, 0, DEPARTING
                if abs(gap) > peak[2]:
                    peak[0], peak[1], peak[2] = value, nearest, abs(gap)
                remember(past, period, expected)
                patience = min(7 * day, begun - first) if has_been else 0
                if period - begun >= max(patience, day, 7):
                    for each in range(begun, period + 1):
                        remember(past, each, series[each])
                    first, ongoing, own[period], has_been = begun, 0.0, ENDURED, True
                    plain[LATEST], plain[LASTING] = value, np.nanmean(series[begun : period + 1])
                    drifts[:], averages[:] = 0, 0
                continue

            if not ongoing:
                own[period] = CALM
            elif _could_show(form, grain, burstiness, expected, peak):
                calm += 1
                if calm >= paces[RECOVERY]:
                    ongoing, own[period], averages[:] = 0.0, CALM, 0
            has_been |= value > 0
            log_grain += (math.log(grains[row, period]) - log_grain) / min(learnt, max(12, day))
            for place in range(GUESSES):
                error = abs(_gap(form, grain, value, guesses[place]))
                errors[place] += (error - errors[place]) / min(learnt, max(24, 7 * day))
                if place >= BY_DAYS and period - first >= day:
                    # Half of a lasting gap is made up for. All of it would let one busy day mislead.
                    drift = min(max(_gap(form, grain, value, plain[place]) / 2, -0.5), 1.0)
                    drifts[place] += (drift - drifts[place]) / max(12, 3 * day)
            plain[LATEST] += (value - plain[LATEST]) / max(1.7, reach)
            plain[LASTING] += (value - plain[LASTING]) / min(learnt, max(12, 2 * day))
