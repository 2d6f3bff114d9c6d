"""Closed slices as Parquet segments."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary, UsageError
from tests.doomed import kill_repeatedly
from tests.support import HOUR, START, ok, summary_of_frame, traffic

pytestmark = pytest.mark.filterwarnings("ignore:.*the range is thin")
FRAME = traffic(100_000, 100)
OLD_HOUR = {"since": START + 3 * HOUR, "until": START + 4 * HOUR}
SMALL = ["--features", "x,y", "--time", "t", "--size", 256, "--max-k", 4, "--memory", "500KB"]


def with_history(frame=FRAME, folder="h", **options):
    return summary_of_frame(frame, history=folder, memory="500KB", **options)


def segments(folder="h"):
    return sorted(Path(folder).glob("*.parquet"))


def rows_of_the_old_hour(summary):
    sample = summary.coreset(all=True, **OLD_HOUR)
    true = FRAME.t.between(OLD_HOUR["since"], OLD_HOUR["until"], "left").sum()
    assert sample.counts.sum() == pytest.approx(true)
    return len(sample)


def test_an_old_hour_stays_fine_and_pandas_reads_it():
    summary = with_history(by="tenant")
    assert rows_of_the_old_hour(summary) > 250
    assert summary.nbytes < 500_000
    stored = pd.read_parquet("h")
    early = stored[stored.time < pd.Timestamp(START + 50 * HOUR, unit="s", tz="UTC")]
    assert set(early.x) <= set(FRAME.x)
    # The latest of the late events are still in the state file.
    true = FRAME[FRAME.t < START + 50 * HOUR].tenant.value_counts()
    assert early.groupby("tenant")["count"].sum()[true.index].tolist() == pytest.approx(
        true.tolist(), rel=0.01
    )


@pytest.mark.parametrize(
    ("harm", "words"), [(Path.unlink, "cannot read"), (lambda p: p.write_bytes(b"x"), "damaged")]
)
def test_a_lost_segment_is_named_and_the_state_file_answers(harm, words):
    summary = with_history()
    fine = rows_of_the_old_hour(summary)
    harm(segments()[0])
    name = min(segment.path for segment in summary._state.stream.timeline.segments)
    with pytest.warns(StreamcoreWarning, match=words) as caught:
        result = summary.kmeans(1, since=START, until=START + 24 * HOUR)
    assert name in str(caught[0].message)
    assert result.weights[0] == pytest.approx((FRAME.t < START + 24 * HOUR).sum())
    assert fine > 250


@pytest.mark.slow
def test_kill_9_leaves_each_event_in_the_segments_once():
    frame = traffic(300_000, 100)
    frame.to_parquet("e.parquet", row_group_size=3000)
    ok("ingest", "e.parquet", *SMALL, "--history", "whole", "--state", "whole.sc")
    kill_repeatedly(["e.parquet", *SMALL, "--history", "h"], Summary.load("whole.sc"))
    owner = Summary.load("s.sc")._state.settings.archive.owner
    own = [path for path in segments() if owner in path.name]
    assert pd.read_parquet(own)["count"].sum() == pytest.approx(
        pd.read_parquet("whole")["count"].sum()
    )


def test_segments_made_after_the_last_save_are_retired():
    summary = with_history(FRAME[:30_000])
    summary.save("s.sc")
    summary.add(FRAME[30_000:60_000].assign(x=0.0), times="t")
    summary.coreset()
    resumed = Summary.load("s.sc")
    resumed.add(FRAME[30_000:], times="t")
    resumed.save("s.sc")
    assert (pd.read_parquet("h").x != 0).all()


def test_segments_expire_but_a_reader_of_the_earlier_state_can_finish():
    summary = with_history(FRAME[:30_000], retain="40h")
    summary.save("s.sc")
    reader, first = Summary.load("s.sc"), segments()[0]
    before = len(reader.coreset(all=True, **OLD_HOUR))
    summary.add(FRAME[30_000:], times="t")
    summary.save("s.sc")
    assert not first.exists()
    assert len(reader.coreset(all=True, **OLD_HOUR)) == before


def test_a_merge_and_a_copy_never_remove_their_inputs_segments():
    for name, half in (("a", FRAME[::2]), ("b", FRAME[1::2])):
        with_history(half, name).save(f"{name}.sc")
    before = segments("a") + segments("b")
    ok("merge", "a.sc", "b.sc", "-o", "m.sc")
    assert rows_of_the_old_hour(Summary.load("m.sc")) > 500
    shutil.copy("a.sc", "copy.sc")
    FRAME[-10:].to_csv("e.csv", index=False)
    for path in ("m.sc", "copy.sc"):
        ok("ingest", "e.csv", "--time", "t", "--state", path, "--retain", "1h")
    assert all(path.exists() for path in before)


def test_a_state_file_may_move_with_its_history():
    os.mkdir("old")
    with_history(folder="old/h").save("old/s.sc")
    os.rename("old", "new")
    assert rows_of_the_old_hour(Summary.load("new/s.sc")) > 250


def test_a_history_that_cannot_be_written_warns_and_loses_no_count():
    summary = with_history(FRAME[:10])
    os.rmdir("h")
    Path("h").touch()
    summary.add(FRAME[10:], times="t")
    with pytest.warns(StreamcoreWarning, match="cannot write"):
        assert summary.kmeans(1).weights[0] == pytest.approx(len(FRAME))
    assert summary.nbytes < 500_000
    os.remove("h")
    summary.add(FRAME[-9000:].assign(t=FRAME.t[-9000:] + 10 * HOUR), times="t")
    assert (summary.kmeans(1).warnings, bool(segments())) == ([], True)
    with pytest.raises(UsageError, match="times"):
        Summary(history="h").add(np.ones((2, 2)))


def test_text_has_a_history_too():
    texts = np.resize(["served page in 5 ms", "cache was cold", "served page in 9 ms"], len(FRAME))
    summary = Summary(metric="tokens", size=256, history="h", memory="1MB")
    summary.add(texts.tolist(), times=FRAME.t)
    in_hour = texts[FRAME.t.between(OLD_HOUR["since"], OLD_HOUR["until"], "left")]
    assert summary.kmedoids(2, **OLD_HOUR).weight_intervals[1] == pytest.approx(
        [(in_hour == "cache was cold").sum()] * 2
    )
    assert set(pd.read_parquet("h").text) == set(texts)


def test_float32_events_may_be_followed_by_float64_ones():
    summary, points = Summary(size=256, history="h"), FRAME[["x", "y"]].to_numpy()
    summary.add(points[:50_000].astype(np.float32), times=FRAME.t[:50_000])
    summary.add(points[50_000:], times=FRAME.t[50_000:])
    summary.save("s.sc")
    weights = Summary.load("s.sc").kmedoids(3).over_time("1d")[1]
    assert weights.sum(axis=1) == pytest.approx(
        np.bincount(((FRAME.t - START) // (24 * HOUR)).astype(int))
    )


@pytest.mark.parametrize("runs", [1, 6])
def test_no_segment_holds_events_long_past_the_retention(runs):
    frame = traffic(120_000, hours=30 * 24).sort_values("t")
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), runs)):
        frame.iloc[rows].to_csv(f"{number}.csv", index=False)
        flags = "--features", "x,y", "--time", "t", "--retain", "10d", "--history", "h"
        ok("ingest", f"{number}.csv", "--state", "s.sc", *flags, "--size", 1024, "--max-k", 4)
        horizon = pd.Timestamp(frame.t.iloc[rows[-1]] - 10 * 24 * HOUR, unit="s", tz="UTC")
        assert all(pd.read_parquet(f).t.min() > horizon - pd.Timedelta("1h") for f in segments())
    assert segments()
    assert runs > 1 or len(os.listdir("h")) == len(segments())
    day = {"since": horizon.timestamp() + 24 * HOUR, "until": horizon.timestamp() + 48 * HOUR}
    expected = frame.t.between(*day.values()).sum()
    assert Summary.load("s.sc").coreset(**day).weights.sum() == pytest.approx(expected, rel=0.05)


def test_a_merge_retires_the_segments_of_the_merge_that_it_replaces():
    shards = {name: with_history(FRAME[:0], name, size=1024) for name in "ab"}
    for half in (FRAME[:50_000], FRAME[50_000:]):
        for first, (name, shard) in enumerate(shards.items()):
            shard.add(half[first::2], times="t")
            shard.save(f"{name}.sc")
        own = set(segments("a")) | set(segments("b"))
        ok("merge", "a.sc", "b.sc", "-o", "m.sc")
        assert set(segments("a")) - own
    listed = Summary.load("m.sc")._state.stream.timeline.segments
    assert {path.name for path in segments("a")} <= {Path(each.path).name for each in listed}
