"""Any hour of a sampled stream, against the full data."""

import pickle

import numpy as np
import pandas as pd
import pytest

from streamcore import DataError, StreamcoreWarning, Summary, UsageError
from streamcore.coreset import kmeans_cost
from streamcore.sketch.new_events import NewEvents
from tests.releases import RELEASES
from tests.support import HOUR, START, content, ok, refused, summary_of, summary_of_frame, traffic

pytestmark = pytest.mark.filterwarnings("ignore:.*the range is thin")
FRAME = traffic()
SMALL = ["--features", "x,y", "--time", "t", "--size", 256, "--max-k", 4]


@pytest.fixture(scope="module")
def summary():
    return summary_of_frame(FRAME, keep="status")


def between(since, until, frame=FRAME):
    return frame[(frame.t >= since) & (frame.t < until)]


def by_period(frame, seconds=HOUR):
    return np.bincount(((frame.t - START) // seconds).astype(int)).tolist()


def exact_counts(summary, **options):
    rows = summary.counts(**options)
    assert all(row["exact"] and row["interval"] == [row["count"]] * 2 for row in rows)
    return [row["count"] for row in rows]


def test_every_minute_and_hour_has_its_exact_count(summary):
    assert exact_counts(summary, every="1h") == by_period(FRAME)
    assert exact_counts(summary, every="1m") == by_period(FRAME, 60)
    assert exact_counts(summary) == [len(FRAME)]


def test_an_old_hour_has_its_true_weight_and_good_centres(summary):
    for since in START + HOUR * np.arange(0, 40, 7):
        points = between(since, since + HOUR)[["x", "y"]].to_numpy()
        result = summary.kmeans(4, since=since, until=since + HOUR)
        assert not result.exact
        assert result.to_dict()["weight_interval"] == pytest.approx([len(points)] * 2)
        assert kmeans_cost(points, result.centers) < 1.08 * summary_of(points).kmeans(4).cost


def test_periods_add_up_and_their_intervals_hold(summary):
    result = summary.kmeans(6)
    weights, (low, high) = result.over_time("1h")[1], result.intervals_over_time("1h").T
    true = pd.crosstab((FRAME.t - START) // HOUR, result.predict(FRAME))[
        result.cluster_ids
    ].to_numpy()
    assert weights.sum(axis=1) == pytest.approx(by_period(FRAME))
    assert 0.85 < np.mean((true + 1e-6 >= low.T) & (true - 1e-6 <= high.T)) < 0.99
    assert np.median(np.abs(weights / true - 1)) < 0.08
    again = pickle.loads(pickle.dumps(result))
    assert np.array_equal(again.intervals_over_time("1h"), result.intervals_over_time("1h"))


@pytest.mark.slow
def test_intervals_hold_over_ranges_and_filters(summary):
    rng, held, counted = np.random.default_rng(0), [], []
    for where in [None, "status == 500", "x > 0 and y < 22"] * 20:
        since = START + rng.uniform(0, 30 * HOUR)
        asked = {"since": since, "until": since + rng.uniform(1, 9) * HOUR, "where": where}
        rows = between(since, asked["until"]).query(where or "x == x")
        result, (total,) = summary.kmeans(6, **asked), summary.counts(**asked)
        true = np.bincount(result.predict(rows), minlength=6)[result.cluster_ids]
        held += [
            low <= n <= high for n, (low, high) in zip(true, result.weight_intervals, strict=True)
        ]
        counted.append(total["interval"][0] <= len(rows) <= total["interval"][1])
    assert 0.83 < np.mean(held) < 0.98
    assert np.mean(counted) > 0.8


def test_a_range_that_was_sampled_away_says_how_many_it_had():
    summary = summary_of_frame(FRAME, size=8)
    messages = []
    for since in START + 60 * np.arange(30):
        with pytest.raises(DataError) as error:
            summary.kmeans(4, since=since, until=since + 60)
        assert f"had {len(between(since, since + 60))} events" in str(error.value)
        messages.append(str(error.value))
    assert any("all sampled away" in message for message in messages)


def test_a_quiet_range_is_empty_and_a_quiet_period_is_exactly_zero():
    frame = FRAME[(FRAME.t < START + 5 * HOUR) | (FRAME.t >= START + 7 * HOUR)]
    summary = summary_of_frame(frame)
    with pytest.raises(DataError, match="holds no events"):
        summary.kmeans(2, since=START + 5 * HOUR, until=START + 7 * HOUR)
    assert not summary.kmeans(2).intervals_over_time("1h")[5:7].any()


@pytest.mark.parametrize("options", [{}, {"memory": "300KB"}, {"by": "tenant", "retain": "20h"}])
def test_batches_threads_and_restarts_change_nothing(options):
    whole = summary_of_frame(FRAME, threads=1, **options)
    resumed = summary_of_frame(FRAME[:100], threads=3, **options)
    for start in range(100, len(FRAME), 7001):
        resumed = pickle.loads(pickle.dumps(resumed))
        resumed.add(FRAME[start : start + 7001], times="t")
    assert content(resumed) == content(whole)


def test_under_pressure_samples_coarsen_before_counts_do():
    summary, frame = (
        Summary(features="x,y", size=256, max_k=4, memory="1MB"),
        traffic(200_000, 2400),
    )
    for start in range(0, len(frame), 3000):
        summary.add(frame[start : start + 3000], times="t")
        assert summary.nbytes <= 1_000_000
    assert exact_counts(summary, every="1h") == by_period(frame)
    assert summary.kmeans(4).over_time("1h")[1].sum(axis=1) == pytest.approx(by_period(frame))
    minutes = summary.counts(every="10m", until=START + 24 * HOUR)
    true = by_period(between(START, START + 24 * HOUR, frame), 600)
    assert not any(row["exact"] for row in minutes)
    held = [
        row["interval"][0] <= n <= row["interval"][1] for row, n in zip(minutes, true, strict=True)
    ]
    assert np.mean(held) > 0.85


def test_merged_shards_keep_exact_counts():
    first, second = summary_of_frame(FRAME[::2]), summary_of_frame(FRAME[1::2])
    first.merge(second)
    assert exact_counts(first, every="1h") == by_period(FRAME)
    with pytest.raises(DataError, match="resolution"):
        first.merge(Summary(resolution="5m"))


def test_retention_leaves_whole_periods_exact():
    rows = summary_of_frame(FRAME, retain="10h").counts(every="1h")
    assert [row["count"] for row in rows[1:]] == by_period(FRAME)[-10:]
    assert all(row["exact"] for row in rows[1:])


def test_each_kind_of_text_is_counted_exactly_in_each_hour():
    rng = np.random.default_rng(0)
    kinds = rng.choice(3, len(FRAME), p=[0.99, 0.0095, 0.0005])
    texts = np.array(["served page in 5 ms", "cache was cold", "disk failed on start"])[kinds]
    summary = summary_of(texts.tolist(), times=FRAME.t, metric="tokens", size=256)
    result, true = summary.kmedoids(3), pd.crosstab((FRAME.t - START) // HOUR, kinds).to_numpy()
    assert result.intervals_over_time("1h") == pytest.approx(np.stack([true, true], axis=-1))
    rare = summary.kmedoids(3, since=START, until=START + 24 * HOUR).describe()[2]
    seen = FRAME.t[(kinds == 2) & (FRAME.t < START + 24 * HOUR)]
    assert (rare["count_interval"], rare["seen_exact"]) == ([len(seen)] * 2, True)
    assert rare["first_seen"].timestamp() == pytest.approx(seen.min(), abs=1e-3)
    assert not summary.kmedoids(2, since=START + 1000, until=START + 9000).describe()[0][
        "seen_exact"
    ]


def test_a_top_value_that_is_only_noise_is_marked_and_not_printed():
    FRAME.assign(id=np.arange(len(FRAME))).to_csv("e.csv", index=False)
    ok("ingest", "e.csv", *SMALL, "--keep", "id,status", "--state", "s.sc")
    asked = ["query", "s.sc", "-k", 4, "--since", START + 60, "--until", START + 300]
    assert "id=" not in ok(*asked).out
    for cluster in ok("query", "s.sc", "-k", 4, "--json").json["clusters"]:
        tops = cluster["top_values"]
        assert (tops["id"][0]["reliable"], tops["status"][0]["reliable"]) == (False, True)
        assert not cluster["seen_exact"]


def test_estimates_are_printed_as_estimates():
    FRAME.to_csv("e.csv", index=False)
    out = ok("cluster", "e.csv", *SMALL, "-k", 4, "--every", "10m").out
    first = next(line for line in out.splitlines() if line.startswith("2023")).split()
    assert first[1] == str(by_period(FRAME, 600)[0])
    assert ("~" in out.splitlines()[3], "±" in out.splitlines()[3], "marks an estimate" in out) == (
        True,
    ) * 3
    FRAME[:1000].to_csv("e.csv", index=False)
    assert "~" not in ok("cluster", "e.csv", *SMALL, "-k", 4, "--every", "10m").out


def test_a_coreset_of_a_range_and_all_its_events(summary):
    since, until = START + HOUR, START + 5 * HOUR
    few, every = (summary.coreset(since=since, until=until, all=each) for each in (False, True))
    assert len(few) <= 256 < len(every)
    for sample in (few, every):
        assert sample.weights.sum() == pytest.approx(len(between(since, until)))
        assert all(since <= event["time"].timestamp() < until for event in sample.events)
    summary.save("s.sc")
    ok("export", "s.sc", "--all", "--where", "status == 500", "-o", "out.parquet")
    exported = pd.read_parquet("out.parquet")
    assert set(exported.status) == {500}
    assert exported.weight.sum() == pytest.approx((FRAME.status == 500).sum(), rel=0.05)


def test_retention_and_memory_may_change_on_a_resume():
    FRAME[:50_000].to_csv("e.csv", index=False)
    ok("ingest", "e.csv", *SMALL, "--state", "s.sc")
    ok("ingest", "--state", "s.sc", "--memory", "200KB", "--retain", "10h")
    assert ok("info", "s.sc", "--json").json["nbytes"] <= 200_000
    FRAME[50_000:].to_csv("e.csv", index=False, header=False, mode="a")
    ok("ingest", "--state", "s.sc", "--memory", "50MB", "--retain", "100h")
    rows, horizon = Summary.load("s.sc").counts(every="1h"), FRAME.t[:50_000].max() - 10 * HOUR
    # What was forgotten does not come back, and is not passed off as a quiet time.
    assert [row["count"] for row in rows[1:]] == by_period(FRAME)[
        int(horizon - START) // HOUR + 1 :
    ]
    refused(2, "conflicts", "ingest", "--state", "s.sc", "--resolution", "5m")
    refused(2, "conflicts", "ingest", "--state", "s.sc", "--by", "tenant")


def test_a_version_1_file_says_that_its_old_events_are_coarse_and_slices_the_new():
    for path in RELEASES[0].glob("*.sc"):
        stream = Summary.load(path)._state.stream
        if stream.timed and stream.tree and not stream.settings.retains and stream.like.ndim == 2:
            break
    summary, now = Summary.load(path), stream.time.now / 1e6
    before, start = round(summary.coreset().counts.sum()), (now // HOUR + 1) * HOUR
    times = start + np.arange(20_000)
    summary._state = summary._state.add(
        NewEvents(
            np.resize(stream.raw[-1].points, (20_000, stream.like.shape[1])),
            None,
            (times * 1e6).astype(np.int64),
        )
    )
    summary.save("s.sc")
    summary = Summary.load("s.sc")
    assert exact_counts(summary, since=start, every="1h") == [3600] * 5 + [2000]
    with pytest.warns(StreamcoreWarning, match="before the summary had a timeline"):
        (old,) = summary.counts(until=start)
    assert (old["count"], old["exact"]) == (pytest.approx(before, rel=0.02), False)


def test_bad_resolutions_and_streams_without_times_are_refused():
    with pytest.raises(UsageError, match="whole seconds"):
        Summary(resolution="0.5s")
    with pytest.raises(UsageError, match="times"):
        summary_of([1, 2], resolution="1h")
    assert summary_of([1, 2]).counts()[0]["count"] == 2


def test_decayed_weights_are_estimates_whose_intervals_hold():
    decayed, held = np.exp2((FRAME.t - FRAME.t.max()) / (10 * HOUR)), []
    for seed in range(10):
        summary = summary_of_frame(FRAME, seed=seed)
        (row,) = summary.counts(half_life="10h")
        assert (row["count"], row["weight"]) == (len(FRAME), pytest.approx(decayed.sum(), rel=0.01))
        whole = summary.kmeans(2, half_life="10h").to_dict()
        held += [
            low <= decayed.sum() <= high
            for low, high in (row["weight_interval"], whole["weight_interval"])
        ]
    assert np.mean(held) >= 0.75


def test_counts_of_weighted_events_have_honest_intervals():
    summary = Summary(features="x,y", by="tenant", resolution="day", size=2000)
    summary.add(FRAME, np.random.default_rng(0).exponential(size=len(FRAME)), "t")
    rows = [
        (row, n)
        for row, n in zip(summary.counts(every="20m"), by_period(FRAME, 1200), strict=True)
        if not row["exact"]
    ]
    assert np.mean([row["interval"][0] <= n <= row["interval"][1] for row, n in rows]) > 0.8


def test_an_estimate_never_has_equal_ends(summary):
    for where in ("x > 29", "x > 31 and status == 500", "x > 1000"):
        rows = [row for row in summary.counts(every="1h", where=where) if not row["exact"]]
        assert len(rows) > 40
        assert all(row["interval"][0] < row["interval"][1] for row in rows)
    with pytest.warns(StreamcoreWarning, match="not listed"):
        assert summary.counts("status", where="x > 1000") == []


def test_forgotten_events_are_not_passed_off_as_a_quiet_time():
    merged, short = summary_of_frame(FRAME[::2]), summary_of_frame(FRAME[1::2], retain="10h")
    merged.merge(short)
    with pytest.warns(StreamcoreWarning, match="had forgotten"):
        rows = pickle.loads(pickle.dumps(merged)).counts(every="1h")
    assert [row["exact"] for row in rows] == [False] * 38 + [True] * 10
    assert all(
        row["interval"][0] <= n <= row["interval"][1]
        for row, n in zip(rows, by_period(FRAME), strict=True)
    )
    with pytest.warns(StreamcoreWarning, match="expired"):
        assert short.counts(until=START + HOUR) == []
    with pytest.raises(DataError, match="expired"):
        short.kmeans(2, until=START + HOUR)


def test_a_fast_stream_is_sliced_from_the_trees_sample_and_stays_honest():
    frame, held = traffic(1_500_000, 6), []
    summary = summary_of_frame(frame, size=None, max_k=32)
    assert exact_counts(summary, every="1h") == by_period(frame)
    for hour in range(5):
        rows = between(START + hour * HOUR, START + (hour + 1) * HOUR, frame)
        result = summary.kmeans(12, since=START + hour * HOUR, until=START + (hour + 1) * HOUR)
        true = np.bincount(result.predict(rows), minlength=12)[result.cluster_ids]
        assert result.weights.sum() == pytest.approx(len(rows))
        low, high = result.weight_intervals.T
        held += list((low <= true) & (true <= high))
    assert np.mean(held) > 0.8
