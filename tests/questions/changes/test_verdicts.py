"""Changes: each is true, and none is made of noise."""

import re

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from streamcore.questions.changes.rates import Rates, p_values
from tests.support import HOUR, PLACES, START, blobs, ok, summary_of

FAR = np.array([[80.0, 80.0]])


def groups(*counts, seed=0, places=PLACES):
    parts = [blobs(count, seed + 10 * at, places[at : at + 1]) for at, count in enumerate(counts)]
    return np.random.default_rng(seed).permutation(np.concatenate(parts))


def saved(*ranges, length=600, **options):
    """A state with each of these in a range of its own. Gives the flags that ask about the last."""
    summary = Summary(**options)
    for place, points in enumerate(ranges):
        if len(points):
            summary.add(
                points,
                times=START + length * (place + (np.arange(len(points)) + 0.5) / len(points)),
            )
    summary.save("s.sc")
    return "--last", f"{length}s", "--now", START + length * len(ranges), "--changes"


def changes(*flags):
    answer = ok("query", "s.sc", "--json", *flags).json
    return answer, [(c["change"], round(c["before"]), round(c["after"])) for c in answer["changes"]]


def test_the_test_for_two_counts_is_the_binomial_one():
    def rates(count, length):
        return Rates(np.array([count]), np.ones(1), length)

    assert p_values(rates(0.0, 1), rates(10.0, 1)) == pytest.approx(2 * 0.5**10)
    assert p_values(rates(1.0, 3), rates(3.0, 1)) == pytest.approx(2 * (4 * 0.75 + 0.25) / 4**3)


def test_figures_are_the_tables():
    answer, found = changes(*saved(groups(450, 600, 900), groups(900, 600, 400, seed=1)), "-k", 3)
    assert (found, answer["comparable"]) == ([("grew", 450, 900), ("shrank", 900, 400)], True)
    assert [c["weight"] for c in answer["clusters"]] == [900, 600, 400]


@pytest.mark.parametrize("k", [1, 4, 32])
def test_silence_for_most_of_a_range(k):
    summary_of(blobs(721), times=START + np.append(np.arange(720), 1199)).save("s.sc")
    _, found = changes("--last", "10m", "--changes", "-k", k)
    assert {verdict for verdict, *_ in found} == {"shrank"}


def test_total_silence_and_its_end():
    flags = saved(groups(300, 200), [], groups(300, 200))
    assert changes(*flags, "-k", 2)[1] == [("appeared", 0, 300), ("appeared", 0, 200)]
    silent = "--since", START + 600, "--until", START + 1200, "--changes", "-k", 2
    assert changes(*silent)[1] == [("vanished", 300, 0), ("vanished", 200, 0)]
    assert "cluster 1 vanished: weight 200 to 0; " in ok("query", "s.sc", *silent).out


def test_a_burst_is_not_a_high_rate():
    times = START + np.concatenate(
        [np.arange(-200, -100), 300 + np.arange(20) / 2, 600 + 2 * np.arange(300)]
    )
    summary_of(groups(420), times=times).save("s.sc")
    assert changes("--last", "10m", "--changes", "-k", 1)[1] == [("grew", 20, 300)]


def test_a_group_that_starts_elsewhere_takes_no_ones_id():
    elsewhere = np.vstack([PLACES[:3], FAR])
    ranges = groups(400, 300, 200, 100), groups(400, 300, 200, 100, seed=1, places=elsewhere)
    answer, found = changes(*saved(*ranges), "-k", 4)
    assert found == [("appeared", 0, 100), ("vanished", 100, 0)]
    new, old = answer["changes"]
    assert (new["id"], old["id"], np.round(old["center"]).tolist()) == (3, 4, [20, 20])
    first = summary_of(ranges[0]).kmeans(4)
    assert summary_of(ranges[1]).kmeans(4, previous=first).cluster_ids.tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize("by", [2.0, 6.0])
def test_a_move_says_which_way_and_how_far(by):
    moved = PLACES - [[by, 0], [0, 0], [0, 0], [0, 0]]
    flags = saved(groups(500, 400, 300), groups(500, 400, 300, seed=1, places=moved))
    (change,) = changes(*flags, "-k", 3)[0]["changes"]
    assert (change["change"], change["before"], change["after"]) == ("moved", 500, 500)
    assert (change["shift"], change["distance"]) == (pytest.approx({"c0": -by}, abs=0.2), pytest.approx(by, abs=0.2))  # fmt: skip


def true_mean(points, centre):
    return points[np.linalg.norm(points - centre, axis=1) < 9, 0].mean()


@pytest.mark.parametrize("by", [2.0, 4.5])
@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_the_means_of_a_move_are_exact_while_every_event_is_held(by, method):
    ranges = groups(500, 400), groups(500, 400, seed=1, places=PLACES - [[by, 0], *[[0, 0]] * 3])
    flags = *saved(*ranges), "-k", 2, "--method", method
    (change,) = changes(*flags)[0]["changes"]
    mean = change["means"]["c0"]
    for side, points in zip(("before", "after"), ranges, strict=True):
        truth = pytest.approx(true_mean(points, PLACES[0] - [by / 2, 0]))
        assert (mean[side], *mean[f"{side}_interval"]) == (truth, truth, truth)
    assert f"moved (c0 {mean['before']:.4g} to {mean['after']:.4g}):" in change["summary"]


def test_the_means_of_a_move_have_every_real_value_though_one_range_has_more_gaps(rng):
    is_later = np.arange(2000) >= 1000
    frame = pd.DataFrame(
        {
            "t": START + np.arange(2000) * 3.6,
            "x": rng.normal(3 * is_later),
            "y": rng.normal(size=2000),
        }
    )
    frame.loc[is_later & (rng.random(2000) < 0.2), "x"] = np.nan
    summary = Summary(features="x,y", fill="nearest")
    summary.add(frame, times="t")
    (change,) = summary.changes(since=START + HOUR, against="previous", k=1)
    mean = change["means"]["x"]
    assert [mean["before"], mean["after"]] == pytest.approx(
        frame.x.groupby(is_later).mean().tolist()
    )


@pytest.mark.parametrize("k", [1, 2])
def test_the_means_of_a_sampled_move_have_intervals_that_hold(k):
    """With one cluster its weight is exact, though its mean is not."""
    hits, reaches = [], []
    for seed in range(10):
        ranges = [groups(*[4000] * k, seed=seed), groups(*[4000] * k, seed=seed + 50)]
        ranges[1][:, 0] += 2
        summary = Summary(size=256, max_k=4, seed=seed)
        for place, points in enumerate(ranges):
            summary.add(points, times=START + HOUR * (place + np.arange(len(points)) / len(points)))
        change = summary.changes(since=START + HOUR, against="previous", k=k)[0]
        assert re.search(r"moved \(c0 ~\S+ ±\S+ to ~\S+ ±\S+\):", change["summary"])
        for side, points in zip(("before", "after"), ranges, strict=True):
            low, high = change["means"]["c0"][f"{side}_interval"]
            hits.append(low <= true_mean(points, np.array(change["center"])) <= high)
            reaches.append((high - low) / 2)
    assert (sum(hits) >= 16, max(reaches) < 0.3) == (True, True)


@pytest.mark.parametrize("k", [4, 5, 6])
def test_the_leading_edge_of_a_move_is_no_new_group(k):
    moved = PLACES + np.array([[3, 0], [0, 0], [0, 0], [0, 0]])
    flags = saved(
        groups(4000, 9000, 9000, 4000), groups(4000, 9000, 9000, 4000, seed=1, places=moved)
    )
    (change,) = changes(*flags, "-k", k)[0]["changes"]
    assert (change["change"], change["distance"]) == ("moved", pytest.approx(3, abs=0.1))


def test_a_new_group_is_found_though_k_leaves_it_no_cluster():
    later = np.vstack([groups(2000, 2000, seed=1), blobs(40, places=np.array([[0.0, -15]]))])
    answer, found = changes(*saved(groups(2000, 2000), later), "-k", 2)
    assert (found, answer["changes"][0]["id"]) == ([("appeared", 0, 40)], 2)


@pytest.mark.slow
def test_quiet_old_hours_report_nothing_and_an_incident_shows():
    rng = np.random.default_rng(0)
    hours = [blobs(rng.poisson(4000), seed) for seed in range(60)]
    hours[26] = rng.permutation(np.vstack([hours[26], blobs(40, places=FAR), groups(1000)]))
    saved(*hours, length=HOUR)

    def of_hour(hour):
        answer, found = changes("--since", START + hour * HOUR, "--until", START + (hour + 1) * HOUR, "--changes")  # fmt: skip
        assert (answer["exact"], answer["comparable"]) == (False, True)
        return [verdict for verdict, *_ in found]

    assert [verdict for hour in range(1, 25) for verdict in of_hour(hour)] == []
    assert of_hour(26) == ["grew", "appeared"]


def test_two_halves_of_some_embeddings_are_alike(rng):
    points = rng.normal(size=(200, 128))[rng.integers(200, size=1200)] + rng.normal(
        size=(1200, 128)
    )
    first, second = (summary_of(half, metric="cosine").kmeans(32) for half in np.split(points, 2))
    assert (second.changes(first), second.changes(first).comparable) == ([], True)


def test_thin_samples_say_so():
    saved(*(blobs(60_000, seed) for seed in range(3)), length=HOUR, size=128, max_k=4)
    flags = "--since", START + 900, "--until", START + 1500, "--changes", "-k", 4
    assert changes(*flags)[0]["comparable"] is False
    out = ok("query", "s.sc", *flags).out
    assert ("too thin to tell" in out, "no change" in out) == (True, False)


def test_a_key_that_falls_silent_is_reported():
    frame = pd.DataFrame(groups(900), columns=["x", "y"]).assign(t=START + np.arange(900) * 4 / 3)
    frame["who"] = np.where((frame.index % 3 == 0) & (frame.index < 440), "b", "a")
    (summary := Summary(features="x,y", by="who")).add(frame, times="t")
    summary.save("s.sc")
    answers = ok("query", "s.sc", "--by", "who", "-k", 1, "--last", "10m", "--changes", "--json").json["answers"]  # fmt: skip
    assert {a["key"]["who"]: [c["change"] for c in a["changes"]] for a in answers} == {"a": ["grew"], "b": ["vanished"]}  # fmt: skip


def test_a_few_lines_that_were_never_seen_before():
    lines = ["request 7 was served"] * 6000
    lines[-20::4] = ["disk 3 is on fire"] * 5
    summary_of(lines, times=START + np.arange(6000), metric="tokens").save("s.sc")
    assert changes("--last", "10m", "--changes")[1] == [("appeared", 0, 5)]


@pytest.mark.parametrize("width", [2, 16])
def test_auto_at_its_limit_says_to_raise_it(width, rng):
    grid = 30.0 * np.array([(n // 6, n % 6) for n in range(35)])
    points = blobs(7000, places=grid if width == 2 else rng.uniform(-20, 20, (35, width)))
    with pytest.warns(StreamcoreWarning, match="raise max_k"):
        assert summary_of(points).kmeans().k == 32
    assert summary_of(points, max_k=64).kmeans().k == 35


def test_a_tight_cluster_that_dwindles_has_shrunk_and_nothing_else(rng):
    tight = np.array([[50.0, 50.0]])
    fewer = np.vstack([np.repeat(tight, 60, 0), tight - [[0.3, 0]] * rng.random((20, 1))])
    ranges = (
        np.vstack([groups(2000, 2000), np.repeat(tight, 6000, 0)]),
        np.vstack([groups(2000, 2000, seed=1), fewer]),
    )
    assert changes(*saved(*map(rng.permutation, ranges)), "-k", 3)[1] == [("shrank", 6000, 80)]


@pytest.mark.slow
def test_a_short_half_life_raises_no_alarm_and_leaves_the_counts_whole():
    for seed in range(12):
        times = START + np.sort(np.random.default_rng(seed).uniform(0, 96 * HOUR, 4000))
        summary = summary_of(blobs(4000, seed), times=times)
        count = int((times > times[-1] - 24 * HOUR).sum())
        for k in ("auto", 10):
            found = summary.changes(last="1d", half_life="10m", k=k)
            assert (found, found.total["after"]) == ([], count)
    assert summary.counts(last="1d", half_life="10m")[0]["count"] == count
