"""The dashboard, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.serving import served
from tests.support import blobs, skip_without
from tools.browser import launch

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            yield launch(playwright)
        except Error:
            skip_without(False, "Chromium")


@pytest.fixture
def page(browser):
    page, faults, hosts = browser.new_page(), [], set()
    page.on("pageerror", faults.append)
    page.on("request", lambda request: hosts.add(request.url.split("/")[2].partition(":")[0]))
    yield page
    page.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})


def test_it_is_live_and_keeps_its_state_in_the_url(page):
    def post(points, start):
        events = [
            {"x": x, "y": y, "z": x - y, "t": start + i, "note": MARKUP}
            for i, (x, y) in enumerate(points.tolist())
        ]
        client.post("/v1/events", json=events).raise_for_status()

    def colours():
        return page.eval_on_selector_all(
            ".centre",
            "all => all.map(g => g.dataset.id + g.firstChild.getAttribute('fill')).sort()",
        )

    with served("--time", "t", "--keep", "note") as client:
        post(blobs(400), 0)
        page.goto(f"{client.base_url}?k=4")
        expect(page.locator("#clusters tbody")).to_have_count(4)
        expect(page.locator("#clusters")).to_contain_text(MARKUP)
        before = colours()
        post(blobs(400, 1) / 20, 400)
        expect(page.locator("#caption")).to_contain_text("800 events")
        assert (
            colours(),
            page.locator("img").count(),
            page.locator("#timeline rect").count() > 9,
        ) == (before, 0, True)
        for name, value in (("k", "2"), ("last", "400s")):
            page.fill(f"[name={name}]", value)
            page.press(f"[name={name}]", "Tab")
        page.reload()
        expect(page.locator("#clusters tbody")).to_have_count(2)
        expect(page.locator("#changes")).to_contain_text("vanished")
    expect(page.locator("#status")).to_have_text("unreachable")


def test_text_a_token_and_a_failed_source(page):
    Path("token").write_text("open-sesame")
    Path("a.log").write_text("took 5 ms\ntook 9 ms\ndisk <b>full</b>\n")
    Path("b.log").write_bytes(b"good line\nbad \xff\n")
    with served(
        "a.log", "b.log", "--token-file", "token", "--on-error", "fail", "--no-follow"
    ) as client:
        page.goto(str(client.base_url))
        page.fill("[name=token]", "open-sesame")
        page.click("#login button")
        expect(page.locator("#clusters")).to_contain_text("took <*>")
        expect(page.locator("#problems")).to_contain_text("b.log:2")
        expect(page.locator("#status")).to_have_text("failed")
