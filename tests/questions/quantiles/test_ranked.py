"""Many groups' quantiles at once, against NumPy on each."""

import numpy as np
import pytest

from streamcore.questions.quantiles.ranked import Ranked


@pytest.mark.parametrize("level", [0.0, 0.1, 0.5, 0.99, 1.0])
def test_each_group_is_as_it_would_be_alone(rng, level):
    sizes = rng.integers(1, 300, 200)
    groups = [np.sort(rng.normal(size=size).round(1)) for size in sizes]
    weights = [rng.uniform(1, 9, size) * 10.0 ** rng.integers(-30, 30) for size in sizes]
    expected = [
        np.quantile(own, level, weights=each, method="inverted_cdf")
        for own, each in zip(groups, weights, strict=True)
    ]
    ranked = Ranked(np.concatenate(groups), np.concatenate(weights), sizes)
    assert ranked.quantiles(level).tolist() == expected


def test_a_level_that_is_just_reached_is_not_lost_to_rounding():
    ranked = Ranked(np.tile(np.arange(1.0, 101), 5000), np.ones(500_000), np.full(5000, 100))
    for percent in range(1, 101):
        assert set(ranked.quantiles(percent / 100).tolist()) == {percent}
