import numpy as np
import pyarrow as pa
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.coreset import kmeans_cost
from streamcore.records.times import TimeStyle, iso, moment, settled_style
from tests.support import PLACES, blobs, summary_of

T = 1_700_000_000


@pytest.mark.parametrize(
    ("question", "mean"),
    [
        ({"until": 1}, 1.5),
        ({"since": 1, "until": 3}, 10),
        ({"last": 998}, 8),
        ({"last": 2, "now": 2}, 10),
        ({"last_events": 2}, 12),
    ],
)
def test_each_event_lands_in_its_range(question, mean):
    result = summary_of([1, 2, 4, 8, 16], times=[0, 0, 1, 1000, 2]).kmeans(1, **question)
    assert (result.centers.item(), result.exact) == (mean, True)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_the_last_minutes_hold_only_the_new_group(method):
    points = np.vstack([blobs(36_000, places=PLACES[:1]), blobs(6000, places=PLACES[3:])])
    result = getattr(summary_of(points, times=T + np.arange(42_000) / 10, size=256), method)(
        2, last="10m"
    )
    assert result.centers.min() > 15
    assert result.weights.sum() == pytest.approx(6000, rel=0.1)


def test_decay():
    assert summary_of([0, 3], times=[0, 60]).kmeans(
        1, half_life="1m"
    ).centers.item() == pytest.approx(2)
    summary = summary_of([0, 3], times=[0, 1e6])
    for now in (None, 1e6 + 200):
        assert summary.kmeans(1, half_life=1, now=now).centers.item() == 3
    with pytest.raises(ValueError, match="the range is empty"):
        summary.kmeans(1, half_life=1, now=1e8)


@pytest.mark.parametrize("count", [10, 20_000])
def test_an_event_from_two_hours_ahead_erases_nothing(count):
    times = T + np.linspace(0, 600, count)
    summary = summary_of(np.zeros(count), times=times, retain="1h", size=64)
    summary.add([50.0], times=T + 7800)
    summary.save("s.sc")
    summary = Summary.load("s.sc")
    summary.add(np.ones(count), times=times + 600)
    with pytest.warns(StreamcoreWarning, match="1 event is stamped in the future"):
        result = summary.kmeans(2, last="30m")
    assert sorted(result.centers.ravel()) == [0, 1]
    assert result.weights == pytest.approx([count, count], rel=0.01)


def test_a_stream_that_goes_on_after_a_long_pause_is_believed():
    summary = summary_of(np.zeros(5000), times=T + np.arange(5000) / 10, retain="1h")
    summary.add(np.ones(101), times=T + 86_400 + np.arange(101))
    assert summary.coreset().points.ravel().tolist() == [1] * 101
    sparse = summary_of(np.arange(50.0), times=T + 7200 * np.arange(50), retain="1h")
    assert sparse.coreset().points.ravel().tolist() == [49]


def test_an_expired_value_does_not_set_the_scale():
    rng, count = np.random.default_rng(0), 20_000
    points = np.column_stack([10.0 * (np.arange(count) % 2), np.zeros(count)])
    points += rng.normal(size=(count, 2)) * 0.5
    points[0, 0] = 1e7
    times = T + np.linspace(0, 3 * 86_400, count)
    early = summary_of(points[:2000], times=T, retain="1h", scale="standard", size=64)
    early.add(points[2000:], times=times[2000:])
    assert sorted(early.kmeans(2).centers[:, 0]) == pytest.approx([0, 10], abs=0.3)


def test_an_event_from_2099_is_reported_and_ignored():
    summary = summary_of([1, 1, 50, 3], times=[T, T + 1, 4_070_908_800, T + 2], retain="1h")
    with pytest.warns(StreamcoreWarning, match="2099"):
        assert summary.kmeans(1, last="1.5s").centers.item() == 2
    assert len(summary.coreset()) == 4


@pytest.mark.parametrize("each", [1, 100])
def test_retention_forgets_across_a_restart(each):
    summary_of(
        np.zeros(600 * each), times=T + np.arange(600 * each) / each, retain="10m", size=64
    ).save("s.sc")
    summary = Summary.load("s.sc")
    summary.add(np.ones(3600 * each), times=T + 600 + np.arange(3600 * each) / each)
    summary.save("s.sc")
    assert min(part.points.min() for part in Summary.load("s.sc")._state.stream.parts) == 1


def test_each_event_counts_in_one_period():
    starts, weights = (
        summary_of(np.ones(10), times=T + 0.7 * np.arange(10)).kmeans(1).over_time("1.6s")
    )
    assert (weights.ravel().tolist(), starts[0].astype(int)) == ([3, 2, 2, 3], T * 10**6)
    months = summary_of([1, 1], times=["2024-01-31", "2024-03-01"]).kmeans(1).over_time("month")
    assert months[1].ravel().tolist() == [1, 0, 1]


def test_thin_and_empty_ranges():
    summary = summary_of(blobs(100_000), times=np.arange(100_000), size=128)
    with pytest.warns(StreamcoreWarning, match="thin"):
        summary.kmeans(4, until=3600)
    with pytest.raises(ValueError, match="too thin"):
        summary.kmeans(30, until=300)
    with pytest.raises(ValueError, match="empty"):
        summary.kmeans(1, since=1e6)
    with pytest.raises(ValueError, match="times"):
        summary_of([1]).kmeans(1, last="1h")
    assert summary.kmeans(4, last=4 * 128).exact


def test_the_interval_holds_the_true_cost():
    points, held = blobs(20_000), 0
    for seed in range(30):
        result = summary_of(points, size=256, seed=seed).kmeans(6)
        low, high = result.cost_interval
        held += low <= kmeans_cost(points, result.centers) <= high
        assert high / low < 1.25
    assert held >= 25


def test_changes():
    def hour(number, groups):
        points = np.vstack(
            [blobs(count, number, np.array([place], float)) for place, count in groups.items()]
        )
        summary.add(
            points, times=np.random.default_rng(0).uniform(0, 3599, len(points)) + 3600 * number
        )
        return {"since": 3600 * number, "until": 3600 * (number + 1)}

    summary = Summary()
    same = {(0, 0): 900, (30, 0): 900, (60, 0): 900, (90, 0): 900, (120, 0): 900}
    first, second = summary.kmeans(5, **hour(0, same)), summary.kmeans(7, **hour(1, same))
    assert (
        [change for change in second.changes(first) if change["change"] != "moved"]
        == second.changes(first)
        == []
    )
    third = summary.kmeans(
        5, **hour(2, {(0, 0): 900, (32, 0): 900, (60, 0): 2000, (90, 0): 300, (0, 99): 900})
    )
    expected = {
        ("moved", third.predict([[32, 0]])[0]),
        ("grew", 0),
        ("shrank", 4),
        ("appeared", third.predict([[0, 99]])[0]),
    }
    found = {(change["change"], change["id"]) for change in third.changes(first)}
    assert found == expected | {("vanished", first.predict([[120, 0]])[0])}


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T14:30:00Z", "2024-03-25 15:30:00+01:00", "2024/03/25 14:30", "25/03/2024 14:30", "3/25/24 2:30 PM",
        "25.03.2024 14:30:00", "25-Mar-2024 14:30", "March 25, 2024 2:30 pm", "Mon, 25 Mar 2024 09:30:00 EST",
        "Mon Mar 25 14:30:00 UTC 2024", "20240325143000", 1711377000, 1711377000_000, "1711377000000000000",
        np.datetime64("2024-03-25T14:30:00.000000000"), "Mar 25, 2024, 2:30:00\u202fPM", "25.\xa003.\xa02024\xa014:30",
    ],
)  # fmt: skip
def test_spellings_of_a_time(spelling):
    assert iso(moment(spelling, "since")) == "2024-03-25T14:30:00Z"


@pytest.mark.parametrize("gap", " \xa0")
def test_spaced_dates_put_the_day_first(gap):
    assert settled_style(pa.array([f"03.{gap}04.{gap}2024"]), "day", TimeStyle()).order == "dmy"


@pytest.mark.parametrize(
    "spelling", ["2024-02-30", "03/04/2024", "soon", "2024-03-25 14:30 XYZ", float("inf")]
)
def test_what_is_not_a_time(spelling):
    with pytest.raises(ValueError, match="must be a time"):
        moment(spelling, "since")
