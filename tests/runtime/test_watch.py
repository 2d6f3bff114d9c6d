"""`watch` and its targets."""

import json
import os
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

import numpy as np
import pytest

from streamcore.runtime import ReadOptions, targets, watching
from streamcore.runtime.delivery import Delivery
from streamcore.store.watch_record import Memory
from tests.questions.patterns.test_patterns import words
from tests.support import (  # fmt: skip
    PLACES,
    START,
    blobs,
    eventually,
    http_server,
    ok,
    refused,
    run,
    running,
    stopped,
    summary_of,
)

WATCH = "watch", "s.sc", "--last", "10m", "--against", "previous"
NASTY = '<!channel> {{ .Labels }} "quoted" \\ @here'


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def add(summary, minute, points, minutes=10):
    summary.add(
        points, times=START + 60 * (minute + minutes * np.arange(len(points)) / len(points))
    )
    summary.save("s.sc")
    return summary


def incident():
    summary = add(summary_of([]), 0, blobs(1000, places=PLACES[:2]))
    add(summary, 10, np.vstack([blobs(1000, 1, PLACES[:2]), blobs(100, places=PLACES[3:])]))
    return add(summary, 20, blobs(200, 2, PLACES[:2]), 2)


def log_incident():
    summary = add(summary_of([], metric="tokens"), 0, ["request 7 served", "cache 1 hit"] * 300)
    add(summary, 10, ["request 7 served"] * 900 + [NASTY] + ["cache 1 hit"] * 310)
    return add(summary, 20, ["request 7 served"] * 100, 2)


def alerts(path="alerts.jsonl"):
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [json.loads(line) for line in lines]


@contextmanager
def webhook(*statuses):
    """It gives these answers, None being to hang, and then 200."""
    received, replies, ended = [], list(statuses), threading.Event()

    def respond(request):
        received.append((request.path, request.headers, json.loads(request.body)))
        if (status := replies.pop(0) if replies else 200) is None:
            ended.wait(30)
        return status or 500, b""

    with http_server(respond) as url:
        try:
            yield f"{url.replace('//', '//ada:hunter2@')}/hook/s3cret", received
        finally:
            ended.set()


def test_each_change_is_sent_once_when_its_range_has_closed():
    summary = incident()
    for _ in range(2):
        ok(*WATCH, "--once", "-o", "alerts.jsonl")
    (first,) = alerts()
    assert (first["change"], first["after"], first["since"][11:16]) == ("appeared", 100, "00:10")
    assert (round(first["example"]["c0"] / 10), "c0=" in first["description"]) == (2, True)
    add(summary, 22, blobs(850, 3, PLACES[:2]), 8.5)
    ok(*WATCH, "--once", "-o", "alerts.jsonl")
    assert len(alerts()) == 1
    add(summary, 30.5, blobs(100, 4, PLACES[:2]), 1)
    ok(*WATCH, "--once", "-o", "alerts.jsonl")
    assert [(each["change"], each["id"]) for each in alerts()[1:]] == [("vanished", first["id"])]


def test_a_log_is_watched_by_its_patterns():
    log_incident()
    ok(*WATCH, "--once", "-o", "alerts.jsonl")
    found = [(each["change"], each["example"], each["before"], each["after"]) for each in alerts()]
    assert found == [("grew", "request 7 served", 300, 900), ("appeared", NASTY, 0, 1)]
    ok(*WATCH, "--once", "-o", "new.jsonl", "--on", "appeared")
    assert len(alerts("new.jsonl")) == 1


def test_a_failed_delivery_is_retried_and_its_secret_never_shown(monkeypatch):
    log_incident()
    monkeypatch.setattr(targets, "_TIMEOUT", 0.5)
    with webhook(None, 503, 302) as (url, received):
        outcomes = [run(*WATCH, "--once", "-o", url, "--on", "appeared") for _ in range(5)]
    assert [outcome.code for outcome in outcomes] == [1, 1, 1, 0, 0]
    assert len({headers["Idempotency-Key"] for _, headers, _ in received}) == 1 < len(received) == 4
    path, headers, body = received[-1]
    assert (path, headers["Authorization"]) == ("/hook/s3cret", "Basic YWRhOmh1bnRlcjI=")
    assert (body["example"], "<" in body["text"], "@here" in body["text"]) == (NASTY, False, False)
    told = "".join(o.err for o in outcomes) + "".join(
        p.read_text() for p in Path().glob("*.watch-*")
    )
    assert ("answered 503" in told, "s3cret" in told, "hunter2" in told) == (True, False, False)


@pytest.mark.slow
def test_a_running_watch_retries_and_reports_silence_once():
    summary = incident()
    with webhook(500) as (url, received):
        flags = "-o", "env:HOOK", "--silence", "3s"
        with running(*WATCH, *flags, env=os.environ | {"HOOK": url}) as process:
            eventually(lambda: len(received) == 3)
            time.sleep(1)
            assert [body["change"] for *_, body in received] == ["appeared", "appeared", "silent"]
            add(summary, 22, blobs(10), 1)
            eventually(lambda: len(received) == 4)
            assert stopped(process) == 0
    assert received[3][2]["alert_id"] != received[2][2]["alert_id"]


def test_what_cannot_be_watched():
    summary_of(blobs(10)).save("s.sc")
    refused(2, "need the events' times", *WATCH, "-o", "-")
    refused(2, "--on takes", *WATCH, "-o", "-", "--on", "doubled")
    assert "s3cret" not in refused(2, "malformed", *WATCH, "-o", "http://127.0.0.1:x/s3cret").err
    refused(2, "is an input too", *WATCH, "-o", "s.sc")


def record():
    (path,) = Path().glob("s.sc.watch-*")
    return json.loads(path.read_text())


def rewrite_record_as_version_1():
    old = {name: v for name, v in record().items() if name not in ("firing", "not_before")}
    next(Path().glob("s.sc.watch-*")).write_text(json.dumps(old | {"version": 1}))


def test_alerts_that_are_refused_are_kept_and_the_run_fails():
    log_incident()
    with webhook(400, 400, 422, 413) as (url, received):
        for _ in range(2):
            refused(1, "wait to be tried again: 2", *WATCH, "--once", "-o", url)
        ok(*WATCH, "--once", "-o", url)
    assert [body["change"] for *_, body in received] == ["grew", "appeared"] * 3


def test_an_alert_that_is_always_refused_holds_up_no_other():
    summary, taken = log_incident(), []

    def respond(request):
        if (alert := json.loads(request.body))["change"] == "grew":
            return 413, b""
        taken.append(alert["change"])
        return 200, b""

    with http_server(respond) as url:
        refused(1, "answered 413", *WATCH, "--once", "-o", url)
        add(summary, 22, ["request 7 served"] * 900, 10)
        refused(1, "answered 413", *WATCH, "--once", "-o", url)
    assert taken == ["appeared", "vanished"]
    assert [each["change"] for each in record()["waiting"]] == ["grew"]


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured_across_runs(form, monkeypatch):
    log_incident()
    now, asked = time.time(), []
    header = "30" if form == "seconds" else formatdate(now + 30, usegmt=True)

    def respond(request):
        asked.append(request)
        return (429, b"", {"Retry-After": header}) if len(asked) == 1 else (200, b"")

    with http_server(respond) as url:
        for later in (0, 28):
            monkeypatch.setattr(time, "time", lambda later=later: now + later)
            refused(1, "asked for no alerts before", *WATCH, "--once", "-o", url)
        assert len(asked) == 1
        monkeypatch.setattr(time, "time", lambda: now + 31)
        ok(*WATCH, "--once", "-o", url)
    assert len(asked) == 3


def test_a_running_watch_waits_as_long_as_it_is_asked_to(monkeypatch):
    clock, times = [1000.0], []
    for name in ("time", "monotonic"):
        monkeypatch.setattr(time, name, lambda: clock[0])

    def respond(_):
        times.append(clock[0])
        return (503, b"", {"Retry-After": "30"}) if len(times) == 1 else (200, b"")

    with http_server(respond) as url:
        memory = Memory(waiting=[{"alert_id": "a", "summary": "it grew"}])
        delivery = Delivery(
            targets.open_target(url, ReadOptions(), 0, "s.sc"), memory, lambda: None, print
        )
        for _ in range(40):
            delivery.attempt(lambda: False)
            clock[0] += 1
    assert (times, memory.waiting) == ([1000, 1030], [])


@pytest.mark.parametrize("header", ["soon", "-5", "²", "Mon, 99 Jan 99999 00:00:00 GMT", "9" * 400])
def test_a_senseless_retry_after_does_not_stop_a_watch_for_good(header):
    log_incident()
    with http_server(lambda _: (503, b"", {"Retry-After": header})) as url:
        refused(1, "answered 503", *WATCH, "--once", "-o", url)
    assert record()["not_before"] <= time.time() + 86_400


def quiet_log():
    return add(summary_of([], metric="tokens"), 0, ["cache 1 hit"] * 22, 22)


def add_a_new_line_to_each_range(summary, count):
    lines = [f"{word} {word}" for word in words(count)]
    summary.add(lines, times=START + 600 * (2.5 + np.arange(count)))
    add(summary, 10 * (count + 2), ["cache 1 hit"] * 10)
    return lines


def test_every_range_is_compared_however_many_are_due():
    command = *WATCH, "--once", "--on", "appeared", "-o", "alerts.jsonl"
    summary = quiet_log()
    ok(*command)
    lines = add_a_new_line_to_each_range(summary, 130)
    ok(*command)
    assert [each["example"] for each in alerts()] == lines


def test_a_full_queue_stops_the_watch_from_advancing_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(watching, "_MOST_WAITING", 3)
    summary = quiet_log()
    with webhook(503, 503) as (url, received):
        ok(*(command := (*WATCH, "--once", "--on", "appeared", "-o", url)))
        lines = add_a_new_line_to_each_range(summary, 10)
        for _ in range(2):
            refused(1, "were not delivered", *command)
            assert len(record()["waiting"]) == 3
        ok(*command)
    assert [body["example"] for *_, body in received[2:]] == lines


@pytest.mark.parametrize("metric", ["euclidean", "tokens"])
def test_a_gap_of_a_million_ranges_is_crossed_and_both_its_edges_are_told(metric):
    command = (
        "watch",
        "s.sc",
        "--last",
        "1m",
        "--against",
        "previous",
        "-k",
        1,
        "--once",
        "-o",
        "alerts.jsonl",
    )
    events = ["cache 1 hit"] * 300 if metric == "tokens" else blobs(300, places=PLACES[:1])
    summary = add(summary_of([], metric=metric), 0, events, 3)
    ok(*command)
    add(summary, 1_000_000, events, 3)
    ok(*command)
    assert [each["change"] for each in alerts()] == ["vanished", "appeared"]


def test_ranges_that_expired_before_they_were_compared_are_named():
    summary = add(summary_of([], retain="1h"), 0, blobs(300), 30)
    ok(*WATCH, "--once", "-o", "-")
    add(summary, 30, blobs(3000), 300)
    assert "00:20:00Z to 2023-11-15T04:30:00Z expired" in ok(*WATCH, "--once", "-o", "-").err


def test_the_alerts_that_wait_in_a_record_of_version_1_are_delivered():
    log_incident()
    with webhook(503) as (url, received):
        refused(1, "answered 503", *WATCH, "--once", "-o", url)
        rewrite_record_as_version_1()
        ok(*WATCH, "--once", "-o", url)
    assert [body["change"] for *_, body in received] == ["grew", "grew", "appeared"]
    assert (record()["version"], record()["waiting"]) == (2, [])


def test_a_watch_over_https_leaves_a_sound_one_over_http_its_record():
    log_incident()
    with webhook() as (url, received):
        ok(*WATCH, "--once", "-o", url)
        refused(1, "cannot reach", *WATCH, "--once", "-o", url.replace("http:", "https:"))
        ok(*WATCH, "--once", "-o", url)
    assert len(received) == 2
