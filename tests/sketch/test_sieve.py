"""What must hold of events that were thinned as they arrived."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcore import Summary
from streamcore.coreset import kmeans_cost
from streamcore.sketch.key_memo import KeyMemo
from streamcore.sketch.keys import Keys, values_of
from tests.support import HOUR, START, blobs, content, summary_of

pytestmark = pytest.mark.filterwarnings("ignore:.*the range is thin")


def hard_stream(seed, count=40_000):
    """It drifts, jumps and has heavy tails. Some events are late, light or long."""
    rng = np.random.default_rng(seed)
    width = (2, 7, 40)[seed % 3]
    points = rng.standard_t(3, (count, width)) + np.linspace(1, 30, count)[:, None]
    points[count // 2 :, 0] += 500
    times = (
        START
        + np.arange(count) * 2.0
        - rng.exponential(3 * HOUR, count) * (rng.random(count) < 0.02)
    )
    weights = np.where(np.arange(count) % 9000 < 3000, rng.random(count).round(1), 1.0)
    tenants = np.minimum(rng.zipf(1.5, count), 30)
    keep = pa.table({"tenant": [f"t{n}" for n in tenants], "note": ["x" * n for n in 9 * tenants]})
    return points.astype(("f8", "f4")[seed % 2]), weights, times, keep


CASES = [
    {},
    {"scale": "standard"},
    {"metric": "cosine"},
    {"metric": "manhattan", "retain": "6h"},
    {"by": "tenant", "memory": "300KB"},
    {"by": "tenant", "retain": "10m"},
    {"resolution": "month", "memory": "120KB"},
    {"retain": "1h", "scale": "standard"},
]


@pytest.mark.parametrize(("seed", "options"), list(enumerate(CASES)))
def test_any_batches_threads_and_restarts_give_the_same_summary(seed, options):
    (points, weights, times, keep), rng = hard_stream(seed), np.random.default_rng(seed)
    whole, cut = (
        Summary(size=(100, 600)[seed < 4], max_k=4, threads=threads, **options)
        for threads in (1, 3)
    )
    whole.add(points, weights, times, keep)
    start = 0
    while start < len(points):
        rows = slice(start, start := start + int(rng.choice([1, 33, 700, 5000])))
        own = None if (weights[rows] == 1).all() else weights[rows]
        cut.add(
            np.asfortranarray(points[rows]) if start % 2 else points[rows],
            own,
            times[rows],
            keep[rows],
        )
        cut = pickle.loads(pickle.dumps(cut)) if rng.random() < 0.4 else cut
    assert content(cut) == content(whole)


@pytest.mark.parametrize("seed", range(3))
def test_totals_are_exact_wherever_the_stream_stops(seed):
    (points, weights, times, keep), summary = hard_stream(seed), Summary(size=100, by="tenant")
    frame = pd.DataFrame({"tenant": keep["tenant"], "hour": times // HOUR, "weight": weights})
    for start in range(0, len(points), 6700):
        rows = slice(start, start + 6700)
        summary.add(points[rows], weights[rows], times[rows], keep[rows])
        seen = frame[: rows.stop].query("weight > 0")
        true = seen.groupby(["tenant", "hour"]).weight.agg(["size", "sum"])
        found = {
            (row["key"]["tenant"], pd.Timestamp(row["start"]).timestamp() // HOUR): row
            for row in summary.counts("tenant", every="1h")
        }
        assert len(found) == len(true)
        assert [found[place]["interval"] for place in true.index] == [[n, n] for n in true["size"]]
        assert [found[place]["weight"] for place in true.index] == pytest.approx(list(true["sum"]))
        sample = summary.coreset()
        assert sample.weights.sum() == pytest.approx(seen.weight.sum())
        assert sample.counts.sum() == pytest.approx(len(seen))


def test_a_short_stream_and_the_newest_events_are_held_whole():
    points, summary = blobs(30_000), Summary(size=100)
    summary.add(points[:1999])
    assert summary.kmeans(4).exact
    for start in range(1999, len(points), 777):
        summary.add(points[start : start + 777])
        newest = summary.coreset(last_events=400, all=True)
        np.testing.assert_array_equal(newest.points, points[: summary.count][-400:])
        assert (summary.kmeans(2, last_events=400).exact, summary.kmeans(2).exact) == (True, False)


def test_few_events_of_a_long_stream_are_copied():
    summary = summary_of(blobs(1_000_000), size=640, max_k=4)
    leaves = []
    while not leaves or leaves[-1].count < 20_000:
        summary.add(blobs(10_000, len(leaves)))
        leaves.append(summary._state.stream.leaf)
    assert 1 / 60 < len(leaves[-1].block) / leaves[-1].count < 1 / 40


def test_a_survivors_weight_is_right_on_average():
    points = np.random.default_rng(0).lognormal(size=(30_000, 2))
    true, found = np.mean(points[:, 0] > 4), []
    for seed in range(40):
        sample = summary_of(points, size=400, max_k=4, seed=seed).coreset(all=True)
        found.append(np.average(sample.points[:, 0] > 4, weights=sample.weights))
    assert np.mean(found) == pytest.approx(true, abs=3 * np.std(found) / np.sqrt(len(found)))
    assert np.std(found) < 0.06 * true


@pytest.mark.parametrize("seed", range(8))
def test_a_few_events_survive_as_far_from_the_groups_as_those_are_from_each_other(seed):
    rng = np.random.default_rng(seed)
    places, groups = rng.uniform(-100, 100, (32, 4)), rng.integers(28, size=300_000)
    groups[rng.choice(len(groups), 12, replace=False)] = 28 + np.arange(12) % 4
    points = places[groups] + 0.01 * rng.normal(size=(len(groups), 4))
    centres = summary_of(points, size=1000, seed=seed).kmeans(32).centers
    assert kmeans_cost(points, centres) < 1.1 * kmeans_cost(points, places)


@pytest.mark.parametrize("place", range(10_000, 10_012))
def test_a_far_event_survives_even_if_it_is_made_a_cell(place):
    """With so small a size, the pilot has every event that is coming."""
    points = blobs(12_000)
    points[::500] *= 1 + 1e3 * np.arange(24)[:, None]
    points = np.roll(points, place, axis=0)
    far = points[np.abs(points).max(axis=1) > 2e4]
    sample = summary_of(points, size=256, max_k=8, seed=place).coreset(all=True)
    assert kmeans_cost(far, sample.points) == 0


def test_a_key_keeps_its_rare_group_though_that_is_common_in_another():
    rng, count = np.random.default_rng(0), 1_200_000
    points, times = rng.normal(size=(count, 3)), START + np.arange(count) * HOUR / 100_000
    is_b = np.arange(count) % 2 == 1
    are_far = np.where(is_b, np.arange(count) % 20_000 == 1, rng.random(count) < 0.3)
    points[are_far] += 1000
    summary = Summary(by="key")
    summary.add(points, times=times, keep=np.where(is_b, "b", "a"))
    for hour in START // HOUR * HOUR + HOUR * np.arange(1, 12):
        result = summary.kmeans(2, since=hour, until=hour + HOUR, where='key == "b"')
        assert result.weights[1] == pytest.approx(5, abs=1)


def test_a_quiet_hour_keeps_its_few_distinct_events():
    rng, count = np.random.default_rng(0), 20_000
    quiet = np.zeros((count, 2))
    quiet[::1000] = rng.normal(size=(20, 2))
    points = np.vstack(
        [np.zeros((count, 2)), 1000 * blobs(count)] * 2 + [quiet, 1000 * blobs(5 * count)]
    )
    start = START // HOUR * HOUR
    summary = summary_of(points, times=start + np.arange(len(points)) * HOUR / count)
    sample = summary.coreset(since=start + 4 * HOUR, until=start + 5 * HOUR, all=True)
    assert kmeans_cost(quiet, sample.points) == 0


@pytest.mark.parametrize("where", [None, 'key == "a"'])
def test_groups_that_lie_apart_have_their_true_counts_in_each_hour(where):
    rng, count = np.random.default_rng(0), 300_000
    points, is_a = blobs(count), rng.random(count) < 0.4
    start, hours = START // HOUR * HOUR, np.arange(count) / 30_000
    for seed in range(4):
        summary = Summary(by="key", size=512, max_k=4, seed=seed)
        summary.add(points, times=start + HOUR * hours, keep=np.where(is_a, "a", "b"))
        for hour in range(9):
            since = start + hour * HOUR
            result = summary.kmeans(4, since=since, until=since + HOUR, where=where)
            own = points[(hours // 1 == hour) & (is_a | (where is None))]
            true = np.bincount(result.predict(own), minlength=4)[result.cluster_ids]
            assert result.weights == pytest.approx(true, abs=2)


def test_intervals_hold_for_a_range_that_cuts_through_the_trees_cells():
    count, held = 600_000, []
    points, times = blobs(count), START + np.arange(count) / 200
    is_a = np.random.default_rng(0).random(count) < 0.4
    summary = Summary(by="key", size=1000, max_k=4)
    summary.add(points, times=times, keep=np.where(is_a, "a", "b"))
    for since in START + 100 * np.arange(25):
        for where, rows in ((None, True), ('key == "a"', is_a)):
            result = summary.kmeans(4, since=since, until=since + 300, where=where)
            own = points[(times >= since) & (times < since + 300) & rows]
            true = np.bincount(result.predict(own), minlength=4)[result.cluster_ids]
            low, high = result.weight_intervals.T
            held += list((low <= true) & (true <= high))
    assert 0.75 < np.mean(held) < 0.99  # The ranges overlap, so this share is rough.


def test_the_first_change_in_a_constant_column_survives_however_small():
    points = np.column_stack([blobs(60_000), np.zeros(60_000)])
    points[41_234, 2] = 1e-3
    sample = summary_of(points, size=200, scale="standard").coreset(all=True)
    assert sample.weights[sample.points[:, 2] > 0].tolist() == [1]


def test_scaling_goes_by_every_event_and_not_by_the_survivors():
    points = np.random.default_rng(0).lognormal(size=(50_000, 3))
    units = summary_of(points, size=64, scale="standard")._state.stream.space.units
    np.testing.assert_allclose(units, 1 / points.std(axis=0))


@pytest.mark.parametrize("scale", [1e-30, 1e30, 1e90])
def test_the_size_of_the_values_changes_nothing(scale):
    points = np.vstack([blobs(20_000), [[900, 900]], blobs(9000, 1)])
    result = summary_of(points * scale, size=128).kmeans(5)
    assert result.centers[-1] / scale == pytest.approx([900, 900])


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e200])
@pytest.mark.parametrize(("width", "metric"), [(2, "euclidean"), (9, "cosine"), (64, "euclidean")])
def test_a_bad_value_is_refused_even_where_it_would_not_survive(bad, width, metric):
    points = (
        np.random.default_rng(0).normal(size=(30_000, width)) + np.arange(30_000)[:, None] % 3 * 9
    )
    summary, twin = (summary_of(points[:9000], size=400, metric=metric) for _ in range(2))
    for row in (0, 7777, 20_999):
        batch = points[9000:].copy()
        batch[row, width - 1] = bad
        with pytest.raises(ValueError, match=f"row {row}:"):
            summary.add(batch)
    for each in (summary, twin):
        each.add(points[9000:])
    assert content(summary) == content(twin)


def test_no_expired_event_is_left_in_the_file_even_as_a_cell():
    points, summary = blobs(9000), Summary(size=64, retain=3000)
    for start in range(0, len(points), 450):
        summary.add(points[start : start + 450], times=START + np.arange(start, start + 450))
        saved = pickle.dumps(summary)
        assert points[summary.count - 1, 0].tobytes() in saved
        expired = points[: max(0, summary.count - 3000), 0]
        assert not any(value.tobytes() in saved for value in expired)


@pytest.mark.parametrize("seed", range(5))
def test_remembered_keys_have_the_numbers_that_their_values_give(seed):
    rng, fields = np.random.default_rng(seed), ("a", "b")
    texts = ["", " ", None, "7", "a", "a\0", "eight by", "eight byt", "é" * 9, " é" + "é" * 8]
    kinds = [
        texts,
        [*range(-2, 16), None, -(2**63)],
        [7.0, 0.5, np.nan, None],
        [True, False, None],
        [None],
    ]
    memo, quick, plain = KeyMemo(), Keys(fields), Keys(fields)
    for _ in range(30):
        chosen = (kinds[kind] for kind in rng.integers(len(kinds), size=2))
        columns = [pa.array(values).take(rng.integers(len(values), size=60)) for values in chosen]
        kept = pa.table([pa.chunked_array([c[3:20], c[20:]]) for c in columns], names=fields)
        kept = kept.select([0]) if rng.random() < 0.2 else kept
        memo, quick, numbers = memo.numbering(quick, kept, len(kept))
        plain, expected = plain.of(values_of(kept, len(kept), fields))
        assert numbers.tolist() == expected.tolist()
