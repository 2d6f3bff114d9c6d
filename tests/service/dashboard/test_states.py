"""The dashboard while the stream runs, and while things go wrong."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.looking import MARKUP, choose, numbers, ready, says
from tests.serving import served
from tests.shard_support import run_shards
from tests.support import ROOT, blobs, http_server, traffic


def post(client, points, start=0):
    events = [
        {"x": x, "y": y, "t": start + i, "note": MARKUP} for i, (x, y) in enumerate(points.tolist())
    ]
    client.post("/v1/events", json=events).raise_for_status()


def weights(page):
    return [numbers(each)[0] for each in page.locator("#clusters td:last-child").all_inner_texts()]


@pytest.mark.slow
def test_loading_stale_and_unreachable_are_each_their_own_state(page):
    with served("--time", "t", "--keep", "note") as client:
        post(client, blobs(400))
        post(client, blobs(400, 1) / 20, 400)
        page.goto(f"{client.base_url}?k=4&last=400s&changes=all")
        says(page, "#why", "vanished")
        says(page, "#oddest", MARKUP)
        assert page.locator("img").count() == 0

        waiting = []
        page.route("**/v1/changes*last=*", lambda route: waiting.append(route), times=1)
        choose(page, "#range", last="100s")
        assert ready(page, "#why", "loading").inner_text().split() == ["This", "range", "Loading…"]
        while not waiting:
            page.wait_for_timeout(50)
        waiting[0].fulfill(status=503, json={"detail": "the queue is full"})
        says(page, "#why", "will be asked again. The queue is full.")
        says(page, "#why", re.compile("Nothing (changed|was unusual)"))

        for panel in ("#verdict", "#timeline", "#clusters"):
            ready(page, panel)
        client.process.send_signal(signal.SIGSTOP)
        expect(page.locator("#status")).to_have_text("Stale")
        assert "The server does not answer" in ready(page, "#clusters", "stale").inner_text()
        says(page, "#verdict h2", "It is not known")
        choose(page, "#range", last="400s")
        assert "Nothing" not in ready(page, "#why", "unreachable").inner_text()
        client.process.send_signal(signal.SIGCONT)
        says(page, "#why", "vanished")
        expect(page.locator("#problems")).to_be_empty()
    expect(page.locator("#status")).to_have_text("Unreachable")


@pytest.mark.slow
def test_a_selection_and_a_pause_hold_the_page_at_one_moment_and_say_so(page):
    def posted(start):
        post(client, blobs(400, start), start)
        with page.expect_response(
            lambda r: "v1/info" in r.url and r.json()["events"] == start + 400
        ):
            pass
        page.wait_for_timeout(3000)  # Longer than an answer rests.

    with served("--time", "t", "--features", "x,y") as client:
        post(client, blobs(400))
        page.goto(f"{client.base_url}?k=4")
        ready(page, "#clusters").locator("td.words").first.select_text()
        selected = page.evaluate("getSelection().toString()")
        expect(page.locator("#status")).to_have_text("Paused while text is selected")
        posted(400)
        assert (page.evaluate("getSelection().toString()"), sum(weights(page))) == (selected, 400)
        page.evaluate("getSelection().removeAllRanges()")
        says(page, "#timeline-note", "800 events")

        page.click("#pause")
        expect(page.locator("#status")).to_have_text("Paused")
        posted(800)
        choose(page, "#options", k="2")
        ready(page, "#clusters").locator("tbody tr").first.click()
        says(page, "#drawer-lead", f"{weights(page)[0]:.0f} events")
        assert sum(weights(page)) == 800
        says(page, "#timeline-note", "800 events")

        for _ in range(3):
            client.post("/v1/moments").raise_for_status()
        choose(page, "#options", k="3")
        says(page, "main", "no longer holds the moment at which you paused")
        page.click("#pause")
        says(page, "#timeline-note", "1,200 events")


@pytest.mark.slow
def test_the_empty_page_suits_the_server_and_a_refused_token_clears_the_data(page):
    Path("token").write_text("open-sesame")
    with served("--token-file", "token", "--features", "latency", "--time", "at") as client:
        page.goto(str(client.base_url))
        expect(page.locator("#problems")).to_have_text("This server needs its token.")
        for token in ("wrong", "“open-sesame”", "open-sesame"):
            page.fill("[name=token]", token)
            page.click("#login button")
            if token != "open-sesame":
                says(page, "#problems", "That token was refused")
        says(page, "#empty", "No events yet")
        environment = {"STREAMCORE_TOKEN": "open-sesame", "PATH": os.environ["PATH"]}
        subprocess.run(["sh", "-c", page.inner_text("#empty pre")], env=environment, check=True)
        says(page, "#timeline-note", "1 event,")
        ready(page, "#clusters")
        assert not re.search(r"\b1 (events|clusters)|--[a-z]", page.inner_text("body"))

    Path("token").write_text("another")
    with served("--token-file", "token", "--port", client.base_url.port):
        says(page, "#problems", "That token was refused")
        assert "latency" not in page.locator("body").text_content().lower()


@pytest.mark.slow
def test_rejected_records_open_on_their_causes_and_samples(page):
    lines = ['{"x": 1, "y": 2}'] * 200 + [f'{{"x": "{MARKUP}", "y": 7, "key": "hunter2"}}'] * 12
    Path("e.jsonl").write_text("\n".join([*lines, *['{"x": 1, "key": "hunter2", '] * 8, ""]))
    with served("e.jsonl", "--features", "x,y", "--no-follow") as client:
        page.goto(str(client.base_url))
        page.get_by_role("button", name="20 rejected").click()
        told = r"12 records.*e\.jsonl:212: x is not a number.*y=7.*8 records.*e\.jsonl:220"
        says(page, "#drawer", re.compile(told, re.DOTALL | re.IGNORECASE))
        assert ("hunter2" in page.content(), page.locator("img").count()) == (False, 0)


@pytest.mark.slow
def test_a_missing_source_a_failed_one_and_a_proxys_prefix(page):
    def proxy(request):
        if not request.path.startswith("/team/logs/"):
            strays.append(request.path)
            return 404, b""
        address = f"{client.base_url}{request.path[11:]}"
        response = httpx.get(address, headers=dict(request.headers), timeout=120, trust_env=False)
        return response.status_code, response.content, response.headers

    strays = []
    with served("a.log", "--on-error", "fail") as client, http_server(proxy) as url:
        page.goto(f"{url}/team/logs/?last=2d")
        expect(page.locator("#status")).to_have_text("Waiting")
        says(page, "#problems", "a.log")
        assert "curl" not in page.inner_text("#empty")
        Path("a.log").write_text("took 5 ms\ntook 9 ms\ndisk <b>full</b>\nready\n")
        says(page, "main", "Last needs the events' times")
        assert "--" not in page.inner_text("main")
        page.click("#range summary")
        page.get_by_role("button", name="Whole stream").click()
        says(page, "#patterns", "disk <b>full")
        with Path("a.log").open("ab") as file:
            file.write(b"bad \xff\ngood line\n")
        says(page, "#problems", "Reading has stopped. a.log:5")
        expect(page.locator("#status")).to_have_text("Source failed")
        expect(page.locator("#verdict")).not_to_have_class(re.compile("good"))
    assert strays == []


@pytest.mark.slow
def test_a_shard_that_is_missing_is_named(page):
    frame = traffic(4000).assign(t=lambda each: each.t + time.time() - each.t.max())
    for number in range(8):
        frame[number::8].to_csv(f"part-{number}.csv", index=False)
    run_shards(2, "part-*.csv", "--time", "t", "--features", "x,y", numbers=[0])
    with served("--state", "shards") as client:
        page.goto(str(client.base_url))
        expect(page.locator("#status")).to_have_text("Shard behind")
        says(page, "#problems", "shard 1/2 is missing")
        says(page, "#timeline-note", "at least")
        says(page, "#verdict h2", "It is not known")
        run_shards(2, "part-*.csv", numbers=[1])
        says(page, "#timeline-note", "4,000 events")
        expect(page.locator("#problems")).to_be_empty()
        expect(page.locator("#verdict")).to_have_class("card good")


@pytest.mark.slow
def test_a_kafka_source_through_a_brokers_outage(page, topic, real_cluster):
    now = time.time()
    topic.create().send([{"x": n % 2, "t": now - 100 + n} for n in range(100)])
    with served(topic.url, "--time", "t") as client:
        page.goto(f"{client.base_url}?k=2")
        says(page, "#timeline-note", "100 events")
        real_cluster.broker.stop()
        try:
            says(page, "#problems", re.compile("cannot reach Kafka", re.IGNORECASE))
            expect(page.locator("#status")).to_have_text("Waiting")
            says(page, "#verdict", "nothing is known of the time since")
            page.click("#status")
            says(page, "#drawer", re.compile("cannot reach Kafka.*Sources.*kafka://", re.I | re.S))
            expect(page.locator("#clusters tbody tr")).to_have_count(2)
        finally:
            real_cluster.broker.start()
        topic.send([{"x": 1, "t": now}] * 50)
        says(page, "#timeline-note", "150 events")
        expect(page.locator("#status")).to_have_text("Live")
        expect(page.locator("#problems")).to_be_empty()


@pytest.mark.slow
def test_the_live_demo_opens_on_its_incident(page):
    environment = os.environ | {"HTTP_PORT": "0"}
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["sh", ROOT / "examples/live.sh"], env=environment, **options) as demo:
        try:
            page.goto(
                next(url[0] for line in demo.stderr if (url := re.search(r"http://\S+", line)))
            )
            told = re.compile("An incident has been open.*route=/search tenant=globex")
            expect(page.locator("#verdict")).to_contain_text(told, timeout=180_000)
            says(page, "#incidents", "route=/checkout tenant=initech")
            says(page, "#timeline-legend", "The usual")
        finally:
            os.killpg(demo.pid, signal.SIGTERM)
