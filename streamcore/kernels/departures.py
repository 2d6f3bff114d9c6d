"""Going through a series period by period: expecting, judging, and learning from what was usual.

docs/design.md has the method.
"""

import math

import numpy as np

from .._types import Array, Floats, Integers
from . import burstiness as bursts
from . import rhythm, runs
from .compile import inlined, kernel
from .surprise import COUNT, LEVEL, chance_of, edge_of, gap_of, surprise_of

#: A period's status. A departure has `ENDURED` in the period in which it becomes the usual.
UNJUDGED, CALM, RECOVERING, DEPARTING, ENDURED = 0, 1, 2, 3, 4
#: The last axis of `figures`. The band's ends are given where it departs, and from `banded` on.
EXPECTED, LOW, HIGH, STRENGTH, FIGURES = 0, 1, 2, 3, 4
#: The places in `paces`, in periods: a day; how far a guess is smoothed; and the shortest recovery.
DAY, REACH, RECOVERY, PACES = 0, 1, 2, 3

# A departure teaches how bursty its series is by its first periods alone.
_TEACHING = 3
_FEWEST_REMEMBERED = 672
# Until more is known, a series strays by so much: in a part of a day, and in whole days.
_FIRST_STRAYS = 0.3, 0.15
# In days: a departure that lasts this long may be a weekend.
_MOST_OF_A_DAY = 0.3


@inlined
def _bars(
    spread: Floats, run: Floats, limits: Floats, chance: float, way: float, is_blind: bool
) -> tuple[float, float, float, float]:
    """The surprise and the gap that are a departure at once; and those that are, after the last periods.

    A departure `is_blind` if it has no rhythm to go by, so that the level may have moved on under it.
    """
    sudden, floor = bursts.sudden_limit(spread, limits, chance, way), 0.0
    lasting, least = bursts.lasting_limit(spread, limits, way), runs.LEAST_LASTING
    if way == run[runs.WAY]:
        lasting, least = runs.to_go_on(run)
    if is_blind:
        floor = max(runs.LEAST, run[runs.GAP] / 2)
    return (
        sudden,
        max(runs.LEAST, floor),
        lasting if lasting < sudden else math.inf,
        max(least, floor),
    )


@inlined
def _end_of_band(
    form: int, grain: float, burstiness: float, usual: float, way: float, bars: tuple[float, ...]
) -> float:
    sudden = edge_of(form, grain, burstiness, usual, way * bars[0], bars[1])
    if bars[2] == math.inf:
        return sudden
    lasting = edge_of(form, grain, burstiness, usual, way * bars[2], bars[3])
    return min(sudden, lasting) if way > 0 else max(sudden, lasting)


@inlined
def _make_usual(past: Floats, values: Floats, first: int, last: int, has_risen: bool) -> None:
    """A departure's own values, but for those of an outage during a rise, or the other way about."""
    for period in range(first, last + 1):
        value, before = values[period], past[rhythm.VALUES, period]
        is_contrary = 2 * value + 4 < before if has_risen else value > 2 * before + 4
        rhythm.remember(past, period, math.nan if is_contrary else value)


@kernel
def judge_series(
    form: int,
    values: Floats,
    grains: Floats,
    lags: Integers,
    paces: Floats,
    lengths: Floats,
    limits: Floats,
    banded: int,
    status: Array,
    figures: Array,
) -> None:
    """Fill in `status` and `figures` for each row of `values`, none from any later period.

    A value is NaN if it is not known. Its grain is negated if it is too rough to be judged. For each
    period, `limits` has the deviations that normal noise may reach over each of the `lengths`, and
    then those that a burst may.
    """
    count, day, reach = values.shape[1], paces[DAY], int(paces[REACH])
    past, episodes = np.zeros((rhythm.PAST_ROWS, count + 1)), np.empty(count, np.int64)
    guesses, ordered = np.empty((rhythm.GUESSES, rhythm.GUESS_COLUMNS)), np.empty(rhythm.DAYS)
    # What is learnt while a series strays counts only once it is back, so no limit runs ahead of it.
    spread, learnt = (
        np.empty((len(lengths) + 1, bursts.COLUMNS)),
        np.empty((len(lengths) + 1, bursts.COLUMNS)),
    )
    run, memory = np.empty(runs.PLACES), max(_FEWEST_REMEMBERED, 28 * day)
    for row in range(len(values)):
        series, own = values[row], status[row]
        guesses[:], run[:], episodes[:] = 0, 0, 0
        bursts.begin_spread(spread, lengths, _FIRST_STRAYS[int(day <= 1)] ** 2)
        bursts.adopt(learnt, spread, True)
        # The usual goes by the periods from `first`, and by the guesses from `best`.
        first, best, adopted, log_grain, has_been = -1, rhythm.LATEST, 0, 0.0, False
        for period in range(count):
            value, grain = series[period], grains[row, period]
            if period - run[runs.LATEST] > max(day, paces[RECOVERY]):
                run[runs.WAY] = 0
            own[period] = RECOVERING if run[runs.WAY] else UNJUDGED
            rhythm.remember(past, period, math.nan if run[runs.WAY] and grain < 0 else value)
            if math.isnan(value):
                continue
            if first < 0:
                first, log_grain = period, math.log(abs(grain))
                rhythm.begin_levels(guesses, value, value)
            if period == first or grain < 0:
                if not run[runs.WAY]:
                    rhythm.follow_levels(guesses, value, day, reach)
                    has_been |= value > 0
                continue

            # Expect.
            if best == rhythm.LATEST and period - first >= max(2 * day, 8):
                best = (
                    rhythm.LASTING
                )  # The latest level would follow an incident that sets in slowly.
                bursts.widen(learnt, rhythm.cost_of_patience(guesses))
                bursts.adopt(spread, learnt, True)
            if form != LEVEL:  # What was learnt from coarse samples is little finer than they were.
                grain = max(grain, math.exp(log_grain) / (8 if form == COUNT else 2))
            has_rhythm = rhythm.guess_by_rhythm(
                guesses, past, lags[period], first, period, reach, ordered
            )
            expected = rhythm.expect(guesses, form, grain, best, max(3, day / 8))
            end = int(run[runs.BEGUN]) if run[runs.WAY] else period
            lowest, highest = rhythm.with_precedents(
                expected, series, episodes, lags[period], first, end, ordered
            )

            # Judge.
            nearest, burstiness = min(max(value, lowest), highest), spread[-1, bursts.BURSTINESS]
            gap, chance = (
                gap_of(form, grain, value, nearest),
                chance_of(form, grain, value, nearest),
            )
            surprise, way = gap / math.sqrt(burstiness + chance), 1.0 if gap > 0 else -1.0
            usual_chance = chance_of(form, grain, expected, expected)
            is_blind = run[runs.WAY] != 0 and not has_rhythm and day > 1
            sudden, least, lasting, least_lasting = _bars(
                spread, run, limits[period], usual_chance, way, is_blind
            )
            departs = abs(surprise) > sudden and abs(gap) > least
            departs |= abs(surprise) > lasting and abs(gap) > least_lasting
            departs &= way > 0 or form in (COUNT, LEVEL)
            figures[row, period, EXPECTED], figures[row, period, STRENGTH] = (
                expected,
                abs(surprise) / sudden,
            )
            if departs or period >= banded:
                for place, side, usual in ((LOW, -1.0, lowest), (HIGH, 1.0, highest)):
                    bars = _bars(spread, run, limits[period], usual_chance, side, is_blind)
                    figures[row, period, place] = _end_of_band(
                        form, grain, burstiness, usual, side, bars
                    )

            # Learn.
            if departs or run[runs.WAY]:
                runs.go_on(run, period, value, expected, gap, departs)
            begun = int(run[runs.BEGUN])
            if not run[runs.WAY] or period - begun < _TEACHING or not (departs or is_blind):
                bursts.learn_spread(learnt, gap, chance, memory)
                bursts.adopt(spread, learnt, False)
                is_due = best == rhythm.LATEST or period - adopted > max(day, 3)
                if is_due or not (run[runs.WAY] or bursts.is_straying(spread)):
                    bursts.adopt(spread, learnt, True)
                    adopted = period
            was_running = run[runs.WAY] != 0
            if departs:
                own[period], episodes[period] = DEPARTING, begun
                if period + 1 - begun >= _MOST_OF_A_DAY * day:
                    episodes[begun if episodes[begun] > 0 else period : period + 1] = -begun
                rhythm.remember(past, period, expected if has_rhythm else math.nan)
                if period - begun >= max(min(7 * day, begun - first) if has_been else 0, day, 7):
                    _make_usual(past, series, begun, period, run[runs.VALUE] > run[runs.USUAL])
                    rhythm.begin_levels(guesses, value, run[runs.VALUE])
                    first, run[runs.WAY], own[period], has_been = begun, 0, ENDURED, True
            else:
                if was_running:
                    otherwise = runs.had_it_lasted(run, form, grain, burstiness, expected)
                    if runs.has_recovered(
                        run, surprise * (not is_blind), otherwise, paces[RECOVERY]
                    ):
                        run[runs.WAY] = 0
                if abs(surprise_of(form, grain, burstiness, value, expected)) > sudden:
                    episodes[period] = period  # Only a precedent made it usual.
                own[period], has_been = RECOVERING if run[runs.WAY] else CALM, has_been or value > 0
                if form == LEVEL:  # One wild event must not become the usual of its hour.
                    reach_of_level = math.exp(2.5 * math.sqrt(burstiness + math.exp(log_grain)))
                    value = min(max(value, lowest / reach_of_level), highest * reach_of_level)
                    rhythm.remember(past, period, value)
                pace = min(learnt[-1, bursts.LEARNT], max(12, day))
                log_grain += (math.log(grains[row, period]) - log_grain) / pace
                rhythm.score_guesses(guesses, form, grain, value, day, has_rhythm)
                if best != rhythm.LATEST:  # One burst must not drag a mean along.
                    value = min(
                        value,
                        (highest + grain) * math.exp(3 * math.sqrt(burstiness + usual_chance)),
                    )
                rhythm.follow_levels(guesses, value, day, 1 if is_blind else reach)
            if was_running and not run[runs.WAY]:
                bursts.forget_averages(spread)
                bursts.forget_averages(learnt)
