"""The dashboard while the stream runs, and while things go wrong."""

import re
import signal
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.serving import served
from tests.support import blobs, http_server

MARKUP = "<img src=x onerror=alert(1)>"


def post(client, points, start=0):
    events = [
        {"x": x, "y": y, "t": start + i, "note": MARKUP} for i, (x, y) in enumerate(points.tolist())
    ]
    client.post("/v1/events", json=events).raise_for_status()


@pytest.mark.slow
def test_from_no_events_to_a_live_stream_and_a_stopped_server(page):
    def colours():
        return page.eval_on_selector_all(
            ".centre",
            "all => all.map(g => g.dataset.id + g.firstChild.getAttribute('fill')).sort()",
        )

    with served("--time", "t", "--keep", "note") as client:
        page.goto(f"{client.base_url}?k=4")
        expect(page.locator("#empty")).to_contain_text(f"curl {client.base_url}v1/events")
        expect(page.locator("#status")).to_have_text("idle")
        expect(page.locator("#problems")).to_be_empty()
        post(client, blobs(400))
        expect(page.locator("#clusters")).to_contain_text(MARKUP)
        expect(page.locator("#health")).to_contain_text("1970-01-01 00:06:39 UTC")

        before = colours()
        page.locator("#clusters .example td").first.select_text()
        selected = page.evaluate("getSelection().toString()")
        post(client, blobs(400, 1) / 20, 400)
        expect(page.locator("#caption")).to_contain_text("800 events")
        assert (page.evaluate("getSelection().toString()"), MARKUP in selected) == (selected, True)
        page.evaluate("getSelection().removeAllRanges()")
        expect(page.locator("#clusters tbody").first).to_contain_text(re.compile(r"6\d\.\d%"))
        assert (colours(), page.locator("img").count()) == (before, 0)

        client.process.send_signal(signal.SIGSTOP)
        page.fill("[name=last]", "400s")
        page.press("[name=last]", "Tab")
        expect(page.locator("#status")).to_have_text("stale", timeout=15_000)
        expect(page.locator("main")).to_have_class("stale")
        client.process.send_signal(signal.SIGCONT)
        expect(page.locator("#status")).to_have_text("idle")
        expect(page.locator("#changes")).to_contain_text("vanished")
    expect(page.locator("#status")).to_have_text("unreachable")


@pytest.mark.slow
def test_tokens_a_failed_source_and_a_proxys_prefix(page):
    Path("token").write_text("open-sesame")
    Path("a.log").write_text("took 5 ms\ntook 9 ms\ndisk <b>full</b>\n")
    Path("b.log").write_bytes(b"good line\nbad \xff\n")

    def proxy(request):
        if not request.path.startswith("/team/logs/"):
            strays.append(request.path)
            return 404, b""
        response = httpx.get(
            f"{client.base_url}{request.path[11:]}",
            headers={n: v.encode("latin-1") for n, v in request.headers.items()},
            timeout=120,
            trust_env=False,
        )
        return response.status_code, response.content, response.headers

    strays = []
    with (
        served(
            "a.log", "b.log", "--token-file", "token", "--on-error", "fail", "--no-follow"
        ) as client,
        http_server(proxy) as url,
    ):
        page.goto(f"{url}/team/logs/?last=2d")
        expect(page.locator("#problems")).to_have_text("This server needs its token.")
        for token in ("wrong", "“open-sesame”", "open-sesame"):
            page.fill("[name=token]", token)
            page.click("#login button")
            if token != "open-sesame":
                expect(page.locator("#problems")).to_contain_text("refused")
                page.reload()
                expect(page.locator("#problems")).to_contain_text("refused")
        expect(page.locator("#problems")).to_contain_text("needs the events' times")
        page.fill("[name=last]", "")
        page.press("[name=last]", "Tab")
        expect(page.locator("#clusters")).to_contain_text("took <*>")
        expect(page.locator("#patterns")).to_contain_text("disk <b>full")
        expect(page.locator("#changes")).to_contain_text("Choose a range")
        expect(page.locator("[name=last]")).to_be_hidden()
        expect(page.locator("#problems")).to_have_text(re.compile("^b.log:2[^;]*$"))
        expect(page.locator("#status")).to_have_text("failed")
    assert (strays, page.url) == ([], f"{url}/team/logs/?")


@pytest.mark.slow
def test_a_kafka_source_through_a_brokers_outage(page, topic, real_cluster):
    topic.create().send([{"x": n % 2} for n in range(100)])
    with served(topic.url) as client:
        page.goto(f"{client.base_url}?k=2")
        expect(page.locator("#caption")).to_contain_text("100 events")
        real_cluster.broker.stop()
        try:
            expect(page.locator("#problems")).to_contain_text("cannot reach Kafka")
            expect(page.locator("#status")).to_have_text("waiting")
            expect(page.locator("#clusters tbody")).to_have_count(2)
        finally:
            real_cluster.broker.start()
        topic.send([{"x": 1}] * 50)
        expect(page.locator("#caption")).to_contain_text("150 events")
        expect(page.locator("#status")).to_have_text("reading")
        expect(page.locator("#problems")).to_be_empty()
