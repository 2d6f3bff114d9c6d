"""The anomaly score: within segments, against the stream, and in order."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.planted import CASES, incident, planted
from streamcore import Summary
from streamcore.questions.anomalies.segments import Segments
from streamcore.runtime.ranking import oddest_first
from tests.serving import served
from tests.support import ROOT, ok, summary_of


@pytest.mark.parametrize(
    "name", ["2 features", "20 features", "spreads of 30 to 1", "13 segments", "1,500 events"]
)
def test_events_odd_for_their_segment_come_first_and_a_tight_segment_does_not(name):
    case = planted(7, **{"count": 6000} | CASES[name])
    model = summary_of(case.points).kmeans(2).model()
    found = model.assign(case.points)
    order = np.argsort(-found.anomaly_score)
    assert set(order[: len(case.rows)]) == set(case.rows)
    assert np.mean(case.segments[order[: len(order) // 50]] == case.segments.max()) < 0.2
    named = [reason.split(",")[0].split()[1] for reason in found.anomaly_reason[case.rows]]
    assert named == [model.features[axis] for axis in case.axes]


def test_an_event_that_is_usual_in_a_broad_segment_is_not_judged_by_a_tight_one_beside_it():
    """As air times and distances are for two airports' flights, if a few of one's go much farther."""
    middles, spreads = np.float32([[2.31, 2.32], [2.37, 2.35]]), np.float32([[0.2, 0.003], [2, 2]])
    shares, reaches = np.array([0.015, 0.024]), np.array([3.0, 3.0])
    segments = Segments(np.arange(2), middles, 1 / spreads, shares, reaches, np.ones(2), edge=1.0)
    rows, oddness = np.float32([[2.37, 2.35], [2.31, 2.32], [2.37, 20]]), np.full(3, 0.5)
    segments.judge(rows, oddness, reasons := np.zeros((3, 2), np.int32))
    assert oddness[:2].tolist() == [0.5, 0.5]
    assert (oddness[2] > 3, reasons.tolist()) == (True, [[0, 0], [0, 0], [2, 0]])


def test_an_event_far_outside_every_segment_gets_no_discount_from_the_nearest():
    middles, units = np.float32([[0], [100]]), np.ones((2, 1), np.float32)
    shares, reaches, discounts = np.array([0.5, 0.5]), np.array([3.0]), np.array([1, 0.25])
    segments = Segments(np.arange(1), middles, units, shares, reaches, discounts, edge=1.0)
    rows, oddness = np.float32([[-15], [115], [106], [101]]), np.full(4, 40.0)
    segments.judge(rows, oddness, np.zeros((4, 2), np.int32))
    assert oddness.tolist() == pytest.approx([40, 40, 20, 10])


def test_a_long_tail_is_no_segment_however_the_sample_falls():
    """Late flights were one in some samples, and the latest then scored a quarter as much."""
    flights = pd.read_csv(ROOT / "examples/data/flights.csv.gz").dropna()
    points = flights[["dep_delay", "arr_delay", "air_time", "distance"]].to_numpy()
    orders = (np.random.default_rng(seed).permutation(points) for seed in range(8))
    latest = points[[points[:, 0].argmax()]]
    scores = [summary_of(each).kmeans(2).model().assign(latest).anomaly_score[0] for each in orders]
    assert 50 < min(scores) < max(scores) < 1.25 * min(scores)


def test_the_score_does_not_depend_on_k():
    points = planted(1, 3000).points
    summary = summary_of(points)
    scores = [summary.kmeans(k).model().assign(points).anomaly_score for k in (1, 12)]
    np.testing.assert_array_equal(*scores)


def test_logged_counts_and_categories_do_not_cut_a_segment_up():
    rng = np.random.default_rng(0)
    kinds = rng.choice(3, 6000, p=[0.67, 0.3, 0.03])
    spread = np.array([0.3, 0.3, 0.03])[kinds]
    frame = pd.DataFrame(
        {
            "spend": np.array([30, 900, 20_000])[kinds] * rng.lognormal(0, spread),
            "visits": np.round(np.array([3, 20, 100])[kinds] * rng.lognormal(0, spread)),
            "plan": np.where(rng.random(6000) < 0.8, np.array(list("abc"))[kinds], "a"),
        }
    )
    frame.loc[row := np.argmax(kinds == 2), "visits"] = 50
    features = "onehot(plan),log(spend),log(visits)"
    found = summary_of(frame, features=features).kmeans(2).model().assign(frame)
    assert (found.anomaly_score.argmax(), found.anomaly_reason[row]) == (row, "low visits")
    assert np.mean(kinds[np.argsort(-found.anomaly_score)[:60]] == 2) < 0.2


@pytest.mark.parametrize(("count", "spread"), [(30, 0.1), (180, 15)], ids=["few", "scattered"])
def test_a_far_group_is_no_segment_if_it_is_tiny_or_scattered(count, spread):
    rng = np.random.default_rng(0)
    far = 30 + spread * rng.uniform(-1, 3, (count, 3))
    points = np.vstack([far, rng.normal(size=(6000, 3))])
    scores = summary_of(points).kmeans(2).model().assign(points).anomaly_score
    assert scores[:count].min() > scores[count:].max()


@pytest.mark.parametrize(
    "points",
    [np.ones((1, 2)), np.ones((99, 2)), np.r_[np.eye(2), [[1e99, 0]]].repeat(40, axis=0)],
    ids=["one", "equal", "wild"],
)
def test_scores_of_degenerate_events_are_finite(points):
    assert np.isfinite(summary_of(points).kmeans(1).model().assign(points).anomaly_score).all()


def day(**options):
    columns, until = incident(0, 12_000, **options)
    summary = Summary(features="latency,bytes,cpu", keep="bad")
    summary.add(columns, times="t")
    return summary, until


@pytest.mark.parametrize(
    "options", [{"share": 0.3}, {"share": 1}, {"hours": 3}, {"later": 9}], ids=str
)
def test_an_incident_comes_first_in_its_hour(options):
    summary, until = day(**options)
    result = summary.kmeans(3, since=until - 3600, until=until)
    oddest = result.oddest(10)
    assert {(each["event"]["bad"], each["anomaly_reason"]) for each in oddest} == {(True, "high latency")}  # fmt: skip
    assert pickle.loads(pickle.dumps(result)).oddest(10) == oddest


def test_a_brief_group_is_no_segment_of_a_whole_stream():
    summary, _ = day(share=1, slower=30)
    assert all(each["event"]["bad"] for each in summary.kmeans(3).oddest(100))


def test_an_incident_comes_first_in_a_log():
    lines = ["user 1 logged in", "disk 2 is nearly full"] * 1000
    lines += ["user 1 logged in", "the database refused a connection"] * 50
    oddest = summary_of(lines, metric="tokens").kmedoids(2, last_events=100).oddest(1)
    assert "database" in oddest[0]["event"]["text"]


@pytest.mark.slow
def test_the_command_and_the_service_list_the_incident():
    day(share=0.5)[0].save("s.sc")
    lists = [ok("query", "s.sc", "--last", "1h", "--oddest", 10, "--json").json["oddest"]]
    with served("--read-only") as client:
        lists.append(client.get("/v1/clusters?last=1h&oddest=10").json()["oddest"])
    assert [each["event"]["bad"] for oddest in lists for each in oddest] == [True] * 20


@pytest.mark.slow
def test_top_is_written_oddest_first():
    frame = pd.DataFrame(planted(0, 3000, width=2).points, columns=["x", "y"])
    frame.to_csv("e.csv", index=False)
    summary_of(frame, features="x,y").save("s.sc")
    ok("assign", "s.sc", "e.csv", "-k", 3, "-o", "all.csv")
    rows = ok("assign", "s.sc", "e.csv", "-k", 3, "-o", "-", "--top", "1%").out.splitlines()
    expected = pd.read_csv("all.csv").anomaly_score.nlargest(30).tolist()
    assert [json.loads(row)["anomaly_score"] for row in rows] == pytest.approx(expected)


@pytest.mark.parametrize("distinct", [1, 7, 10**9])
@pytest.mark.parametrize("share", [0.001, 0.4, 1])
def test_runs_on_the_disk_merge_as_a_stable_sort(distinct, share):
    scores = np.random.default_rng(0).integers(distinct, size=2500).astype(float)
    table = pa.table({"n": np.arange(2500), "anomaly_score": scores})
    parts = (table.slice(start, 300) for start in range(0, 2500, 300))
    found = pa.concat_tables(oddest_first(parts, share, run_bytes=8000))
    expected = np.argsort(-scores, kind="stable")[: int(np.ceil(share * 2500))]
    assert found == table.take(expected)


def test_ranking_takes_fields_that_come_and_change():
    tables = [
        pa.table({"a": [1], "anomaly_score": [1.0]}),
        pa.table({"a": ["x"], "b": [True], "anomaly_score": [2.0]}),
    ]
    assert pa.concat_tables(oddest_first(tables, 1)).to_pylist() == [
        {"a": "x", "b": True, "anomaly_score": 2.0},
        {"a": "1", "b": None, "anomaly_score": 1.0},
    ]
    assert list(oddest_first([], 1)) == []
