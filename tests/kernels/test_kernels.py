"""Each kernel against numpy or scipy, on input large enough for two threads."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from streamcore.kernels.rows import copy_values
from streamcore.kernels.sampling import calibrate, draw_spread, fill_rates
from streamcore.kernels.sensitivity import fill_sensitivities
from streamcore.sketch.cells import draw
from streamcore.sketch.reduce import stratified_sample
from streamcore.spaces.metrics import space_for
from streamcore.spaces.scaling import Moments
from streamcore.spaces.shortcut import assign_by_shortcut
from streamcore.spaces.tiles import Tiles


@pytest.mark.parametrize(
    ("metric", "reference"), [("euclidean",) * 2, ("manhattan", "cityblock"), ("cosine",) * 2]
)
@pytest.mark.parametrize(
    ("count", "width", "k"), [(1, 2, 1), (37, 3, 5), (30_011, 17, 39), (301, 300, 70)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_match_scipy(rng, metric, reference, count, width, k, dtype):
    points, centres = (
        rng.normal(size=(count, width)).astype(dtype),
        rng.normal(size=(k, width)).astype(dtype),
    )
    space, expected = space_for(metric).tuned(threads=2), cdist(centres, points, reference)
    np.testing.assert_allclose(space.distances(points, centres), expected, atol=1e-6)
    labels, distances = space.nearest(points, centres)
    np.testing.assert_allclose(distances, expected.min(axis=0), atol=1e-6)
    np.testing.assert_allclose(expected[labels, np.arange(count)], distances, atol=1e-6)
    labels, distances = space.near(points, np.ones(count), centres)
    np.testing.assert_allclose(expected[labels, np.arange(count)], distances, rtol=1e-3, atol=1e-5)
    assert distances.sum() < 1.15 * expected.min(axis=0).sum()


def test_haversine_is_in_kilometres():
    quarter_turns = space_for("haversine").distances(
        np.array([[0.0, 90], [90, 0], [0, 180]]), np.zeros((1, 2))
    )
    np.testing.assert_allclose(quarter_turns, [[10007.557, 10007.557, 20015.114]], rtol=1e-6)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1.0), (0.0, 1e-30), (0.0, 1e30)])
def test_float32_is_not_used_where_it_would_be_wrong(rng, offset, unit):
    points = rng.normal(size=(1000, 3)) * unit + offset * (np.arange(1000) % 2)[:, None]
    distances = space_for("euclidean").near(points, np.ones(1000), points[:8])[1]
    np.testing.assert_allclose(distances, cdist(points[:8], points).min(axis=0), rtol=1e-6)


def test_runner_up(rng):
    points, centres = rng.normal(size=(60_001, 16)), rng.normal(size=(19, 16))
    tiles = Tiles(points, np.zeros(16), np.ones(16), np.float64, 2)
    np.testing.assert_allclose(
        tiles.runner_up(centres), np.sort(cdist(points, centres, "sqeuclidean"))[:, 1]
    )


def test_seeding_draws_by_squared_distance(rng):
    points, space = np.array([[0.0], [1.0], [3.0]]), space_for("euclidean")
    seconds = [space.seed(points, np.array([0.0, uniform]))[1] for uniform in rng.random(2000)]
    assert np.mean(np.equal(seconds, 2)) == pytest.approx(0.9, abs=0.02)
    assert len(space.seed(points, rng.random(9))) == 3


def test_draws_follow_weight_times_factor(rng):
    rows = draw(np.array([1.0, 2, 3, 4]), np.array([1.0, 0, 1, 1]), 80_000, rng)
    np.testing.assert_allclose(np.bincount(rows), [10_000, 0, 30_000, 40_000], rtol=0.04)


def test_sensitivities_match_the_formula(rng):
    labels, distances, weights = (
        rng.integers(5, size=999).astype(np.int32),
        rng.random(999),
        rng.random(999),
    )
    scores, expected = np.empty(999), 0
    for d in (distances, distances**2):
        W, Cj, C = (
            np.bincount(labels, weights)[labels],
            np.bincount(labels, weights * d)[labels],
            weights @ d,
        )
        share = weights * (d / C + Cj / W / C + (1 / W + d / Cj) / 5)
        expected = expected + share / share.sum()
    fill_sensitivities(labels, weights, distances, np.array([1.0, 2, 5]), np.zeros((5, 4)), scores)
    np.testing.assert_allclose(scores, expected * np.repeat([1, 2, 5], 333))


def test_each_row_is_drawn_as_often_as_its_chance_says(rng):
    wanted = np.array([0.3, 0.9, 0.5, 1.0, 0.05, 0.95, 0.7, 0.6])
    rows, chances, hits = np.empty(9, np.int64), np.empty(9), np.zeros(8)
    for seed in rng.integers(2**53, size=20_000).tolist():
        assert draw_spread(np.zeros(8, np.int32), wanted, np.ones(1), seed, rows, chances) == 5
        hits[rows[:5]] += 1
    np.testing.assert_allclose(hits / 20_000, wanted, atol=0.012)


def test_the_sample_is_stratified_and_unbiased(rng):
    labels, scores = (np.arange(60) % 3).astype(np.int32), rng.random(60) + 0.2
    labels[7], scores[7], scores[11] = 3, 1e-9, 1e3
    estimates = np.zeros(60)
    for _ in range(3000):
        rows, chances = stratified_sample(
            labels, scores, np.bincount(labels).astype(float), 20, rng
        )
        assert (len(rows), set(labels[rows])) == (20, {0, 1, 2, 3})
        estimates[rows] += 1 / chances / 3000
    np.testing.assert_allclose(estimates, 1, atol=0.2)


@pytest.mark.parametrize("skew", [0.1, 2, 8, 40])
def test_chances_sum_to_whole_quotas(rng, skew):
    for size in (30, 100, 900, 1999):
        labels = np.minimum(rng.geometric(0.3, 2000) - 1, 24).astype(np.int32)
        scores, rates = rng.lognormal(0, skew, 2000), np.zeros(25)
        cell_rows = np.bincount(labels, minlength=25).astype(float)
        fill_rates(labels, scores, cell_rows, size, rng.random(), rates)
        quotas = np.bincount(labels, np.minimum(1, scores * rates[labels]), 25)
        np.testing.assert_allclose(quotas, np.round(quotas))
        assert 0.98 * size <= round(quotas.sum()) <= size
        assert (np.round(quotas[cell_rows > 0]) >= 1).all()


def test_calibration_keeps_each_cell_s_total(rng):
    labels, chances, sums = (np.arange(30) % 3).astype(np.int32), rng.random(30), rng.random((3, 3))
    weights, counts, variances = np.ones(30), rng.random(30), np.zeros(30)
    calibrate(labels, chances, sums, weights, counts, variances)
    np.testing.assert_allclose(
        weights, (sums[:, 0] / np.bincount(labels, 1 / chances))[labels] / chances
    )
    np.testing.assert_allclose(np.bincount(labels, counts), sums[:, 1])
    np.testing.assert_allclose(variances, weights**2 * (1 - chances))


def test_moments_match_numpy(rng):
    points, weights = rng.normal(1e9, 3, size=(5000, 4)), rng.random(5000)
    moments = Moments.of(points[:99], weights[:99]).plus(Moments.of(points[99:], weights[99:]))
    variances = np.cov(points.T, aweights=weights, ddof=0).diagonal()
    np.testing.assert_allclose(moments.units(), variances**-0.5, rtol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e101])
@pytest.mark.parametrize("start", [0, 3])
def test_a_bad_value_is_seen_anywhere_in_a_copy(rng, bad, start):
    target, values = np.empty(103)[start : start + 100], rng.random(100)
    assert copy_values(values, target, target.ctypes.data) == pytest.approx(values @ values)
    np.testing.assert_array_equal(target, values)
    for at in range(100):
        values = np.where(np.arange(100) == at, bad, 0)
        assert not copy_values(values, target, target.ctypes.data) < 1e100


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_shortcut_finds_near_centres_and_true_distances(rng, offset):
    centres = rng.uniform(-10, 10, (20, 70)) + offset
    points = centres[rng.integers(20, size=90_001)] + rng.normal(size=(90_001, 70))
    labels, gaps = assign_by_shortcut(points, np.ones(90_001), centres, np.ones(70), 2)
    expected = cdist(points, centres, "sqeuclidean")
    np.testing.assert_allclose(gaps, expected[np.arange(90_001), labels])
    assert gaps.sum() < 1.2 * expected.min(axis=1).sum()
