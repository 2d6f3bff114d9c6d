"""A folder of states answers as one."""

import json
import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.coreset import kmeans_cost
from streamcore.runtime.saved import Saved, _reader_of
from streamcore.sketch.clock import Shortfall
from streamcore.store.state_folder import StateFolder
from tests.questions.incidents import shop
from tests.serving import served
from tests.shard_support import lagging
from tests.support import HOUR, START, eventually, ok, refused, summary_of_frame, traffic

FRAME = traffic(120_000)


def lay_out(frames, **options):
    Path("shards").mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        summary_of_frame(frame, **options).save(f"shards/{number}.sc")


def as_a_new_process():
    _reader_of.cache_clear()
    return Saved("shards")


def dealt(frame, among):
    return [frame[number::among] for number in range(among)]


PARTINGS = {
    "in turn": lambda: dealt(FRAME, 12),
    "by day": lambda: [day for _, day in FRAME.groupby((FRAME.t - START) // (12 * HOUR))],
    "one is huge": lambda: [FRAME[FRAME.index % 20 > 4], *dealt(FRAME, 20)[:5]],
}


@pytest.mark.parametrize("parting", PARTINGS)
def test_it_answers_as_one_summary_of_all_the_events(parting):
    lay_out(PARTINGS[parting](), by="tenant", keep="status")
    summary, points = Summary.load("shards"), FRAME[["x", "y"]].to_numpy()
    found = {
        (row["key"]["tenant"], row["start"]): row["count"]
        for row in summary.counts(every="1h", by="tenant")
    }
    hours = pd.to_datetime(FRAME.t // HOUR * HOUR, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    truth = FRAME.groupby([FRAME.tenant.fillna("-"), hours]).size()
    assert {
        (tenant or "-", start): count for (tenant, start), count in found.items()
    } == truth.to_dict()
    centres = summary.kmeans(4).centers, summary_of_frame(FRAME, size=20_000).kmeans(4).centers
    assert kmeans_cost(points, centres[0]) < 1.02 * kmeans_cost(points, centres[1])
    errors = summary.counts(every="1h", where="status == 500")
    true_errors = (FRAME.status == 500).groupby(hours).sum()
    holding = [
        row["interval"][0] <= true_errors[row["start"]] <= row["interval"][1] for row in errors
    ]
    assert np.mean(holding) > 0.75
    assert summary.nbytes < 3 * summary_of_frame(FRAME, by="tenant", keep="status").nbytes


def test_few_events_stay_exact():
    lay_out(dealt(FRAME[:3000], 7))
    stored = Summary.load("shards").coreset(all=True)
    assert (sorted(stored.points[:, 0]), set(stored.weights)) == (sorted(FRAME.x[:3000]), {1})


def test_only_what_changed_is_read_again(monkeypatch):
    lay_out(dealt(FRAME[:60_000], 6))
    read, load = [], StateFolder.load
    monkeypatch.setattr(StateFolder, "load", lambda *given: read.append(given[1]) or load(*given))
    saved = Saved("shards")
    first = ok("query", "shards", "-k", 4, "--json").json
    as_a_new_process()
    assert (ok("query", "shards", "-k", 4, "--json").json, saved.load().count, len(read)) == (
        first,
        60_000,
        6,
    )
    for name, fresh in (("2.sc", saved.load), ("4.sc", lambda: as_a_new_process().load())):
        grown, before, read[:] = Summary.load(f"shards/{name}"), saved.load().count, []
        grown.add(FRAME[60_000:60_100], times="t")
        grown.save(f"shards/{name}")
        assert (fresh().count, read) == (before + 100, [name])
    os.remove("shards/0.sc")
    assert (saved.load().count, len(list(Path("shards/.streamcore").iterdir()))) == (50_200, 5)


def test_a_damaged_portion_is_made_again_and_none_is_more_open_than_its_state():
    lay_out(dealt(FRAME[:30_000], 3))
    os.chmod("shards/1.sc", 0o600)
    assert Summary.load("shards").count == 30_000
    (portion,) = Path("shards/.streamcore").glob("1.sc*")
    assert not portion.stat().st_mode & 0o77
    portion.write_bytes(portion.read_bytes()[:-9])
    assert as_a_new_process().load().count == 30_000


def test_copies_merges_and_strangers_count_for_nothing():
    lay_out(dealt(FRAME[:30_000], 3))
    shutil.copy("shards/0.sc", "shards/0.sc.bak")
    ok("merge", "shards", "-o", "shards/all.sc")
    Path("shards/README").write_text("states")
    assert (ok("counts", "shards", "--json").json["counts"][0]["count"], lagging()) == (30_000, [])


def test_what_cannot_be_one_state_is_refused_by_name():
    Path("shards").mkdir()
    refused(1, "there is no state file in shards", "query", "shards")
    lay_out(dealt(FRAME[:3000], 2))
    summary_of_frame(FRAME[:100], features="x").save("shards/odd.sc")
    refused(1, "shards/odd.sc: cannot merge summaries that differ in features", "query", "shards")
    Path("shards/odd.sc").write_bytes(b"")
    refused(1, "shards/odd.sc is empty", "counts", "shards")


def test_what_is_loaded_from_a_folder_is_a_summary_like_any_other():
    lay_out(dealt(FRAME[:90_000], 9), by="tenant")
    summary = Summary.load("shards")
    summary.save("all.sc")
    for each in (Summary.load("all.sc"), pickle.loads(pickle.dumps(summary)), summary):
        each.merge(Summary.load("shards/3.sc"))
        each.add(FRAME[90_000:], times="t")
        assert sum(row["count"] for row in each.counts(every="1d")) == each.count == len(FRAME)
        assert each.kmeans(4).weights.sum() == pytest.approx(len(FRAME))


def test_a_logs_patterns_add_up():
    lines = [
        f"user u{n % 97} bought {n} items" if n % 3 else f"disk {n} is full" for n in range(9000)
    ]
    Path("shards").mkdir()
    for number in range(5):
        summary = Summary(metric="tokens", size=32, max_k=4)
        summary.add(lines[number::5], times=START + np.arange(number, 9000, 5))
        summary.save(f"shards/{number}.sc")
    assert [each["count"] for each in ok("patterns", "shards", "--json").json["patterns"]] == [
        6000,
        3000,
    ]
    assert sorted(Summary.load("shards").kmedoids(2).weights.round()) == [3000, 6000]


def test_the_histories_of_all_are_read():
    for number, frame in enumerate(dealt(FRAME, 3)):
        Path("shards").mkdir(exist_ok=True)
        summary_of_frame(frame, history="history", memory=600_000).save(f"shards/{number}.sc")
    before, day = (
        sorted(os.listdir("history")),
        {"since": START + 24 * HOUR, "until": START + 25 * HOUR},
    )
    sample = Summary.load("shards").coreset(all=True, **day)
    assert sample.weights.sum() == pytest.approx(shop.during(FRAME, 24, 25).sum())
    assert (len(sample) > 500, sorted(os.listdir("history"))) == (True, before)


@pytest.fixture
def one_lags():
    """Four states of a steady shop, the last of which is five and a half hours behind."""
    frames = dealt(frame := shop.requests(100, 1600, seed=1), 4)
    frames[3] = frames[3][shop.during(frames[3], 0, 94.5)]
    Path("shards").mkdir()
    for number, own in enumerate(frames):
        shop.summary_of(own, size=1024).save(f"shards/{number}.sc")
    return frame


def test_a_state_that_lags_is_named_and_is_no_drop(one_lags):
    for command in (["counts", "--every", "1h"], ["changes"], ["incidents"], ["query", "--last", "1h"],
                    ["quantiles", "ms", "--every", "1h"], ["changes", "--against", "previous", "--since", START + 94 * HOUR, "--until", START + 96 * HOUR]):  # fmt: skip
        report = ok(command[0], "shards", *command[1:], "--json").json
        assert any("3.sc ends at" in warning for warning in report["warnings"]), command
        assert ("shrank" in json.dumps(report), report.get("incidents", [])) == (False, []), command
    with pytest.warns(StreamcoreWarning, match="3.sc ends at"):
        hourly = Summary.load("shards").counts(every="1h")
    assert [row["count"] for row in hourly] == [
        shop.during(one_lags, n, n + 1).sum() for n in range(94)
    ]
    (overhanging,) = ok(
        "counts", "shards", "--since", START + 90 * HOUR, "--until", START + 99 * HOUR, "--json"
    ).json["counts"]
    assert not overhanging["exact"]
    assert overhanging["interval"][0] <= shop.during(one_lags, 90, 99).sum()
    assert (overhanging["interval"][1], "at least" in ok("counts", "shards").out) == (None, True)


def test_a_watch_waits_for_the_laggard_and_says_why(one_lags):
    watch = "watch", "shards", "--once", "-o", "alerts.jsonl"
    ok(*watch, "--silence", "1d")
    assert not Path("alerts.jsonl").exists()
    ok(*watch, "--silence", "0.001s")
    (alert,) = map(json.loads, Path("alerts.jsonl").read_text().splitlines())
    assert (alert["change"], "held back" in alert["summary"], "3.sc" in alert["summary"]) == (
        "silent",
        True,
        True,
    )
    late = Summary.load("shards/3.sc")
    late.add(one_lags[3::4][late.count :], times="t")
    late.save("shards/3.sc")
    ok(*watch, "--silence", "1d")
    assert (len(Path("alerts.jsonl").read_text().splitlines()), lagging()) == (1, [])


def test_a_server_shows_each_new_version_and_takes_no_posts():
    lay_out([FRAME[:20_000:2]])
    with served("--state", "shards") as client:
        assert client.get("/v1/info").json()["events"] == 10_000
        summary_of_frame(FRAME[1:20_000:2]).save("shards/1.sc")
        eventually(lambda: client.get("/v1/info").json()["events"] == 20_000)
        assert len(client.get("/v1/clusters", params={"k": 4}).json()["clusters"]) == 4
        reply = client.post("/v1/events", json=[{"x": 1, "y": 1}])
        assert (reply.is_client_error, "folder of states" in reply.text) == (True, True)
        Path("shards/1.sc").write_bytes(b"")
        eventually(lambda: "1.sc is empty" in client.get("/readyz").text)
        assert client.get("/v1/info").json()["events"] == 20_000


def test_a_range_past_a_slight_lag_is_not_exact():
    summary = summary_of_frame(FRAME[:3000])
    state, end = summary._state, summary._state.now - 30_000_000
    summary._state = replace(state, stream=replace(state.stream, shortfall=Shortfall(end, ())))
    assert summary.counts()[0]["exact"]
    with pytest.warns(StreamcoreWarning, match="the slowest shard"):
        assert not summary.counts(since=START, until=state.now / 1e6)[0]["exact"]
