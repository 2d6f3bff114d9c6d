"""Large jobs against offline libraries, and how time and memory grow."""

import tempfile
from functools import partial

import faiss
import numpy as np
from sklearn.cluster import KMeans
from superkmeans import SuperKMeans

from benchmarks.sentences import sentence_embeddings
from benchmarks.streams import embeddings
from benchmarks.support import in_own_process, mixture, report, summarise, timed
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


def beside_peers(name, points, k, peers):
    """Ingest and query together, from points in memory."""
    # At k = 10,000, the cost on all of a million would take as long as the fits.
    judged = points[np.random.default_rng(0).permutation(len(points))[:100_000]]

    def cost(centres):
        return faiss.knn(judged, np.asarray(centres, "f4"), 1)[0].sum(dtype=float)

    summarise(points[:20_000], max_k=500, size=5000).kmeans(500)
    seconds, centres = timed(lambda: summarise(points, batch=10_000, max_k=k).kmeans(k).centers)
    report(
        f"{name}, k = {k:,}: seconds",
        seconds,
        note=f"mean cost {(ours := cost(centres)) / len(judged):.4f}",
    )
    for peer, (train, target) in peers.items():
        spent, centres = timed(lambda train=train: train(points, k))
        note = f"{spent:.1f} s; its cost / ours {cost(centres) / ours:.3f}"
        report(f"    {peer}: its seconds / ours", spent / seconds, target, note)


def super_kmeans(points, k, **options):
    return SuperKMeans(k, points.shape[1], n_threads=2, **options).train(points)


def faiss_kmeans(points, k, **options):
    (model := faiss.SuperKmeans(points.shape[1], k, **options)).train(points)
    return model.centroids


def peers(target=None):
    return {
        "SuperKMeans": (super_kmeans, target),
        "SuperKMeans, flat": (partial(super_kmeans, hierarchical=False), target),
        "faiss": (faiss_kmeans, None),
    }


def bench_embeddings():
    points = np.concatenate(list(embeddings()))
    beside_peers("1 million x 768", points, 1000, peers(">= 1"))
    with tempfile.NamedTemporaryFile() as file:
        points.tofile(file)
        _, peak, _ = in_own_process(
            "import numpy as np, streamcore\n"
            "summary = streamcore.Summary(max_k=1000)\n"
            f"file = open({file.name!r}, 'rb')\n"
            "while len(batch := np.fromfile(file, 'f4', 768 * 10_000)):\n"
            "    summary.add(batch.reshape(-1, 768))\n"
            "summary.kmeans(1000)"
        )
    report("peak memory / the data", peak * 1e6 / points.nbytes, "< 1", f"{peak:.0f} MB")


def bench_sentences():
    beside_peers("50,000 sentences x 384", sentence_embeddings(), 500, peers())


def bench_most_centres():
    brief = partial(faiss_kmeans, niter=5, max_points_per_centroid=40)
    quick = {"SuperKMeans": (super_kmeans, None), "faiss, 5 passes over 400,000": (brief, None)}
    beside_peers("1 million x 768", np.concatenate(list(embeddings())), 10_000, quick)


def bench_growth():
    def measure(count=1_000_000, width=16, k=10):
        _, peak, out = in_own_process(
            "from benchmarks.support import Summary, mixture, summarise, timed\n"
            f"batch = mixture(100_000, {width}, {k})\n"
            f"summarise(batch[:20_000], size=1000).kmeans({k})\n"
            "def run():\n"
            f"    summary = Summary(max_k={k}, size=4000)\n"
            f"    for _ in range({count} // len(batch)): summary.add(batch)\n"
            f"    summary.kmeans({k})\n"
            "print(min(timed(run)[0] for _ in range(3)))"
        )
        return float(out), peak

    seconds, peak = measure()
    for what, more in (
        ("events", {"count": 10_000_000}),
        ("columns", {"width": 160}),
        ("k", {"k": 100}),
    ):
        later, higher = measure(**more)
        note = f"memory {higher / peak:.2f} times"
        report(f"ten times the {what}: times as long", later / seconds, "<= 10", note)
