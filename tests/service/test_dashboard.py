"""Investigating on the dashboard, in headless Chromium."""

import contextlib
import re
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.serving import served
from tests.support import HOUR, START, blobs, ok, traffic

MARKUP = "<img src=x onerror=alert(1)>"
INCIDENT = START + 10 * HOUR
WORDS = np.array([a + b + c for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvwxyz"])


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def view(page):
    return dict(parse_qsl(urlsplit(page.url).query))


@pytest.fixture(scope="module")
def frame():
    burst = pd.DataFrame(blobs(300) / 20 + 200, columns=["x", "y"])
    burst = burst.assign(t=INCIDENT + np.arange(300) * 12.0, tenant="tiny", status=504)
    return pd.concat([traffic(), burst]).sort_values("t")


@contextlib.contextmanager
def address_of(source, flags):
    ok("ingest", source, "--state", state := source.with_name("s.sc"), *flags.split())
    with served("--state", state) as client:
        yield client.base_url


@pytest.fixture(scope="module")
def requests(frame, tmp_path_factory):
    """A sampled stream with keys, and an incident in one old hour."""
    frame.to_parquet(path := tmp_path_factory.mktemp("requests") / "e.parquet")
    with address_of(path, "--time t --by tenant --keep status --size 512 --max-k 8") as address:
        yield address


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """3,000 patterns over a day, the last of which is new."""
    rng = np.random.default_rng(0)
    kinds = [" ".join(rng.choice(WORDS, 12)) for _ in range(2999)]
    lines = [f"{iso(START + 7 * n)} INFO {kinds[n % 2999]} took {n} ms" for n in range(12_000)]
    lines += [f"{iso(START + 84_000 + n)} ERROR disk {n} is full {MARKUP}" for n in range(9)]
    (path := tmp_path_factory.mktemp("log") / "a.log").write_text("\n".join(lines) + "\n")
    with address_of(path, "--layout auto --max-k 4") as address:
        yield address


def drag(page, chart, start, end):
    box = page.locator(f"{chart} .u-over").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 40, steps=4)
    page.mouse.up()


def test_from_the_timeline_to_the_events_that_did_it(page, requests, frame):
    page.goto(f"{requests}?k=5")
    expect(page.locator("#timeline-note")).to_contain_text("by 1h, UTC")
    drag(page, "#timeline", 10.2 / 48, 10.8 / 48)
    hour = frame[(frame.t >= INCIDENT) & (frame.t < INCIDENT + HOUR)]
    expect(page.locator("#timeline-note")).to_contain_text(f". {len(hour):,} in the range")
    assert view(page) == {"k": "5", "since": iso(INCIDENT), "until": iso(INCIDENT + HOUR)}
    first = page.locator("#keys tbody tr").first
    expect(first).to_contain_text(
        re.compile(f"tenant=tiny{(hour.tenant == 'tiny').sum()}(grew|appeared)")
    )
    expect(page.locator("#keys .badge")).to_have_count(1)
    page.locator("#changes li", has_text="appeared").get_by_role("button").click()
    for _ in range(2):
        expect(page.locator("#detail")).to_contain_text(
            re.compile("appeared.*everyone.*status504.*tenanttiny", re.DOTALL)
        )
        expect(page.locator("#examples li")).to_have_count(6)
        page.reload()
    first.get_by_role("button").click()
    expect(page.locator("#timeline-note")).to_contain_text(
        f". {(hour.tenant == 'tiny').sum()} in the range"
    )
    page.fill("[name=where]", "status == 504")
    page.press("[name=where]", "Enter")
    expect(page.locator("#oddest")).not_to_contain_text("status=200")
    page.go_back()
    expect(page.locator("[name=where]")).to_have_value("")


def test_a_cluster_opens_from_its_row_its_centre_and_its_bar(page, requests):
    page.goto(f"{requests}?k=5")
    expect(page.locator("#oddest tbody").first).to_contain_text(re.compile("high [xy].*status=504"))
    expect(page.locator("#clusters .estimate").first).to_contain_text(re.compile("~.* ±"))
    # The highest id is at the top of each stack.
    top = max(
        page.eval_on_selector_all("#clusters tbody", "all => all.map(row => +row.dataset.id)")
    )
    for target in (
        f"#clusters tbody[data-id='{top}'] .example",
        f".centre[data-id='{top}']",
        "#weights .u-over",
    ):
        box = page.locator(target).bounding_box()
        page.click(
            target,
            position={"x": box["width"] * 10.5 / 48, "y": 3} if "weights" in target else None,
        )
        expect(page.locator("#detail-title")).to_contain_text(f"Cluster {top}")
        page.keyboard.press("Escape")
        expect(page.locator("#detail")).to_be_hidden()


def test_the_keyboard_sets_a_range(page, requests):
    page.goto(f"{requests}?k=5")
    expect(page.locator("#clusters tbody")).to_have_count(5)
    for key in ("Tab", "Home", "ArrowRight", "Shift+ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#timeline .readout")).to_contain_text(
        f"{iso(START + 2 * HOUR)[11:19]} UTC"
    )
    page.keyboard.press("Enter")
    assert (view(page)["since"], view(page)["until"]) == (iso(START + HOUR), iso(START + 3 * HOUR))
    expect(page.locator("#caption")).to_contain_text("in range")


def test_the_keyboard_comes_back_to_what_opened_a_cluster(page, requests):
    page.goto(f"{requests}?k=5&since={iso(INCIDENT)}&until={iso(INCIDENT + HOUR)}")
    change = page.locator("#changes li", has_text="appeared").get_by_role("button")
    same = f"[data-view='{change.get_attribute('data-view')}']"
    for panel in ("#changes button", "#clusters button", "#centres g"):
        (opener := page.locator(panel + same)).focus()
        page.keyboard.press("Enter")
        expect(page.locator("#detail")).to_be_focused()
        page.keyboard.press("Escape")
        expect(opener).to_be_focused()


@pytest.mark.parametrize(("spelling", "period"), [("2h", "5m"), ("2 hours", "5m"), ("1h30m", "1m")])
def test_any_spelling_of_a_duration_gets_many_bars(page, requests, spelling, period):
    page.goto(f"{requests}?k=2&last={spelling}")
    expect(page.locator("#weights-note")).to_have_text(f"by {period}, UTC")
    expect(page.locator("#health")).to_contain_text(
        f"{iso(START + 47 * HOUR)[:13].replace('T', ' ')}:59"
    )


def test_changes_that_fail_once_are_asked_for_again(page, requests):
    page.route(
        "**/v1/changes*", lambda route: route.fulfill(status=503, json={"detail": "busy"}), times=1
    )
    page.goto(f"{requests}?k=4&last=3h")
    expect(page.locator("#changes")).to_contain_text("busy")
    expect(page.locator("#changes")).to_have_text("Nothing changed.")


def test_thousands_of_patterns(page, log):
    page.goto(f"{log}?k=2&sort=new")
    expect(page.locator("#patterns-note")).to_have_text("3,000")
    expect(page.locator("#patterns .sparkline")).to_have_count(50)
    expect(page.locator("#patterns tbody:has(.badge)")).to_have_text(
        re.compile("^9new.*disk <\\*> is full")
    )
    page.click("#more button")
    expect(page.locator("#patterns tbody")).to_have_count(250)
    page.fill("#search", "FULL disk")
    expect(page.locator("#patterns-note")).to_contain_text("1 found; searched the ")
    page.click("#patterns td.template")
    expect(page.locator("#examples li")).to_have_count(6)
    expect(page.locator("#detail")).to_contain_text(
        re.compile(f"ERROR.*9 events.*{re.escape(MARKUP)}", re.DOTALL)
    )
    page.fill("[name=last]", "1h")
    page.press("[name=last]", "Enter")
    expect(page.locator("#changes")).to_contain_text("New pattern appeared: 0 to 9")
    assert (page.locator("img").count(), view(page)["search"]) == (0, "FULL disk")


def test_it_is_readable_on_a_phone(page, log):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{log}?k=2")
    for table in ("#patterns", "#clusters"):
        row = page.locator(f"{table} tbody").first
        assert row.locator("td.words").first.bounding_box()["width"] > 300
        assert row.bounding_box()["height"] < 250
    assert page.evaluate("document.documentElement.scrollWidth") == 390
