"""Periods, and the same time on other days."""

import numpy as np
import pandas as pd
import pytest

from streamcore.questions.usual.periods import DAY, HOUR, MINUTE, Calendar
from streamcore.records.periods import Step

PARIS = "Europe/Paris"


def at(text):
    return pd.Timestamp(text, tz=PARIS).value // 1000


def test_earlier_days_and_weeks_go_by_the_local_clocks():
    calendar = Calendar(Step(HOUR, zone=PARIS))
    number = calendar.number(at("2024-10-28 09:00"))
    periods = calendar.periods(number - 400, number + 1)
    days = [27, 26, 25, 24, 23, 22, 21, 21, 14]
    assert periods.starts[periods.lags[-1, :9]].tolist() == [at(f"2024-10-{d} 09:00") for d in days]
    assert periods.lags[-1, 9:].tolist() == [-1] * 3


@pytest.mark.parametrize(
    ("since", "until", "earlier"),
    [
        ("2024-10-28 09:17", "2024-10-28 10:17", "2024-10-28 08:17"),
        ("2024-10-28 09:00", "2024-10-28 16:00", "2024-10-28 01:00"),
        ("2024-10-27 00:00", "2024-10-28 00:00", "2024-10-26 00:00"),
        ("2024-10-29 00:00", "2024-11-01 00:00", "2024-10-22 00:00"),
    ],
)
def test_any_range_is_one_period_of_a_calendar(since, until, earlier):
    calendar = Calendar.through(at(since), at(until), PARIS)
    number = calendar.number(at(since))
    periods = calendar.periods(number - 1, number + 1)
    assert (*periods.starts, periods.ends[1]) == (at(earlier), at(since), at(until))


def test_amounts_are_spread_by_the_time_that_each_period_has_of_them(rng):
    periods = Calendar(Step(HOUR), offset=7 * MINUTE, length=40 * MINUTE).periods(3, 20)
    firsts, groups = rng.integers(DAY, size=200), rng.integers(3, size=200)
    lasts, amounts = firsts + rng.integers(5 * HOUR, size=200), rng.integers(1, 99, 200) * 1.0
    shared = np.minimum(lasts[:, None] + 1, periods.ends) - np.maximum(
        firsts[:, None], periods.starts
    )
    parts = np.maximum(0, shared) * (amounts / (lasts + 1 - firsts))[:, None]
    expected = [parts[groups == group].sum(axis=0) for group in range(3)]
    assert periods.spread(groups, firsts, lasts, amounts, 3) == pytest.approx(np.array(expected))
