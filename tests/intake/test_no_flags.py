"""What is chosen when no features are named."""

import gzip
import pickle
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from streamcore import Model, StreamcoreWarning, Summary
from streamcore.errors import DataError, UsageError
from tests.customers import customers
from tests.support import ROOT, blobs, content, ok, refused, running

RNG = np.random.default_rng(0)
COUNT = 2000
CHOSEN = {
    "features": "age,log(spend),income,visits,rating",
    "scale": "standard",
    "fill": "nearest",
    "keep": "plan,region",
}


def summarised(data, **options):
    (summary := Summary(**options)).add(data)
    return summary


def flags_in(outcome):
    (line,) = [line for line in outcome.err.splitlines() if line.startswith("chose ")]
    return shlex.split(line)[1:]


@pytest.mark.parametrize("gaps", ["rows", "column", "cells"])
def test_a_customer_table_is_split_by_its_segments(gaps):
    frame, segments = customers(gaps=gaps)
    frame.to_csv("a.csv", index=False)
    outcome = ok("cluster", "a.csv", "--json", "--save-model", "m.json")
    assert (outcome.json["events"], outcome.json["rejected"], outcome.json["warnings"]) == (
        3000,
        0,
        [],
    )
    assert "customer_id (an id); zip (a code); signup_year (a time)" in outcome.err
    assert adjusted_rand_score(segments, Model.load("m.json").predict(pd.read_csv("a.csv"))) > 0.9


def test_a_blank_category_is_missing_in_a_file_as_in_a_frame():
    frame = pd.DataFrame({"size": np.repeat([1.5, 90.5], 100) + np.resize(np.arange(7), 200)})
    frame["plan"] = [None] * 100 + ["free", "pro"] * 50
    frame.to_csv("a.csv", index=False)
    for printed in (ok("cluster", "a.csv", "-k", 2).out, str(summarised(frame).kmeans(2))):
        assert "plan=(missing) 100%" in printed


def test_the_flags_that_are_printed_do_the_same_as_do_a_frame_and_its_arguments():
    frame = customers()[0].rename(columns={"rating": 'rating, "stars"', "plan": "plan (2024)"})
    frame.to_csv("a.csv", index=False)
    flags = flags_in(ok("ingest", "a.csv", "--state", "chosen.sc"))
    assert "chose" not in ok("ingest", "a.csv", "--state", "named.sc", *flags).err
    ok("ingest", "a.csv", "--state", "chosen.sc", *flags)
    from_frame = summarised(pd.read_csv("a.csv"))
    others = Summary.load("named.sc"), from_frame, summarised(frame, **from_frame.chosen)
    for other in others:
        assert content(other) == content(Summary.load("chosen.sc"))
        # A category that is named is always among the traits.
        answers = (str(each.kmeans(4).to_dict()) for each in (other, Summary.load("chosen.sc")))
        assert len({re.sub(r"'telling': \w+", "", answer) for answer in answers}) == 1


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({}, {}),
        ({"scale": "none"}, {"scale": None}),
        ({"fill": "median"}, {"fill": None}),
        ({"fill": "age=30"}, {"fill": "age=30,nearest"}),
        ({"keep": "name"}, {"keep": None}),
        ({"keep": []}, {"keep": None}),
        ({"by": "plan"}, {"keep": "region"}),
        ({"features": "age,visits", "fill": 0}, dict.fromkeys(CHOSEN)),
        (
            {"features": "age,rating", "fill": 0, "scale": "auto"},
            dict.fromkeys(CHOSEN) | {"scale": "standard"},
        ),
        ({"metric": "cosine"}, {"scale": None, "features": "age,spend,income,visits,rating"}),
    ],
)
def test_each_option_overrides_its_own_part(given, changed):
    wanted = {name: value for name, value in (CHOSEN | changed).items() if value}
    frame = customers(500)[0].assign(
        spend=np.exp(normal(4, 1)[:500]), income=normal(5e4, 1e4)[:500]
    )
    summary = summarised(frame, **given)
    assert summary.chosen == pickle.loads(pickle.dumps(summary)).chosen == wanted


def test_every_number_unscaled_and_unfilled_can_still_be_had():
    frame = customers()[0]
    frame.to_csv("a.csv", index=False)
    for _ in range(2):
        ok("ingest", "a.csv", "--features", "*", "--state", "s.sc")
    info = ok("info", "s.sc", "--json").json
    assert info["features"] == [name for name in frame if name not in ("name", "plan", "region")]
    assert (info["scale"], info["events"]) == (None, len(frame.dropna()))
    assert (
        ok("cluster", "a.csv", "-k", 2, "--fill", "none", "--json").json["events"] == info["events"]
    )


def normal(mean=0.0, deviation=1.0):
    return RNG.normal(mean, deviation, COUNT)


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("Unnamed: 0", np.arange(COUNT), False),
        ("record", RNG.permutation(COUNT), False),
        ("storeId", RNG.integers(500, size=COUNT), False),
        ("userid", RNG.integers(500, size=COUNT), False),
        ("card", RNG.integers(10**11, 10**12, COUNT), False),
        ("order_no", RNG.integers(10**4, size=COUNT), False),
        ("Postal Code", RNG.integers(1000, 9999, COUNT), False),
        ("area", [f"{code:05}" for code in RNG.integers(500, 99_999, COUNT)], False),
        ("http_status", RNG.choice([200, 301, 404, 500, 503], COUNT), False),
        ("seen", normal(1.7e12, 1e9).round(), False),
        ("billed", RNG.choice([20240105, 20240217, 20231130, 20230101], COUNT), False),
        ("dep_time", 100 * RNG.integers(24, size=COUNT) + RNG.integers(60, size=COUNT), False),
        ("built", normal(1980, 10).round(), False),
        ("month", RNG.integers(1, 13, COUNT), False),
        ("t", np.arange(COUNT) / 10, False),
        ("churned", RNG.random(COUNT) < 0.1, False),
        ("arm", RNG.integers(5, size=COUNT), False),
        ("country_level", np.full(COUNT, 7.5), False),
        ("customer_id_x", RNG.integers(500, size=COUNT), False),
        ("zip_y", RNG.integers(1000, 9999, COUNT), False),
        ("countyfips", np.resize([1001, 1001, 1003, 6037, 48201], COUNT), False),
        ("statecode", np.resize([1, 1, 6, 17, 48], COUNT), False),
        ("policePrecinct", np.resize([1, 1, 2, 3, 4, 5], COUNT), False),
        ("calls_per_precinct", np.resize([1, 1, 2, 3, 4, 5], COUNT), True),
        ("gzip", np.resize([210, 210, 340, 515, 980], COUNT), True),
        ("rss", normal(1.5e9, 1e8).round(), True),
        ("market_cap", normal(1.5e9, 1e8).round(), True),
        ("days_since_order_date", RNG.poisson(40, COUNT), True),
        ("MPG.city", RNG.poisson(25, COUNT), True),
        ("miles_to_port", RNG.poisson(40, COUNT), True),
        ("population", 10**6 + RNG.integers(1, 900, COUNT).cumsum(), True),
        ("air_time", normal(150, 40).round(), True),
        ("hours_per_week", normal(35, 4).round(), True),
        ("sessions_month", RNG.poisson(4, COUNT), True),
        ("number_of_orders", RNG.poisson(4, COUNT), True),
        ("uv_index", RNG.poisson(4, COUNT), True),
        ("amount_paid", normal(1e5, 2e4).round(), True),
        ("revenue", normal(1.5e9, 1e8), True),
        ("fixed_acid", normal(), True),
        ("height", np.sort(normal(1.7e5, 1e4)).round(), True),
        ("took", pd.to_timedelta(normal(60), "s"), True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_measurements_are_features(name, values, is_used):
    frame = pd.DataFrame({name: values, "width": normal(), "mass": normal()})
    assert (name in summarised(frame).kmeans(1).features) == is_used


@pytest.mark.parametrize(
    ("columns", "scale"),
    [
        ({"x": normal(0, 40), "y": normal()}, "none"),
        ({"pickup_lat": normal(40, 0.001), "pickup_lon": normal(-70, 1)}, "none"),
        (
            {f"e{at}": normal(0, 1 + at / 50) for at in range(64)} | {"price": normal(900, 99)},
            "none",
        ),
        ({"embedding": list(RNG.normal(size=(COUNT, 32))), "price": normal(900, 99)}, "none"),
        ({"f1": normal(), "f2": normal(), "f3": normal(0, 500)}, "standard"),
        ({"price_x": normal(90, 20), "rating_y": normal()}, "standard"),
        ({"long_term_debt": normal(900, 99), "long_jump": normal()}, "standard"),
        ({"acc_x": normal(0, 20), "acc_y": normal()}, "none"),
        ({"x1": normal(), "x2": normal(), "x3": normal(0, 50)}, "standard"),
        ({"age": normal(40, 10), "rating": normal(3, 1)}, "standard"),
        (datasets.load_iris(as_frame=True).frame, "none"),
        (datasets.load_digits(as_frame=True).frame, "none"),
        (datasets.load_wine(as_frame=True).frame, "standard"),
        (pd.DataFrame(datasets.load_wine().data), "standard"),
    ],
    ids=range(14),
)
def test_columns_are_scaled_only_where_their_units_differ(columns, scale):
    summary = summarised(pd.DataFrame(columns))
    assert summary.chosen["scale"] == scale
    assert not {"target", "price"} & set(summary.kmeans(1).features)
    assert "log" not in summary.chosen["features"]


def test_pixels_are_all_kept_and_named_by_their_stem():
    datasets.load_digits(as_frame=True).frame.to_csv("a.csv", index=False)
    outcome = ok("cluster", "a.csv", "-k", 2, "--json")
    assert flags_in(outcome)[:2] == ["--features", "pixel_*"]
    assert len(outcome.json["features"]) == 64
    assert ok("cluster", "a.csv", "-k", 2, "--json", *flags_in(outcome)).json == outcome.json


def test_a_heavy_tail_is_logged_but_not_a_pile_of_zeros_or_a_signed_skew():
    columns = {
        "sales": np.exp(normal(5, 1)),
        "porch": normal(900, 200) * (RNG.random(COUNT) < 0.4),
        "delay": np.exp(normal(2.5, 1)) - 15,
    }
    assert summarised(columns).chosen["features"] == "log(sales),porch,delay"


def test_plain_arrays_are_taken_as_they_are_unless_asked():
    points = np.column_stack([np.arange(COUNT), np.exp(normal(0, 2)), normal(0, 1e6)])
    np.save("a.npy", points)
    ok("ingest", "a.npy", "--state", "s.sc")
    cost = pytest.approx(points.var(axis=0).sum() * COUNT)
    assert Summary.load("s.sc").kmeans(1).cost == cost
    assert summarised(points).kmeans(1).cost == cost
    assert summarised(points, scale="auto").kmeans(1).cost == pytest.approx(3 * COUNT)


def late_frame(count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(count, 3)).round(3), columns=["width", "empty", "level"])
    frame.loc[: count // 10, ["empty", "level"]] = np.nan, 5
    return frame


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "parts"])
def test_a_column_that_starts_late_is_used_where_the_input_can_be_read_again(name):
    frame = late_frame(20_000 if name == "a.jsonl" else 300_000)
    if name == "parts":
        Path(name).mkdir()
        for part in range(20):
            frame[part * 15_000 :][:15_000].to_parquet(f"parts/{part}.parquet")
    elif name == "a.parquet":
        frame.to_parquet(name, row_group_size=10_000)
    elif name == "a.jsonl":
        Path(name).write_text(
            frame.to_json(orient="records", lines=True).replace('"empty":null,', "")
        )
    else:
        text = frame.to_csv(index=False).encode()
        Path(name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
    ok("ingest", name, "--state", "s.sc")
    info = ok("info", "s.sc", "--json").json
    assert (sorted(info["features"]), info["events"]) == (["empty", "level", "width"], len(frame))


def test_otherwise_it_is_named_when_its_numbers_come():
    frame = late_frame(20_000)
    summary = summarised([frame[:1500], frame[1500:]])
    with pytest.warns(StreamcoreWarning) as caught:
        assert summary.kmeans(1).features == ["width"]
    said = sorted(str(each.message) for each in caught)
    assert [text.split(" in the first")[0] for text in said] == [
        "empty was left out as empty",
        "level was left out as constant",
    ]
    assert "17,999 later" in said[0]
    text = late_frame(400_000).to_csv(index=False)
    with running(
        "ingest", "-", "--format", "csv", "--state", "s.sc", stdin=subprocess.PIPE
    ) as process:
        assert (
            "empty was left out as empty in the first records, but 359,999"
            in process.communicate(text)[1]
        )
    assert ok("info", "s.sc", "--json").json["features"] == ["width", "level"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_later_records_need_not_have_a_field_that_nobody_asked_for(suffix):
    frame = customers(300)[0].assign(unit=1.5)
    fewer = frame.drop(columns=["plan", "unit"])
    for name, each in (("a", frame), ("b", fewer)):
        getattr(each, f"to_{suffix}")(f"{name}.{suffix}", index=False)
        ok("ingest", f"{name}.{suffix}", "--state", "s.sc")
    assert Summary.load("s.sc").count == summarised([frame, fewer]).count == 600


def test_the_choice_is_of_the_records_that_pass_the_filter():
    frame = pd.DataFrame({"width": normal(), "mass": normal(), "site": ["a", "b"] * (COUNT // 2)})
    frame.assign(depth=np.where(frame.site == "b", 0, normal())).to_csv("a.csv", index=False)
    answer = ok("cluster", "a.csv", "-k", 1, "--where", 'site == "b"', "--json").json
    assert answer["features"] == ["width", "mass"]


def test_a_gap_is_filled_from_records_like_its_own_whatever_the_batches():
    points = blobs(COUNT, places=np.array([[0.0, 0, 0], [20, 40, 0], [40, 0, 60]]))
    holed = points.copy()
    holed[np.arange(COUNT), RNG.integers(3, size=COUNT) % 2 + 1] = np.where(
        RNG.random(COUNT) < 0.3, np.nan, 0
    )
    holed = np.where(np.isnan(holed), np.nan, points)
    whole, parts = summarised(holed, fill="nearest"), summarised(holed, fill="nearest")
    assert np.abs(whole.coreset().points - points).max() < 6
    whole.add(holed[:50])
    for row in holed[:50]:
        parts.add([row])
    assert content(whole) == content(parts)


def test_a_json_record_of_another_kind_is_not_made_up():
    Path("a.jsonl").write_text('{"cpu": 1.5, "ram": 2}\n{"cpu": 3.5}\n{"type": "ping"}\n')
    answer = ok("cluster", "a.jsonl", "-k", 1, "--json").json
    assert (answer["events"], answer["rejected"]) == (2, 1)


def test_shards_merge_if_they_chose_alike_and_else_are_told_what_to_give():
    frame = customers(6000)[0].assign(
        spend=np.exp(RNG.normal(4, 1, 6000)), income=RNG.normal(size=6000)
    )
    first = summarised(frame[:3000])
    first.merge(summarised(frame[3000:]))
    (blank := Summary()).merge(first)
    assert (blank.count, blank.kmeans(4).cost) == (6000, pytest.approx(first.kmeans(4).cost))
    with pytest.raises(DataError, match="give every shard the same features"):
        first.merge(summarised(frame.assign(spend=np.linspace(1, 2, 6000))))


def test_a_scale_that_conflicts_with_the_chosen_one_is_refused():
    customers(300)[0].to_csv("a.csv", index=False)
    ok("ingest", "a.csv", "--state", "s.sc")
    ok("ingest", "a.csv", "--state", "s.sc", "--scale", "auto")
    refused(2, "built with --scale standard", "ingest", "--state", "s.sc", "--scale", "none")


def test_flights_are_not_split_by_their_numbers():
    answer = ok("cluster", ROOT / "examples/data/flights.csv.gz", "--json").json
    assert answer["features"] == ["dep_delay", "arr_delay", "air_time", "distance"]
    assert answer["rejected"] == 0


def test_a_category_is_a_trait_only_where_it_sets_a_cluster_apart():
    frame = customers(1000, groups=3)[0]
    traits = summarised(frame).kmeans(3).to_frame(details=True).traits
    assert sorted(each.split("plan=")[1].split()[0] for each in traits) == ["free", "plus", "pro"]
    assert not traits.str.contains("region").any()
    asked = summarised(frame, keep="region").kmeans(3).to_frame(details=True).traits
    assert asked.str.contains("region").all()


def test_a_folder_s_date_is_the_time_though_features_come_from_all_the_files():
    for day, header in (
        ("20240301", "width,mass"),
        ("20240302", "WIDTH,Mass"),
        ("20240303", "Width,MASS"),
    ):
        Path(f"lake/day={day}").mkdir(parents=True)
        Path(f"lake/day={day}/a.csv").write_text(f"{header}\n1.5,2\n2.5,7\n")
    ok("ingest", "lake", "--time", "day", "--state", "s.sc")
    info = ok("info", "s.sc", "--json").json
    assert (info["features"], info["oldest"]) == (["width", "mass"], "2024-03-01T00:00:00Z")


def changing(count=6000):
    """Three groups, and then three others. A third of the rows have a gap."""
    rng = np.random.default_rng(0)
    groups = np.concatenate([rng.integers(3, size=count // 2), rng.integers(3, 6, count // 2)])
    levels = np.column_stack([rng.permutation(6) for _ in range(4)]) * 12.0
    values = levels[groups] + rng.normal(size=(count, 4))
    values[rng.random(count) < 0.33, 0] = np.nan
    return pd.DataFrame(values, columns=["cpu", "load", "heat", "noise"]), groups


@pytest.mark.parametrize("door", ["files", "frames", "dicts", "array"])
def test_the_filling_follows_a_stream_that_changes(door):
    frame, groups = changing(1600 if door == "dicts" else 6000)
    halves = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    if door == "files":
        for day, half in enumerate(halves):
            half.to_csv(f"{day}.csv", index=False)
            ok("ingest", f"{day}.csv", "--state", "s.sc")
        summary = Summary.load("s.sc")
    elif door == "dicts":
        summary = summarised(halves[0])
        for record in halves[1].to_dict("records"):
            summary.add(record)
    elif door == "array":
        summary = summarised([half.to_numpy() for half in halves], fill="nearest")
    else:
        summary = summarised(halves)
    result = pickle.loads(pickle.dumps(summary)).kmeans()
    assert result.k == 6
    assert adjusted_rand_score(groups, result.model().predict(frame)) > 0.99


def test_a_record_with_no_feature_is_judged_by_its_own_door():
    frame = changing(600)[0]
    frame.assign(site="a").to_csv("a.csv", index=False)
    ok("ingest", "a.csv", "--state", "s.sc")
    Path("b.jsonl").write_text('{"cpu": 1, "load": 2, "heat": 3, "noise": 4}\n{"type": "ping"}\n')
    ok("ingest", "b.jsonl", "--state", "s.sc")
    summary = Summary.load("s.sc")
    assert summary.rejected == {"every feature is missing": 1}
    for door in (summary.add, summary.kmeans(2).model().predict):
        with pytest.raises(DataError, match="every feature is missing"):
            door([{"type": "ping"}])
        with pytest.raises(UsageError, match="no field 'heat'"):
            door(frame.rename(columns={"heat": "warmth"}).to_dict("records"))
    Path("c.csv").write_text("cpu,load,heat,noise,site\n" + ",,,,b\n" * 50)
    assert "50 of 651 events had no feature" in ok("ingest", "c.csv", "--state", "s.sc").err


def test_a_feature_that_is_mostly_filled_is_named():
    frame = changing(600)[0]
    summary = summarised([frame, frame.assign(heat=np.nan), frame.assign(heat=np.nan)])
    with pytest.warns(StreamcoreWarning, match="heat was missing from 1,200 of 1,800"):
        summary.kmeans(1)


def test_a_word_that_recurs_among_numbers_is_a_gap_and_a_stray_one_is_a_fault():
    frame = changing(600)[0].astype({"heat": object})
    frame.loc[::20, "heat"] = "Unknown"
    assert summarised(frame).count == 600
    frame.loc[1, "heat"] = "oops"
    frame.to_csv("a.csv", index=False)
    outcome = ok("cluster", "a.csv", "-k", 6, "--json", "--save-model", "m.json")
    assert (outcome.json["events"], outcome.json["rejected"]) == (599, 1)
    assert "taking 'unknown' in heat for a gap" in outcome.err
    assert ok("cluster", "a.csv", "-k", 6, "--json", *flags_in(outcome)).json == outcome.json
    assert len(Model.load("m.json").predict(frame[2:])) == 598


def test_a_choice_from_one_record_is_looked_at_again():
    summary = Summary()
    for at in range(60):
        summary.add(
            {"seen": 1_700_000_000 + at, "tick": at, "humid": 40 + at % 7, "heat": at % 11 / 2}
        )
    with pytest.warns(StreamcoreWarning, match="tick looks like an id"):
        assert summary.kmeans(1).features == ["tick", "humid", "heat"]


def test_a_few_far_records_do_not_become_the_commonest_kind():
    frame = changing(4000)[0][:2000]
    later = pd.concat([frame, frame[:60] + 500], ignore_index=True)
    summary = summarised([frame, later, frame[:1] * np.nan])
    assert summary.coreset().points[-1].max() < 100
