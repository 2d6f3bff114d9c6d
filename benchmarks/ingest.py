"""Ingest speed against the streaming peers, and memory over a long stream."""

import json

import numpy as np
from betula_cluster import Betula
from bico import BICO
from river.cluster import KMeans as RiverKMeans

from benchmarks.datasets import load
from benchmarks.peers import minibatch_rate, steady_rate
from benchmarks.streams import heavy_tailed
from benchmarks.support import best_time, in_own_process, mixture, report, summarise

K, SIZE = 32, 6400


def peer_rates(points):
    doubles, river = points[:1_000_000].astype(np.float64), RiverKMeans(K, seed=0)
    return {
        "MiniBatchKMeans": minibatch_rate(points, K),
        "betula": steady_rate(
            Betula(K, feature="spherical", method="kmeans", max_leaves=SIZE).partial_fit,
            points,
            8192,
        ),
        "bico": steady_rate(BICO(K, summary_size=SIZE, random_state=0).partial_fit, doubles, 2048),
        "river": steady_rate(
            lambda rows: [river.learn_one(dict(enumerate(row))) for row in rows.tolist()],
            doubles,
            100,
        ),
    }


def mixtures():
    for width, count in ((2, 6_000_000), (16, 3_000_000), (128, 1_000_000)):
        for dtype in (np.float64, np.float32):
            yield f"d = {width}, {np.dtype(dtype).name}", mixture(count, width, dtype=dtype)


def other_streams(count=3_000_000):
    rng, points = np.random.default_rng(0), mixture(count, 16)
    yield "drifting", points + np.linspace(0, 200, count)[:, None]
    yield "sorted", points[np.argsort(points[:, 0])]
    yield "heavy-tailed", heavy_tailed(count, rng)
    for name in ("birch3", "letter"):
        real = load(name)
        repeated = np.tile(real, (count // len(real), 1))
        noise = rng.standard_normal(repeated.shape, np.float32) * real.std(axis=0) / 100
        yield f"{name} with noise", repeated + noise


def our_rate(points, times=None, **options):
    """In batches of 65,536, through to `coreset()`."""
    return len(points) / best_time(lambda: summarise(points, times, **options).coreset(), 5)


def beside_peers(name, points, bandwidth):
    rate, alone, peers = our_rate(points), our_rate(points, threads=1), peer_rates(points)
    rates = ", ".join(f"{who} {each / 1e6:.3g}" for who, each in {"ours": rate, **peers}.items())
    report(f"{name}: ingest / fastest peer", rate / max(peers.values()), ">= 4", f"M/s: {rates}")
    share = f"{rate * points[0].nbytes / bandwidth:.0%} of one core's copy bandwidth"
    report("    two threads / one", rate / alone, ">= 1.7", share)
    return rate / max(peers.values())


def bench_speed():
    source, target = np.ones(20_000_000), np.ones(20_000_000)
    bandwidth = source.nbytes / best_time(lambda: np.copyto(target, source))
    ratios = [beside_peers(name, points, bandwidth) for name, points in mixtures()]
    report("geometric mean", np.exp(np.log(ratios).mean()), ">= 5")
    for name, points in other_streams():
        beside_peers(name, points, bandwidth)


def bench_timed():
    """The peers take no times."""
    jittered = []
    for name, points in mixtures():
        ticks, peer = np.arange(len(points)), max(peer_rates(points).values())
        jitter = np.random.default_rng(0).random(len(points))
        for kind, seconds, target in (
            ("5,000 a second", ticks / 5000, ">= 3.5"),
            ("with jitter", ticks / 5000 + jitter, ">= 3.5"),
            ("one a second", ticks, ">= 1.5"),
        ):
            rate = our_rate(points, 1_700_000_000.0 + seconds)
            note = f"M/s: {rate / 1e6:.3g} against {peer / 1e6:.3g}"
            report(f"{name}, {kind}: ingest / fastest peer", rate / peer, target, note)
            jittered += [rate / peer] if kind == "with jitter" else []
    report("with jitter: geometric mean", np.exp(np.log(jittered).mean()), ">= 4")


_LONG_STREAM = """
import json, time
from benchmarks.support import Summary, mixture
summary, batch, spans, queries = Summary(threads=2), mixture(100_000, 16), [], []
def fresh_query():
    summary.add(batch[:1])
    begun = time.perf_counter()
    summary.kmeans(25)
    return time.perf_counter() - begun
for tenth in range(10):
    begun = time.perf_counter()
    for step in range(100):
        summary.add(batch + 1e-4 * step)
        if summary.count == 1_000_000:
            queries.append(min(fresh_query() for _ in range(4)))
    spans.append(time.perf_counter() - begun)
queries.append(min(fresh_query() for _ in range(3)))
begun = time.perf_counter()
summary.kmeans(25)
print(json.dumps([spans, queries, time.perf_counter() - begun]))
"""


def bench_long_stream():
    _, peak, out = in_own_process(_LONG_STREAM)
    spans, (early, late), cached = json.loads(out)
    report("peak MB over 100 million events, d = 16", peak, "< 400")
    report(
        "time for the last 30 million / 10 to 40 million",
        sum(spans[-3:]) / sum(spans[1:4]),
        "<= 1.15",
    )
    report(
        "fresh k = 25 query after 100 million / 1 million",
        late / early,
        "<= 3",
        f"{late:.2f} s; cached {cached * 1e3:.1f} ms",
    )
