"""The nearest of many centres is exact, whatever the bounds rule out."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from streamcore.spaces import levels
from streamcore.spaces.metrics import space_for


@pytest.fixture(params=["on its own axes", "on outlines"])
def _either_way(request, monkeypatch):
    if request.param == "on outlines":
        monkeypatch.setattr(levels, "_WORTH_AXES", 0)


def assert_exact(points, centres, guesses=None):
    labels, distances = space_for("euclidean").by_levels(centres)(points, guesses)
    expected = cdist(points, centres)
    np.testing.assert_array_equal(labels, expected.argmin(axis=1))
    np.testing.assert_allclose(distances, expected.min(axis=1))


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize(("offset", "far"), [(0, 1), (1e9, 1), (0, 1e12), (0, 1e60), (0, 1e-30)])
@pytest.mark.parametrize("width", [2, 260])
def test_ties_far_groups_and_overflows(rng, offset, far, width):
    spectrum = 1 / np.arange(1, width + 1)
    centres = rng.normal(size=(1100, width)) * spectrum + offset * (np.arange(1100) % 2)[:, None]
    centres[7], centres[200] = centres[7] * far, centres[100]
    points = centres[rng.integers(1100, size=600)] + 0.3 * rng.normal(size=(600, width)) * spectrum
    points[::3] = (centres[2] + centres[4]) / 2 + 1e-6 * rng.normal(size=(200, width))
    points[1], points[4], points[7] = centres[7], centres[200], centres[9] * min(far, 1e6)
    assert_exact(points, centres)
    assert_exact(points, centres, rng.integers(1100, size=600))


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("seed", range(12))
def test_any_shape(seed):
    rng = np.random.default_rng(seed)
    k, width, rank = (int(np.exp(rng.uniform(0, top))) for top in (7.5, 6, 5))
    mixing = rng.normal(size=(rank, width)) * 10 ** rng.uniform(-20, 20)
    points, centres = (rng.standard_t(2, size=(count, rank)) @ mixing for count in (101, k))
    assert_exact(points.astype(rng.choice(["f4", "f8"])), centres)


def test_outlines_spare_most_of_the_work_on_embeddings(rng):
    spectrum = (np.arange(1, 257) ** -0.5).astype(np.float32)
    centres = rng.standard_normal((3000, 256), np.float32) * spectrum
    points = (
        centres[rng.integers(3000, size=4000)]
        + 0.6 * rng.standard_normal((4000, 256), np.float32) * spectrum
    )
    own = levels.Levels(centres, np.ones(256), 2)
    np.testing.assert_array_equal(own.nearest(points)[0], cdist(points, centres).argmin(axis=1))
    assert (
        own._search(own._chosen, points, np.full(4000, -1, np.int32))[2] < 0.4 * 4000 * centres.size
    )


def test_tiles_out_of_reach_are_passed_over(rng):
    centres, points = rng.random((5000, 2)), rng.random((500, 2))
    own = levels.Levels(centres, np.ones(2), 1)
    assert own._search(own._whole, points, np.full(500, -1, np.int32))[2] < 0.1 * 500 * centres.size


@pytest.mark.parametrize("metric", ["cosine", "haversine"])
def test_other_metrics_and_a_finder_that_was_pickled(rng, metric):
    space, (centres, points) = space_for(metric), rng.uniform(-80, 80, (2, 700, 2))
    labels, distances = pickle.loads(pickle.dumps(space.finder(centres)))(points)
    expected = space.distances(points, centres)
    np.testing.assert_array_equal(labels, expected.argmin(axis=0))
    np.testing.assert_allclose(distances, expected.min(axis=0), atol=1e-15)
