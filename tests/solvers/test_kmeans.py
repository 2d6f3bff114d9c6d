import numpy as np
import pytest
from sklearn.cluster import KMeans

from streamcore import StreamcoreWarning, Summary
from streamcore.coreset import kmeans_cost
from streamcore.solvers.lloyd import Problem
from tests.support import PLACES, blobs, summary_of


def test_fewer_distinct_points_than_k():
    with pytest.warns(StreamcoreWarning, match="only 3 distinct"):
        assert summary_of([1, 2, 3] * 100).kmeans(5).weights.tolist() == [100] * 3


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_every_k_gives_k_clusters(method):
    summary = summary_of([[x, y] for x in range(4) for y in range(4)])
    assert [np.count_nonzero(getattr(summary, method)(k).weights) for k in range(1, 17)] == list(
        range(1, 17)
    )


def test_no_events_and_one():
    with pytest.raises(ValueError, match="empty"):
        Summary().kmeans(1)
    result = summary_of([[3, 4]]).kmeans()
    assert (result.centers.tolist(), result.cost, result.exact) == ([[3, 4]], 0, True)


def test_weights_count():
    centres = summary_of([0, 4, 90], [1e6, 1e6, 1e-6]).kmeans(2).centers
    np.testing.assert_allclose(np.sort(centres.ravel()), [0, 4], atol=1e-6)
    assert (
        summary_of([0, 4], [3, 1]).kmeans(1).cost == summary_of([0, 0, 0, 4]).kmeans(1).cost == 12
    )


@pytest.mark.parametrize(("offset", "factor"), [(1.7e9, 1), (0, 1e-3), (0, 1e3), (0, 1e90)])
def test_shifts_and_scales_change_nothing(offset, factor):
    points = blobs(30_000)
    centres = summary_of(points * factor + offset, size=512).kmeans(4).centers
    assert kmeans_cost(points, (centres - offset) / factor) < 1.01 * kmeans_cost(points, PLACES)


def test_sorted_blobs_with_a_rare_one_last():
    points = np.vstack(
        [
            *(blobs(9000, places=place[None]) for place in PLACES),
            blobs(20, places=np.array([[10.0, 60]])),
        ]
    )
    assert np.linalg.norm(summary_of(points, size=512).kmeans(5).centers[-1] - [10, 60]) < 1


def test_as_good_as_offline():
    points = blobs(150_000, places=np.random.default_rng(1).uniform(0, 80, (30, 3)))
    result = summary_of(points).kmeans(30)
    assert (
        kmeans_cost(points, result.centers)
        < 1.01 * KMeans(30, n_init=3, random_state=0).fit(points).inertia_
    )
    assert (result.exact, list(result.cluster_ids)) == (False, list(range(30)))
    assert list(result.weights) == sorted(result.weights, reverse=True)
    np.testing.assert_array_equal(result.predict(result.centers), result.cluster_ids)


def test_scaling_keeps_centres_in_input_units():
    points = np.column_stack([blobs(2000) * [1, 1000], np.full(2000, 7)])
    result, units = (
        summary_of(points, scale="standard").kmeans(4),
        np.append(1 / points.std(axis=0)[:2], 1),
    )
    assert result.cost == pytest.approx(kmeans_cost(points * units, result.centers * units))
    assert sorted((result.centers / [20, 20_000, 1]).round().tolist()) == [
        [0, 0, 7],
        [0, 1, 7],
        [1, 0, 7],
        [1, 1, 7],
    ]


def test_cosine_ignores_length():
    result = summary_of([[1, 0], [900, 1], [800, -1], [0, 1], [1, 700]], metric="cosine").kmeans(2)
    np.testing.assert_allclose(result.centers, np.eye(2), atol=1e-3)


def test_k_above_max_k_warns():
    with pytest.warns(StreamcoreWarning, match="max_k"):
        assert summary_of(blobs(5000), size=64, max_k=2).kmeans(4).k == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_updating_a_partition_matches_a_full_pass(dtype, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(3000, 32))
    problem = Problem(rows, rng.random(3000), rng.uniform(0.5, 2, 32), dtype, False, 1)
    known = problem.assign(rows[:60])
    centres = rng.permutation(np.vstack([rows[:50], rows[50:55] * 0.5, rows[100 : 100 + seed]]))
    updated, full = problem.assign(centres, known), problem.assign(centres)
    assert (updated.labels == full.labels).all()
    assert (updated.gaps == full.gaps).all()
