"""What `--fill nearest` made up places an event, but is never shown or counted as its own value."""

import pickle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.serving import served
from tests.support import HOUR, START, content, ok


def people(count=3000):
    """Three groups, with no income for three in ten."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=count)
    frame = pd.DataFrame(
        {
            "age": (25 + 15 * group + rng.normal(0, 3, count)).round(1),
            "income": (30_000 * (group + 1) + rng.normal(0, 4000, count)).round(1),
            "visits": (3 + 5 * group + rng.normal(0, 1, count)).round(1),
        }
    )
    frame.loc[rng.random(count) < 0.3, "income"] = np.nan
    return frame


PEOPLE = people()


def summarised(data, **options):
    (summary := Summary(**options)).add(data)
    return summary


def through(door):
    if door == "file":
        PEOPLE.to_csv("a.csv", index=False)
        ok("ingest", "a.csv", "--state", "s.sc")
    elif door == "post":
        with served() as client:
            client.post("/v1/events", json=records(PEOPLE)).raise_for_status()
    elif door == "pickle":
        return pickle.loads(pickle.dumps(summarised(PEOPLE)))
    elif door == "merge":
        whole = summarised(PEOPLE.dropna()[:500])
        whole.merge(summarised(PEOPLE.drop(PEOPLE.dropna()[:500].index)))
        return whole
    else:
        return summarised(records(PEOPLE) if door == "dicts" else PEOPLE)
    return Summary.load("s.sc")


def records(frame):
    return [row.dropna().to_dict() for _, row in frame.iterrows()]


def in_order(frame):
    return frame[list(PEOPLE)].sort_values(list(PEOPLE)).reset_index(drop=True)


@pytest.mark.parametrize("door", ["file", "post", "frame", "dicts", "pickle", "merge"])
def test_the_stored_events_are_the_records_with_their_gaps(door):
    summary = through(door)
    sample = summary.coreset()
    assert not np.isnan(sample.points).any()
    assert set(sample.to_frame()) == {*PEOPLE, "weight", "count"}
    pd.testing.assert_frame_equal(in_order(sample.to_frame()), in_order(PEOPLE))
    assert summary.coreset(where="income > 75000").counts.sum() == (PEOPLE.income > 75_000).sum()
    assert summary.coreset(where="income is None").counts.sum() == PEOPLE.income.isna().sum()


@pytest.mark.parametrize("condition", ["income > 75000", "not income > 75000", "income != 1"])
def test_a_filter_picks_the_same_events_when_asking_as_when_reading(condition):
    through("file")
    read = ok("cluster", "a.csv", "-k", 1, "--where", condition, "--json").json["events"]
    assert ok("counts", "s.sc", "--where", condition).out.split() == ["count", f"{read:,}"]


def test_quantiles_are_of_the_values_that_were_there():
    clusters = summarised(PEOPLE).kmeans(3).to_dict()["clusters"]
    richest = max(clusters, key=lambda cluster: cluster["center"][1])
    true = PEOPLE.income[PEOPLE.income > 75_000].quantile([0.1, 0.5, 0.9])
    assert list(richest["quantiles"]["income"].values()) == pytest.approx(true.tolist(), abs=50)
    assert richest["top_values"] == {}


def test_a_cluster_that_has_no_value_for_a_feature():
    through("file")
    asked = "query", "s.sc", "-k", 3, "--where", "income is None", "--examples", 1
    for cluster in ok(*asked, "--json").json["clusters"]:
        assert list(cluster["quantiles"]) == ["age", "visits"]
        assert cluster["event"]["income"] is None
    assert ok(*asked).out.count("income=(missing)") == 3


def test_a_gap_that_follows_features_of_several_coordinates():
    frame = PEOPLE.assign(plan=np.resize(["free", "pro"], len(PEOPLE)))
    features = 'onehot(plan,"free","pro"),age,income/age,visits,income'
    stored = summarised(frame, features=features, fill="nearest").coreset().to_frame()
    assert stored.isna().sum().loc[lambda gaps: gaps > 0].to_dict() == dict.fromkeys(
        ["income/age", "income"], PEOPLE.income.isna().sum()
    )


def test_a_plain_array_and_a_frame_that_follows_it():
    summary = summarised(PEOPLE[:2000].to_numpy(), fill="nearest")
    summary.add(PEOPLE[2000:])
    assert summary.coreset(where="c1 is None").counts.sum() == PEOPLE.income.isna().sum()


def test_a_sampled_count_has_the_truth_in_its_interval():
    frame = people(200_000)
    summarised(frame, size=1024).save("s.sc")
    (row,) = ok("counts", "s.sc", "--where", "income > 75000", "--json").json["counts"]
    low, high = row["interval"]
    assert low < (frame.income > 75_000).sum() < high < 1.2 * low


def test_the_sample_does_not_depend_on_which_batches_have_gaps():
    frame = people(12_000)
    frame = frame[frame.income.notna() | (frame.index % 1000 < 50)]
    samples = []
    for step in (len(frame), 300):
        summary = Summary(size=256, max_k=4, memory="200KB")
        summary.add(frame[:2000])
        for start in range(2000, len(frame), step):
            summary.add(frame[start : start + step])
        samples.append(content(summary))
    assert samples[0] == samples[1]


def test_a_history_says_what_was_filled_in_every_segment():
    frame = people(60_000).assign(t=START + np.arange(60_000) * HOUR / 1000)
    frame = frame[frame.income.notna() | (frame.index < 10_000)]
    summary = Summary(history="h", size=256, max_k=4, memory="500KB")
    for start in range(0, len(frame), 5000):
        summary.add(frame[start : start + 5000], times="t")
    assert {"filled" in pd.read_parquet(path) for path in Path("h").glob("*.parquet")} == {True}
    stored = duckdb.sql("from 'h/*.parquet'").df()
    assert set(stored.filled.dropna()) == {"010"}
    assert (stored.income.isin(frame.income) == stored.filled.isna()).all()
    early = summary.coreset(all=True, until=START + 2 * HOUR).to_frame()
    assert early.income.isna().any()
    assert early.income.dropna().isin(frame.income).all()


def test_a_field_of_the_user_s_that_is_named_filled():
    frame = PEOPLE.assign(filled=np.resize(["yes please", "no thanks"], len(PEOPLE)))
    summarised(frame).save("s.sc")
    stored = Summary.load("s.sc").coreset().to_frame()
    assert stored.filled.tolist() == frame.filled.tolist()
    assert stored.income.isna().tolist() == frame.income.isna().tolist()
