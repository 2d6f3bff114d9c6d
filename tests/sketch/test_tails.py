"""The highest values of each slice are favoured, so that its p99 is close."""

import numpy as np
import pytest

from streamcore import Summary
from streamcore.kernels.tails import mark_sampled

START, HOURS, KEYS, COUNT = 1_700_006_400, 30, 4, 1_500_000


@pytest.fixture(scope="module")
def stream():
    rng = np.random.default_rng(0)
    keys, seconds = rng.integers(KEYS, size=COUNT), np.sort(rng.uniform(0, HOURS * 3600, COUNT))
    points = rng.normal(size=(COUNT, 5)) + keys[:, None] / 2
    return points, START + seconds, keys


def adding(summary, stream, rows, batch):
    points, times, keys = (column[rows] for column in stream)
    for start in range(0, len(points), batch):
        part = slice(start, start + batch)
        summary.add(points[part], times=times[part], keep={"key": keys[part]})
    return summary


@pytest.fixture(scope="module")
def summary(stream):
    return adding(Summary(by="key"), stream, slice(None), 100_000)


@pytest.mark.parametrize("axis", [0, 3])
def test_p99_by_key_and_hour_is_close_unbiased_and_covered(stream, summary, axis):
    points, times, keys = stream
    slices = keys * HOURS + (times - START) // 3600
    gaps, covered = [], []
    for row in summary.quantiles(f"c{axis}", q=0.99, by="key", every="1h"):
        hour = (np.datetime64(row["start"][:-1], "s").astype(int) - START) // 3600
        own = points[slices == int(row["key"]["key"]) * HOURS + hour, axis]
        true = np.quantile(own, 0.99, method="inverted_cdf")
        gaps.append(row["value"] - true)
        covered.append(row["interval"][0] <= true <= row["interval"][1])
    # As logs, these are relative errors. A sample that favours no tail errs by 0.06.
    assert np.median(np.abs(gaps)) < 0.035
    assert abs(np.mean(gaps)) < 0.012
    assert 0.8 < np.mean(covered) < 0.98


def test_batches_threads_and_a_restart_change_nothing(stream, summary, tmp_path):
    first = adding(Summary(by="key", threads=1), stream, slice(700_001), 33_333)
    first.save(tmp_path / "s.sc")
    resumed = adding(Summary.load(tmp_path / "s.sc"), stream, slice(700_001, None), 250_000)
    asked = {"by": "key", "every": "1h"}
    assert resumed.quantiles("c1", **asked) == summary.quantiles("c1", **asked)


@pytest.mark.parametrize(
    ("values", "fewest", "most"),
    [
        (np.arange(1000.0), 14, 20),
        (1.7e15 + np.arange(1000.0), 14, 20),
        (np.append(np.arange(999.0), 1e8), 14, 20),
        (np.arange(1000.0) // 25, 25, 25),
        (np.arange(1000.0) % 2, 0, 0),
        (np.ones(1000), 0, 0),
    ],
)
def test_a_tail_is_a_few_of_the_highest_values_whatever_their_ties(values, fewest, most):
    marked = mark_sampled(values[:, None], np.arange(1000), np.empty(0), 1) > 0
    assert fewest <= marked.sum() <= most
    assert (values[marked] > values[~marked].max()).all()
