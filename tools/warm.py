"""Compile the kernels once. Otherwise each test process and Spark executor would do it at the same time."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from streamcore import Summary


def exercise(dtype):
    warnings.simplefilter("ignore")
    rng, count = np.random.default_rng(0), 30_000
    times = 1.7e9 + 10 * np.arange(count)
    streams = [("euclidean", rng.normal(size=(count, width)).astype(dtype)) for width in (2, 40)]
    if dtype is np.float32:
        line = "2024-03-13 10:00:00 INFO web: GET /job/{} 200 took {} ms"
        streams.append(("tokens", [line.format("abcde"[n % 5], n) for n in range(count)]))
    for metric, events in streams:
        for own in (None, times):
            summary = Summary(metric=metric, size=256, max_k=4)
            summary.add(events, times=own)
            summary.kmedoids(3).oddest(1)
            if metric == "tokens":
                summary.patterns(search="job").to_dict()
            if own is not None and dtype is np.float64:
                summary.incidents(last="1h")
            if metric != "tokens":
                summary.kmeans(3, last_events=9000).to_dict()
                summary.kmeans(20, last_events=2000, balanced=True).tree()


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(exercise, (np.float64, np.float32)))
