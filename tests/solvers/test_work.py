"""The count of the distances that the alternating method computes."""

import numpy as np
import pytest

from streamcore import query
from streamcore.solvers.alternate import iterate
from streamcore.spaces.custom import Custom
from tests.support import blobs, summary_of


def test_the_work_model_counts_what_the_solver_computes():
    calls, points = [], np.array([*range(600), *range(5000, 5030), 9000], object)
    iterate(
        Custom(lambda a, b: calls.append(1) or abs(a - b)),
        points,
        np.ones(631),
        np.array([0, 600, 630]),
    )
    assert len(calls) == query.medoid_steps([600, 30, 1])


def test_the_work_formulas():
    assert query.medoid_steps([10] * 1000) == query.equal_size_steps(10_000, 1000) == 10_045_000
    for n in (1, 2, 50, 999):
        assert query.fastest_k(n) == min(
            range(1, n + 1), key=lambda k: query.equal_size_steps(n, k)
        )
    even, skewed = (query.simulated_steps(10_000, 50, skew=skew) for skew in (0, 2))
    assert even == pytest.approx(query.equal_size_steps(10_000, 50), rel=0.01)
    assert skewed > 10 * even
    assert summary_of(blobs(200)).kmedoids("fastest").k == 10
