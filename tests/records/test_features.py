import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.records.filters import Filter
from tests.support import blobs, ok, refused, summary_of

RECORDS = [
    {"bytes": 99, "tier": "free", "ok": True, "v": [1.0, 2.0], "who": "ann"},
    {"bytes": 9999, "tier": "gold", "ok": False, "v": [3.0, 4.0], "who": "<b>"},
]
FEATURES = 'log(bytes),onehot(tier,"free","pro"),ok,v'


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_features_in_every_form(form):
    summary = summary_of(form(RECORDS), features=FEATURES, keep="who")
    result = summary.kmeans(1)
    assert result.features == ["bytes", "tier=free", "tier=pro", "tier=other", "ok", "v[0]", "v[1]"]
    np.testing.assert_allclose(result.centers, [[999, 0.5, 0, 0.5, 0.5, 2, 3]])
    two = summary.kmeans(2)
    assert sorted(two.events, key=lambda event: event["bytes"]) == RECORDS
    assert sorted(two.predict(form(RECORDS))) == [0, 1]
    assert "<b>" not in two._repr_html_()


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_frames_in_by_name_and_out(library):
    summary = summary_of(
        pd.DataFrame({"x": [0.0, 2], "y": [5, 5], "w": [1, 3], "note": ["a", 1]}), "w"
    )
    summary.add(pl.DataFrame({"y": [5], "x": [9]}))
    assert list(np.asarray(summary.kmeans(2).to_frame(library)["x"])) == [1.5, 9]
    assert list(np.asarray(summary.coreset().to_frame(library)["weight"])) == [1, 3, 1]


def test_hashed_categories_agree_across_shards():
    first, second = (
        summary_of([{"c": c} for c in order], features="onehot(c)")
        for order in (["NA", "b"], ["b", "NA", "b"])
    )
    first.merge(second)
    tops = [cluster["top_values"]["c"] for cluster in first.kmeans(2).describe()]
    assert [(top["value"], top["share"]) for (top,) in tops] == [("b", 1), ("NA", 1)]


def test_gaps_are_filled_or_named():
    records = [{"a": 1, "b": 2}, {"b": 4, "a": 3}, {"a": 5}, {"a": 7, "b": 6, "c": 0}]
    with pytest.raises(ValueError, match="row 2: b is missing"):
        summary_of(records, fill="none")
    assert summary_of(records, fill={"b": 8}).kmeans(1).centers.tolist() == [[4, 5]]
    Path("e.jsonl").write_text("\n".join(map(json.dumps, records)))
    answer = ok("cluster", "e.jsonl", "-k", 1, "--fill", "none", "--json").json
    assert (answer["features"], answer["events"], answer["rejected"]) == (["a", "b"], 3, 1)
    assert ok("cluster", "e.jsonl", "-k", 1, "--fill", 8, "--json").json["clusters"][0][
        "center"
    ] == [4, 5]


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("n >= 500 and r == 'eu'", [0]), ("not n >= 500", [1]), ("n is None or r != 'eu'", [2, 3]), ("200 < n <= 500", [0]),
        ("r in ('us', 'x')", [2]), ("n not in [200, 500]", [2]), ("'s' in r", [2]), ("n / 100 - 1 == 1", [1]),
        ("`a b` == true", [0]), ("r.startswith('e') and n > -1", [0, 1]), ("t >= '2024-01-03'", [2, 3]),
    ],
)  # fmt: skip
def test_conditions(condition, rows):
    columns = {
        "n": ["500", "200", "503", "NA"],
        "r": ["eu", "eu", "us", "eu"],
        "a b": [True, False, None, False],
    }
    columns["t"] = [f"Jan {day}, 2024" for day in (1, 2, 3, 4)]
    holds = Filter(condition, "t").holds(
        {name: pa.array(values) for name, values in columns.items()}, 4
    )
    assert np.flatnonzero(holds).tolist() == rows


@pytest.mark.parametrize(
    "condition",
    ["open('made', 'w')", "[x for x in y]", "a = 1", "9**9**9", "(" * 500, "-" * 9000 + "a", "a\0"],
)
def test_conditions_are_never_run(condition):
    Path("e.csv").write_text("a\n1\n")
    refused(2, "--where", "cluster", "e.csv", "--where", condition)
    assert not Path("made").exists()


def test_filtered_is_counted_apart_from_rejected():
    Path("e.csv").write_text("x,s\n1,500\n2,200\nbad,200\nbad,500\n")
    answer = ok("cluster", "e.csv", "--features", "x", "--where", "s >= 500", "--json").json
    assert (answer["events"], answer["filtered"], answer["rejected"]) == (1, 2, 1)
    refused(1, "filtered out", "cluster", "e.csv", "--features", "x", "--where", "s > 900")


def test_descriptions():
    frame = pd.DataFrame(
        {"x": [*range(101), *[1000] * 50], "y": 1, "side": ["low"] * 101 + ["high"] * 50}
    )
    low, high = summary_of(frame, features="x,y", keep="side").kmeans(2).describe()
    assert (low["quantiles"]["x"], low["share"]) == ({"p10": 10, "p50": 50, "p90": 90}, 101 / 151)
    assert (high["distinctive"][0]["feature"], high["top_values"]["side"][0]["value"]) == (
        "x",
        "high",
    )
    assert low["examples"][0] == {"x": 50, "y": 1, "side": "low"}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.arange(99), "an id.*keep="),
        (1.7e9 + np.arange(99) / 9, "time stamp.*times="),
        (np.cos(np.arange(99)) * 999, "variance.*scale='standard'"),
    ],
)
@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
def test_misleading_columns_are_named(values, words):
    frame = pd.DataFrame(blobs(99), columns=["x", "y"])
    assert summary_of(frame).kmeans(2).warnings == []
    with pytest.warns(StreamcoreWarning, match=f"odd .*{words}"):
        summary_of(frame.assign(odd=values), features="*").kmeans(2)


def test_a_misspelt_column_lists_near_matches():
    with pytest.raises(ValueError, match="Did you mean 'bytes'"):
        Summary(features="bites").add(RECORDS)
