"""`balanced=True`: the nearest centre alone gives clusters of near-equal weight."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from streamcore import StreamcoreWarning, UsageError
from tests.support import blobs, ok, refused, summary_of, unequal_topics


def loads(labels, k, weights=None):
    totals = np.bincount(labels, weights, k)
    return totals / totals.mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "width", "k"), [("euclidean", 16, 12), ("euclidean", 64, 50), ("cosine", 200, 30)]
)
def test_unequal_topics_and_events_that_were_not_seen(metric, width, k):
    points, unseen = (unequal_topics(30_000, width, 100, seed)[0] for seed in (1, 2))
    summary = summary_of(points, max_k=k, metric=metric)
    result = summary.kmeans(k, balanced=True)
    found = loads(cdist(unseen, result.centers, metric).argmin(axis=1), k)
    assert (result.k, result.warnings) == (k, [])
    assert 0.3 < found.min() < found.max() < 1.5 < loads(summary.kmeans(k).predict(unseen), k).max()
    np.testing.assert_allclose(result.weights, np.bincount(result.model().predict(points)))


def test_it_is_the_weight_that_is_even_and_not_the_count(rng):
    points = rng.lognormal(size=(20_000, 2))
    weights = np.where(points[:, 0] < 0.5, 20.0, 1.0)
    labels = summary_of(points, weights).kmeans(8, balanced=True).predict(points)
    assert loads(labels, 8, weights).max() < 1.3 < 2 < loads(labels, 8).max()


def test_equal_events_cannot_be_parted_and_a_warning_says_so(rng):
    summary = summary_of(np.vstack([np.zeros((500, 2)), 5 + rng.normal(size=(500, 2))]))
    with pytest.warns(StreamcoreWarning, match="heaviest cluster has 5.0 times"):
        assert summary.kmeans(10, balanced=True).k == 10


@pytest.mark.parametrize(
    ("points", "k", "weights"),
    [([1, 2, 3], 1, [3]), ([1, 2, 9], 3, [1, 1, 1]), ([4, 4], 1, [2]), ([1, 2, 3, 90], 2, [2, 2])],
)
def test_tiny_inputs(points, k, weights):
    assert summary_of(points).kmeans(k, balanced=True).weights.tolist() == weights


def test_the_flag_and_what_is_refused():
    (summary := summary_of(np.vstack([blobs(2000), blobs(3000)[:, :2] / 30]))).save("s.sc")
    shares = [
        each["share"]
        for each in ok("query", "s.sc", "-k", 5, "--balanced", "--json").json["clusters"]
    ]
    assert (
        max(shares)
        < 0.26
        < 0.33
        < ok("query", "s.sc", "-k", 5, "--json").json["clusters"][0]["share"]
    )
    refused(2, "--balanced needs k-means", "query", "s.sc", "--balanced", "--method", "kmedoids")
    refused(2, "--effort must be normal or high", "query", "s.sc", "--effort", "max")
    with pytest.raises(UsageError, match="balanced must be True or False"):
        summary.kmeans(2, balanced="no")
