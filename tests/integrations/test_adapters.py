import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from river import checks, preprocessing
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from streamcore import plot
from streamcore.coreset import kmeans_cost
from streamcore.extras import require
from streamcore.integrations.river import CoresetClusterer
from streamcore.integrations.sklearn import CoresetKMeans, CoresetKMedoids
from tests.support import PLACES, blobs, summary_of

EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "as for KMeans"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [CoresetKMeans(2), CoresetKMedoids(2)], expected_failed_checks=lambda _: EXCUSED
)
def test_sklearn_checks(estimator, check):
    check(estimator)


def test_in_place_of_minibatch_kmeans():
    frame = pd.DataFrame(blobs(600), columns=["x", "y"])
    model = CoresetKMeans(n_clusters=4, batch_size=256, n_init=3, random_state=0).fit(frame)
    assert (
        model.inertia_
        == pytest.approx(kmeans_cost(frame, model.cluster_centers_))
        == -model.score(frame)
    )
    np.testing.assert_array_equal(model.transform(frame).argmin(axis=1), model.labels_)
    assert (list(model.feature_names_in_), len(model.get_feature_names_out())) == (["x", "y"], 4)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), CoresetKMeans()),
        {"coresetkmeans__n_clusters": [2, 4]},
        cv=2,
    )
    assert search.fit(frame).best_params_ == {"coresetkmeans__n_clusters": 4}


def test_partial_fit_keeps_labels():
    model = CoresetKMeans(4).partial_fit(blobs(400))
    labels = model.predict(PLACES)
    model = pickle.loads(pickle.dumps(model)).partial_fit(
        blobs(900, places=PLACES[[labels.argmax()]])
    )
    assert (model.predict(PLACES).tolist(), set(model.labels_), model.summary_.count) == (
        labels.tolist(),
        {3},
        1300,
    )


def test_river_checks():
    checks.check_estimator(CoresetClusterer(3))


def test_river_pipeline_keeps_labels_and_refits_seldom(monkeypatch):
    fits, fit = [], CoresetClusterer._fit
    monkeypatch.setattr(CoresetClusterer, "_fit", lambda self: fits.append(1) or fit(self))
    pipeline, points, labels = preprocessing.StandardScaler() | CoresetClusterer(4), blobs(3000), []
    for x, y in points:
        pipeline.learn_one({"x": x, "y": y})
        labels.append(pipeline.predict_one({"y": y, "x": x}))
    pairs = set(zip(map(tuple, (points[500:] / 20).round()), labels[500:], strict=True))
    assert (len(pairs), {label for _, label in pairs}, len(fits) < 25) == (4, {0, 1, 2, 3}, True)


def test_river_weights_frames_and_errors():
    model = CoresetClusterer(1)
    model.learn_one({"x": 0}, w=3)
    model.learn_many(pd.DataFrame({"x": [4.0], "unused": [1]}))
    for bad in ({"y": 1}, {"x": float("nan")}, {"x": "one"}):
        with pytest.raises(ValueError, match="'x'"):
            model.learn_one(bad)
    assert (model.centers, model.predict_many(pd.DataFrame({"x": [1]})).tolist()) == (
        {0: {"x": 1.0}},
        [0],
    )


def test_plots():
    frame = pd.DataFrame(blobs(500), columns=["$x_{", "y$"])
    result, figure = summary_of(frame, times=np.arange(500)).kmeans(), Figure()
    axes = figure.subplots(1, 5)
    assert len(plot.clusters(result, ax=axes[0]).collections[1].get_offsets()) == 4
    assert plot.cost_curve(result, ax=axes[1]).lines[1].get_xdata()[0] == 4
    assert len(plot.weights_over_time(result, "1m", ax=axes[2]).collections) == 4
    assert plot.sensitivity_map(frame, PLACES, ax=axes[3]).collections[
        0
    ].get_array().sum() == pytest.approx(1)
    assert plot.medoid_work(10_000, ax=axes[4]).texts[0].get_text() == "k = 71"
    figure.savefig("all.png")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match=r"^[^\n]*pip install scikit-learn$"):
        require("sklearn")


def test_medoid_indices():
    X = blobs(30_000)
    model = CoresetKMedoids(4, size=256, scale="standard").fit(
        X, sample_weight=np.arange(len(X)) % 3
    )
    assert X[model.medoid_indices_].tolist() == model.cluster_centers_.tolist()
    assert not hasattr(CoresetKMedoids(4), "medoid_indices_")
