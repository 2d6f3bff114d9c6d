"""Seconds from `add` through to `coreset()`. MiniBatchKMeans takes neither times nor keys."""

import numpy as np

from benchmarks.peers import minibatch_rate
from benchmarks.quick.processes import require_count
from benchmarks.quick.trials import Trial
from benchmarks.streams import START, heavy_tailed, keyed_hour, tenants
from benchmarks.support import best_time, mixture, summarise
from streamcore import Summary

K = 32
#: A run takes a tenth of a second, so the best of a few would be mostly noise.
RUNS = 20


def columns_2(_):
    return _in_batches(mixture(4_000_000, 2))


def columns_16(_):
    return _in_batches(mixture(2_000_000, 16))


def columns_128(_):
    return _in_batches(mixture(600_000, 128, dtype=np.float32))


def heavy_tails(_):
    return _in_batches(heavy_tailed(2_000_000, np.random.default_rng(0)))


def with_times(_):
    """5,000 events a second, with a second of jitter."""
    points = mixture(2_000_000, 16)
    jitter = np.random.default_rng(0).random(len(points))
    return _in_batches(points, START + np.arange(len(points)) / 5000 + jitter)


def with_keys(_):
    """Two days of 1,000 tenants."""
    hours = [(points, times, tenants(keys)) for points, times, keys in map(keyed_hour, range(48))]

    def add_all():
        summary = Summary(by="tenant")
        for points, times, keep in hours:
            summary.add(points, times=times, keep=keep)
        return summary

    return _beside_minibatch(add_all, np.concatenate([points for points, *_ in hours]))


def _in_batches(points, times=None):
    return _beside_minibatch(lambda: summarise(points, times), points)


def _beside_minibatch(add_all, points):
    def through_to_coreset():
        (summary := add_all()).coreset()
        require_count(summary.count, len(points))

    return Trial(
        ours=lambda: best_time(through_to_coreset, RUNS),
        peer=lambda: len(points) / minibatch_rate(points, K),
    )
