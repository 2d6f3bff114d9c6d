"""`watch` against the usual: one incident, from its opening to its close."""

import json
import os
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pandas as pd
import pytest

from streamcore import Summary
from streamcore.runtime.alerts import Alerter
from tests.questions.incidents.shop import during, hours_of, requests, subjects, without
from tests.runtime.test_alertmanager import manager, seconds  # noqa: F401
from tests.runtime.test_watch import (
    alerts,
    log_incident,
    record,
    rewrite_record_as_version_1,
    webhook,
)
from tests.serving import served
from tests.support import HOUR, START, eventually, http_server, ok, refused

WATCH = "watch", "s.sc", "--once", "--silence", "1d"
#: One tenant stops, and then another.
FAULTS = without(without(requests(90), "initech", 75, 80), "globex", 77, 80)


def arriving(frame, *hours):
    """Saves the events up to a quarter past each hour in turn."""
    summary, first = Summary(features="ms,rows", by="tenant", keep="route,region"), 0
    for hour in hours:
        summary.add(frame[during(frame, first, first := hour + 0.25)], times="t")
        summary.save("s.sc")
        yield hour


@pytest.mark.slow
def test_an_incident_opens_spreads_and_closes_under_one_id_through_restarts():
    sent = []
    for hour in arriving(FAULTS, 70, *range(75, 86)):
        before = len(alerts())
        ok(*WATCH, "-o", "alerts.jsonl")
        sent += [(hour, each["status"]) for each in alerts()[before:]]
    assert sent == [(76, "opened"), (78, "updated"), (83, "closed")]
    opened, updated, closed = alerts()
    assert (
        len({each["id"] for each in alerts()}),
        len({each["alert_id"] for each in alerts()}),
    ) == (1, 3)
    assert [hours_of(each) for each in alerts()] == [(75, None), (75, None), (75, 80)]
    assert ("key", "vanished", "globex") in subjects(updated) - subjects(opened)
    assert {(each["change"], each["key"]["tenant"]) for each in alerts()} == {
        ("vanished", "initech")
    }
    (replayed,) = ok("incidents", "s.sc", "--json").json["incidents"]
    assert (replayed["id"], hours_of(replayed), subjects(replayed)) == (
        closed["id"],
        (75, 80),
        subjects(closed),
    )


def test_a_catch_up_sends_what_the_replay_gives_and_delivers_as_it_goes(monkeypatch):
    delivered, through = [], Alerter.through

    def noting(*arguments):
        for done in through(*arguments):
            delivered.extend([len(alerts())] * len(done.alerts))
            yield done

    monkeypatch.setattr(Alerter, "through", noting)
    for _ in arriving(without(FAULTS, "acme", 30, 32), 2, 89):
        ok(*WATCH, "-o", "alerts.jsonl")
    replayed = ok("incidents", "s.sc", "--json").json["incidents"]
    closed = [each for each in alerts() if each["status"] == "closed"]
    assert [{name: each[name] for name in replayed[0]} for each in closed] == replayed
    assert (len(replayed), delivered) == (2, list(range(len(alerts()))))


def test_a_new_watch_tells_of_what_is_open_and_not_of_what_is_over():
    for _ in arriving(without(FAULTS, "acme", 30, 32), 79):
        ok(*WATCH, "-o", "alerts.jsonl")
    (alert,) = alerts()
    assert (alert["status"], hours_of(alert)) == ("opened", (75, None))
    assert alert["id"] == ok("incidents", "s.sc", "--json").json["incidents"][1]["id"]


def test_an_outage_within_an_open_incident_is_sent():
    frame = requests(90)
    frame = pd.concat([frame, frame[during(frame, 72, 90)]]).sort_values("t")
    for _ in arriving(frame[~during(frame, 80, 83)], 79, 84):
        ok(*WATCH, "-o", "alerts.jsonl")
    opened, updated = alerts()
    assert (opened["change"], updated["status"]) == ("grew", "updated")
    assert updated["summary"].startswith("the total vanished")


@pytest.mark.parametrize(
    ("hour", "quiet", "is_told"), [(89, 10, False), (89, 18, True), (84, 1.1, True)]
)
def test_a_silence_is_told_once_it_is_longer_than_usual(hour, quiet, is_told):
    frame = requests(hour)
    next(arriving(frame[((frame.t - START) // HOUR % 24).between(9, 16)], hour))
    os.utime("s.sc", (time.time() - quiet * HOUR,) * 2)
    ok("watch", "s.sc", "--once", "--on", "silent", "-o", "alerts.jsonl")
    assert len(alerts()) == is_told


def test_an_alert_links_to_its_span_on_the_dashboard(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    next(arriving(FAULTS, 77))
    with webhook() as (url, received):
        ok(*WATCH, "-o", url, "--dashboard", "https://example.com/sc", "--where", 'region != "a&b"')
    ((*_, body),) = received
    link = urlsplit(body["link"])
    view = {
        "since": "2023-11-18T03:00:00Z",
        "until": "2023-11-18T05:00:00Z",
        "where": 'region != "a&b"',
    }
    assert (link.path, {n: v for n, (v,) in parse_qs(link.query).items()}) == ("/sc/", view)
    assert body["text"].startswith(f"Incident {body['id']} opened: ")
    assert body["text"].endswith(body["link"])
    assert "hunter2" not in refused(2, "no login", *WATCH, "-o", "-", "--dashboard", url).err


def test_a_refused_opening_is_not_overtaken_by_its_close(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with webhook(422) as (url, received):
        steps = arriving(FAULTS, 70, 89)
        next(steps), ok(*WATCH, "-o", url), next(steps)
        monkeypatch.setattr(
            "streamcore.runtime.delivery._Pause.is_over", property(lambda pause: not pause._until)
        )
        refused(1, "answered 422", *WATCH, "-o", url)
        ok(*WATCH, "-o", url)
    assert [body["status"] for *_, body in received] == ["opened", "opened", "updated", "closed"]


def test_the_record_of_a_release_goes_on_under_the_new_default(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    log_incident()
    with webhook(503) as (url, received):
        refused(1, "answered 503", *WATCH, "--last", "10m", "--against", "previous", "-o", url)
        rewrite_record_as_version_1()
        ok(*WATCH, "--last", "10m", "-o", url)
    assert [body["change"] for *_, body in received] == ["grew", "grew", "appeared"]
    assert record()["waiting"] == []


@pytest.mark.slow
def test_alertmanager_fires_once_and_resolves_once(manager):  # noqa: F811
    notified = []

    def respond(request):
        notified.extend(json.loads(request.body)["alerts"])
        return 200, b""

    with http_server(respond) as receiver:
        route = {"receiver": "pager", "group_wait": "0s", "group_interval": "1s"}
        receivers = [{"name": "pager", "webhook_configs": [{"url": receiver}]}]
        manager.stop()
        Path("am.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
        manager.start()
        for hour in arriving(FAULTS, 70, 76, 78, 80, 85, 86):
            ok(*WATCH, "-o", manager.url, "--dashboard", "http://127.0.0.1:8000")
            listed = httpx.get(manager.url, trust_env=False).json()
            assert len(listed) == (76 <= hour <= 80)
            assert all(seconds(each, "endsAt") > time.time() + 86_400 for each in listed)
            eventually(lambda hour=hour: len(notified) == (hour >= 76) + (hour >= 85))
    fired, resolved = notified
    assert (fired["status"], resolved["status"], fired["labels"]) == (
        "firing",
        "resolved",
        resolved["labels"],
    )
    assert (fired["labels"]["alertname"], fired["labels"]["key_tenant"]) == (
        "StreamcoreVanished",
        "initech",
    )
    assert fired["generatorURL"].startswith("http://127.0.0.1:8000/?since=2023-11-18T03")
    assert ("globex" in resolved["annotations"]["changes"], record()["firing"]) == (True, [])


def test_an_incident_that_was_over_when_it_was_found_still_fires(manager):  # noqa: F811
    for _ in arriving(FAULTS, 70, 89):
        ok(*WATCH, "-o", manager.url)
    alert = manager.firing()["vanished"]
    assert 300 <= round(seconds(alert, "endsAt") - seconds(alert, "startsAt")) < 360


@pytest.mark.slow
def test_prometheus_sees_an_incident_open_and_close(prometheus):
    hours = arriving(FAULTS, 76, 85)
    next(hours)
    with served() as client:
        scraped = prometheus(client)
        own, watched = (f'streamcore_open_incidents{{watch{is_}"default"}}' for is_ in ("=", "!="))
        for is_open in (1, 0):
            ok(*WATCH, "--every", "30m", "-o", "alerts.jsonl")
            eventually(lambda n=is_open: (scraped.value(own), scraped.value(watched)) == (n, n))
            next(hours, None)
        assert scraped.query(watched)[0][0] == {"watch": alerts()[0]["watch"]}
