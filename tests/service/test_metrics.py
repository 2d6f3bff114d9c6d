"""`/metrics`, checked by the real promtool and scraped by a real Prometheus."""

import os
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamcore import Summary
from streamcore.service.key_metrics import MOST_FEATURES, MOST_KEYS, by_key
from tests.questions.patterns.test_patterns import words
from tests.serving import served
from tests.support import (
    HOUR,
    START,
    blobs,
    eventually,
    ok,
    skip_without,
    summary_of,
    summary_of_frame,
    traffic,
)


def scraped(client):
    text = client.get("/metrics").text
    skip_without(promtool := shutil.which("promtool"), "promtool")
    checked = subprocess.run(
        [promtool, "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")
    return {family.name.removeprefix("streamcore_"): family.samples for family in text_string_to_metric_families(text)}  # fmt: skip


@pytest.mark.slow
def test_metrics_by_pattern_are_capped():
    lines = [f"{word} {word}" for word in words(300)] + ["one more"] * 2
    summary_of(lines, times=time.time() - 500, metric="tokens").save("s.sc")
    with served("--read-only") as client:
        metrics = scraped(client)
    series = metrics["pattern_events"]
    assert (len(series), sum(each.value for each in series)) == (101, 302)
    assert 500 <= metrics["newest_event_age_seconds"][0].value < 700


@pytest.mark.parametrize("metric", ["tokens", "levenshtein"])
def test_no_metric_holds_the_text_of_a_message(metric):
    summary_of(["login password=swordfish accepted", "cache hit"] * 20, metric=metric).save("s.sc")
    with served("--read-only") as client:
        series = [each for family in scraped(client).values() for each in family]
        assert "swordfish" not in client.get("/metrics").text
        assert {name for each in series for name in each.labels} < {"le", "pattern", "cluster"}
        if metric == "tokens":
            ids = {each.labels.get("pattern") for each in series} - {None, "other"}
            found = [client.get(f"/v1/patterns?search={id_}").json()["patterns"] for id_ in ids]
            assert sorted(each["template"][:5] for (each,) in found) == ["cache", "login"]


def test_a_server_with_no_events_has_clean_metrics():
    with served() as client:
        assert scraped(client)["events"][0].value == 0


@pytest.mark.slow
def test_an_idle_stream_does_not_look_stuck():
    summary_of(blobs(400)).save("s.sc")
    os.utime("s.sc", (0, 0))
    with served("--checkpoint-every", "1h") as client:
        metrics = scraped(client)
        assert [sum(each.value for each in metrics["cluster_events"]), len(metrics["cluster_events"])] == [400, 5]  # fmt: skip
        assert metrics["checkpoint_age_seconds"][0].value == 0
        client.post("/v1/events?durable=false", json=[[1, 2]])
        time.sleep(1)
        assert 1 <= scraped(client)["checkpoint_age_seconds"][0].value < 100


ODD_KEYS = ["other", "(other keys)", 'say "hi"', "two\nlines", "back\\slash\\n", "a\rb\0c", "é😀", '"} 1\nup{a="', None]  # fmt: skip


@pytest.mark.slow
def test_prometheus_scrapes_the_counts_and_quantiles_of_any_key(prometheus):
    sizes = dict.fromkeys(ODD_KEYS, 200) | {f"t{key}": 100 - key for key in range(MOST_KEYS)}
    frame = pd.DataFrame({"tenantId": [key for key, size in sizes.items() for _ in range(size)]})
    frame["ms"] = np.random.default_rng(0).lognormal(4, 1, len(frame))
    frame["t"] = START + HOUR * (np.arange(len(frame)) % 2)
    frame.to_parquet("e.parquet")
    flags = "--features", "log(ms)", "--time", "t", "--by", "tenantId"
    ok("ingest", "e.parquet", "--state", "s.sc", *flags)
    shown, keys = list(sizes)[:MOST_KEYS], np.repeat(np.arange(len(sizes)), list(sizes.values()))
    labels = [{} if key is None else {"key_tenant_id": key} for key in shown] + [{"other": "true"}]
    frame["series"] = np.minimum(keys, MOST_KEYS)
    recent = frame[frame.t > START].groupby("series").ms

    def by_series(expression):
        found = scraper.query(f"sum without (feature, q) ({expression})")
        return [value for _, value in sorted((labels.index(own), value) for own, value in found)]

    with served() as client:
        scraped(client)
        scraper = prometheus(client)
        assert by_series("streamcore_key_events") == frame.groupby("series").size().tolist()
        assert by_series("streamcore_recent_events") == recent.size().tolist()
        for q in (0.5, 0.99):
            true = [np.quantile(own, q, method="inverted_cdf") for _, own in recent]
            assert by_series(f'streamcore_recent_quantile{{feature="ms",q="{q}"}}') == true
        assert scraper.value("max(streamcore_recent_quantile_margin)") == 0

        later = {"tenantId": "other", "ms": 5000, "t": START + 2 * HOUR}
        client.post("/v1/events", json=[later] * 500).raise_for_status()
        eventually(lambda: scraper.value("sum(streamcore_recent_events)") == 500)
        assert scraper.query('streamcore_recent_quantile{q="0.99"}') == [
            ({"key_tenant_id": "other", "feature": "ms", "q": "0.99"}, 5000)
        ]
        assert len(scraper.query("streamcore_recent_events == 0")) == MOST_KEYS


def gauges(summary):
    families = by_key(summary._state.whole)
    return {each.name.removeprefix("streamcore_"): each.samples for each in families}


@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
def test_sampled_gauges_are_those_of_the_questions():
    summary = summary_of_frame(traffic(100_000, hours=2), by="tenant", retain="90m")
    found = gauges(summary)
    asked = summary.quantiles("x", by="tenant", last="15m")
    assert not all(each["exact"] for each in asked)
    for each in asked:
        key = {"key_tenant": each["key"]["tenant"]} if each["key"]["tenant"] else {}
        labels = key | {"feature": "x", "q": str(each["q"])}
        value, margin = (
            next(own.value for own in found[name] if own.labels == labels)
            for name in ("recent_quantile", "recent_quantile_margin")
        )
        assert (None if np.isnan(value) else value) == each["value"]
        is_open = None in each["interval"]
        assert margin == (np.inf if is_open else max(abs(end - value) for end in each["interval"]))
    total, margin = (
        sum(own.value for own in found[name]) for name in ("key_events", "key_events_margin")
    )
    assert (total, margin > 0) == (pytest.approx(summary.counts()[0]["count"], rel=0.02), True)


def test_features_are_capped_and_a_stream_with_no_times_has_its_last_events():
    frame = pd.DataFrame({f"x{index}": np.arange(12_000.0) for index in range(20)})
    found = gauges(summary_of(frame, features="*"))
    assert [(each.labels, each.value) for each in found["recent_events"]] == [({}, 10_000)]
    assert [each.value for each in found["recent_quantile"]] == [6999, 11_899] * MOST_FEATURES
    merged = summary_of(blobs(100))
    merged.merge(summary_of(blobs(50, seed=1)))
    assert gauges(merged)["recent_events"][0].value == 150


def test_a_key_that_is_the_message_is_no_label():
    (summary := Summary(metric="tokens", features="line", by="line")).add([{"line": "a secret"}])
    assert [each.labels for own in gauges(summary).values() for each in own] == [{}, {}]
