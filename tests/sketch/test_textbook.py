import numpy as np
import pytest

from streamcore import coreset
from tests.support import PLACES, blobs


@pytest.mark.parametrize("k", [1, 4, 100])
def test_mean_sensitivity(k):
    points = blobs(2000)
    bounds = coreset.sensitivities(points, coreset.best_seeding(points, k))
    assert bounds.mean() == pytest.approx(6 * 16 * (np.log2(k) + 2) + 4 * k)


def test_the_estimate_is_unbiased():
    points = blobs(500)
    samples = (coreset.textbook_coreset(points, 4, 50, seed=seed) for seed in range(300))
    estimates = [coreset.kmeans_cost(sample, PLACES[:2], weights) for sample, weights in samples]
    assert np.mean(estimates) == pytest.approx(coreset.kmeans_cost(points, PLACES[:2]), rel=0.04)


def test_a_smaller_delta_tries_more_seedings():
    points = blobs(500)
    costs = [
        coreset.kmeans_cost(points, coreset.best_seeding(points, 4, delta=delta))
        for delta in (0.5, 1e-6)
    ]
    assert costs[1] < costs[0]


def test_bad_arguments():
    with pytest.raises(ValueError, match="finite"):
        coreset.d2_seeding([[np.nan]], 1)
    with pytest.raises(ValueError, match="delta"):
        coreset.best_seeding([[1.0]], 1, delta=1)
