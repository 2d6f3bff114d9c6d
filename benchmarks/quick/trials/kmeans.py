"""The cost of our centres on all the events that were asked about."""

import numpy as np

from benchmarks.examples import flights as example_flights
from benchmarks.peers import offline_centres, offline_cost, uniform_rows
from benchmarks.quick.trials import Trial
from benchmarks.streams import HOUR, START, embeddings, stream_of, with_far_groups
from benchmarks.support import mixture, summarise
from streamcore.coreset import kmeans_cost

SEEDS = range(3)
EMBEDDINGS, EMBEDDING_K = 15_000, 100


def flights(_):
    points = example_flights()
    return Trial(lambda: _our_cost(points, 25), lambda: offline_cost(points, 25))


def sampled(_):
    """Overlapping groups, in a stream long enough to be sampled."""
    points, _ = stream_of(500_000, 2, 8)
    return Trial(lambda: _our_cost(points, 8), lambda: offline_cost(points, 8))


def one_hour(_):
    """The total over 20 hours of ten days, each asked about alone."""
    points, times = stream_of(1_000_000, 10, 16)
    starts = range(START, START + 240 * HOUR, 12 * HOUR)
    hours = {start: points[(times >= start) & (times < start + HOUR)] for start in starts}

    def ours():
        summary = summarise(points, times)
        return sum(
            kmeans_cost(own, summary.kmeans(8, since=start, until=start + HOUR).centers)
            for start, own in hours.items()
        )

    return Trial(ours, lambda: sum(offline_cost(own, 8) for own in hours.values()))


def rare_groups(_):
    points = with_far_groups(mixture(5_000_000, 8, groups=20), np.random.default_rng(1))

    def uniform():
        summary = summarise(points)
        samples = (points[uniform_rows(points, summary, seed)] for seed in SEEDS)
        return np.median([kmeans_cost(points, offline_centres(each, 25)) for each in samples])

    return Trial(lambda: _our_cost(points, 25), uniform)


def embeddings_cost(_):
    points = np.concatenate(list(embeddings(EMBEDDINGS)))
    return Trial(
        ours=lambda: kmeans_cost(points, _our_topics(points)),
        peer=lambda: min(kmeans_cost(points, _peer_topics(points, each)) for each in (True, False)),
    )


def _our_cost(points, k):
    fits = (summarise(points, seed=seed).kmeans(k) for seed in SEEDS)
    return np.median([kmeans_cost(points, fit.centers) for fit in fits])


def _our_topics(points):
    return summarise(points, batch=10_000, max_k=EMBEDDING_K).kmeans(EMBEDDING_K).centers


def _peer_topics(points, hierarchical):
    # Imported here, since only one figure of this file needs it.
    from superkmeans import SuperKMeans

    return SuperKMeans(EMBEDDING_K, points.shape[1], hierarchical=hierarchical).train(points)
