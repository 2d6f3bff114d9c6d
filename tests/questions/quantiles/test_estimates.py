"""Quantiles of a stream that was sampled, against its full data."""

import warnings

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from tests.support import HOUR, START, ok

pytestmark = pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")


@pytest.fixture(scope="module")
def frame():
    rng, count = np.random.default_rng(0), 600_000
    columns = {
        "ms": rng.lognormal(4, 0.6, count),
        "cpu": rng.normal(50, 10, count),
        "wait": rng.lognormal(2, 0.6, count),
        "tenant": rng.choice(["a", "b", "c", "tiny"], count, p=[0.4, 0.3, 0.299, 0.001]),
        "region": rng.choice(["eu", "us", "rare"], count, p=[0.6, 0.3995, 0.0005]),
        "t": START + np.sort(rng.uniform(0, 72 * HOUR, count)),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def summary(frame):
    summary = Summary(features="ms,cpu", scale="standard", keep="wait,region", by="tenant")
    summary.add(frame, times="t")
    return summary


def beside_the_truth(summary, frame, field, by="tenant", every=HOUR, **options):
    found = pd.DataFrame(summary.quantiles(field, by=by, every=every, **options))
    rows = frame.groupby([by, (frame.t // every * every).astype(int)]).indices
    starts, values = (
        pd.to_datetime(found.start).dt.as_unit("s").astype(int),
        frame[field].to_numpy(),
    )
    found["true"] = [
        np.quantile(values[rows[key[by], start]], q, method="inverted_cdf")
        for key, start, q in zip(found.key, starts, found.q, strict=True)
    ]
    lows, highs = np.array(found.interval.tolist(), float).T
    assert not ((found.value < lows) | (found.value > highs)).any()
    return found.assign(is_covered=~((found.true < lows) | (found.true > highs)))


@pytest.mark.parametrize(("field", "most_error"), [("ms", 0.03), ("wait", 0.08)])
def test_intervals_cover_about_nine_in_ten(summary, frame, field, most_error):
    found = beside_the_truth(summary, frame, field, q=[0.1, 0.5, 0.9, 0.99])
    found = found[~found.exact]
    assert found.value.dropna().isin(frame[field]).all()
    assert len(found) > 600
    assert 0.86 <= found.is_covered.mean() <= 0.96
    tails = found[found.q == 0.99]
    assert tails.is_covered.mean() >= 0.85
    assert (tails.value / tails.true - 1).abs().median() <= most_error


def test_intervals_are_narrow_where_cells_lie_to_one_side_of_the_quantile(frame):
    summary = Summary(features="ms", by="tenant")
    summary.add(frame, times="t")
    found = beside_the_truth(summary, frame, "ms", q=0.99)
    found = found[~found.exact]
    assert len(found) > 150
    assert 0.87 <= found.is_covered.mean() <= 0.96
    assert np.median(np.ptp(found.interval.tolist(), axis=1) / found.true) < 0.02


@pytest.mark.parametrize(
    "asked",
    [{"every": 900}, {"by": "region"}, {"where": "cpu > 60"}, {"by": "region", "every": 600}],
)
def test_a_part_of_a_slice_is_covered_too(summary, frame, asked):
    found = beside_the_truth(summary, frame.query(asked.get("where", "t > 0")), "ms", **asked)
    assert found[~found.exact].is_covered.mean() >= 0.86
    assert (found.value == found.true)[found.exact].all()


def test_a_small_key_is_exact_beside_sampled_ones(summary, frame):
    found = beside_the_truth(summary, frame, "ms", until=START + 24 * HOUR)
    assert found.exact.tolist() == [key == {"tenant": "tiny"} for key in found.key]
    assert (found.value == found.true)[found.exact].all()
    assert found.key[0] == {"tenant": "a"}


def test_a_tail_that_a_few_rows_cannot_show_is_withheld(summary):
    with pytest.warns(StreamcoreWarning) as caught:
        median, tail = summary.quantiles("wait", q=[0.5, 0.999], where="region == 'rare'")
    assert "too few events are stored to bound p99.9" in str(caught[0].message)
    assert median["interval"][0] < median["value"] < median["interval"][1]
    assert (tail["value"], tail["interval"][1], tail["exact"]) == (None, None, False)
    summary.save("s.sc")
    shown = ok("quantiles", "s.sc", "wait", "-q", "0.999", "--where", "region == 'rare'").out
    assert "withheld [at least " in shown


def test_a_sample_does_not_claim_the_least_or_the_most(summary, frame):
    least, most = summary.quantiles("wait", q=[1, 0])
    assert (least["value"], least["interval"][0]) == (most["value"], most["interval"][1]) == (None, None)  # fmt: skip
    assert frame.wait.min() <= least["interval"][1] < most["interval"][0] <= frame.wait.max()


def test_close_levels_do_not_cross(summary):
    found = summary.quantiles("ms", q=np.linspace(0.98, 0.99, 11), by="tenant", every="1h")
    values = np.array([each["value"] for each in found], float).reshape(-1, 11)
    assert not (np.diff(values) < 0).any()


def test_it_warns_only_if_something_may_not_be_listed(summary):
    with warnings.catch_warnings(action="error"):
        summary.quantiles("ms", q=0.5, by="tenant", every="1d")
    with pytest.warns(StreamcoreWarning, match="not listed"):
        summary.quantiles("ms", q=0.5, by="region", every="1d")


def test_decay_is_estimated_too(summary, frame):
    weights = np.exp2((frame.t - frame.t.max()) / (24 * HOUR))
    true = float(np.quantile(frame.ms, 0.9, weights=weights, method="inverted_cdf"))
    (found,) = summary.quantiles("ms", q=0.9, half_life="1d")
    assert not found["exact"]
    assert found["interval"] == pytest.approx([true, true], rel=0.02)
