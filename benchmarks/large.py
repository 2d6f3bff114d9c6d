"""Large jobs against offline libraries, and how time and memory grow."""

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
