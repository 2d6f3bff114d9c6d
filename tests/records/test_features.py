import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamcore import Summary
from tests.support import summary_of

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


def test_a_misspelt_column_lists_near_matches():
    with pytest.raises(ValueError, match="Did you mean 'bytes'"):
        Summary(features="bites").add(RECORDS)
