"""What a series would usually be in a period, from its earlier periods."""

import math

from .._types import Floats, Integers
from .compile import inlined
from .surprise import gap_of, offset_of

#: The columns of a period's `lags`: the same time on so many earlier days, and then weeks.
DAYS, WEEKS = 7, 5
#: The rows of `guesses`: the latest level, the lasting level, and then by days and by weeks, each
#: sharp and smooth.
LATEST, LASTING, BY_DAYS, BY_WEEKS, GUESSES = 0, 1, 2, 4, 6
#: Its columns: the guess as the past gives it and after its drift, that drift, its mean error, and
#: the number of periods that the error is of.
PLAIN, GUESS, DRIFT, ERROR, TRIED, GUESS_COLUMNS = 0, 1, 2, 3, 4, 5
#: The rows of a series' `past`: its usual values, and the running sum and count of the known ones.
VALUES, SUMS, KNOWN, PAST_ROWS = 0, 1, 2, 3
# Until there are more days than this, whatever they held is allowed for.
_FEW_DAYS = 3


@inlined
def remember(past: Floats, period: int, value: float) -> None:
    """`value` is NaN if it is not known."""
    is_known = not math.isnan(value)
    past[VALUES, period] = value
    past[SUMS, period + 1] = past[SUMS, period] + (value if is_known else 0.0)
    past[KNOWN, period + 1] = past[KNOWN, period] + is_known


@inlined
def begin_levels(guesses: Floats, latest: float, lasting: float) -> None:
    guesses[LATEST, PLAIN], guesses[LASTING, PLAIN] = latest, lasting
    for row in range(GUESSES):
        guesses[row, DRIFT] = 0


@inlined
def _insert(ordered: Floats, count: int, value: float) -> int:
    """Keep the first `count` in order. Gives the new count."""
    place = count
    while place > 0 and ordered[place - 1] > value:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = value
    return count + 1


@inlined
def _seasonal(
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
            count = _insert(ordered, count, value)
    trimmed, total = (count > 2) + (count > 6), 0.0
    for place in range(trimmed, count - trimmed):
        total += ordered[place]
    return total / (count - 2 * trimmed) if count else math.nan


@inlined
def guess_by_rhythm(
    guesses: Floats,
    past: Floats,
    lags: Integers,
    first: int,
    period: int,
    reach: int,
    ordered: Floats,
) -> bool:
    """Whether there was an earlier day or week to go by. If not, they are the latest level."""
    is_known = False
    for smooth in range(2):
        guess = guesses[LATEST, PLAIN]
        for row in (BY_DAYS, BY_WEEKS):
            own = lags[:DAYS] if row == BY_DAYS else lags[DAYS:]
            found = _seasonal(past, own, first, period, reach * smooth, ordered)
            if not math.isnan(found):
                guess, is_known = found, True
            guesses[row + smooth, PLAIN] = guess
    return is_known


@inlined
def expect(guesses: Floats, form: int, grain: float, first: int, trial: float) -> float:
    """A blend of the guesses from `first` on, in which those that have erred least count for most.

    A rhythm has a say once it has been tried in `trial` periods.
    """
    offset, least = offset_of(form, grain), math.inf
    stop = GUESSES if guesses[BY_DAYS, TRIED] >= trial else BY_DAYS
    for row in range(GUESSES):
        guess = (guesses[row, PLAIN] + offset) * (1 + guesses[row, DRIFT]) - offset
        guesses[row, GUESS] = max(0.0, guess)
        least = min(least, guesses[row, ERROR]) if first <= row < stop else least
    total = weights = 0.0
    for row in range(first, stop):
        weight = ((least + 1e-9) / (guesses[row, ERROR] + 1e-9)) ** 4
        total, weights = total + weight * guesses[row, GUESS], weights + weight
    return total / weights


@inlined
def _precedent(
    values: Floats, episodes: Integers, lags: Integers, first: int, end: int, ordered: Floats
) -> float:
    """The median of what came at the `lags` from `first` to `end`, or NaN if that is no precedent.

    `episodes` are 0 for the periods that were as guessed. They are equal within one departure, and
    negative if it took up most of a day. What departed twice is a habit, such as a nightly job. So is
    a weekend, though it has come only once; but last week's outage is not.
    """
    known = odd = latest = 0
    for lag in lags:
        if first <= lag < end and not math.isnan(values[lag]):
            known, odd, latest = known + 1, odd + (0 != episodes[lag] != latest), episodes[lag]
    is_habit, is_by_days, count = odd > 1 and 2 * odd > known, len(lags) == DAYS, 0
    if is_by_days and known > _FEW_DAYS and not is_habit:
        return math.nan
    for lag in lags:
        is_allowed = first <= lag < end and (is_by_days or is_habit or episodes[lag] <= 0)
        if is_allowed and not math.isnan(values[lag]):
            count = _insert(ordered, count, values[lag])
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else math.nan


@inlined
def with_precedents(
    expected: float,
    values: Floats,
    episodes: Integers,
    lags: Integers,
    first: int,
    end: int,
    ordered: Floats,
) -> tuple[float, float]:
    """The least and the most that would be no surprise at all."""
    lowest = highest = expected
    for own in (lags[:DAYS], lags[DAYS:]):
        seen = _precedent(values, episodes, own, first, end, ordered)
        if not math.isnan(seen):
            lowest, highest = min(lowest, seen), max(highest, seen)
    return lowest, highest


@inlined
def follow_levels(guesses: Floats, value: float, day: float, reach: int) -> None:
    lasting = min(guesses[LASTING, TRIED] + 2, max(12, 2 * day))
    guesses[LATEST, PLAIN] += (value - guesses[LATEST, PLAIN]) / max(1.7, reach)
    guesses[LASTING, PLAIN] += (value - guesses[LASTING, PLAIN]) / lasting


@inlined
def score_guesses(
    guesses: Floats, form: int, grain: float, value: float, day: float, has_rhythm: bool
) -> None:
    for row in range(GUESSES if has_rhythm else BY_DAYS):
        guesses[row, TRIED] += 1
        error = abs(gap_of(form, grain, value, guesses[row, GUESS]))
        guesses[row, ERROR] += (error - guesses[row, ERROR]) / min(
            guesses[row, TRIED], max(24, 7 * day)
        )
        if row >= BY_DAYS:
            # Half of a lasting gap is made up for. All of it would let one busy day mislead.
            drift = min(max(gap_of(form, grain, value, guesses[row, PLAIN]) / 2, -0.5), 1.0)
            guesses[row, DRIFT] += (drift - guesses[row, DRIFT]) / max(12, 3 * day)


@inlined
def cost_of_patience(guesses: Floats) -> float:
    """The variance that a guess gains without the latest level, if it is worth telling."""
    error, latest = guesses[LASTING, ERROR], guesses[LATEST, ERROR]
    for row in range(BY_DAYS, GUESSES if guesses[BY_DAYS, TRIED] else 0):
        error = min(error, guesses[row, ERROR])
    return float(2 * (error**2 - latest**2)) if error > 1.1 * latest else 0.0
