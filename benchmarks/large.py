"""Large jobs against offline libraries."""

from sklearn.cluster import KMeans

from benchmarks.support import mixture, report, summarise, timed
from streamcore.coreset import kmeans_cost


def bench_offline():
    points = mixture(10_000_000, 16, groups=100)
    summarise(points[:500_000], max_k=100).kmeans(100)
    seconds, centres = timed(lambda: summarise(points, max_k=100).kmeans(100).centers)
    peer_seconds, peer = timed(lambda: KMeans(100, n_init=1, random_state=0).fit(points))
    report(
        "10 million x 16, k = 100: times faster than KMeans",
        peer_seconds / seconds,
        ">= 10",
        f"{seconds:.1f} s against {peer_seconds:.0f} s",
    )
    report("cost / KMeans(n_init=1)", kmeans_cost(points, centres) / peer.inertia_, "< 1")
