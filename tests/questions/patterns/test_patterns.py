"""Patterns: which lines belong together, their ids, and their counts."""

import json
import pickle
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary, UsageError
from streamcore.logs import pattern_counts
from tests.log_support import counted, logs, words
from tests.serving import served
from tests.support import HOUR, ROOT, START, ok, refused, summary_of

pytestmark = pytest.mark.filterwarnings("error::streamcore.StreamcoreWarning")


def stream(count=60_000, kinds=200, hours=48):
    """Lines of unequal kinds, each with a name in it; their times; and their true templates."""
    rng, vocabulary, names = np.random.default_rng(0), words(4 * kinds), words(500, 1)
    templates = np.array([" ".join(vocabulary[k::kinds]) + " user=<*>" for k in range(kinds)])
    truth = templates[(kinds * rng.random(count) ** 2).astype(int)]
    lines = [each.replace("<*>", names[n % 500]) for n, each in enumerate(truth.tolist())]
    times = START + np.sort(rng.uniform(0, hours * HOUR, count)).round(3)
    times[rng.random(count) < 0.02] -= 2 * HOUR
    return pd.DataFrame({"line": lines, "t": times, "truth": truth, "n": np.arange(count) % 3})


def summarised(frame, batch=10**9, **options):
    summary = Summary(metric="tokens", features=["line"], **{"size": 256, **options})
    for start in range(0, len(frame), batch):
        summary.add(frame[start : start + batch], times="t")
    return summary


@pytest.fixture(scope="module")
def frame():
    return stream()


@pytest.fixture(scope="module")
def summary(frame):
    return summarised(frame, keep="n")


def write_log(frame, path="app.log"):
    stamps = pd.to_datetime(frame.t, unit="s").dt.strftime("%Y-%m-%d %H:%M:%S")
    Path(path).write_text("".join(stamps + " INFO " + frame.line + "\n"))


@pytest.mark.parametrize(
    ("lines", "template"),
    [
        ([f"session closed for {n}" for n in ("ann", "bob", "cy")], "session closed for <*>"),
        (["sync done dirty=true", "sync done dirty=false"], "sync done dirty=<*>"),
        (["killed process 7 (httpd)", "killed process 8 (python2)"], "killed process <*> (<*>)"),
        (["connect to db.example.com:80 slow", "connect to cache:80 slow"], "connect to <*> slow"),
        (["peer 10.0.0.1 (a.example.com) left"], "peer <*> left"),
        (
            [
                f"mail from {a} was sent to {b} today"
                for a, b in zip(words(9), words(9, 1), strict=True)
            ],
            "mail from <*> was sent to <*> today",
        ),
        ([f"用户{name}登录成功" for name in "张李王赵"], "用户<*>登录成功"),
    ],
)
def test_words_that_are_values_become_wildcards(lines, template):
    (found,) = logs(lines).patterns()
    assert (found["template"], found["count"]) == (template, len(lines))


@pytest.mark.parametrize(
    "odd",
    [
        "job 7 for ann not done",
        "job 7 for failed done",
        "job 7 for NullPointerException done",
        "job 7 for new user ann done",
        "job 7 for ann retry=yes done",
    ],
)
def test_a_wildcard_swallows_no_alarm_and_no_longer_phrase(odd):
    found = logs([*(f"job 7 for {name} done" for name in words(20)), odd]).patterns()
    assert [each["count"] for each in found] == [20, 1]


def test_verbs_and_states_stay_apart():
    lines = [f"the worker has {verb}" for verb in ("started", "stopped", "paused")]
    lines += ["link state=up", "link state=down", 'level=info msg="hit"', 'level=info msg="miss"']
    assert len(logs(lines).patterns()) == 7


def test_every_count_is_exact_in_every_hour(frame, summary):
    found = summary.patterns(every="1h")
    assert counted(found) == Counter(frame.truth)
    hours = pd.to_datetime(frame.t // HOUR * HOUR, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    got = {
        (p["template"], h["start"]): h["count"] for p in found for h in p["periods"] if h["exact"]
    }
    assert got == Counter(zip(frame.truth, hours, strict=True))
    table = found.to_frame().set_index("template")
    times = pd.to_datetime((frame.t * 1000).round(), unit="ms", utc=True).groupby(frame.truth)
    assert table.first_seen.to_dict() == times.min().to_dict()
    assert table.last_seen.to_dict() == times.max().to_dict()
    assert (table.id[frame.truth].to_numpy() == found.predict(frame.line.tolist())).all()


def test_whole_minutes_are_exact_and_other_ranges_are_bounded(frame, summary):
    for start, is_whole in ((START + 300, True), (START + 330, False)):
        found = list(summary.patterns(since=start, until=start + 600))
        truth = Counter(frame.truth[(frame.t >= start) & (frame.t < start + 600)])
        assert all(p["interval"][0] <= truth[p["template"]] <= p["interval"][1] for p in found)
        assert truth.keys() <= counted(found).keys()
        assert all(each["exact"] for each in found) == is_whole


def test_the_newest_events_are_exact_at_any_edge(frame, summary):
    recent = frame.truth[frame.t > frame.t.max() - 100]
    assert counted(summary.patterns(last="100s")) == Counter(recent)
    assert counted(summary.patterns(last_events=77)) == Counter(frame.truth[-77:])


def test_a_filter_on_a_kept_field_is_an_estimate_and_says_so(summary):
    with pytest.warns(StreamcoreWarning, match="estimated from the sample"):
        found = summary.patterns(where="n == 0").to_dict()
    assert (found["count"], found["exact"]) == (pytest.approx(20_000, rel=0.05), False)


def test_keys_keep_patterns_apart_and_filter_exactly(frame):
    summary = summarised(frame, by="n")
    found = list(patterns := summary.patterns())
    assert {(p["template"], p["key"]["n"]): p["count"] for p in found} == Counter(
        zip(frame.truth, frame.n, strict=True)
    )
    assert Counter(patterns.predict(frame)) == {each["id"]: each["count"] for each in found}
    assert counted(summary.patterns(by=[])) == Counter(frame.truth)
    assert counted(summary.patterns(where="n == 1")) == Counter(frame.truth[frame.n == 1])
    with pytest.raises(UsageError, match="not counted by 'host'"):
        summary.patterns(by="host")


@pytest.mark.slow
def test_short_of_memory_old_hours_widen_but_totals_stay(frame):
    summary = summarised(frame, memory="1MB")
    assert summary.nbytes <= 1_000_000
    assert counted(summary.patterns()) == Counter(frame.truth)
    start = START + 5 * HOUR
    found = list(summary.patterns(since=start, until=start + HOUR))
    truth = Counter(frame.truth[(frame.t >= start) & (frame.t < start + HOUR)])
    assert not all(each["exact"] for each in found)
    assert all(p["interval"][0] <= truth[p["template"]] <= p["interval"][1] for p in found)


@pytest.mark.slow
def test_batches_restarts_and_pickles_change_nothing(frame, summary):
    expected = summary.patterns(every="1h").to_dict()
    first = summarised(frame[:700], batch=7, keep="n")
    first.patterns()
    first.save("s.sc")
    (resumed := pickle.loads(pickle.dumps(Summary.load("s.sc")))).add(frame[700:], times="t")
    found = pickle.loads(pickle.dumps(resumed.patterns(every="1h")))
    assert found.to_dict() == expected
    assert found.predict([frame.line[0], "unheard of"])[1] == "other"


def test_an_id_survives_its_template_growing_and_a_merge():
    one, other = logs(["user ann logged in", "user bob logged in"]), logs(["user cy logged in"])
    first, *absorbed = [p["id"] for summary in (one, other) for p in summary.patterns()]
    one.merge(other)
    one.add(["user dee logged in"])
    (found,) = one.patterns()
    assert (found["id"], found["aliases"]) == (first, absorbed)
    assert (found["template"], found["count"]) == ("user <*> logged in", 4)


@pytest.mark.slow
def test_shards_merge_to_the_counts_of_one_stream(frame, summary):
    merged = Summary(metric="tokens")
    for shard in range(3):
        merged.merge(summarised(frame[shard::3]))

    def hourly(found):
        return {p["template"]: (p["periods"], p["first_seen"]) for p in found.patterns(every="1h")}

    assert hourly(merged) == hourly(summary)


@pytest.mark.slow
def test_no_pattern_is_ever_split(rng):
    vocabulary = [*words(6), "7", "k=a", "k=zz"]
    lines = [" ".join(rng.choice(vocabulary, rng.integers(3, 6))) for _ in range(600)]
    summary, before = Summary(metric="tokens"), []
    for stop in range(50, 601, 50):
        summary.add(lines[stop - 50 : stop])
        now = (found := summary.patterns()).predict(lines[:stop])
        assert Counter(now) == {each["id"]: each["count"] for each in found}
        names = {each["id"]: [each["id"], *each["aliases"]] for each in found}
        assert all(old in names[new] for old, new in zip(before, now, strict=False))
        before = now


def test_new_lists_only_what_was_never_seen_before(frame):
    end = frame.t.max()
    late = pd.DataFrame(
        {"line": ["disk 3 has failed", "cache is cold"] * 2, "t": end + np.arange(4)}
    )
    write_log(pd.concat([frame, late]))
    found = ok("patterns", "app.log", "--new", "10m", "--json").json["patterns"]
    assert counted(found) == {"<*> INFO disk <*> has failed": 2, "<*> INFO cache is cold": 2}
    assert "2 patterns first seen in the last 10m" in ok("patterns", "app.log", "--new", "10m").out


def test_a_filter_does_not_move_now():
    Path("app.log").write_text("2024-03-01 09:00:00 ERROR old\n2024-03-01 13:00:00 INFO fine\n")
    for level, flag, count in (("ERROR", "--new", 0), ("ERROR", "--last", 0), ("INFO", "--new", 1), ("info", "--new", 0)):  # fmt: skip
        found = ok("patterns", "app.log", flag, "10m", "--where", f'level == "{level}"', "--json")
        assert len(found.json["patterns"]) == count


def test_a_clusters_first_seen_is_the_first_ever():
    steps = [(0, "user ann logged in"), (1, "user bob logged in"), (7000, "disk is full"), (7100, "user cy logged in")]  # fmt: skip
    write_log(pd.DataFrame([(START + t, line) for t, line in steps], columns=["t", "line"]))
    clusters = ok("cluster", "app.log", "--last", "10m", "--sort", "new", "--json").json["clusters"]
    assert [(c["template"], c["first_seen"][11:16]) for c in clusters] == [
        ("<*> INFO disk is full", "01:56"),
        ("<*> INFO user cy logged in", "00:00"),
    ]


def test_retention_forgets_counts_and_examples_but_not_first_times():
    lines = ["secret 1 was read", "tick 1", "tick 2", "tick 3", "tick 4", "tick 5"]
    summary = logs(lines, START + np.array([0, 60, 3600, 7200, 7260, 7320]), retain="90m")
    (found,) = summary.patterns()
    assert (found["count"], found["first_seen"][11:16]) == (4, "00:01")
    summary.save("s.sc")
    assert [text in Path("s.sc").read_bytes() for text in (b"secret", b"tick 1", b"tick 5")] == [False, False, True]  # fmt: skip


def test_past_the_limit_the_rarest_old_ones_are_counted_together(monkeypatch):
    for name, value in (("MOST_PATTERNS", 600), ("_FEWER_PATTERNS", 500), ("_BLOCK", 512)):
        monkeypatch.setattr(pattern_counts, name, value)
    noise = [" ".join(each) for each in np.reshape(words(15_000), (-1, 3))]
    lines = ["seen twice", *(x for line in noise for x in (line, "a beat")), "seen twice"]
    logs(lines, START + np.arange(len(lines)), size=64).save("s.sc")
    with pytest.warns(StreamcoreWarning, match="counted together as other"):
        found = list(Summary.load("s.sc").patterns(every="1h"))
    by_template = {each["template"]: each for each in found}
    assert (len(found) < 1200, found[-1]["id"]) == (True, "other")
    assert sum(hour["count"] for each in found for hour in each["periods"]) == len(lines)
    assert (by_template["a beat"]["interval"], noise[-1] in by_template) == ([5000, 5000], True)
    twice = by_template["seen twice"]
    assert (twice["count"], twice["interval"][1] >= 2, twice["seen_exact"]) == (1, True, False)


def java_trace(cause, top="take"):
    frames = "".join(f"\n\tat demo.Layer{chr(65 + n % 26)}.run(Layer.java:{n})" for n in range(70))
    return f"job 7 crashed\ndemo.JobException: no\n\tat demo.Pool.{top}(Pool.java:1){frames}\nCaused by: {cause}{frames}"


def test_a_trace_is_known_by_its_exception_root_cause_and_top_frames():
    usual = java_trace("java.io.IOException: reset")
    same = [usual, usual.replace("LayerZ", "Other"), usual.replace("\nCaused", "\nCaused by: Wrapper\n\tat a.B.c(B.java:1)\nCaused")]  # fmt: skip
    others = [java_trace(f"{name}Exception: reset") for name in ("Socket", "Parse", "Access")]
    others += [java_trace("java.io.IOException: reset", top) for top in ("give", "peek", "fill")]
    summary = logs(same + others)
    assert [each["count"] for each in summary.patterns()] == [3, 1, 1, 1, 1, 1, 1]
    assert summary.kmedoids(7).k == 7


def test_a_python_trace_is_known_by_its_last_frames():
    def trace(*names):
        frames = "".join(f'\n  File "/a/b.py", line 1, in {name}\n    {name}()' for name in names)
        return f"it broke\nTraceback (most recent call last):{frames}\nKeyError: 1"

    lines = [trace("main", "x", "y", "z"), trace("run", "go", "x", "y", "z"), trace("x", "y", "w")]
    assert [each["count"] for each in logs(lines).patterns()] == [2, 1]


def test_the_terminal_shows_a_screenful_with_sparklines(frame, monkeypatch):
    monkeypatch.setenv("LINES", "30")
    write_log(frame[:20_000].assign(line=frame.line + " \x1b]0;title\x07"))
    out = ok("patterns", "app.log").out
    assert (len(out.splitlines()) < 30, "and 177 more" in out, "\x1b" in out) == (True, True, False)
    assert sum("█" in line for line in out.splitlines()) == 23
    assert len(ok("patterns", "app.log", "--limit", 0).out.splitlines()) == 203


@pytest.mark.slow
def test_a_saved_summary_and_the_route_answer_as_the_source_does(frame):
    write_log(frame[:3000])
    expected = ok("patterns", "app.log", "--every", "1h", "--sort", "rare", "--json").json
    ok("ingest", "app.log", "--layout", "auto", "--state", "s.sc")
    assert ok("patterns", "s.sc", "--every", "1h", "--sort", "rare", "--json").json == expected
    refused(2, "--layout is for reading a log", "patterns", "s.sc", "--layout", "klog")
    with served("--read-only") as client:
        assert client.get("/v1/patterns?every=1h&sort=rare").json() == expected
        assert client.get("/v1/patterns?limit=2").json()["more"] == len(expected["patterns"]) - 2
        assert client.get("/v1/patterns?new=soon").status_code == 400


def test_a_released_state_has_patterns_and_goes_on():
    shutil.copy(ROOT / "tests/releases/0986cd2/text.sc", "s.sc")
    summary = Summary.load("s.sc")
    summary.add(["a new line"])
    summary.save("s.sc")
    found = json.loads(ok("patterns", "s.sc", "--json").out)
    assert (found["count"], len(found["patterns"])) == (summary.count, 4)
    assert [each["seen_exact"] for each in found["patterns"]] == [False, False, False, True]


def test_what_cannot_be_asked_says_why():
    Path("app.log").write_text("no time here\n")
    refused(2, "--pattern", "patterns", "app.log", "--new", "10m")
    refused(2, "--pattern", "cluster", "app.log", "--last", "10m")
    refused(2, "--half-life does not apply", "patterns", "app.log", "--half-life", "1h")
    refused(2, "sort must be", "patterns", "app.log", "--sort", "size")
    with pytest.raises(UsageError, match="tokens metric"):
        summary_of([[1.0]]).patterns()


def test_too_many_kinds_for_k_points_to_patterns(frame):
    write_log(frame[:2000])
    assert "streamcore patterns" in ok("cluster", "app.log").err


def test_a_large_k_picks_its_solver():
    assert summary_of(np.arange(2100.0)[:, None], max_k=2001).kmedoids(2001).k == 2001


def test_a_cluster_that_is_one_pattern_has_its_template():
    names = ["ann", "bob", "cy", "dee", "eve"]
    lines = [f"user {names[n % 5]} left after {n} s (port {n}) " for n in range(50)]
    summary = summary_of(lines + ["disk 3 is full"] * 9, metric="tokens")
    of_clusters = [cluster["template"] for cluster in summary.kmedoids(2).describe()]
    assert of_clusters == [pattern["template"] for pattern in summary.patterns()]
    assert of_clusters[0].startswith("user <*> left after <*>")
