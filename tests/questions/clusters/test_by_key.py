"""An answer for each key, beside each key asked for alone."""

import pickle
import threading

import numpy as np
import pytest

from streamcore import Summary
from streamcore.kernels.abandon import AbandonedError, abandoned_on
from streamcore.kernels.progress import reported_to
from tests.support import HOUR, START, blobs, ok

pytestmark = pytest.mark.filterwarnings("ignore:.*the range is thin")
COUNT, KEYS = 60_000, 40


@pytest.fixture(scope="module")
def summary():
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, KEYS + 1)
    tenants = rng.choice(KEYS, COUNT, p=shares / shares.sum())
    summary = Summary(by="tenant,zone", size=256, max_k=4, memory="2MB", threads=2)
    keep = {"tenant": [f"t{n}" for n in tenants], "zone": rng.choice(["a", "b"], COUNT)}
    summary.add(blobs(COUNT), times=np.linspace(START, START + 50 * HOUR, COUNT), keep=keep)
    return summary


@pytest.mark.parametrize(
    ("k", "asked", "where"),
    [
        (4, {}, None),
        ("auto", {}, None),
        (3, {"since": START + 10.5 * HOUR, "half_life": "9h"}, None),
        (2, {}, 'zone == "a"'),
        (2, {}, "c0 > 1"),
    ],
)
def test_a_keys_answer_is_that_of_its_filter(summary, k, asked, where):
    results = summary.kmeans(k, by="tenant", where=where, **asked)
    counts = summary.counts("tenant", where=where, **asked)
    assert list(results) == [row["key"]["tenant"] for row in counts]
    for key in list(results)[::6]:
        own = f'tenant == "{key}"' + (f" and {where}" if where else "")
        alone, among = summary.kmeans(k, where=own, **asked), results[key]
        for name in ("centers", "weights", "weight_intervals", "cost_interval", "warnings"):
            assert np.array_equal(getattr(alone, name), getattr(among, name))


def test_it_stops_soon_when_nobody_waits(summary):
    unwanted, told = threading.Event(), []

    def listen(_, done, total):
        told.append((done, total))
        if done == 2:
            unwanted.set()

    with reported_to(listen), abandoned_on(unwanted), pytest.raises(AbandonedError):
        pickle.loads(pickle.dumps(summary)).kmeans(2, by="tenant")
    assert told == [(0, KEYS), (1, KEYS), (2, KEYS)]


def test_progress_shows_only_on_a_terminal(summary, monkeypatch):
    summary.save("s.sc")
    plain = ok("query", "s.sc", "-k", 2, "--by", "tenant", "--json")
    assert f"of {KEYS} keys" not in plain.err
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("streamcore.progress_bars.is_on_terminal", lambda: True)
    monkeypatch.setattr("streamcore.progress_bars._PATIENCE", 0)
    shown = ok("query", "s.sc", "-k", 2, "--by", "tenant", "--json")
    assert f"of {KEYS} keys" in shown.err
    assert shown.out == plain.out
