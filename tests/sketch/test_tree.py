"""Seeded properties of the summary: weight, bounds, real points, repeatability and merging."""

import copy
import pickle
import threading

import numpy as np
import pytest

from streamcore import Summary
from streamcore.coreset import kmeans_cost
from streamcore.sketch.recency import favours_by
from streamcore.sketch.recycling import recycled
from tests.support import PLACES, blobs, content, summary_of


@pytest.mark.parametrize("seed", range(12))
def test_weight_size_and_real_points(seed):
    rng = np.random.default_rng(seed)
    count, width, size = rng.integers(1, 20_000), rng.integers(1, 9), int(rng.integers(2, 200))
    points = rng.standard_t(2, size=(count, width)).round(rng.integers(4))
    weights, times = rng.lognormal(0, 3, count) * (rng.random(count) > 0.1), rng.random(count) * 1e6
    summary = Summary(size=size, seed=seed, scale="standard" if seed % 2 else None)
    summary.add(points, weights, times, keep={"row": np.arange(count)})
    sample = summary.coreset()
    rows = [event["row"] for event in sample.events]
    assert (summary.count, len(sample) <= size, len(set(rows))) == (count, True, len(sample))
    assert sample.weights.min() > 0
    assert sample.weights.sum() == pytest.approx(weights.sum())
    assert sample.counts.sum() == pytest.approx(np.count_nonzero(weights))
    np.testing.assert_array_equal(sample.points, points[rows])
    np.testing.assert_allclose(sample.times.astype(int), times[rows] * 1e6, atol=1)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("batch", "threads", "between"),
    [(1, 1, None), (7, 2, None), (4096, 2, None), (900, 2, "ask"), (450, 1, "restart")],
)
def test_the_same_events_give_the_same_summary(timed, batch, threads, between):
    points, times = blobs(6000), np.arange(6000) + np.random.default_rng(0).integers(900, size=6000)
    options = {"size": 32, "scale": "standard", "retain": 3000 if timed else None}
    summary = Summary(threads=threads, **options)
    for start in range(0, 6000, batch):
        summary.add(
            points[start : start + batch], times=times[start : start + batch] if timed else None
        )
        if between == "ask":
            summary.kmeans(3)
        elif between == "restart":
            summary.save("s.sc")
            summary = Summary.load("s.sc")
    assert content(summary) == content(
        summary_of(points, times=times if timed else None, **options)
    )


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_narrow_coreset_keeps_the_mean(width):
    points = np.random.default_rng(0).normal(size=(3000, width))
    for seed in range(5):
        sample = summary_of(points, size=200, max_k=2, seed=seed).coreset()
        mean = np.average(sample.points, axis=0, weights=sample.weights)
        # Sampling alone is off by about 0.05.
        np.testing.assert_allclose(mean, points.mean(axis=0), atol=0.02)


def test_the_seed_matters():
    assert content(summary_of(blobs(2000), size=32)) != content(
        summary_of(blobs(2000), size=32, seed=1)
    )


@pytest.mark.parametrize(("points", "size"), [(np.ones((640, 3)), 64), (blobs(100_000), 8)])
def test_degenerate_streams_keep_their_weight(points, size):
    weights = summary_of(points, size=size).coreset().weights
    assert (weights.min() > 0, weights.sum()) == (True, pytest.approx(len(points)))


@pytest.mark.parametrize("before", [1023, 1024, 1025])
@pytest.mark.parametrize("after", [0, 5000])
def test_one_far_point_shows(before, after):
    result = summary_of(np.vstack([blobs(before), [[1e4, 1e4]], blobs(after)]), size=64).kmeans(5)
    assert result.centers[-1].tolist() == [1e4, 1e4]


def test_many_far_groups_are_all_kept():
    places = np.random.default_rng(0).normal(0, 1000, (150, 8))
    sample = summary_of(blobs(70_000, places=places), size=4000, max_k=4).coreset()
    assert kmeans_cost(places, sample.points) < 150 * 30


def test_memory_stays_under_its_cap():
    summary = Summary(size=100, memory="40kB")
    for seed in range(60):
        summary.add(blobs(700, seed), keep={"note": ["x" * (seed % 5 * 200)] * 700})
        assert summary.nbytes <= 40_000
    assert summary.coreset().weights.sum() == pytest.approx(42_000)
    with pytest.raises(ValueError, match="too small"):
        Summary(memory="10kB")


def test_float32_stays_until_it_would_lose_digits():
    summary = summary_of(blobs(3000).astype(np.float32), size=64)
    assert summary.coreset().points.dtype == np.float32
    summary.add([[1.7e9 + 0.25, 0]])
    assert summary.kmeans(5).centers[-1, 0] == 1.7e9 + 0.25


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_bad_batch_changes_nothing(bad):
    summary, twin, batch = (
        summary_of(blobs(700), size=32),
        summary_of(blobs(700), size=32),
        blobs(5000),
    )
    batch[4321, 1] = bad
    with pytest.raises(ValueError, match="row 4321"):
        summary.add(batch)
    for each in (summary, twin):
        each.add(blobs(2000, 1))
    assert content(summary) == content(twin)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"X": [[1, 2, 3]]}, "expected 2 features"),
        ({"X": [[1, 2], [3]]}, "row 1"),
        ({"X": [[1, 2], [3, "x"]]}, "row 1"),
        ({"X": [[1, 2], [3, 4]], "weights": [1, -1]}, "row 1: the weight is negative"),
        ({"X": [[1, 2]], "weights": [1, 1]}, "one value for each"),
        ({"X": [[1, 2]], "times": [5]}, "no times"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    summary = summary_of([[0, 0]])
    with pytest.raises(ValueError, match=words):
        summary.add(**arguments)
    assert summary.count == 1


def test_the_callers_arrays_are_neither_kept_nor_changed():
    points, weights, ids = blobs(100), np.ones(100), np.arange(100)
    summary = Summary(scale="standard")
    summary.add(points, weights, keep={"id": ids})
    before = summary.coreset().events
    np.testing.assert_array_equal(points, blobs(100))
    points[:], weights[:], ids[:], summary.coreset().points[:] = 0, 0, 0, 0
    assert (summary.coreset().events, summary.coreset().weights.sum()) == (before, 100)


def test_a_large_batch_is_not_referred_to_afterwards():
    points = blobs(20_000)
    summary = summary_of(points, size=64, threads=2)
    points[:] = np.nan
    assert content(summary) == content(summary_of(blobs(20_000).tolist(), size=64))


def test_shards_merge_as_well_as_one_stream():
    points, merged = blobs(30_000), Summary(size=256)
    for shard in (*np.array_split(points[np.argsort(points[:, 0])], 3), points[:0]):
        other = summary_of(shard, size=256)
        merged.merge(other)
        assert other.count == len(shard)
    assert (merged.count, merged.coreset().weights.sum()) == (30_000, pytest.approx(30_000))
    assert kmeans_cost(points, merged.kmeans(4).centers) < 1.02 * kmeans_cost(points, PLACES)
    with pytest.raises(ValueError, match="merged"):
        merged.kmeans(2, last_events=10)
    with pytest.raises(ValueError, match="metric"):
        merged.merge(summary_of(points, metric="manhattan"))


def test_queries_see_whole_batches_while_another_thread_adds():
    summary, seen = summary_of(blobs(1000), size=64), set()
    adder = threading.Thread(target=lambda: [summary.add(blobs(1000, seed)) for seed in range(300)])
    adder.start()
    while adder.is_alive():
        seen.add(round(summary.kmeans(3).weights.sum()))
    assert (summary.count, {weight % 1000 for weight in seen}) == (301_000, {0})


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda summary: pickle.loads(pickle.dumps(summary))]
)
def test_copies_are_whole_and_independent(clone):
    summary = summary_of(blobs(3000), size=64)
    before, twin = content(summary), clone(summary)
    assert content(twin) == before
    twin.add(blobs(10))
    assert content(summary) == before


def test_recency_takes_half():
    np.testing.assert_allclose(favours_by(np.array([6.0, 3, 2])), [1.5, 2, 2.5])


def test_a_buffer_is_not_recycled_while_a_view_of_it_lives():
    view = recycled((200_000, 2), np.dtype(float))[5:9][1:]
    assert not np.shares_memory(view, recycled((200_000, 2), np.dtype(float)))
