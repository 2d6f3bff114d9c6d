"""k-medoids of 10,000 real flights, against FasterPAM on their full matrix of distances."""

import kmedoids
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from benchmarks.examples import flights
from benchmarks.quick.trials import Trial
from benchmarks.support import best_time, summarise

COUNT, K = 10_000, 25


def cost(_):
    points = flights()[:COUNT]

    def total_distance(medoids):
        return cdist(points, medoids).min(axis=1).sum()

    return Trial(
        ours=lambda: np.median([total_distance(_ours(points, seed)) for seed in range(3)]),
        peer=lambda: total_distance(_fasterpam(points)),
    )


def speed(_):
    points = flights()[:COUNT]
    return Trial(
        ours=lambda: best_time(lambda: _ours(points), 6),
        peer=lambda: best_time(lambda: _fasterpam(points), 1),
    )


def _ours(points, seed=0):
    return summarise(points, seed=seed).kmedoids(K).centers


def _fasterpam(points):
    distances = pairwise_distances(points.astype("f4"))
    return points[kmedoids.fasterpam(distances, K, random_state=0).medoids]
