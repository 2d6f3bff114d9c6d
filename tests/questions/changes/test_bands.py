"""The band of the usual."""

import numpy as np
import pandas as pd
import pytest

from streamcore.errors import UsageError
from streamcore.questions.changes.bands import bands_report
from tests.support import HOUR, START, summary_of_frame

DAYS = 16
SURGE = 14 * 24 + 9


@pytest.fixture(scope="module")
def hourly():
    rates = 300 + 200 * np.sin(np.arange(24 * DAYS) * np.pi / 12)
    return np.random.default_rng(0).poisson(rates * np.where(np.arange(len(rates)) == SURGE, 3, 1))


@pytest.fixture(scope="module")
def summary(hourly):
    rng = np.random.default_rng(1)
    times = START + HOUR * np.sort(np.arange(len(hourly)).repeat(hourly) + rng.random(hourly.sum()))
    x, y = rng.normal(size=(2, len(times)))
    return summary_of_frame(pd.DataFrame({"t": times, "x": x, "y": y}))


def test_it_follows_the_rhythm_and_leaves_out_only_the_surge(summary, hourly):
    usual = bands_report(summary._state)["usual"]
    hours = [(int(pd.Timestamp(each["start"]).timestamp()) - START) // HOUR for each in usual]
    low, high = np.array([each["band"] for each in usual]).T
    assert hours == list(range(3, len(hourly)))
    assert np.compress((hourly[3:] < low) | (hourly[3:] > high), hours).tolist() == [SURGE]
    assert np.median((high / low)[-240:]) < 2
    assert low[-24:].max() > high[-24:].min()


def test_it_is_the_band_of_the_incident_whatever_the_range(summary):
    since = START + SURGE * HOUR
    (incident,) = summary.incidents()
    total = summary.changes(since=since, until=since + HOUR).to_dict()["total"]
    for last in (1, 30):
        first = bands_report(summary._state, since=since, until=since + last * HOUR)["usual"][0]
        assert (first["start"], first["band"]) == (incident["since"], total["before_interval"])


def test_what_it_cannot_say(summary):
    state = summary._state
    assert bands_report(state, until=START + 2 * HOUR) == {
        "usual": [],
        "warnings": ["the summary is too short to know the usual of these periods"],
    }
    for options, words in (
        ({"every": "30d"}, "a week"),
        ({"every": "1s"}, "10,000"),
        ({"last_events": 9}, "whole"),
    ):
        with pytest.raises(UsageError, match=words):
            bands_report(state, **options)
