"""The search in one call, beside the one in Python."""

import numpy as np
import pytest

from streamcore.solvers.breathing import improve
from streamcore.solvers.lloyd import Problem


def searched(rows, weights, k, is_one_of_many):
    rng = np.random.default_rng(0)
    problem = Problem(rows, weights, np.linspace(0.5, 2, rows.shape[1]), np.float32, False, 1)
    return improve(problem, problem.seed(k, rng), rng, is_one_of_many), rng.random()


@pytest.mark.parametrize(
    ("count", "width", "k"), [(1300, 8, 8), (257, 1, 2), (640, 3, 20), (40, 30, 5), (999, 2, 64)]
)
def test_it_makes_the_same_moves(count, width, k):
    ratios, are_in_step = [], []
    for rng in map(np.random.default_rng, range(8)):
        rows = 1e6 + rng.normal(0, 4, (12, width))[rng.integers(12, size=count)]
        case = rows + rng.normal(size=rows.shape), rng.lognormal(size=count), k
        (fast, next_fast), (slow, next_slow) = searched(*case, True), searched(*case, False)
        ratios.append(fast.cost / slow.cost)
        are_in_step.append(next_fast == next_slow)
    # Rounding may settle a tie the other way, after which the two go their own ways.
    assert np.median(ratios) == pytest.approx(1, abs=1e-3)
    assert max(ratios) < 1.03
    assert sum(are_in_step) >= 6


def test_few_distinct_points_each_keep_a_centre():
    rows = np.repeat([[0.0, 0], [1, 0], [0, 5], [9, 9], [9, 9.1]], 20, axis=0)
    found, _ = searched(rows, np.ones(100), 4, True)
    assert sorted(np.bincount(found.labels)) == [20, 20, 20, 40]
