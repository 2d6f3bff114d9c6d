"""The river adapter against river's clusterers, and the tutorial's tuned sampler."""

import numpy as np
from river import cluster
from sklearn.cluster import KMeans

from benchmarks.support import mixture, report, report_seeds, timed
from examples.tutorial import SETS, fit, tuned_coreset
from streamcore.coreset import kmeans_cost
from streamcore.integrations.river import CoresetClusterer


def bench_river():
    points = mixture(20_000, 16)
    events = [dict(enumerate(row)) for row in points.tolist()]

    def trained(model, count=None, predicting=False):
        def feed():
            for event in events[:count]:
                model.learn_one(event)
                if predicting:
                    model.predict_one(event)

        seconds = timed(feed)[0]
        centres = [[centre[axis] for axis in range(16)] for centre in model.centers.values()]
        return len(events[:count]) / seconds, kmeans_cost(points, centres)

    trained(CoresetClusterer(32), 2000, True)
    rate, cost = trained(CoresetClusterer(32))
    tuned = [
        trained(cluster.KMeans(32, halflife=halflife, sigma=5, seed=0)) for halflife in (0.02, 0.2)
    ]
    peers = {
        "KMeans": min(peer_cost for _, peer_cost in tuned),
        "STREAMKMeans": min(
            trained(cluster.STREAMKMeans(100, 32, halflife=h, sigma=5, seed=0), 10_000)[1]
            for h in (0.2, 0.5)
        ),
        "CluStream": min(
            trained(cluster.CluStream(32, time_gap=1000, halflife=h, sigma=5, seed=0), 3000)[1]
            for h in (0.2, 0.5)
        ),
    }
    report(
        "learn_one / river's KMeans",
        rate / max(peer_rate for peer_rate, _ in tuned),
        ">= 10",
        f"{rate:,.0f} a second",
    )
    report(
        "cost / the best of river's",
        cost / min(peers.values()),
        "< 1",
        ", ".join(f"{n} {c / cost:.2f}x" for n, c in peers.items()),
    )
    both = (
        trained(CoresetClusterer(32), predicting=True)[0]
        / trained(cluster.KMeans(32, seed=0), 5000, True)[0]
    )
    report("learn_one with predict_one / river's KMeans", both, ">= 1")


def bench_tutorial():
    for (name, (points, k)), share in zip(SETS.items(), (0.2, 0.1), strict=True):
        optimum, size = (
            KMeans(k, n_init=10, random_state=0).fit(points).inertia_,
            int(share * len(points)),
        )
        costs = np.array(
            [
                kmeans_cost(points, fit(*tuned_coreset(points, k, size, seed), k, seed))
                for seed in range(100)
            ]
        )
        report_seeds(
            f"tuned sampler, {share:.0%} of the {name} set, 100 seeds", costs / optimum, "<= 1.10"
        )
