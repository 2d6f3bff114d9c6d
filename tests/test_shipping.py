"""A model in production: in a Pipeline, past bad rows, and on data that has moved."""

import pickle
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from streamcore import DataError, Model, StateError, StreamcoreWarning, UsageError
from streamcore.model import parts_of
from streamcore.runtime.lookout import Lookout
from streamcore.store.model_v2 import SavedModel
from tests.support import ok, summary_of


def orders(count, seed=0):
    rng = np.random.default_rng(seed)
    is_large = rng.random(count) < 0.3
    return pd.DataFrame(
        {
            "price": rng.lognormal(3 + 3 * is_large, 0.4),
            "items": rng.poisson(2 + 10 * is_large).astype(float),
            "plan": rng.choice(["free", "pro"], count, p=[0.8, 0.2]),
        }
    )


@cache
def _fitted(count):
    features = 'log(price),items,onehot(plan,"free","pro")'
    return summary_of(orders(count), features=features, scale="standard").kmeans(2).model()


@pytest.fixture
def model():
    return clone(_fitted(3000))


def test_a_model_stands_in_a_pipeline(model):
    frame = orders(300, 1).set_axis(range(1000, 1300))
    labels, pipeline = model.predict(frame), make_pipeline(FunctionTransformer(), model)
    np.testing.assert_array_equal(pipeline.fit(frame[:3]).predict(frame), labels)
    np.testing.assert_array_equal(clone(pipeline).fit_predict(frame), labels)
    np.testing.assert_array_equal(make_pipeline(model).predict(frame), labels)
    distances = model.transform(frame)
    np.testing.assert_array_equal(model.cluster_ids[distances.argmin(axis=1)], labels)
    np.testing.assert_allclose(distances.min(axis=1), model.assign(frame).distance)
    classifier = make_pipeline(model, LogisticRegression())
    assert cross_val_score(classifier, frame, frame.price > 90, cv=3).min() > 0.95
    columns = make_column_transformer((model, list(frame))).set_output(transform="pandas")
    found = columns.fit_transform(frame)
    assert sorted(found) == ["model__cluster0", "model__cluster1"]
    assert found.index.equals(frame.index)
    assert "Model" in pipeline._repr_html_()


@pytest.mark.slow
def test_a_model_needs_no_scikit_learn(model):
    model.save("m.json")
    program = (
        "import sys; sys.modules['sklearn'] = None; from streamcore import Model;"
        "print(Model.load('m.json').fit().transform([dict(price=1, items=1, plan='pro')]).shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(1, 2)\n"


def test_skipped_rows_keep_their_places(model):
    rows = orders(5, 1).to_dict("records")
    good = model.assign(rows)
    rows[1]["price"], rows[3]["items"] = "call us", None
    with pytest.raises(DataError, match="row 1"):
        model.predict(rows)
    expected = np.where([1, 0, 1, 0, 1], good.cluster, -1)
    for data in (rows, pd.DataFrame(rows), iter([pd.DataFrame(rows[:2]), pd.DataFrame(rows[2:])])):
        found = model.assign(data, on_error="skip")
        np.testing.assert_array_equal(found.cluster, expected)
        np.testing.assert_array_equal(found.anomaly_score, np.where(expected < 0, np.nan, good.anomaly_score))  # fmt: skip
    assert model.predict(rows[1:2], on_error="skip").tolist() == [-1]
    pipeline = make_pipeline(model).set_params(model__on_error="skip")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(clone(pipeline))).predict(rows), expected)  # fmt: skip
    assert np.isnan(model.transform(rows)).all(axis=1).tolist() == (expected < 0).tolist()
    with pytest.raises(UsageError, match="on_error must be"):
        model.predict(rows, on_error="ignore")


def test_arrays_and_text_skip_too():
    summary_of([[0, 0], [9, 9], [9, 8]]).kmeans(2).model().save("m.json")
    model = Model.load("m.json", on_error="skip")
    assert model.predict([[9, 9], [np.nan, 0], [1], ["a", 2], [0, 0]]).tolist() == [0, -1, -1, -1, 1]  # fmt: skip
    text = summary_of(["a b", "a b", "c d e"], metric="tokens").kmedoids(2).model()
    assert text.predict(["a b", None], on_error="skip").tolist() == [0, -1]


@pytest.mark.parametrize("fitted", [30, 3000])
def test_fresh_events_raise_no_alarm(fitted):
    with warnings.catch_warnings(action="error", category=StreamcoreWarning):
        for seed, count in enumerate([1, 3, 10, 30, 100, 1000] * 5 + [30_000], 1):
            assert len(_fitted(fitted).assign(orders(count, seed)).cluster) == count


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"price": lambda frame: frame.price * 100}, r"ones: price is higher \(above \d"),
        ({"items": 0.0}, "items is lower"),
        ({"plan": "team"}, "plan has another mix of values"),
    ],
)
def test_assign_names_what_moved(model, change, words):
    with pytest.warns(StreamcoreWarning, match=words) as caught:
        model.assign(orders(200, 1).assign(**change))
    assert caught[0].filename == __file__


def test_new_kinds_of_text_are_noticed():
    lines = ["user 1 logged in", "disk 2 is full"] * 200
    model = summary_of(lines, metric="tokens").kmedoids(2).model()
    with pytest.warns(StreamcoreWarning, match="unlike any fitted"):
        model.assign(lines + ["the kernel has panicked again today"] * 60)


def test_the_command_judges_an_input_as_a_whole(model):
    model.save("m.json")
    orders(2000, 1).sort_values("price").to_csv("e.csv", index=False)
    assert "warning" not in ok("assign", "m.json", "e.csv", "-o", "out.csv").err
    orders(2000, 1).assign(items=40).to_csv("e.csv", index=False)
    assert ok("assign", "m.json", "e.csv", "-o", "out.csv").err.count("items is higher") == 1


def test_following_says_a_shift_soon_and_seldom(model):
    assigner, said, now = parts_of(model)[0], [], 0
    lookout = Lookout(lambda notice: said.append((now, notice)), True, lambda: now)

    def shares(frame):
        events = assigner.good_events(frame, skips=False)[0]
        return assigner.shares(events, assigner.columns(events))

    usual, more = shares(orders(500, 1)), shares(orders(500, 2).assign(items=40))
    dearer = shares(orders(500, 3).assign(items=40, price=1e4))
    for now in range(0, 6000, 10):
        lookout.see(assigner, usual if now < 1000 else more if now < 2000 else dearer)
    assert [(at, notice.split(": ")[1].split()[0]) for at, notice in said[:2]] == [(1000, "items"), (2000, "price")]  # fmt: skip
    assert [at for at, _ in said[2:]] == [5600]


@pytest.mark.parametrize(("part", "name"), [("segments", "reaches"), ("profile", "cuts")])
def test_a_model_whose_new_parts_disagree_is_refused(model, part, name):
    model.save("m.json")
    saved = msgspec.json.decode(Path("m.json").read_bytes(), type=SavedModel)
    getattr(getattr(saved, part), name).pop()
    with pytest.raises(StateError, match="parts do not agree"):
        Model(msgspec.json.encode(saved.signed()))
