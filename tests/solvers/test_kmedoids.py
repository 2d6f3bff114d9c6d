import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from streamcore import Summary
from tests.support import blobs, content, summary_of


@pytest.mark.parametrize("solver", ["pam", "alternate"])
def test_a_weight_multiplies_the_served_events_distance(solver):
    result = summary_of([0, 1, 10], [1, 1, 100]).kmedoids(1, solver)
    assert (result.centers.tolist(), result.cost) == ([[10]], 19)


@pytest.mark.parametrize("seed", range(5))
def test_pam_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.random((14, 2)), rng.lognormal(size=14)
    matrix = cdist(points, points, "cityblock")
    best = min(
        matrix[list(rows)].min(axis=0) @ weights for rows in itertools.combinations(range(14), 3)
    )
    assert summary_of(points, weights, metric="manhattan").kmedoids(3).cost == pytest.approx(best)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "haversine"])
@pytest.mark.parametrize("solver", ["pam", "alternate"])
def test_medoids_are_real_events_through_the_tree(metric, solver):
    points = blobs(20_000, places=np.array([[40.0, 0], [0, 40], [-40, -40]]))
    summary = Summary(metric=metric, size=256)
    summary.add(points, keep={"row": range(20_000)})
    result = summary.kmedoids(3, solver)
    np.testing.assert_array_equal(result.centers, points[[event["row"] for event in result.events]])
    np.testing.assert_allclose(result.weights, 20_000 / 3, rtol=0.05)


def test_a_metric_with_no_mean_points_to_medoids():
    with pytest.raises(ValueError, match="kmedoids"):
        summary_of(["a"], metric="levenshtein").kmeans(1)


@pytest.mark.parametrize(
    ("metric", "point", "words"),
    [("cosine", [0, 0], "zero vector"), ("haversine", [91, 0], "latitude")],
)
def test_points_outside_the_metric(metric, point, words):
    with pytest.raises(ValueError, match=f"row 1.*{words}"):
        summary_of([[1, 1], point], metric=metric)


def jaccard(first, second):
    return 1 - len(first & second) / len(first | second)


def test_a_callable_over_sets_is_saved_without_pickle():
    summary_of([{1, 2}, {1, 2, 3}, frozenset({8, 9})] * 200, metric=jaccard, size=16, max_k=2).save(
        "s.sc"
    )
    assert Summary.load("s.sc", metric=jaccard).kmedoids(2).weights.tolist() == pytest.approx(
        [400, 200]
    )
    with pytest.raises(ValueError, match="metric=fn"):
        Summary.load("s.sc")


@pytest.mark.parametrize(
    ("fault", "words"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: np.nan, "NaN"), (lambda: -1, "-1")],
)
def test_a_faulty_callable_leaves_the_summary_intact(fault, words):
    summary = summary_of(
        range(50), metric=lambda a, b: fault() if max(a, b) > 99 else abs(a - b), size=8
    )
    before = content(summary)
    with pytest.raises(ValueError, match=words):
        summary.add(range(500))
    assert content(summary) == before
