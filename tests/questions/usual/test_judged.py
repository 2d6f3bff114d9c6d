"""How one series is judged, from its counts alone."""

import numpy as np
import pytest

from streamcore.kernels import departures as kernel
from streamcore.kernels.surprise import COUNT
from streamcore.questions.usual.judged import Judged
from streamcore.questions.usual.periods import HOUR, MINUTE, Calendar
from streamcore.questions.usual.series import Amounts, Series
from streamcore.records.periods import Step


def judged(counts, length=HOUR, false_alarms=0.5):
    counts = np.atleast_2d(counts).astype(float)
    amounts = Amounts(counts, np.ones(counts.shape), np.zeros(counts.shape))
    series = Series("total", COUNT, amounts, len(counts) / 3, None)
    return Judged.of(series, Calendar(Step(length)).periods(0, counts.shape[1]), false_alarms, 1)


def runs(counts, **options):
    """Each departure's first period, and the one after its last."""
    status = judged(counts, **options).status[0]
    unsettled = np.flatnonzero(status > kernel.CALM)
    parts = np.split(unsettled, np.flatnonzero(np.diff(unsettled) > 1) + 1)
    return [(p[0], p[status[p] >= kernel.DEPARTING][-1] + 1) for p in parts if len(p)]


def daily(days, level=1000, a_day=24):
    return level * np.exp(np.sin(2 * np.pi * np.arange(days * a_day) / a_day))


def test_no_period_is_judged_by_a_later_one(rng):
    counts = rng.poisson(daily(20) * np.exp(0.5 * rng.standard_t(2, 480).clip(-9, 9)))
    whole = judged(counts)
    assert (whole.status >= kernel.DEPARTING).any()
    for stop in (2, 30, 49, 200, 479):
        part = judged(counts[:stop])
        assert part.status.tolist() == whole.status[:, :stop].tolist()
        assert (part.figures[..., 0] == whole.figures[:, :stop, 0]).all()


def test_a_value_departs_exactly_when_it_is_outside_its_band(rng):
    counts = rng.poisson(daily(12, 30) * np.exp(0.2 * rng.normal(size=288))) * 1.0
    counts[200:204] *= 5
    for stop in (3, 20, 100, 202, 205, 288):
        _, low, high, _ = judged(counts[:stop]).figures[0, -1]
        tries = np.tile(counts[:stop], (4, 1))
        tries[:, -1] = 0.98 * low, 1.02 * low, 0.98 * high, 1.02 * high
        departs = judged(tries).status[:, -1] >= kernel.DEPARTING
        assert departs.tolist() == [low > 0, False, False, True], stop


@pytest.mark.parametrize("burstiness", [0, 0.3])
@pytest.mark.parametrize("tolerated", [0.1, 0.5, 3])
def test_false_alarms_stay_within_the_setting(rng, burstiness, tolerated):
    counts = rng.poisson(daily(35, 200) * np.exp(burstiness * rng.normal(size=(40, 840))))
    unsettled = judged(counts, false_alarms=tolerated).status > kernel.CALM
    weekly = (np.diff(unsettled.astype(int)) == 1).sum() / 40 / 5
    assert (tolerated / 20 if burstiness else 0) <= weekly <= tolerated


def test_a_burst_is_judged_by_the_series_own(rng):
    steady, bursty = (
        rng.poisson(daily(14) * np.exp(s * rng.normal(size=336))) for s in (0.03, 0.5)
    )
    steady[300] = bursty[300] = 2 * daily(14)[300]
    assert (runs(steady), [run for run in runs(bursty) if run[0] == 300]) == ([(300, 301)], [])


@pytest.mark.parametrize("start", [6, 30, 100, 400])
def test_an_outage_is_one_departure_and_has_no_echo(rng, start):
    rates = daily(35)
    rates[start : start + 3] = 1
    assert runs(rng.poisson(rates)) == [(start, start + 3)]


def test_the_hours_of_a_departure_do_not_become_the_usual(rng):
    rates = daily(30)
    rates[240:340] /= 3
    rates[400:403] /= 3
    assert runs(rng.poisson(rates)) == [(240, 340), (400, 403)]


@pytest.mark.parametrize("length", [HOUR, 10 * MINUTE])
def test_last_weeks_outage_does_not_excuse_this_weeks(rng, length):
    an_hour = HOUR // length
    rates, outages = daily(12, 500, 24 * an_hour), [(82, 86), (250, 254)]
    for start, end in outages:
        rates[start * an_hour : end * an_hour] = 0
    found = runs(rng.poisson(rates), length=length)
    assert [(start / an_hour, end / an_hour) for start, end in found] == outages


def test_an_outage_within_a_lasting_rise_does_not_become_usual_with_it(rng):
    rates = daily(40)
    rates[300:] *= 3
    rates[370:376] = 0
    assert runs(rng.poisson(rates)) == [(300, 469)]


def test_a_new_level_becomes_the_usual_after_a_week(rng):
    rates = daily(40)
    rates[300:] *= 2
    rates[600] /= 2
    counts = rng.poisson(rates)
    assert runs(counts) == [(300, 469), (600, 601)]
    assert judged(counts).status[0, 468] == kernel.ENDURED


def test_only_the_first_weekend_departs(rng):
    rates = daily(42) * np.where(np.arange(1008) // 24 % 7 >= 5, 0.3, 1)
    rates[4 * 168 + 34] *= 0.3
    assert runs(rng.poisson(rates)) == [(120, 168), (706, 707)]


def test_a_new_nightly_job_is_learnt(rng):
    rates = daily(40)
    rates[20 * 24 + 2 :: 24] *= 4
    assert len(runs(rng.poisson(rates))) == 4


def test_growth_is_no_departure_but_a_slow_leak_is(rng):
    assert runs(rng.poisson(daily(40) * 1.02 ** (np.arange(960) / 24))) == []
    rates = daily(16)
    rates[336:] *= 1.02 ** np.arange(48)
    ((start, _),) = runs(rng.poisson(rates))
    assert 336 < start < 350


@pytest.mark.parametrize("length", [HOUR, MINUTE])
def test_a_small_departure_shows_if_it_lasts(rng, length):
    an_hour = HOUR // length
    rates = daily(10, 600, 24 * an_hour)
    rates[200 * an_hour : 212 * an_hour] *= 0.84
    found = runs(rng.poisson(rates), length=length)
    starts = [start / an_hour for start, _ in found if start >= 72 * an_hour]
    assert 200 <= starts[0] <= starts[-1] < 212


def test_an_empty_night_is_no_recovery(rng):
    rates = np.where(np.arange(480) % 24 >= 16, 0, 60.0)
    rates[392:415] = 0
    assert runs(rng.poisson(rates))[1:] == [(392, 415)]
