"""Large jobs against offline libraries, and how time and memory grow."""

import tempfile

import faiss
import numpy as np
from sklearn.cluster import KMeans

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


def embeddings(count=1_000_000, width=768, topics=2000, batch=10_000):
    """Unit vectors in batches: overlapping topics of unequal size, with a decaying spectrum."""
    rng = np.random.default_rng(0)
    spectrum = np.arange(1, width + 1) ** -0.5
    basis = (spectrum[:, None] * np.linalg.qr(rng.normal(size=(width, width)))[0]).astype("f4")
    places = rng.standard_normal((topics, width), "f4")
    shares = rng.lognormal(size=topics)
    for _ in range(count // batch):
        topic = rng.choice(topics, batch, p=shares / shares.sum())
        points = (places[topic] + rng.standard_normal((batch, width), "f4")) @ basis
        yield points / np.linalg.norm(points, axis=1, keepdims=True)


def bench_embeddings():
    with tempfile.TemporaryDirectory() as folder:
        with open(path := f"{folder}/points.f4", "wb") as file:
            for batch in embeddings():
                batch.tofile(file)
        summarise(batch, size=1000).kmeans(32)
        seconds, peak, _ = in_own_process(
            "import numpy as np, streamcore\n"
            "summary = streamcore.Summary(max_k=1000, size=20_000)\n"
            f"file = open({path!r}, 'rb')\n"
            "while len(batch := np.fromfile(file, 'f4', 768 * 10_000)):\n"
            "    summary.add(batch.reshape(-1, 768))\n"
            f"np.save('{folder}/centres.npy', summary.kmeans(1000).centers)"
        )
        points = np.fromfile(path, "f4").reshape(-1, 768)
        centres = np.load(f"{folder}/centres.npy").astype("f4")

    def cost(centres):
        return faiss.knn(points, centres, 1)[0].sum(dtype=float)

    ours = cost(centres)
    report("1 million x 768, k = 1,000: seconds", seconds)
    report("peak memory / the data", peak * 1e6 / points.nbytes, "< 1", f"{peak:.0f} MB")
    # From its cheapest setting upward, until it is as good.
    for per_centre, iterations in ((64, 10), (256, 10), (256, 25), (1000, 10)):
        peer = faiss.Kmeans(768, 1000, niter=iterations, max_points_per_centroid=per_centre)
        peer_seconds, _ = timed(lambda peer=peer: peer.train(points))
        ratio = cost(peer.centroids) / ours
        what = f"faiss, {per_centre},000 points, {iterations} iterations: cost / ours"
        report(what, ratio, note=f"{peer_seconds:.1f} s")
        if ratio <= 1:
            break
    note = "" if ratio <= 1 else "faiss never reached it: a lower bound"
    report("times faster than faiss at our cost", peer_seconds / seconds, "> 1", note)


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
