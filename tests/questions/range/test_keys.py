"""Keys, and `where` when asking."""

import numpy as np
import pandas as pd
import pytest

from streamcore import DataError, StreamcoreWarning, Summary, UsageError
from streamcore.coreset import kmeans_cost
from streamcore.sketch.keys import MOST_KEYS
from tests.serving import served
from tests.support import HOUR, START, blobs, ok, refused, summary_of, summary_of_frame, traffic

pytestmark = pytest.mark.filterwarnings("ignore:.*the range is thin")
FRAME = traffic()
SIZES = {
    (None if pd.isna(key) else key): n for key, n in FRAME.tenant.value_counts(dropna=False).items()
}
SMALL = ["--features", "x,y", "--time", "t", "--size", 256, "--max-k", 4, "--by", "tenant"]


@pytest.fixture(scope="module")
def summary():
    return summary_of_frame(FRAME, by="tenant", keep="status", memory="1MB")


def totals(rows, field="tenant"):
    assert all(row["exact"] for row in rows)
    return {row["key"][field]: row["count"] for row in rows}


def test_each_key_has_exact_counts_and_a_missing_key_is_one(summary):
    assert totals(summary.counts("tenant")) == SIZES
    rows = summary.counts("tenant", "1h", where='tenant == "tiny"')
    true = ((FRAME.t[FRAME.tenant == "tiny"] - START) // HOUR).value_counts().sort_index()
    assert [(row["count"], row["exact"]) for row in rows] == [(n, True) for n in true]
    assert summary.counts(where="tenant is null")[0]["count"] == SIZES[None]


def test_a_small_key_is_not_drowned(summary):
    results = summary.kmeans(4, by="tenant")
    assert list(results) == list(SIZES)
    assert (results["tiny"].exact, results["big"].exact) == (True, False)
    for key in ("big", "mid", "tiny"):
        points = FRAME[FRAME.tenant == key][["x", "y"]].to_numpy()
        assert results[key].weights.sum() == pytest.approx(SIZES[key])
        assert kmeans_cost(points, results[key].centers) < 1.03 * summary_of(points).kmeans(4).cost
    assert np.array_equal(
        summary.kmeans(4, where='tenant == "mid"').centers, results["mid"].centers
    )


def test_a_filter_joins_keys_kept_fields_features_and_the_time(summary):
    where = f'tenant == "tiny" and status >= 500 and x > 10 and time < {START + 30 * HOUR}'
    true = len(FRAME.query(where.replace("time", "t")))
    assert summary.kmeans(1, where=where).weights[0] == pytest.approx(true, rel=0.1)
    by_status = {row["key"]["status"]: row for row in summary.counts("status")}
    assert not by_status[500]["exact"]
    assert by_status[500]["count"] == pytest.approx((FRAME.status == 500).sum(), rel=0.1)


def test_what_cannot_be_asked_says_what_to_do(summary):
    with pytest.raises(UsageError, match="keep='region'"):
        summary.kmeans(2, where='region == "eu"')
    with pytest.raises(UsageError, match="by='status'"):
        summary.kmeans(2, by="status")
    with pytest.raises(DataError, match="no matching events"):
        summary.kmeans(2, where='tenant == "nobody"')
    with pytest.raises(DataError, match="too thin"):
        summary.kmeans(2, where="x > 1000")
    with pytest.raises(DataError, match="by tenant"):
        Summary(by="tenant").add(blobs(5))


def test_keys_of_several_fields_and_without_times():
    summary = Summary(features="x,y", size=64, by="tenant,status")
    summary.add(FRAME)
    assert totals(summary.counts("tenant")) == SIZES
    result = summary.kmeans(2, by=["status", "tenant"])[500, "mid"]
    assert result.weights.sum() == pytest.approx(
        len(FRAME.query('status == 500 and tenant == "mid"'))
    )
    assert (
        summary.kmeans(1, last_events=200, where="status == 500").weights[0]
        == (FRAME.status[-200:] == 500).sum()
    )


def test_keys_past_the_limit_share_one_with_a_warning():
    summary, count = Summary(by="user", size=256), 3 * (MOST_KEYS + 500)
    summary.add(blobs(count), keep=np.arange(count) % (MOST_KEYS + 500))
    with pytest.warns(StreamcoreWarning, match="10,000"):
        found = totals(summary.counts("user"), "user")
    assert found == dict.fromkeys(range(MOST_KEYS), 3) | {"(other keys)": 1500}
    with pytest.warns(StreamcoreWarning, match="10,000"):
        assert not summary.counts(where=f"user == {MOST_KEYS + 1}")[0]["exact"]


def test_shards_that_met_their_keys_in_another_order_merge():
    ordered = FRAME.sort_values("tenant")
    merged = summary_of_frame(ordered[::2], by="tenant")
    merged.merge(summary_of_frame(ordered[1::2][::-1], by="tenant"))
    assert totals(merged.counts("tenant")) == SIZES
    with pytest.raises(DataError, match="differ in by"):
        merged.merge(summary_of_frame(FRAME[:10]))


@pytest.mark.slow
def test_the_commands_and_the_service_answer_by_key():
    FRAME.to_csv("e.csv", index=False)
    answers = ok("cluster", "e.csv", *SMALL, "-k", 4, "--where", "x > 10", "--json").json["answers"]
    assert answers[0]["key"] == {"tenant": "big"}
    assert answers[0]["weight"] == pytest.approx(len(FRAME.query('x > 10 and tenant == "big"')))
    ok("ingest", "e.csv", *SMALL, "--state", "s.sc")
    counts = ok("counts", "s.sc", "--by", "tenant", "--json").json
    assert totals(counts["counts"]) == SIZES
    assert "(missing)" in ok("counts", "s.sc", "--by", "tenant").out
    assert "tenant=tiny: k-means" in ok("query", "s.sc", "--by", "tenant", "-k", 2).out
    where = ["--where", 'tenant == "tiny"', "-k", 4]
    assert ok("audit", "s.sc", "e.csv", *where, "--json").json["distortion"] == pytest.approx(1)
    refused(2, "--keep status", "query", "s.sc", "--where", "status == 500")
    with served("--read-only") as client:
        assert client.get("/v1/counts?by=tenant").json() == counts
        answers = client.get("/v1/clusters?k=2&by=tenant").json()["answers"]
        assert {a["key"]["tenant"]: round(a["weight"]) for a in answers} == SIZES
        long = f'tenant in ("tiny", "{"x" * 300}")'
        assert client.get("/v1/clusters", params={"where": long}).json()["weight"] == SIZES["tiny"]
        assert client.get("/v1/counts", params={"where": "nope == 1"}).status_code == 400


def test_a_key_too_thin_to_answer_is_withheld_with_the_reason():
    summary_of_frame(FRAME, by="tenant", size=8).save("s.sc")
    asked = ["query", "s.sc", "--by", "tenant", "-k", 8, "--until", START + HOUR, "--json"]
    big, *_, last = ok(*asked).json["answers"]
    assert ("too thin" in big["error"], "clusters" in last) == (True, True)


def test_one_key_may_be_spelt_in_several_ways():
    summary = Summary(by="tenant")
    summary.add(blobs(3), keep=["Köln", "Ko\u0308ln ", "7"])
    summary.add(blobs(1), keep=[7])
    assert totals(summary.counts("tenant")) == {"Köln": 2, "7": 2}


@pytest.mark.parametrize("role", ["by", "keep"])
def test_timestamps_and_long_ids_are_compared_exactly(role):
    days = pd.to_datetime(["2024-03-08", "2024-03-09", "2024-03-10"], utc=True)
    summary = Summary(features="x", **{role: "day,id"})
    summary.add(pd.DataFrame({"x": 1.0, "day": days, "id": 2**60 + np.arange(3)}))
    true = {'day == "2024-03-09"': 1, 'day <= "2024-03-09"': 2, 'day > "2024-03-10T00:00:00Z"': 0}
    true |= {f"id == {2**60 + 1}": 1, f"id != {2**60}": 2, f"id > {2**60 + 1}": 1}
    assert {where: summary.counts(where=where)[0]["count"] for where in true} == true


def test_ingest_says_when_the_keys_pass_the_limit():
    pd.DataFrame({"x": 1, "user": range(MOST_KEYS + 50)}).to_csv("a.csv", index=False)
    said = ok("ingest", "a.csv", "--state", "s.sc", "--by", "user").err
    assert said.count(f"over {MOST_KEYS:,} values of user") == 1
