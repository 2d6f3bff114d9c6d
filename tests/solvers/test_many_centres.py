"""Large k on wide vectors, which has a solver and a default size of its own."""

import pickle

import numpy as np
import pytest

from streamcore import Summary
from streamcore.solvers.ward import join_down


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
    centres = np.array([[0.0], [1], [10], [13], [50]])
    joined = join_down(centres, np.array([100.0, 100, 1, 2, 1]), 4)
    assert sorted(joined.ravel()) == [0, 1, 12, 50]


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
