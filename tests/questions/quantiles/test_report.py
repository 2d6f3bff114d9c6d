"""Exact quantiles, at each door, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary, UsageError
from tests.service.test_openapi import check
from tests.serving import served
from tests.support import HOUR, START, ok, refused, summary_of, summary_of_frame, traffic


def values(summary, field, **options):
    return [each["value"] for each in summary.quantiles(field, **options)]


@pytest.mark.parametrize("by", ["tenant", "status"])
def test_a_short_stream_is_exact_by_key_and_local_day(by):
    frame = traffic(3000)
    summary = summary_of_frame(frame, by="tenant", keep="status", size=4096)
    days = pd.to_datetime(frame.t, unit="s", utc=True).dt.tz_convert("Asia/Kolkata").dt.floor("D")
    expected = {
        (key, day.isoformat(), q): np.quantile(own, q, method="inverted_cdf")
        for (key, day), own in frame.x.groupby([frame[by].fillna("none"), days])
        for q in (0.5, 0.99)
    }
    found = summary.quantiles("x", by=by, every="day", tz="Asia/Kolkata")
    assert {(e["key"][by] or "none", e["start"], e["q"]): e["value"] for e in found} == expected
    assert all(each["exact"] and each["interval"] == [each["value"]] * 2 for each in found)


@pytest.mark.parametrize("features", ["ms,n", "log(ms),n", "ms/n,n"])
def test_values_are_in_the_users_units(features):
    frame = pd.DataFrame({"ms": [100.0, 300, 700], "n": [1, 2, 4]})
    summary = summary_of(frame, features=features, scale="standard")
    assert values(summary, "MS", q="0,0.5,1") == [100, 300, 700]


def test_arrays_lists_formulas_and_the_numbers_of_a_log():
    assert values(summary_of([[1, 5], [2, 6], [3, 7]]), "c1", q=0.5) == [6]
    listed = summary_of([{"v": [1, n], "a": n, "b": 2} for n in (5, 6, 7)], features="v,a/b")
    assert values(listed, "v[1]", q=0.5) + values(listed, "a/b", q=0.5) == [6, 3]
    with pytest.raises(UsageError, match=r"name one element, as v\[0\]"):
        listed.quantiles("v")
    log = summary_of(["a b", "a c", "a b"], metric="tokens")
    with pytest.raises(UsageError, match="holds text"):
        log.quantiles("text")
    (log := Summary(metric="tokens")).add(["a b", "a c", "a b"], keep={"ms": [3, 9, 4]})
    assert values(log, "ms", q=0.5) == [4]


@pytest.mark.parametrize(
    "options",
    [
        {"features": "ms,n", "fill": "nearest"},
        {"features": "log(ms),n", "fill": 0},
        {"features": "ms,n", "fill": 0, "keep": "ms"},
        {"features": "n", "keep": "ms"},
    ],
)
def test_a_gap_is_no_value(options):
    frame = pd.DataFrame({"ms": [10, 20, 30] + [None] * 20, "n": [1, 2, 3] + [1] * 20})
    assert values(summary_of(frame, **options), "ms", q=0.5) == [20]


def test_a_filler_that_cannot_be_told_from_a_value_is_named():
    summary = summary_of(pd.DataFrame({"ms": [10, None, None]}), features="ms", fill=0)
    with pytest.warns(StreamcoreWarning, match="filled with 0.*keep='ms'"):
        summary.quantiles("ms")


def test_words_and_infinities_among_numbers_are_left_out():
    frame = pd.DataFrame({"x": range(5), "ms": ["1", "2", "3", "timeout", "inf"]})
    with pytest.warns(StreamcoreWarning, match="such as 'timeout', are left out"):
        assert values(summary_of(frame, features="x", keep="ms"), "ms") == [2, 3]


def test_weights_and_decay_count():
    assert values(summary_of([[1], [2], [3], [9]], [1, 1, 5, 0]), "c0") == [3, 3]
    summary = summary_of([[1], [1], [1], [8]], times=[START] * 3 + [START + 2 * HOUR])
    assert values(summary, "c0", q=0.5) + values(summary, "c0", q=0.5, half_life="1h") == [1, 8]


def test_nothing_to_answer_with_is_no_error():
    assert Summary().quantiles("ms") == []
    summary = summary_of_frame(traffic(50), by="tenant", keep="status")
    for by in (None, "tenant", "status"):
        with pytest.warns(
            StreamcoreWarning, match="no stored event of the range has a value for x"
        ):
            assert summary.quantiles("x", since="2040-01-01", by=by, every="1h") == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("speed", "quantiles needs the field 'speed', which the summary did not keep"),
        ("tenant", "tenant holds values such as '"),
        ("time", "time holds times"),
        ("x -q 99", "-q takes numbers from 0 to 1"),
        ("x -q 0.5,nan", "-q takes numbers from 0 to 1"),
        ("x -q median", "not 'median'"),
        ("x --by y", "--by takes keys and kept fields"),
    ],
)
def test_a_bad_question_is_refused(arguments, words):
    summary_of_frame(traffic(50), by="tenant").save("s.sc")
    refused(2, words, "quantiles", "s.sc", *arguments.split())


def test_periods_need_times():
    with pytest.raises(UsageError, match="times"):
        summary_of([[1]]).quantiles("c0", every="1h")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
def test_every_door_gives_the_same():
    (summary := summary_of_frame(traffic(20_000), by="tenant")).save("s.sc")
    flags = "quantiles", "s.sc", "x", "-q", "0.5,0.999", "--by", "tenant", "--every", "auto"
    report = ok(*flags, "--json").json
    assert report["quantiles"] == summary.quantiles("x", q=[0.5, 0.999], by="tenant", every="auto")
    assert {each["value"] is None for each in report["quantiles"]} == {False, True}
    assert ok(*flags).out.split()[:5] == ["tenant", "period", "p50", "p99.9", "big"]
    path = "/v1/quantiles?field=x&q=0.5,0.999&by=tenant&every=auto"
    with served("--read-only") as client:
        assert client.get(path).json() == report
        bad = "", "?field=nothing", "?field=x&q=2"
        check(client, {f"GET {path}": 200} | {f"GET /v1/quantiles{each}": 400 for each in bad})
