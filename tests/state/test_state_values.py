"""A state never changes, whatever is added to it or merged with it."""

import threading

import numpy as np
import pytest

from streamcore.intake.arguments import add_arguments
from streamcore.state.pooling import pooled
from streamcore.summary import state_of, summary_of
from tests import support
from tests.support import blobs, content


def added(state, points):
    return add_arguments(state, points, None, None, None)


@pytest.mark.parametrize("before", [1, 500, 512, 640, 3000])
@pytest.mark.parametrize("more", [1, 100, 5000])
def test_adds_to_one_state_leave_it_and_each_other_alone(before, more):
    first, seconds = blobs(before), [blobs(more, seed) for seed in (1, 2, 3)]
    state = state_of(support.summary_of(first, size=32))
    results, start = {}, threading.Barrier(3)

    def add(branch):
        start.wait()
        results[branch] = added(state, seconds[branch])

    threads = [threading.Thread(target=add, args=[branch]) for branch in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert content(summary_of(state)) == content(support.summary_of(first, size=32))
    for branch, second in enumerate(seconds):
        alone = support.summary_of(np.vstack([first, second]), size=32)
        assert content(summary_of(results[branch])) == content(alone)


def test_a_merge_and_an_add_to_one_state():
    state, other = (state_of(support.summary_of([value])) for value in (1.0, 2.0))
    branches = pooled(state, other), added(state, [3.0])
    assert [b.stream.parts[0].points.tolist() for b in branches] == [[[1], [2]], [[1], [3]]]
