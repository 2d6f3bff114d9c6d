"""`/metrics`, checked by the real promtool."""

import os
import shutil
import subprocess
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.questions.patterns.test_patterns import words
from tests.serving import served
from tests.support import blobs, skip_without, summary_of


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
