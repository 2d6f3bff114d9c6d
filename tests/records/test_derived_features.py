"""Formulas, circles, projections and labels."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import HashingVectorizer

from streamcore import DataError, Model, Summary, UsageError
from streamcore.integrations.sklearn import CoresetKMeans
from streamcore.records.sparse import projected
from tests.documents import documents
from tests.serving import served
from tests.support import START, content, ok, points_in, refused, summary_of

INGEST = "ingest", "e.csv", "--state", "s.sc"


def test_formulas():
    Path("e.csv").write_text("km,h,km/h,a b\n10,2,77,-4\n9,0,88,1\n8,,99,1\n6,x,99,1\n")
    said = ok(*INGEST, "--features", "km/h,km / h,2*km,log(km/h/2),abs(`a b`),km > 9").err
    assert points_in() == [pytest.approx([77, 5, 20, np.log(3.5), 4, 1])]
    assert ("km / h is missing" in said, "h is not a number" in said) == (True, True)
    answer = ok(
        "cluster", "e.csv", "--features", "km / h", "--fill", "h=4,km / h=1", "-k", 1, "--json"
    ).json
    assert answer["clusters"][0]["center"] == [pytest.approx((5 + 1 + 2) / 3)]
    refused(2, "Did you mean 'km'", "cluster", "e.csv", "--features", "kmm/h*2")
    refused(2, "no field", "cluster", "e.csv", "--features", "__import__('os')")


def test_a_test_of_text_is_a_number_anywhere_in_a_formula():
    features = 'path.startswith("/a"),3*path.endswith("z")'
    summary = summary_of([{"path": "/az"}, {"path": "/b"}], features=features)
    assert summary.coreset().points.tolist() == [[1, 3], [0, 0]]
    with pytest.raises(UsageError):
        summary_of([{"path": "/a"}], features="path.upper()")


@pytest.mark.slow
def test_formulas_go_through_every_door():
    frame = pd.DataFrame(
        {"a": [2.0, 40.0], "b": [2.0, 4.0], "t": ["25/04/2024 10:00", "03/04/2024 10:00"]}
    )
    result = summary_of(frame, features=["a/b", "weekday(t)"]).kmeans(2)
    result.model().save("m.json")
    expected = result.predict(frame).tolist()
    assert Model.load("m.json").predict(frame[1:]).tolist() == expected[1:]
    assert pickle.loads(pickle.dumps(result)).predict(frame).tolist() == expected
    frame.to_csv("e.csv", index=False)
    ok("assign", "m.json", "e.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").cluster.tolist() == expected
    ok(*INGEST, "--features", "a/b")
    with served() as client:
        assert client.post("/v1/events", json=[{"a": 9, "b": 3}, [8, 2]]).json()["accepted"] == 2
    assert points_in() == [[1], [3], [4], [10]]


def test_hours_are_on_a_circle():
    hours = np.array([23, 23.5, 0.5, 1, 11, 13])
    pd.DataFrame({"ts": START + 3600 * hours}).to_csv("e.csv", index=False)
    command = "cluster", "e.csv", "--time", "ts", "-k", 2, "--scale", "standard", "--features"
    clusters = ok(*command, "hour(ts)", "--json").json["clusters"]
    assert [(c["weight"], c["circular"]["hour(ts)"]) for c in clusters] == [(4, 0), (2, 12)]
    table = ok(*command, '3*hour(ts, "Asia/Tokyo")').out
    assert ("9.0" in table, "21.0" in table, ".cos" in table) == (True, True, False)
    assert ok(*command, "hour(ts)", "--where", "hour(ts) == 23", "--json").json["events"] == 2
    refused(2, "known zone", *command, 'hour(ts, "Mars")')


def test_the_projection_keeps_distances_and_never_changes(rng):
    wide = scipy.sparse.random_array((200, 5000), density=0.01, rng=rng, format="csr")
    ratios = np.linalg.norm(projected([wide], 256), axis=1) / np.linalg.norm(wide.toarray(), axis=1)
    assert (ratios.mean(), np.abs(ratios - 1).max() < 0.2) == (pytest.approx(1, abs=0.01), True)
    assert projected([wide[:, :7].toarray(), wide[:, 7:]], 256) == pytest.approx(
        projected([wide], 256), abs=1e-6
    )
    pinned = projected([np.eye(3)[2:]], 64)[0]
    assert (np.flatnonzero(pinned) * np.sign(pinned[pinned != 0])).tolist() == [
        -5,
        9,
        -17,
        -27,
        37,
        -43,
        50,
        -59,
    ]


def test_hashed_documents(rng):
    topics, texts = documents(9000, rng)
    X = HashingVectorizer().transform(texts)
    with pytest.raises(ValueError, match=r"1,048,576 columns.*project=256"):
        CoresetKMeans(3).partial_fit(X[:20])
    model = CoresetKMeans(3, project=256, size=256).partial_fit(X[:20]).partial_fit(X[20:])
    assert len(set(zip(topics, pickle.loads(pickle.dumps(model)).predict(X), strict=True))) == 3
    halves = [
        summary_of(part, project=64, seed=seed) for seed, part in enumerate((X[:50], X[50:99]))
    ]
    halves[0].merge(halves[1])
    assert len(set(zip(topics, halves[0].kmeans(3).model().predict(X), strict=True))) == 3
    with pytest.raises(DataError, match="expected 1048576 features"):
        halves[0].add(X[:, :500])


def test_wide_spark_vectors_are_projected_as_a_matrix_is(rng):
    X = HashingVectorizer().transform(documents(50, rng)[1])
    rows = [
        {"type": 0, "size": X.shape[1], "indices": row.indices, "values": row.data} for row in X
    ]
    pq.write_table(pa.table({"v": rows}), "e.parquet")
    refused(1, "--project 256", "cluster", "e.parquet")
    ok("ingest", "e.parquet", "--state", "s.sc", "--project", 32)
    assert content(Summary.load("s.sc")) == content(summary_of(X, project=32))
    assert "32 coordinates projected from 1,048,576" in ok("query", "s.sc", "-k", 3).out
    with pytest.raises(UsageError, match="no scale="):
        Summary(project=8, scale="standard")
