"""Summaries and links at the edges of what the dashboard is asked to show."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.looking import address_of, readouts, ready, says
from tests.support import HOUR, START


def settled(page):
    expect(page.locator("#verdict")).to_have_attribute("data-state", re.compile("ready|empty"))
    expect(page.locator("[data-state=loading]:visible")).to_have_count(0)
    return page.inner_text("body")


@pytest.mark.slow
def test_years_of_events_and_links_that_were_typed_by_hand(page, tmp_path):
    days = np.arange(2200)
    columns = {"t": START - 24 * HOUR * days[::-1], "x": days % 7, "None": days % 10}
    pd.DataFrame(columns).to_csv("e.csv", index=False)
    with address_of(
        tmp_path / "e.csv", "--time t --features x --by None --resolution 1d"
    ) as address:
        page.goto(str(address))
        says(page, "#timeline-note", "2,200 events, by 1mo")
        ready(page, "#quantiles")
        page.locator("#keys button").first.click()
        says(page, "#timeline-note", "220 events")
        for link in ("last_events=100", "every=Month", "every=auto"):
            page.goto(f"{address}?{link}")
            ready(page, "#timeline")
            assert "NaN" not in settled(page)
        for link in ("since=2023-02-30", "last_events=abc", "last=-2d&until=2023-04-01"):
            page.goto(f"{address}?{link}")
            ready(page, "#timeline", "refused")
            assert "NaN" not in settled(page)
        page.goto(f"{address}?last=999999999d&until=2023-04-01")
        settled(page)
        page.goto(f"{address}?where=x>1000&last=30d")
        ready(page, "#why", "empty")


@pytest.mark.slow
def test_a_day_that_the_chart_cuts_is_no_drop_and_a_short_day_is_short(page, tmp_path):
    times = pd.date_range("2024-02-01", "2024-04-01", freq="15min", tz="UTC")
    pd.DataFrame({"t": times, "x": np.arange(len(times)) % 5}).to_csv("e.csv", index=False)
    with address_of(tmp_path / "e.csv", "--time t --features x --tz America/New_York") as address:
        page.goto(f"{address}?every=1d&since=2024-03-11T04:00Z&until=2024-03-12T04:00Z")
        says(page, "#timeline-legend", "The usual")
        assert "Outside the usual" not in page.inner_text("#timeline-legend")
        assert readouts(page, "#timeline-chart")["2024-03-10 05:00"]["Events"] == "92"
        page.focus("#timeline-chart")
        for key in ("Home", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        says(page, "#timeline-note", "92 events in the range")


@pytest.mark.slow
def test_words_are_named_by_their_medoids(page, tmp_path):
    words = [f"{word}{n % 9}" for n in range(60) for word in ("apple", "watermelon")]
    pd.DataFrame({"s": words}).to_csv("e.csv", index=False)
    with address_of(tmp_path / "e.csv", "--text s --metric levenshtein") as address:
        page.goto(f"{address}?k=2")
        says(page, "#clusters", "apple")
        says(page, "#clusters", "watermelon")
        shown = page.evaluate(
            "import('./dashboard/format.js').then(({ estimate }) => [estimate(2.4, [1, 3.8]), estimate(104.4, [90, 118.2])])"
        )
        assert shown == ["~2.4 ±1.4", "~104 ±15"]
