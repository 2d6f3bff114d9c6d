"""Going through a series period by period: expecting, judging, and learning from what was usual.

docs/design.md has the method.
"""

import math

import numpy as np

from .._types import Array, Floats, Integers
from . import burstiness as bursts
from . import rhythm
from .compile import inlined, kernel
from .surprise import COUNT, LEVEL, SHARE, chance_of, edge_of, gap_of, surprise_of

#: A period's status. A departure has `ENDURED` in the period in which it becomes the usual.
UNJUDGED, CALM, RECOVERING, DEPARTING, ENDURED = 0, 1, 2, 3, 4
#: The last axis of `figures`. The band's ends are given where it departs, and for the last period.
EXPECTED, LOW, HIGH, STRENGTH, FIGURES = 0, 1, 2, 3, 4
#: The places in `paces`, in periods: a day; how far a guess is smoothed; and the shortest recovery.
DAY, REACH, RECOVERY, PACES = 0, 1, 2, 3

# The places in a departure's `run`. Its way is 1 or -1, or 0 if there is none. Next are the sums over
# its periods so far; its mean value and expectation, and the mean gap of the periods that departed;
# and then the calm periods since the latest that did.
_WAY, _BEGUN, _LATEST, _VALUES, _USUALS, _PERIODS, _DEPARTURES = range(7)
_VALUE, _USUAL, _GAP, _CALM, _EVIDENCE, _RUN = range(7, 13)
# The least gaps that matter: at once, and if they last.
_LEAST, _LEAST_LASTING = math.log(1.25), math.log(1.1)
# A departure teaches how bursty its series is by its first periods alone.
_TEACHING = 3
# It is over once the log of the odds against it comes to this.
_ENOUGH_EVIDENCE = 10
_FEWEST_REMEMBERED = 672


@inlined
def _go_on(run: Floats, period: int, value: float, usual: float, gap: float, departs: bool) -> None:
    if not run[_WAY]:
        for place in range(_RUN):
            run[place] = 0
        run[_BEGUN] = period
    run[_VALUES] += value
    run[_USUALS] += usual
    run[_PERIODS] += 1
    if departs:
        run[_WAY], run[_LATEST], run[_CALM], run[_EVIDENCE] = 1 if gap > 0 else -1, period, 0, 0
        run[_VALUE], run[_USUAL] = run[_VALUES] / run[_PERIODS], run[_USUALS] / run[_PERIODS]
        run[_DEPARTURES] += 1
        run[_GAP] += (abs(gap) - run[_GAP]) / run[_DEPARTURES]


@inlined
def _had_it_lasted(
    run: Floats, form: int, grain: float, burstiness: float, expected: float
) -> float:
    """The size of the surprise that the departure would have caused in this period.

    So a night with no flights says nothing of whether they are back.
    """
    value, usual = run[_VALUE], run[_USUAL]
    if value < usual or form == LEVEL:
        return abs(surprise_of(form, grain, burstiness, expected * value / usual, expected))
    if form == SHARE:
        return abs(surprise_of(form, grain, burstiness, value, expected))
    return max(
        bursts.NOTABLE, surprise_of(form, grain, burstiness, expected + value - usual, expected)
    )


@inlined
def _has_recovered(run: Floats, surprise: float, otherwise: float, fewest: float) -> bool:
    """After one more calm period, by Page's test of the usual against the departure."""
    run[_EVIDENCE] = max(0.0, run[_EVIDENCE] + otherwise * (otherwise / 2 - surprise * run[_WAY]))
    run[_CALM] += 1
    return bool(run[_CALM] >= fewest and run[_EVIDENCE] >= _ENOUGH_EVIDENCE)


@inlined
def _lasting(
    run: Floats, spread: Floats, spans: Floats, limits: Floats, way: float
) -> tuple[float, float]:
    """The surprise and the gap that are a departure, given the periods before."""
    if way != run[_WAY]:
        return bursts.lasting_limit(spread, spans, limits, way), _LEAST_LASTING
    # The more that recovery has shown, the less should chance undo it.
    surprise = bursts.NOTABLE + run[_EVIDENCE] / 4
    return surprise, max(_LEAST_LASTING, min(math.log(2), run[_GAP] / 2))


@kernel
def judge_series(
    form: int,
    values: Floats,
    grains: Floats,
    lags: Integers,
    paces: Floats,
    lengths: Floats,
    limits: Floats,
    status: Array,
    figures: Array,
) -> None:
    """Fill in `status` and `figures` for each row of `values`, none from any later period.

    A value is NaN if it is not known. Its grain is negated if it is too rough to be judged. For each
    period, `limits` has the deviations that normal noise may reach over each of the `lengths`, and
    then those that a burst may.
    """
    count, day, reach = values.shape[1], paces[DAY], int(paces[REACH])
    past, ordered = np.zeros((rhythm.PAST_ROWS, count + 1)), np.empty(rhythm.DAYS)
    guesses, run = np.empty((rhythm.GUESSES, rhythm.GUESS_COLUMNS)), np.empty(_RUN)
    spread, spans = np.empty(bursts.SPREAD_PLACES), np.empty((len(lengths), bursts.SPAN_COLUMNS))
    episodes = np.empty(count, np.int64)
    for span in range(len(lengths)):
        spans[span, bursts.LENGTH] = lengths[span]
    for row in range(len(values)):
        series, own = values[row], status[row]
        guesses[:], run[:], episodes[:] = 0, 0, 0
        bursts.begin_spread(spread, spans)
        # The usual goes by the periods from `first`, and by the guesses from `best`.
        first, best, log_grain, has_been = -1, rhythm.LATEST, 0.0, False
        for period in range(count):
            value, grain = series[period], grains[row, period]
            if run[_WAY] and period - run[_LATEST] > max(day, paces[RECOVERY]):
                run[_WAY] = 0
            own[period] = RECOVERING if run[_WAY] else UNJUDGED
            rhythm.remember(past, period, math.nan if run[_WAY] and grain < 0 else value)
            if math.isnan(value):
                continue
            if first < 0:
                first, log_grain = period, math.log(abs(grain))
                rhythm.begin_levels(guesses, value, value)
            if period == first or grain < 0:
                if not run[_WAY]:
                    rhythm.follow_levels(guesses, value, day, reach)
                    has_been |= value > 0
                continue

            if best == rhythm.LATEST and period - first >= max(2 * day, 8):
                best = (
                    rhythm.LASTING
                )  # The latest level would follow an incident that sets in slowly.
                bursts.widen(spread, spans, rhythm.cost_of_patience(guesses))
            if form != LEVEL:  # What was learnt from coarse samples is no finer than they were.
                grain = max(grain, math.exp(log_grain) / 2)
            has_rhythm = rhythm.guess_by_rhythm(
                guesses, past, lags[period], first, period, reach, ordered
            )
            lowest = highest = expected = rhythm.expect(guesses, form, grain, best, max(3, day / 8))
            end = int(run[_BEGUN]) if run[_WAY] else period
            for by_weeks in range(2):
                some = lags[period, rhythm.DAYS :] if by_weeks else lags[period, : rhythm.DAYS]
                few = rhythm.WEEKS if by_weeks else 3
                seen = rhythm.precedent(series, episodes, some, first, end, few, ordered)
                if not math.isnan(seen):
                    lowest, highest = min(lowest, seen), max(highest, seen)

            nearest, burstiness = min(max(value, lowest), highest), spread[bursts.BURSTINESS]
            gap, chance = (
                gap_of(form, grain, value, nearest),
                chance_of(form, grain, value, nearest),
            )
            surprise, departs, sudden = gap / math.sqrt(burstiness + chance), False, 0.0
            way, usual_chance = 1.0 if gap > 0 else -1.0, chance_of(form, grain, expected, expected)
            # With no rhythm to go by, the level may have moved on while a departure lasted.
            is_blind = run[_WAY] != 0 and not has_rhythm and day > 1
            for side in (way, -way):
                sudden = bursts.sudden_limit(spread, spans, limits[period], usual_chance, side)
                lasting, least = _lasting(run, spread, spans, limits[period], side)
                floor = max(_LEAST, run[_GAP] / 2) if is_blind else 0.0
                if side == way and (way > 0 or form in (COUNT, LEVEL)):
                    departs = abs(surprise) > sudden and abs(gap) > _LEAST
                    departs |= lasting < min(sudden, abs(surprise)) and abs(gap) > least
                    departs &= abs(gap) > floor
                    figures[row, period, STRENGTH] = abs(surprise) / sudden
                if not departs and period < count - 1:
                    break
                start = highest if side > 0 else lowest
                edge = edge_of(form, grain, burstiness, start, side * sudden, max(_LEAST, floor))
                if lasting < sudden:
                    other = edge_of(
                        form, grain, burstiness, start, side * lasting, max(least, floor)
                    )
                    edge = min(edge, other) if side > 0 else max(edge, other)
                figures[row, period, HIGH if side > 0 else LOW] = edge
            figures[row, period, EXPECTED] = expected

            if departs or run[_WAY]:
                _go_on(run, period, value, expected, gap, departs)
            if departs:
                own[period], episodes[period] = DEPARTING, int(run[_BEGUN])
                rhythm.remember(past, period, expected if has_rhythm else math.nan)
            begun = int(run[_BEGUN])
            if not run[_WAY] or period - begun < _TEACHING or not (departs or is_blind):
                memory = max(_FEWEST_REMEMBERED, 28 * day)
                bursts.learn_spread(spread, spans, surprise, chance, memory)
            if departs:
                patience = min(7 * day, begun - first) if has_been else 0
                if period - begun >= max(patience, day, 7):
                    for each in range(begun, period + 1):
                        rhythm.remember(past, each, series[each])
                    rhythm.begin_levels(guesses, value, run[_VALUE])
                    bursts.forget_averages(spans)
                    first, run[_WAY], own[period], has_been = begun, 0, ENDURED, True
                continue

            if abs(surprise_of(form, grain, burstiness, value, expected)) > sudden:
                episodes[period] = period  # Only a precedent made it usual.
            if run[_WAY]:
                otherwise = _had_it_lasted(run, form, grain, burstiness, expected)
                if _has_recovered(run, 0.0 if is_blind else surprise, otherwise, paces[RECOVERY]):
                    run[_WAY] = 0
                    bursts.forget_averages(spans)
            own[period], has_been = RECOVERING if run[_WAY] else CALM, has_been or value > 0
            learnt = min(spread[bursts.LEARNT], max(12, day))
            log_grain += (math.log(grains[row, period]) - log_grain) / learnt
            rhythm.score_guesses(guesses, form, grain, value, day, has_rhythm)
            rhythm.follow_levels(guesses, value, day, 1 if is_blind else reach)
