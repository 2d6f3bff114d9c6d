"""Fields that are described together, against each alone; and the shortcuts of a report."""

import numpy as np
import pytest

from streamcore import Summary
from streamcore.questions.clusters.intervals import total_intervals
from streamcore.questions.clusters.numbers import Numbers
from streamcore.questions.counts.top_values import _ranked
from streamcore.solvers.alternate import members_of


@pytest.mark.parametrize("gap_share", [0, 0.3])
@pytest.mark.parametrize("count", [1, 7, 500])
def test_fields_are_described_as_each_would_be_alone(gap_share, count):
    rng, names = np.random.default_rng(0), list("abcde")
    values, weights = rng.normal(size=(5, 1000)).round(1), rng.uniform(1, 9, 1000)
    values[:, :count] += np.arange(5)[:, None]
    values[1::2][rng.random((2, 1000)) < gap_share] = np.nan
    quantiles, shifts = {}, {}
    for name, field in zip(names, values, strict=True):
        seen = np.flatnonzero(~np.isnan(field))
        if len(own := seen[seen < count]):
            found = np.quantile(
                field[own], [0.1, 0.5, 0.9], weights=weights[own], method="inverted_cdf"
            )
            quantiles[name] = dict(zip(("p10", "p50", "p90"), found, strict=True))
            mean = np.average(field[seen], weights=weights[seen])
            deviation = np.average((field[seen] - mean) ** 2, weights=weights[seen]) ** 0.5
            shifts[name] = (np.average(field[own], weights=weights[own]) - mean) / deviation
    far = sorted((n for n in shifts if abs(shifts[n]) >= 0.5), key=lambda n: -abs(shifts[n]))[:3]
    everyone = Numbers(names, values, weights)
    cluster = everyone.among(np.arange(count))
    assert list(cluster.quantiles.items()) == list(quantiles.items())
    assert cluster.distinctive(everyone.spreads()) == [
        {"feature": name, "z": pytest.approx(shifts[name]), "telling": True} for name in far
    ]


@pytest.mark.parametrize("k", [1, 255, 256, 257, 70_000])
def test_members_are_in_their_order_however_many_the_groups(k):
    labels = np.append(np.random.default_rng(0).integers(k, size=999), k - 1)
    expected = [[] for _ in range(k)]
    for row, label in enumerate(labels):
        expected[label].append(row)
    assert [members.tolist() for members in members_of(labels, k)] == expected


@pytest.mark.parametrize("distinct", [1, 2, 40])
def test_values_are_ranked_by_weight_and_then_as_they_first_came(distinct):
    rng = np.random.default_rng(0)
    labels, codes = rng.integers(5, size=200), rng.integers(distinct, size=200)
    weights = rng.integers(1, 3, 200).astype(float)
    ranks, tops = _ranked(labels, codes, weights)
    for cluster in range(5):
        own = labels == cluster
        order = sorted(set(codes[own]), key=lambda c: (-weights[own & (codes == c)].sum(), c))
        assert tops[cluster] == order[:3]
        assert ranks[own].tolist() == [min(3, order.index(code)) for code in codes[own]]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("asked", [{}, {"half_life": "1h"}, {"last": "2h"}])
def test_the_intervals_of_counts_are_their_own(is_weighted, asked):
    rng, summary = np.random.default_rng(0), Summary(size=128, max_k=4)
    weights = rng.uniform(1, 3, 20_000) if is_weighted else None
    summary.add(rng.normal(size=(20_000, 2)), weights=weights, times=1.7e9 + np.arange(20_000))
    fit = summary.kmeans(3, **asked)._answer.fit
    expected = total_intervals(fit.selection, fit.labels, 3, of_counts=True)
    assert fit.intervals.counts == pytest.approx(expected, rel=1e-12)


def test_an_incident_does_not_make_the_ordinary_events_low():
    latency = np.random.default_rng(0).normal(np.repeat([180.0, 9000.0], [600, 400]), 20)
    everyone = Numbers(["latency"], latency[None], np.ones(1000))
    ordinary, incident = (
        everyone.among(members).distinctive(everyone.spreads())
        for members in (np.arange(600), np.arange(600, 1000))
    )
    assert [each["telling"] for each in (*ordinary, *incident)] == [False, True]


@pytest.mark.parametrize("low", [480, 500, 520])
def test_each_of_two_like_halves_has_its_trait(low):
    x = np.random.default_rng(0).normal(np.repeat([0.0, 20.0], [low, 1000 - low]))
    everyone = Numbers(["x"], x[None], np.ones(1000))
    halves = (everyone.among(members) for members in np.split(np.arange(1000), [low]))
    traits = [half.distinctive(everyone.spreads())[0] for half in halves]
    assert [(round(each["z"]), each["telling"]) for each in traits] == [(-1, True), (1, True)]
