"""`--fill` with a number, a mean or a median."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import DataError, Summary
from tests.support import ok, points_in, summary_of

INGEST = "ingest", "e.csv", "--state", "s.sc"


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


@pytest.mark.parametrize(("statistic", "value"), [("mean", 4), ("median", 2)])
def test_a_filler_is_fixed_early_and_saved(statistic, value):
    Path("e.csv").write_text("x,y\n1,0\n2,0\n9,0\n,1\n")
    assert "--fill nearest keeps" in ok("cluster", "e.csv", "--fill", "none").err
    assert f"x={value}" in ok(*INGEST, "--fill", statistic).err
    with open("e.csv", "a") as file:
        file.write("1000,0\nNA,2\n")
    ok(*INGEST, "--fill", statistic)
    assert [x for x, y in points_in() if y] == [value, value]
    model = Summary.load("s.sc").kmeans(1).model()
    assert model.assign([{"x": None, "y": 0}]).distance == model.assign([[value, 0]]).distance
    for options in ({}, {"features": "x,y"}):
        summary = summary_of([[1, 0], [2, 0], [9, 0], [np.nan, 1]], fill=statistic, **options)
        summary.add([{"x": None, "y": 2}, {"x": 7, "y": 0}])
        assert summary.coreset().points[3:5, 0].tolist() == [value, value]


def test_a_filler_needs_a_value_and_leaves_categories_alone():
    with pytest.raises(DataError, match="y has no value"):
        summary_of([{"x": 1, "y": None}], features="x,y", fill="mean")
    summary = summary_of([{"x": 1, "c": None}], features='x,onehot(c,"mean")', fill="mean")
    assert summary.coreset().points.tolist() == [[1, 0, 1]]


def test_a_filler_from_sorted_records_gets_a_warning():
    with pytest.warns(UserWarning, match="get 499.5.*make that 2499.5"):
        summary_of(pd.DataFrame({"x": [*range(5000), None]}), fill="mean")
