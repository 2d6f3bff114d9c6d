"""What users do with a coreset: size it, and fit scikit-learn's models to it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streamcore import DataError, Summary, UsageError
from tests.support import blobs, ok, summary_of


def test_any_size_stands_for_the_whole_stream():
    (summary := summary_of(blobs(50_000), size=512, max_k=4)).save("s.sc")
    stored = len(summary.coreset(all=True))
    for size, rows in ((2, 2), (100, 100), (1500, 1500), (10**6, stored)):
        coreset = summary.coreset(size=size)
        assert (len(coreset), coreset.weights.sum()) == (rows, pytest.approx(50_000))
    assert len(summary.coreset(size=50, last_events=5000)) == 50
    ok("export", "s.sc", "--size", 100, "-o", "c.csv")
    assert len(pd.read_csv("c.csv")) == 100
    with pytest.raises(UsageError, match="size or all, not both"):
        summary.coreset(size=10, all=True)


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 2, "whiten": True}, {"n_components": 0.9}]
)
def test_pca_with_weights_is_pca_with_copies(rng, options):
    points, copies = (
        rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + 9,
        rng.integers(1, 9, 200),
    )
    coreset = summary_of(points, copies.astype(float)).coreset()
    coreset.counts = coreset.weights
    ours, theirs = coreset.pca(**options), PCA(**options).fit(points.repeat(copies, axis=0))
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    np.testing.assert_allclose(ours.transform(points), theirs.transform(points))


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_mixture_with_weights_is_one_with_copies(rng, kind):
    points, copies = (
        blobs(400) @ [[1, 0.1], [0.1, 1]] / 3 + rng.normal(size=(400, 2)),
        rng.integers(1, 9, 400),
    )
    options = {"covariance_type": kind, "tol": 1e-10, "max_iter": 500}
    ours = summary_of(points, copies.astype(float)).coreset().gaussian_mixture(4, **options)
    theirs = GaussianMixture(4, means_init=ours.means_, random_state=0, **options).fit(
        points.repeat(copies, axis=0)
    )
    assert vars(theirs).keys() <= vars(ours).keys()
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bound_",
    ):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-3, err_msg=name
        )
    assert (ours.converged_, ours.sample(3)[0].shape) == (True, (3, 2))


def test_the_units_are_those_of_the_features_whatever_the_scaling(rng):
    frame = pd.DataFrame({"bytes": rng.lognormal(8, 1, 80_000), "ms": rng.normal(500, 90, 80_000)})
    frame["ms"] += 60 * np.log1p(frame["bytes"])
    (summary := Summary(features="log(bytes),ms", scale="standard", size=2000)).add(frame)
    coreset, every = summary.coreset(), np.column_stack([np.log1p(frame["bytes"]), frame["ms"]])
    assert coreset.features == ["log(bytes)", "ms"]
    np.testing.assert_allclose(coreset.points_of(frame), every)
    np.testing.assert_allclose(
        coreset.pca().explained_variance_, PCA().fit(every).explained_variance_, 0.05
    )
    ours, theirs = (
        coreset.pca(1, scale="standard"),
        make_pipeline(StandardScaler(), PCA(1)).fit(every),
    )
    np.testing.assert_allclose(
        np.abs(ours.transform(every)), np.abs(theirs.transform(every)), atol=0.15
    )
    assert coreset.gaussian_mixture().score(every) == pytest.approx(
        GaussianMixture().fit(every).score(every), abs=0.005
    )


def test_what_cannot_be_fitted():
    with pytest.raises(UsageError, match="strings or objects"):
        summary_of(["a", "b"], metric="levenshtein").coreset().pca()
    with pytest.raises(DataError, match="empty"):
        Summary().coreset().pca()
    with pytest.raises(DataError, match="fewer distinct points than the 3"):
        summary_of([1, 1, 2]).coreset().gaussian_mixture(3)
    with pytest.raises(UsageError, match="takes no means_init"):
        summary_of([1, 1, 2]).coreset().gaussian_mixture(1, means_init=[[1]])
