"""Ingest speed against the streaming peers, and memory over a long stream."""

import json

import numpy as np
from betula_cluster import Betula
from bico import BICO
from river.cluster import KMeans as RiverKMeans
from sklearn.cluster import MiniBatchKMeans

from benchmarks.datasets import load
from benchmarks.support import best_time, in_own_process, mixture, report, summarise, timed

K, SIZE = 32, 6400
_PEER_SECONDS = 0.4


def steady_rate(learn, points, batch):
    """Events a second, after a first batch that may set the model up."""
    learn(points[:batch])
    done = spent = 0
    while spent < _PEER_SECONDS and done + 2 * batch <= len(points):
        done += batch
        spent += timed(lambda at=done: learn(points[at : at + batch]))[0]
    return done / spent


def peer_rates(points):
    doubles, river = points[:1_000_000].astype(np.float64), RiverKMeans(K, seed=0)
    minibatch = (
        steady_rate(
            MiniBatchKMeans(K, batch_size=batch, compute_labels=False, random_state=0).partial_fit,
            points,
            batch,
        )
        for batch in (4096, 16_384, 65_536)
    )
    return {
        "MiniBatchKMeans": max(minibatch),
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


def streams():
    for width, count in ((2, 6_000_000), (16, 3_000_000), (128, 1_000_000)):
        for dtype in (np.float64, np.float32):
            yield f"d = {width}, {np.dtype(dtype).name}", mixture(count, width, dtype=dtype)
    for name in ("birch3", "letter"):
        real = load(name)
        repeated = np.tile(real, (4_000_000 // len(real), 1))
        yield (
            f"{name} with noise",
            repeated
            + np.random.default_rng(0).standard_normal(repeated.shape, np.float32)
            * real.std(axis=0)
            / 100,
        )


def bench_speed():
    source, target = np.ones(20_000_000), np.ones(20_000_000)
    bandwidth = source.nbytes / best_time(lambda: np.copyto(target, source))
    for name, points in streams():
        one, two, batched = (
            len(points)
            / best_time(
                lambda p=points, t=threads, b=batch: summarise(p, threads=t, batch=b).coreset()
            )
            for threads, batch in ((1, len(points)), (2, len(points)), (2, 65_536))
        )
        peers = peer_rates(points)
        rates = ", ".join(
            f"{peer} {rate / 1e6:.3g}" for peer, rate in {"streamcore": two, **peers}.items()
        )
        report(f"{name}: ingest / fastest peer", two / max(peers.values()), ">= 4", f"M/s: {rates}")
        report(
            f"{name}: ingest / MiniBatchKMeans",
            two / peers["MiniBatchKMeans"],
            ">= 2",
            f"in batches of 65,536: {batched / peers['MiniBatchKMeans']:.2f}",
        )
        report(
            f"{name}: two threads / one",
            two / one,
            ">= 1.7",
            f"{two * points[0].nbytes / bandwidth:.0%} of one core's copy bandwidth",
        )


def bench_timed():
    """At 5,000 events a second of stream time, in batches of 65,536."""
    for width, count in ((2, 6_000_000), (16, 3_000_000), (128, 1_000_000)):
        points = mixture(count, width)
        ordered = 1_700_000_000 + np.arange(count) / 5000
        jittered = ordered + np.random.default_rng(0).random(count)
        peer = max(peer_rates(points).values())
        for name, times in (("no times", None), ("ordered", ordered), ("jittered", jittered)):
            rate = count / best_time(lambda p=points, t=times: summarise(p, t).coreset())
            note = f"M/s: {rate / 1e6:.3g} against {peer / 1e6:.3g}"
            report(f"d = {width}, {name}: ingest / fastest peer", rate / peer, None, note)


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
