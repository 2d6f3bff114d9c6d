"""A sampled log of 400 patterns on the dashboard. Near its end come 37 new errors."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.looking import MARKUP, address_of, iso, ready, says, view
from tests.support import HOUR, START

WORDS = np.array([a + b + c for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvwxyz"])
TRACE = "Unhandled exception\n" + "\n".join(
    f"  at shop.Layer.call(Layer.java:{n})" for n in range(90)
)
USERS = ["ann", "ann", "ann", "bob", "bob", "cy", "dee", "eli", "fay", "gus"]
COUNT = 43_200


@pytest.fixture(scope="module")
def records():
    rng = np.random.default_rng(0)
    kinds = [" ".join(rng.choice(WORDS, 8)) for _ in range(434)]

    def said(n):
        if n >= COUNT - 3700 and n % 100 == 1:
            return "ERROR", f"{kinds[397 + n // 100 % 37]} {MARKUP}"
        if n % 5000 == 3:
            return "ERROR", TRACE
        if n % 2:
            return "INFO", f"{kinds[n // 2 % 397]} {n}"
        route = "orders" if n % 4 else "cart"
        return "INFO", f"GET /api/{route} user={rng.choice(USERS)} took {n % 100 + 1} ms"

    return [
        {"time": iso(START + 4 * n), "level": level, "host": f"web-{n % 3}", "message": message}
        for n, (level, message) in enumerate(map(said, range(COUNT)))
    ]


@pytest.fixture(scope="module")
def log(records, tmp_path_factory):
    (path := tmp_path_factory.mktemp("log") / "a.jsonl").write_text(
        "".join(f"{json.dumps(record)}\n" for record in records)
    )
    with address_of(path, "--layout auto --max-k 4 --size 512") as address:
        yield address


def search(page, text):
    page.fill("[name=search]", text)
    page.press("[name=search]", "Enter")


@pytest.mark.slow
def test_new_errors_show_at_once_and_a_search_says_what_it_covered(page, log):
    page.goto(str(log))
    expect(page.locator("#fresh tbody tr")).to_have_text([re.compile("^newERROR.*<img")] * 37)
    says(page, "#verdict", "37 that the log never had before")
    says(page, "#patterns-note", "437 patterns")
    page.click("#patterns .more button")
    expect(page.locator("#patterns tbody tr")).to_have_count(250)
    for text, found in (
        ("user=bob", "2 patterns"),
        ("/api/orders", "1 pattern"),
        ("level=ERROR", "38 patterns"),
    ):
        search(page, text)
        says(page, "#patterns-note", f"{found} found; searched the templates and keys of 437")
    search(page, "zebra")
    assert (
        "Nothing was found for “zebra”. The server searched"
        in ready(page, "#patterns", "empty").inner_text()
    )
    assert page.locator("img").count() == 0


def test_a_pattern_shows_its_slots_and_whole_lines(page, log, records):
    page.goto(str(log))
    page.click("#patterns tr:has-text('/api/orders')")
    own = [record for record in records if "/api/orders" in record["message"]]
    says(page, "#drawer-lead", f"{len(own):,} lines")
    users = Counter(re.search(r"user=(\w+)", record["message"])[1] for record in own)
    for name, counts in (("user", users), ("host", Counter(record["host"] for record in own))):
        rows = page.locator(f".slot:has(b:has-text('{name}')) tr").all_inner_texts()
        assert dict(map(str.split, rows)) == {
            value: f"{count:,}" for value, count in counts.most_common(6)
        }
    says(page, ".slot:has-text('took')", "p50 51 ms")
    expect(page.locator("#drawer .event")).to_have_text(
        [re.compile(r"^time=.*host=web-\d.*GET")] * 6
    )
    assert "(missing)" not in page.inner_text("#drawer")

    search(page, "Unhandled")
    page.click("#patterns tbody td.words:has-text('Unhandled')", position={"x": 5, "y": 5})
    expect(page.locator("#drawer .event > code").first).to_have_text(TRACE)
    link = f"{log}?pattern={view(page)['pattern']}"
    page.goto(f"{link}&since={iso(START + HOUR)}&until={iso(START + 2 * HOUR)}")
    says(page, "#drawer", "This pattern has no lines in this range")
    page.goto(f"{log}?pattern=0123456789ab")
    assert "This pattern is gone" in ready(page, "#drawer", "empty").inner_text()


@pytest.mark.slow
def test_a_line_that_may_be_from_outside_the_range_is_labelled(page, log):
    def without_examples(route):
        answer = route.fetch().json()
        answer["patterns"][0]["examples"] = []
        route.fulfill(json=answer)

    page.route(re.compile("v1/patterns.*examples"), without_examples)
    page.goto(f"{log}?last=1h")
    page.click("#patterns tr:has-text('/api/cart')")
    says(page, "#drawer", re.compile("may be from outside the range.*GET /api/cart", re.DOTALL))


@pytest.mark.slow
def test_closing_a_pattern_on_a_phone_keeps_the_place(page, log):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(str(log))
    for panel in ("#verdict", "#timeline", "#why", "#fresh", "#patterns"):
        ready(page, panel)
    expect(page.locator("[data-state=loading]")).to_have_count(0)
    (row := page.locator("#patterns tbody tr").nth(30)).scroll_into_view_if_needed()
    place = row.bounding_box()
    row.click()
    assert ready(page, "#drawer").bounding_box() == {"x": 0, "y": 0, "width": 390, "height": 800}
    page.click("#close")
    assert (row.bounding_box(), page.evaluate("document.documentElement.scrollWidth")) == (
        place,
        390,
    )
