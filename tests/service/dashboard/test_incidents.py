"""Five weeks of sampled requests with a history, and one bad hour among them."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.looking import (
    address_of,
    choose,
    drag,
    is_near,
    iso,
    narrow,
    numbers,
    readouts,
    ready,
    says,
    stamp,
    view,
)
from tests.support import HOUR, START

DAY = 24 * HOUR
END, INCIDENT = START + 35 * DAY, START + 20 * DAY + 14 * HOUR


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(START, END, 1_000_000))
    times = times[rng.random(len(times)) < 0.65 + 0.35 * np.sin((times / HOUR - 8) * np.pi / 12)]
    tenant = rng.choice(["big", "mid", "tiny"], len(times), p=[0.7, 0.25, 0.05])
    usual = pd.DataFrame({"t": times, "tenant": tenant, "latency": 180.0})
    usual["route"] = rng.choice(["/item", "/pay"], len(times))
    retries = {"t": INCIDENT + np.arange(600) * 6.0, "tenant": "mid", "route": "/pay"}
    frame = pd.concat([usual, pd.DataFrame(retries | {"latency": 9000.0})]).sort_values("t")
    frame["latency"] *= rng.lognormal(0, 0.2, len(frame))
    frame["bytes"] = np.where(frame.route == "/pay", 500, 9000) * rng.lognormal(0, 0.2, len(frame))
    return frame.round({"t": 3, "latency": 1, "bytes": 0})


@pytest.fixture(scope="module")
def requests(frame, tmp_path_factory):
    frame.to_parquet(path := tmp_path_factory.mktemp("requests") / "e.parquet")
    flags = (
        "--time t --by tenant --features log(latency),log(bytes) --keep route --size 2048 --max-k 8"
    )
    with address_of(path, f"{flags} --memory 48MB --history {path.parent / 'history'}") as address:
        assert list((path.parent / "history").rglob("*.parquet"))
        yield address


def between(frame, since, until):
    return frame[(frame.t >= since) & (frame.t < until)]


def total(page):
    says(page, "#timeline-note", "in the range")
    return page.inner_text("#timeline-note").partition(" event")[0]


def test_from_the_verdict_to_the_cause_and_its_events(page, requests, frame):
    page.goto(str(requests))
    says(page, "#verdict h2", f"Nothing was unusual in the hour to {stamp(END)}")
    assert page.locator("header :is(input, select):visible").count() == 1
    says(page, "#incidents", f"{stamp(INCIDENT)}, for 1 hour")
    page.click(f"#timeline .flag[data-view*='{iso(INCIDENT)}']")

    hour = between(frame, INCIDENT, INCIDENT + HOUR)
    guilty = hour[(hour.tenant == "mid") & (hour.route == "/pay")]
    assert total(page) == f"{len(hour):,}"
    cause = page.locator("#why .cause", has_text="mean latency")
    expect(cause.locator("b")).to_have_text(re.compile("^(?=.*route=/pay)(?=.*tenant=mid)"))
    before, after = cause.locator(".beside > span").all_inner_texts()
    assert (numbers(before)[0], numbers(after)[0]) == pytest.approx(
        (184, guilty.latency.mean()), 0.1
    )
    for tenant, own in hour.groupby("tenant"):
        says(page, f"#keys tr:has-text('{tenant}')", f"{len(own):,}")

    says(page, "#clusters", "high latency")
    assert "low latency" not in page.inner_text("#clusters")
    oddest = re.findall(r"latency=([\d.]+)", ready(page, "#oddest").inner_text())
    assert (len(oddest), min(map(float, oddest)) > 4000) == (8, True)

    cause.get_by_role("button", name="Narrow the page").click()
    for _ in range(2):
        assert is_near(total(page), len(guilty))
        expect(ready(page, "#keys").locator("tbody tr")).to_have_count(1)
        assert "/item" not in ready(page, "#clusters").inner_text()
        expect(ready(page, "#quantiles").locator(".legend")).to_have_text("tenant=mid")
        says(page, "#why .cause.open", "Show all events again")
        page.reload()
    page.go_back()
    expect(page.locator("[name=where]")).to_have_value("")
    assert total(page) == f"{len(hour):,}"


@pytest.mark.slow
def test_the_charts_are_true_of_every_period(page, requests, frame):
    page.goto(
        f"{requests}?since={iso(INCIDENT - 12 * HOUR)}&until={iso(INCIDENT + 12 * HOUR)}&every=1h"
    )
    says(page, "#timeline-legend", "Outside the usual")
    told, outside = readouts(page, "#timeline-chart"), []
    hours = dict(list(frame.groupby(frame.t // HOUR * HOUR)))
    starts = [start for start in hours if stamp(start) in told]
    for start in starts:
        own, count = told[stamp(start)], len(hours[start])
        low, high = numbers(own["Usually"])
        assert (own["Events"], high < 3 * low) == (f"{count:,}", True)
        outside += [start] * (not low <= count <= high)
    assert (len(starts) >= 72, outside) == (True, [INCIDENT])

    page.select_option("[name=q]", "0.9")
    ready(page, "#quantiles")
    told, are_near = readouts(page, "#quantiles-chart"), []
    for start in starts:
        for tenant, own in hours[start].groupby("tenant"):
            truth = np.quantile(own.latency, 0.9, method="inverted_cdf")
            text = told[stamp(start)][f"tenant={tenant}"]
            are_near.append(is_near(text, truth) or numbers(text) == [pytest.approx(truth, 1e-3)])
    assert np.mean(are_near) > 0.9
    assert numbers(told[stamp(INCIDENT)]["tenant=mid"])[0] > 9000


@pytest.mark.slow
def test_it_zooms_from_weeks_to_minutes_and_out_again(page, requests, frame):
    page.goto(str(requests))
    says(page, "#timeline-note", f"{len(frame):,} events, by 6h")
    drag(page, "#timeline", 20.1 / 35, 20.9 / 35)
    day = START + 20 * DAY
    assert view(page) == {"since": iso(day), "until": iso(day + DAY)}
    says(
        page,
        "#timeline-note",
        f"{len(between(frame, day, day + DAY)):,} events in the range, by 1h",
    )
    page.focus("#timeline-chart")
    for key in ("Home", *["ArrowRight"] * 38, "Enter"):
        page.keyboard.press(key)
    assert view(page) == {"since": iso(INCIDENT), "until": iso(INCIDENT + HOUR)}
    says(page, "#timeline-note", "by 5m")
    says(page, "#why", "route=/pay")
    drag(page, "#timeline", 0.505, 0.51)
    assert is_near(total(page), len(between(frame, INCIDENT + 1800, INCIDENT + 2100)))
    for _ in range(12):
        if view(page):
            page.get_by_role("button", name="Zoom out").click()
    assert view(page) == {}


@pytest.mark.slow
def test_ranges_that_end_early_or_overhang_the_stream(page, requests, frame):
    page.goto(str(requests))
    choose(page, "#range", last="1d", until=iso(INCIDENT + HOUR)[:16])
    assert total(page) == f"{len(between(frame, INCIDENT - 23 * HOUR, INCIDENT + HOUR)):,}"
    says(page, "#range summary", f"Last day to {stamp(INCIDENT + HOUR)}")
    choose(page, "#range", last="")
    assert total(page) == f"{len(between(frame, START, INCIDENT + HOUR)):,}"

    page.goto(f"{requests}?since={iso(END - 2 * HOUR)}&until={iso(END + 400 * DAY)}")
    assert total(page) == f"{len(between(frame, END - 2 * HOUR, END)):,}"
    says(page, "#timeline", "The range reaches past the stream")
    says(page, "#why", "Nothing was unusual.")
    page.goto(f"{requests}?since={iso(END + DAY)}")
    assert "There are no events in this range" in ready(page, "#timeline", "empty").inner_text()
    assert "Nothing was compared" in ready(page, "#why", "empty").inner_text()
    ready(page, "#clusters", "empty")


@pytest.mark.slow
def test_a_refusal_is_told_in_the_pages_words_and_leaves_no_old_answer(page, requests):
    page.goto(f"{requests}?last=3h")
    says(page, "#why", "Nothing was unusual.")
    narrow(page, "colour == 'red'")
    assert "The filter needs the field 'colour'" in ready(page, "#timeline", "refused").inner_text()
    for panel in ("#why", "#keys", "#quantiles", "#clusters"):
        assert ready(page, panel, "refused").inner_text().endswith("for the reason above.")
    assert not re.search("--[a-z]|Nothing was unusual\\.", page.inner_text("main"))


@pytest.mark.slow
def test_a_link_to_an_incident_that_is_no_longer_found(page, requests):
    page.goto(f"{requests}?incident=0123abcd&since={iso(INCIDENT)}&until={iso(INCIDENT + HOUR)}")
    says(page, "#why", "no longer shows the incident of this link")
    says(page, "#why", "route=/pay")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.slow
def test_a_phone_has_the_answer_first_and_nothing_cut_off(page, requests, scheme):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{requests}?since={iso(INCIDENT)}&until={iso(INCIDENT + HOUR)}")
    for panel in ("#verdict", "#why", "#clusters"):
        ready(page, panel)
    verdict, chart = (page.locator(each).bounding_box() for each in ("#verdict", "#timeline-chart"))
    assert (verdict["y"] < 110, chart["y"] + chart["height"] < 800) == (True, True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    shade = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (numbers(shade)[0] < 60) == (scheme == "dark")
