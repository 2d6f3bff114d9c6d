"""The values in a pattern's slots, and searching for them."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.logs import admission, pattern_counts
from tests.log_support import counted, listed, logs, top, words
from tests.serving import served
from tests.support import HOUR, START, ok

NAMES = np.array(words(3000))


def logins(count, seed=0):
    """One account has a fifth of them. The addresses are few, and the ids are all distinct."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"user": NAMES[(3000 * rng.random(count) ** 5).astype(int)]})
    frame["address"] = [f"10.0.0.{n}" for n in rng.integers(8, size=count)]
    frame["id"] = [f"r{seed}x{n}" for n in range(count)]
    frame["ms"] = rng.lognormal(4, 1, count).round(2)
    frame["t"] = START + np.sort(rng.uniform(0, 6 * HOUR, count)).round(3)
    took = np.where(
        frame.ms < 500, frame.ms.astype(str) + " ms", (frame.ms / 1000).round(5).astype(str) + " s"
    )
    frame["line"] = (
        "login for " + frame.user + " from " + frame.address + " id " + frame.id + " took " + took
    )
    return frame


def summarised(frame, batch=10**9, **options):
    summary = Summary(
        metric="tokens", features=["line"], **{"size": 256, "memory": "4MB", **options}
    )
    for start in range(0, len(frame), batch):
        summary.add(frame[start : start + batch], times="t")
    return summary


def slots_of(summary, **options):
    (found,) = summary.patterns(**options)
    return dict(zip(("user", "address", "id", "ms"), found["slots"], strict=True))


def assert_bounded(slots, frame):
    for name in ("user", "address", "id"):
        truth = Counter(frame[name])
        assert all(v["interval"][0] <= truth[v["value"]] <= v["interval"][1] for v in slots[name]["top_values"])  # fmt: skip
    assert slots["user"]["top_values"][0]["value"] == NAMES[0]
    for each in slots["ms"]["quantiles"]:
        low, high = each["interval"]
        true = np.quantile(frame.ms, each["q"], method="inverted_cdf")
        assert (low or 0) * 0.9999 <= true <= (high or np.inf) * 1.0001


@pytest.fixture(scope="module")
def frame():
    return logins(60_000)


@pytest.fixture(scope="module")
def summary(frame):
    return summarised(frame)


def test_in_a_short_log_all_is_exact():
    frame = logins(2044)
    slots = slots_of(summarised(frame, memory=None))
    for name in ("user", "address"):
        truth = Counter(frame[name])
        assert list(top(slots[name]).values()) == [n for _, n in truth.most_common(10)]
        assert all(v["interval"] == [truth[v["value"]]] * 2 for v in slots[name]["top_values"])
        assert slots[name]["distinct_interval"] == [len(truth)] * 2
    median = slots["ms"]["quantiles"][0]
    assert (median["value"], median["exact"]) == (np.sort(frame.ms)[1021], True)
    assert (slots["ms"]["unit"], slots["user"]["name"], "quantiles" in slots["id"]) == (
        "ms",
        "for",
        False,
    )


def test_in_a_long_one_the_bounds_hold_and_are_close(frame, summary):
    assert_bounded(slots := slots_of(summary), frame)
    assert top(slots["address"]) == Counter(frame.address)
    assert np.ptp(slots["user"]["top_values"][0]["interval"]) < 0.01 * len(frame)
    for name in ("user", "id"):
        assert slots[name]["distinct"] == pytest.approx(frame[name].nunique(), rel=0.12)
        assert np.ptp(slots[name]["distinct_interval"]) > 0
    for each in slots["ms"]["quantiles"]:
        assert each["value"] == pytest.approx(frame.ms.quantile(each["q"]), rel=0.02)


@pytest.mark.parametrize(("first", "last"), [(0, 3), (4.1, 5.9), (5.99, 6)])
def test_a_range_has_its_own_values(first, last, frame, summary):
    since, until = START + first * HOUR, START + last * HOUR
    own = frame[(frame.t >= since) & (frame.t < until)]
    leader = slots_of(summary, since=since, until=until)["user"]["top_values"][0]
    true = (own.user == NAMES[0]).sum()
    assert (leader["value"], leader["interval"][0] <= true <= leader["interval"][1]) == (
        NAMES[0],
        True,
    )
    assert leader["count"] == pytest.approx(true, rel=0.25)


@pytest.mark.slow
def test_their_memory_is_bounded(frame, summary):
    def held(own):
        return own._state.patterns.slots.values().cell_bytes.sum()

    longer = summarised(frame)
    for seed in (1, 2):
        longer.add(logins(60_000, seed).eval(f"t = t + {seed * 6 * HOUR}"), times="t")
    assert max(held(summary), held(longer)) < 4e6 / 4


def test_shards_merge(frame):
    merged = Summary(metric="tokens")
    for shard in range(3):
        merged.merge(summarised(frame[shard::3]))
    assert_bounded(slots := slots_of(merged), frame)
    assert top(slots["address"]) == Counter(frame.address)
    assert slots["id"]["distinct"] == pytest.approx(len(frame), rel=0.12)


def test_batches_and_restarts_change_nothing(frame, summary):
    summarised(frame[:9000], batch=333).save("s.sc")
    resumed = pickle.loads(pickle.dumps(Summary.load("s.sc")))
    resumed.add(frame[9000:], times="t")
    assert slots_of(resumed) == slots_of(summary)


def test_they_expire():
    lines = [f"key {n} was sk_{n}_{'secret' if n < 30 else 'fresh'}" for n in range(120)]
    summary = logs(lines, START + 60.0 * np.arange(120), retain="1h")
    (found,) = summary.patterns()
    summary.save("s.sc")
    assert {value[-5:] for value in top(found["slots"][1])} == {"fresh"}
    assert b"secret" not in Path("s.sc").read_bytes()
    assert not list(Summary.load("s.sc").patterns(search="secret"))


@pytest.mark.slow
def test_they_reach_neither_metrics_nor_models():
    lines = ["card 1 of ann=a1 was charged"] * 50 + ["card 4111222233334444 of ann=b2 was charged"]
    logs(lines).save("s.sc")
    Summary.load("s.sc").kmedoids(1).model().save("m.json")
    with served("--read-only") as client:
        assert "4111222233334444" in client.get("/v1/patterns").text
        assert "4111222233334444" not in client.get("/metrics").text + Path("m.json").read_text()


def test_a_long_value_is_cut_between_characters():
    (found,) = logs([f"sent /{'é' * 500} out"] * 2).patterns()
    assert top(found["slots"][0]) == {"/" + "é" * 119: 2}


def test_the_table_shows_a_value_that_stands_out():
    users = ["admin"] * 730 + NAMES[np.arange(1314) % 100].tolist()
    np.random.default_rng(0).shuffle(users)
    listed(
        f"Mar 13 10:00:00 gate sshd[7]: Failed password for {user} from 10.0.0.1" for user in users
    )
    assert "for <*>: admin (730), " in ok("patterns", "app.log").out


def test_a_search_goes_by_template_key_values_and_origins():
    lines = [f"<{14 - n % 7 // 6 * 3}>Mar 13 10:00:00 web{n % 3} shop: paid by user={NAMES[n % 50]}" for n in range(400)]  # fmt: skip
    lines += ["<14>Mar 13 10:00:00 db1 shop: GET /api/orders/81/items 200"] * 3

    def found(text):
        return sorted(each["count"] for each in listed(lines, "--search", text))

    assert found(f"user={NAMES[49].upper()}") == found("paid <*>") == [57, 343]
    assert found("level=ERROR") == [57]
    assert found("/api/orders") == found("orders/81/") == found("host=db1") == [3]
    assert found("user=nobody") == found("paid host=db1") == []
    sought = listed(lines, "--search", f"user={NAMES[49]} level=INFO")[0]["slots"][0]["top_values"][
        0
    ]
    assert sought == {"value": NAMES[49], "count": 7, "interval": [7, 7]}
    assert "which cover every line" in ok("patterns", "app.log", "--search", "nothing").out


def test_a_search_says_when_it_may_have_missed_a_value(summary):
    answer = summary.patterns(search="r0x12345 ").to_dict()
    assert (answer["searched"]["complete"], answer["searched"]["patterns"]) == (False, 1)
    assert "a rare value may not be among them" in answer["searched"]["summary"]
    assert len(summary.patterns(search=NAMES[1])) == 1


@pytest.mark.parametrize("batch", [10**9, 300])
def test_random_text_uses_up_its_effort_but_what_recurs_is_learnt(batch, monkeypatch):
    monkeypatch.setattr(pattern_counts, "_BLOCK", 2048)
    monkeypatch.setattr(admission, "MOST_EFFORT", 500)
    monkeypatch.setattr(admission.Admission.__new__, "__defaults__", (500, np.empty(0, int)))
    lines = [" ".join(each) for each in np.reshape(words(15_000), (-1, 3))]
    lines[3000:3000] = ["the pool is exhausted"] * 14
    summary = Summary(metric="tokens")
    for start in range(0, len(lines), batch):
        summary.add(lines[start : start + batch])
    with pytest.warns(StreamcoreWarning, match="counted together as other"):
        found = list(summary.patterns())
    assert (sum(counted(found).values()), len(found)) == (len(lines), 500 + 2 * 16 + 2)
    pool = next(each for each in found if "pool" in each["template"])
    assert pool["interval"][0] <= 14 <= pool["interval"][1] <= 16
