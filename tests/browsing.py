"""Headless Chromium, and pages that may neither fail nor reach out."""

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support import skip_without
from tools.browser import launch

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            yield launch(playwright)
        except Error:
            skip_without(False, "Chromium")


@pytest.fixture
def page(browser):
    page, faults, hosts = browser.new_page(timezone_id="Asia/Kolkata"), [], set()
    page.on("pageerror", faults.append)
    page.on(
        "console",
        lambda message: "Content Security" in message.text and faults.append(message.text),
    )
    page.on("request", lambda request: hosts.add(request.url.split("/")[2].partition(":")[0]))
    yield page
    page.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})
