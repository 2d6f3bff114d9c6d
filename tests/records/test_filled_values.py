"""What `--fill nearest` made up places an event, but is never shown or counted as its own value."""

import pickle
import re
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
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


def test_a_history_has_nulls_for_its_readers_and_the_same_columns_in_every_segment():
    frame = people(60_000).assign(t=START + np.arange(60_000) * HOUR / 1000)
    frame = frame[frame.income.notna() | (frame.index < 10_000)]
    summary = Summary(history="h", size=256, max_k=4, memory="500KB")
    for start in range(0, len(frame), 5000):
        summary.add(frame[start : start + 5000], times="t")
    assert {"fillers" in pd.read_parquet(path) for path in Path("h").glob("*.parquet")} == {True}
    stored = duckdb.sql("from 'h/*.parquet'").df()
    assert stored.income.isna().any()
    assert stored.income.dropna().isin(frame.income).all()
    early = summary.coreset(all=True, until=START + 2 * HOUR)
    incomes = early.to_frame().income
    assert incomes.dropna().isin(frame.income).all()
    # Each filler is back in its own event, whose age tells which group it is in.
    ages, fillers = early.points[incomes.isna(), :2].T
    assert len(ages) > 100
    assert np.corrcoef(ages, fillers)[0, 1] > 0.9


def test_a_field_of_the_user_s_that_is_named_filled():
    frame = PEOPLE.assign(filled=np.resize(["yes please", "no thanks"], len(PEOPLE)))
    summarised(frame).save("s.sc")
    stored = Summary.load("s.sc").coreset().to_frame()
    assert stored.filled.tolist() == frame.filled.tolist()
    assert stored.income.isna().tolist() == frame.income.isna().tolist()


def sensors(count=6000, seed=0):
    """Three groups, and a pressure that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=count)
    columns = {
        name: base + 10 * group + rng.normal(size=count)
        for name, base in (("heat", 20), ("load", 50))
    }
    return pd.DataFrame(columns | {"pressure": rng.normal(1000, 10, count)})


def visitors(count=5000):
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=count)
    income = np.array([30e3, 60e3, 120e3])[group] * rng.lognormal(0, 0.15, count)
    age, visits = 25 + 15 * group + rng.normal(0, 3, count), rng.poisson(3 + 4 * group)
    return pd.DataFrame({"age": age.round(), "income": income.round(-3), "visits": 1.0 * visits})


def with_gaps(frame, share, *names):
    rng = np.random.default_rng(1)
    return frame.assign(**{n: frame[n].mask(rng.random(len(frame)) < share) for n in names})


def verdict(frame):
    answer = summarised(frame, features=list(frame), scale="standard", fill="nearest").kmeans(
        "auto"
    )
    return answer.k, answer.structure


@pytest.mark.parametrize("share", [0.01, 0.2, 0.7, 0.95])
def test_gaps_make_no_groups_of_their_own(share):
    assert verdict(with_gaps(visitors(), share, "visits")) == (3, "clear")
    assert verdict(with_gaps(sensors(), share, "pressure")) == (3, "clear")


@pytest.mark.filterwarnings("ignore:.*no structure")
def test_noise_with_gaps_has_no_structure():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(5000, 3)), columns=list("abc"))
    assert verdict(with_gaps(frame, 0.5, *"abc")) == (1, "none")


def test_counts_whose_gaps_were_given_the_mean_before_they_came():
    frame = with_gaps(visitors(), 0.05, "visits")
    assert verdict(frame.fillna(frame.mean())) == (3, "clear")


def two_days(first, second, *question):
    frame = pd.concat([first, second], ignore_index=True)
    frame["ts"] = START + np.arange(len(frame)) * 48 * HOUR / len(frame)
    frame.to_csv("a.csv", index=False)
    ok("ingest", "a.csv", "--time", "ts", "--state", "s.sc")
    return ok("query", "s.sc", "--last", "1d", "--changes", "--json", *question).json


@pytest.mark.parametrize("k", ["auto", 9])
@pytest.mark.parametrize("shares", [(0, 1), (0, 0.4), (0.6, 0.1)])
def test_a_feature_that_goes_missing_is_named_and_changes_no_cluster(shares, k):
    days = (with_gaps(sensors(seed=day), share, "pressure") for day, share in enumerate(shares))
    answer = two_days(*days, "-k", k)
    assert (answer["changes"], answer["comparable"]) == ([], True)
    (warning,) = [each for each in answer["warnings"] if "of the range, against" in each]
    told = [int(figure) / 100 for figure in re.findall(r"(\d+)%", warning)]
    assert (warning.split()[0], told) == ("pressure", pytest.approx(shares[::-1], abs=0.02))
    is_mostly_filled = any("most of these events have no pressure" in w for w in answer["warnings"])
    assert is_mostly_filled == (shares[1] > 0.5)


@pytest.mark.parametrize("more_gaps", [0, 0.3])
def test_a_real_move_shows_through_the_gaps_at_its_full_size(more_gaps):
    frame = people(12_000)
    later = frame[6000:].copy()
    later.loc[later.income > 75_000, "income"] += 8000
    answer = two_days(frame[:6000], with_gaps(later, more_gaps, "income"), "-k", 3)
    (change,) = answer["changes"]
    assert change["shift"] == {"income": pytest.approx(8000, abs=600)}


def test_a_model_says_that_a_feature_went_missing_and_not_that_it_moved():
    model = summarised(sensors()).kmeans(3).model()
    for share, told in ((1, "100%"), (0.5, "(49|50|51)%")):
        notice = f"fitted ones: pressure is missing from {told} of them, against about 0%$"
        with pytest.warns(StreamcoreWarning, match=notice):
            model.assign(with_gaps(sensors(seed=1), share, "pressure"))
    gappy = summarised(with_gaps(sensors(), 0.5, "pressure")).kmeans(3).model()
    later = with_gaps(sensors(seed=1), 0.5, "pressure")
    with warnings.catch_warnings(action="error"):
        gappy.assign(later)
    with pytest.warns(StreamcoreWarning, match=r"pressure is higher \(above .* in (9\d|100)% of"):
        gappy.assign(later.assign(pressure=later.pressure + 50))


@pytest.mark.filterwarnings("ignore:.*do not look like the fitted ones")
def test_a_filled_value_is_no_reason_to_be_odd():
    frame = sensors()
    frame.loc[:59, ["heat", "load"]] += 100
    frame.loc[:29, "load"] = np.nan
    result = summarised(frame, features=list(frame), scale="standard", fill="nearest").kmeans(3)
    result.model().save("m.json")
    frame.to_csv("a.csv", index=False)
    ok("assign", "m.json", "a.csv", "-o", "out.csv")
    oddest = sorted(result.oddest(60), key=lambda odd: odd["event"]["load"] is not None)
    for reasons in (
        pd.read_csv("out.csv").anomaly_reason,
        result.model().assign(frame).anomaly_reason,
        [odd["anomaly_reason"] for odd in oddest],
    ):
        assert set(reasons[:30]) == {"high heat"}
        assert all("high load" in reason for reason in reasons[30:60])


@pytest.mark.parametrize("solver", ["pam", "alternate"])
def test_medoids_are_whole_records(solver):
    result = summarised(PEOPLE).kmedoids(6, solver=solver)
    assert set(map(tuple, result.centers)) <= set(map(tuple, PEOPLE.dropna().to_numpy()))
    assert [list(event.values()) for event in result.events] == result.centers.tolist()


def test_a_row_that_is_rejected_for_its_time_fills_no_gap():
    frame = pd.DataFrame({"x": [1.0, 2, 3, None, None], "y": range(5), "t": [1, 2, 3, 4, None]})
    (summary := Summary(features="x,y", fill="nearest")).add(frame, times="t", on_error="skip")
    assert (summary.count, summary._state.tally.filled) == (4, {"x": 1})
