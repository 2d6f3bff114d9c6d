"""Large k, which has a solver and a default size of its own."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from streamcore import Summary
from streamcore.sketch.stored import StoredEvents
from streamcore.solvers.grouping import Clusters, Grouping
from streamcore.solvers.hartigan import move_to_neighbours
from streamcore.solvers.kmeans import _with_none_idle
from streamcore.solvers.neighbours import neighbours_of
from streamcore.solvers.ward import join_down
from streamcore.spaces.vectors import Euclidean
from tests.support import summary_of


def topics(rng, count=16_000, width=256, groups=300):
    places = rng.standard_normal((groups, width), np.float32)
    truth = rng.integers(groups, size=count)
    return places[truth] + 0.5 * rng.standard_normal((count, width), np.float32), truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_each_group_gets_its_centre(rng, metric):
    points, truth = topics(rng)
    summary = Summary(max_k=300, metric=metric)
    summary.add(points)
    labels = summary.kmeans(300).predict(points)
    assert len(set(labels)) == len(set(zip(labels, truth, strict=True))) == 300


def test_a_few_far_events_off_the_main_axes_get_centres(rng):
    points = topics(rng, 60_000, 400)[0]
    points[:, 200:] = 0
    points[[5, 30_000, 50_000], [250, 300, 350]] = 150
    summary = Summary(max_k=303, size=5000, memory="40MB")
    summary.add(points)
    result = summary.kmeans(303)
    assert not result.exact
    assert np.sort(result.centers[:, 200:].max(axis=0))[-4:] == pytest.approx([0, 150, 150, 150])


def test_threads_change_nothing_and_too_few_points_give_fewer_centres(rng):
    points, results = topics(rng)[0], []
    for threads in (1, 2):
        summary = Summary(max_k=300, threads=threads)
        summary.add(points)
        results.append(summary.kmeans(300).centers)
    np.testing.assert_array_equal(*results)
    summary = Summary(max_k=300)
    summary.add(np.tile(points[:40], (400, 1)))
    with pytest.warns(UserWarning, match="only 40 distinct"):
        assert summary.kmeans(300).cost == 0


def test_light_neighbours_are_joined_before_heavy_ones():
    rows, weights = np.array([[0.0], [1], [10], [13], [50]]), np.array([100.0, 100, 1, 2, 1])
    grouping = Grouping.of(rows, weights, np.ones(1), np.arange(5), False, 1)
    join_down(grouping, 4)
    assert sorted(grouping.centres.ravel()) == [0, 1, 12, 50]
    assert grouping.centres[grouping.labels].ravel().tolist() == [0, 1, 12, 12, 50]


@pytest.mark.parametrize("is_spherical", [False, True])
def test_moves_lower_the_cost_and_keep_each_centre_at_its_mean(rng, is_spherical):
    rows, weights = rng.normal(size=(3000, 21)) + 1, rng.lognormal(size=3000)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    units = np.ones(21) if is_spherical else rng.uniform(0.5, 2, 21)
    grouping = Grouping.of(rows, weights, units, rng.integers(60, size=3000), is_spherical, 2)
    costs = [weights @ grouping.gaps_of(np.arange(3000))]
    for _ in range(4):
        move_to_neighbours(grouping, neighbours_of(grouping, 20))
        costs.append(weights @ grouping.gaps_of(np.arange(3000)))
    assert (np.diff(costs) < 0).all()
    assert costs[-1] < 0.8 * costs[0]
    totals = np.array(
        [weights[grouping.labels == c] @ rows[grouping.labels == c] for c in range(60)]
    )
    masses = (
        np.linalg.norm(totals, axis=1) if is_spherical else np.bincount(grouping.labels, weights)
    )
    np.testing.assert_allclose(grouping.masses, masses)
    np.testing.assert_allclose(grouping.centres, totals / masses[:, None], atol=1e-9)


def test_neighbours_are_found_in_tight_groups_that_lie_far_apart(rng):
    centres = rng.normal(size=(1500, 2)) + 1e5 * rng.integers(3, size=(1500, 1))
    clusters = Clusters(centres=centres, masses=np.ones(1500), units=np.ones(2), threads=2)
    nearest = cdist(centres, centres).argsort(axis=1)[:, 1:2]
    assert (neighbours_of(clusters, 12) == nearest).any(axis=1).mean() > 0.98


@pytest.mark.parametrize("width", [2, 100, 256])
def test_weights_move_the_centres_as_copies_would(rng, width):
    places = (
        1000 * rng.normal(size=(1000, width))
        if width > 2
        else 1000.0 * np.indices((40, 25)).reshape(2, -1).T
    )
    points = np.tile(places, (3, 1)) + rng.normal(size=(3000, width))
    weights = rng.integers(1, 9, 3000).astype(float)
    result = summary_of(points, weights, max_k=1000).kmeans(1000)
    means = np.average(
        points.reshape(3, 1000, -1),
        0,
        np.broadcast_to(weights.reshape(3, 1000, 1), (3, 1000, width)),
    )
    np.testing.assert_allclose(result.centers[result.predict(places)], means, atol=1e-6)


def test_the_figures_are_those_of_the_nearest_centres(rng):
    points = topics(rng, 12_000, 200)[0] * rng.uniform(0.1, 100, 200).astype(np.float32)
    result = summary_of(points, max_k=1000, scale="standard").kmeans(1000)
    gaps = cdist(points, result.centers, "seuclidean", V=points.var(axis=0, dtype=float)) ** 2
    assert result.cost == pytest.approx(gaps.min(axis=1).sum(), rel=1e-9)
    np.testing.assert_array_equal(result.weights, np.bincount(gaps.argmin(axis=1)))
    np.testing.assert_array_equal(result.predict(points), gaps.argmin(axis=1))


@pytest.mark.parametrize(("count", "copies"), [(1000, 1), (1003, 1), (1001, 4)])
def test_there_are_k_clusters_while_the_points_last(rng, count, copies):
    points = np.tile(rng.lognormal(sigma=2, size=(count, 3)), (copies, 1))
    assert summary_of(points, max_k=1000).kmeans(1000).k == 1000


def test_a_centre_that_serves_no_event_is_put_to_use():
    points, centres = np.array([[0.0], [1], [2], [9]]), np.array([[1.0], [50]])
    events = StoredEvents.raw(points, np.ones(4), np.arange(4))
    found = _with_none_idle(Euclidean(), events, centres, *Euclidean().nearest(points, centres))
    assert (found.points.tolist(), found.nearest[0].tolist()) == ([[1], [9]], [0, 0, 0, 1])


@pytest.mark.parametrize("far", [1e9, 1e40])
def test_one_wild_event_spoils_no_other_centre(rng, far):
    points = rng.normal(size=(3000, 2))
    usual = summary_of(points, max_k=1000).kmeans(1000).cost
    assert summary_of(np.vstack([points, [far, 0]]), max_k=1001).kmeans(1001).cost < 1.15 * usual


@pytest.mark.parametrize(
    ("k", "width", "method"), [(400, 256, "kmeans"), (40, 5, "kmeans"), (40, 5, "kmedoids")]
)
def test_high_effort_lowers_the_cost(rng, k, width, method):
    points = (
        rng.standard_normal((12_000, width), np.float32)
        / np.arange(1, width + 1, dtype=np.float32) ** 0.5
    )
    fit = getattr(summary_of(points, max_k=k, size=2000 if k < 100 else None), method)
    assert fit(k, effort="high").cost < fit(k).cost


@pytest.mark.parametrize(
    ("options", "width", "size"),
    [({}, 768, 21_845), ({}, 16, 200_000), ({"size": 200_000}, 768, 200_000)],
)
def test_the_default_size_suits_the_first_events(options, width, size):
    summary = pickle.loads(pickle.dumps(Summary(max_k=1000, **options)))
    summary.add(np.ones((2, width), np.float32))
    merged = Summary(max_k=1000, **options)
    merged.merge(summary)
    for each in (summary, merged, pickle.loads(pickle.dumps(summary))):
        assert f"size={size}>" in repr(each)
