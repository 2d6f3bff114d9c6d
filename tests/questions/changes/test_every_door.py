"""Every door gives the one comparison, of totals, keys, clusters and patterns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.runtime.test_watch import WATCH
from tests.serving import served
from tests.support import PLACES, START, blobs, eventually, ok, summary_of

pytestmark = pytest.mark.filterwarnings("ignore:the summary is too short")
RANGE = {"since": START + 600, "until": START + 1200}
FLAGS = "--since", RANGE["since"], "--until", RANGE["until"]


def ranges(*frames, **options):
    """A state with ten minutes for each frame, and two more of the last, so that those have closed."""
    summary = Summary(**options)
    for place, frame in enumerate([*frames, frames[-1][: len(frames[-1]) // 5]]):
        length = 600 if place < len(frames) else 120
        times = START + 600 * place + length * np.arange(len(frame)) / len(frame)
        summary.add(frame.assign(t=times), times="t")
    summary.save("s.sc")
    return summary


def tenants(seed=0, places=PLACES[:1], **counts):
    who = np.random.default_rng(seed).permutation(np.repeat(list(counts), list(counts.values())))
    return pd.DataFrame(blobs(len(who), seed, places), columns=["x", "y"]).assign(who=who)


def lines(seed=0, **counts):
    texts = [
        f"{name} request {n} is done".replace("_", " ")
        for name, c in counts.items()
        for n in range(c)
    ]
    return pd.DataFrame({"message": np.random.default_rng(seed).permutation(texts)})


def told(changes):
    return [(c["kind"], c["change"], c["key"], c["before"], c["after"]) for c in changes]


def at_every_door(summary):
    """Two ranges are too few for a usual, so `changes` goes by the one before."""
    found = told(summary.changes(**RANGE))
    assert told(ok("changes", "s.sc", *FLAGS, "--json").json["changes"]) == found
    assert told(ok("query", "s.sc", *FLAGS, "--changes", "--json").json["changes"]) == found
    alerts = ok(*WATCH, "--once", "-o", "-", "--silence", "1d").out
    alerts = list(map(json.loads, alerts.splitlines()))
    assert told(alerts) == found
    with served() as client:
        changes = client.get("/v1/changes", params=RANGE).json()["changes"]
    assert told(changes) == found
    assert [each["id"] for each in alerts] == [each["id"] for each in changes]
    return found


def test_one_line_of_a_new_error_among_more_kinds_than_k():
    rng = np.random.default_rng(0)
    kinds = {
        "_".join("".join(rng.choice(list("abcdefgh"), 6)) for _ in range(6)): 20 for _ in range(60)
    }
    later = lines(1, **kinds)
    later.loc[700, "message"] = "ERROR the database refused a connection"
    summary = ranges(lines(**kinds), later, metric="tokens")
    assert at_every_door(summary) == [("pattern", "appeared", {}, 0, 1)]
    line = "is new: 1 line; ERROR the database refused a connection"
    assert line in ok("query", "s.sc", *FLAGS, "--changes").out
    assert line in str(summary.changes(**RANGE)) == ok("changes", "s.sc", *FLAGS).out.rstrip()


@pytest.mark.slow
def test_a_key_that_stops_while_the_clusters_stay():
    summary = ranges(tenants(a=2000, b=100), tenants(1, a=2000), features="x,y", by="who")
    assert at_every_door(summary) == [("key", "vanished", {"who": "b"}, 100, 0)]


@pytest.mark.slow
def test_a_new_cluster():
    later = pd.concat([tenants(1, PLACES[:2], a=1000), tenants(2, PLACES[3:], a=90)])
    summary = ranges(
        tenants(0, PLACES[:2], a=1000), later.sample(frac=1, random_state=0), features="x,y"
    )
    assert at_every_door(summary) == [("cluster", "appeared", {}, 0, 90)]


def test_the_total_is_listed_only_where_no_group_tells_it():
    rng = np.random.default_rng(0)
    kinds = [
        "_".join("".join(rng.choice(list("abcdefgh"), 6)) for _ in range(6)) for _ in range(80)
    ]
    before, after = (lines(**dict.fromkeys(kinds, count)) for count in (4, 8))
    summary = ranges(before, after, metric="tokens")
    assert at_every_door(summary) == [("total", "grew", {}, 320, 640)]
    found = ranges(tenants(a=500), tenants(1, a=1500), features="x,y").changes(**RANGE, k=1)
    assert told(found) == [("cluster", "grew", {}, 500, 1500)]
    assert told([found.total]) == [("total", "grew", {}, 500, 1500)]


def test_keys_that_go_along_with_the_rest_are_listed_only_if_asked_for():
    usual = {f"t{n}": 100 for n in range(12)}
    busier = dict.fromkeys(usual, 300) | {"t3": 10}
    summary = ranges(tenants(**usual), tenants(1, **busier), features="x,y", by="who")
    changes = summary.changes(**RANGE, k=1)
    assert [(c["kind"], c["key"]) for c in changes] == [("cluster", {}), ("key", {"who": "t3"})]
    by_key = {c["key"]["who"]: c["change"] for c in summary.changes(**RANGE, k=1, by="who")}
    assert by_key == dict.fromkeys(usual, "grew") | {"t3": "shrank"}


def test_counts_and_patterns_over_http_carry_the_same_changes():
    before, after = lines(get=300, put=300).assign(who="a"), lines(get=900, put=300).assign(who="a")
    after.loc[:199, "who"] = "b"
    ranges(before, after, metric="tokens", features="message", by="who")
    with served() as client:
        whole = client.get("/v1/changes", params=RANGE).json()
        patterns, counts = (
            client.get(route, params=RANGE | more | {"changes": True}).json()["changes"]
            for route, more in (("/v1/patterns", {}), ("/v1/counts", {}))
        )
    assert [each for each in whole["changes"] if each["kind"] == "pattern"] == patterns != []
    assert counts == [whole["total"]]


def test_sampled_figures_have_intervals_that_hold():
    hours = [blobs(30_000, seed, PLACES[:2]) for seed in range(4)]
    hours[1] = np.random.default_rng(0).permutation(
        np.vstack([hours[1], blobs(20_000, 9, PLACES[:1])])
    )
    times = np.concatenate(
        [START + 3600 * (at + np.arange(len(h)) / len(h)) for at, h in enumerate(hours)]
    )
    summary = summary_of(np.vstack(hours), times=times, size=512, max_k=4)
    (change,) = summary.changes(since=START + 3600, until=START + 7200, k=2)
    assert (change["change"], change["exact"]) == ("grew", False)
    for side, hour in (("before", hours[0]), ("after", hours[1])):
        low, high = change[f"{side}_interval"]
        assert low < high
        assert (low + high) / 2 == pytest.approx((hour[:, 0] < 10).sum(), abs=high - low)


def test_a_pattern_that_the_sample_missed_has_not_appeared(rng):
    count = 200_000
    rare = rng.random(count) < 0.02
    texts = np.where(rare, "cache was cold for user 5", "request 7 is done")
    frame = pd.DataFrame({"message": texts, "status": rng.integers(20, size=count)})
    summary = Summary(metric="tokens", features="message", keep="status", size=64, max_k=2)
    summary.add(frame, times=START + np.arange(count) * 0.18)
    for hour in range(1, 9):
        window = {"since": START + 3600 * hour, "until": START + 3600 * (hour + 1)}
        with pytest.warns(UserWarning, match="too thin"):
            assert summary.changes(**window, where="status == 3") == []


@pytest.mark.slow
def test_a_drift_is_shown_only_in_its_own_range():
    points = np.vstack([blobs(3000, 0, PLACES[:1]), blobs(3000, 1, PLACES[3:])])
    events = [{"x": x, "y": y, "t": START + n} for n, (x, y) in enumerate(points.tolist())]
    Path("e.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    with served("e.jsonl", "--features", "x,y", "--time", "t") as client:
        (drift,) = eventually(lambda: client.get("/v1/info").json()["drift"])

        def shown(**parameters):
            return client.get("/v1/changes", params=parameters).json()["drift"]

        assert shown(since=START + 2500, until=START + 3500) == shown(last_events=3100) == [drift]
        assert shown(since=START + 1000, until=START + 2000) == shown(last="10m") == []
        assert shown(last_events=500) == []
        assert "streamcore_drift_total 1.0" in client.get("/metrics").text
