"""Many centres on embeddings. Every cost is on vectors that no side has seen."""

import tempfile
import time
from functools import partial
from pathlib import Path

import faiss
import lance
import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from superkmeans import SuperKMeans

from benchmarks.sentences import sentence_embeddings
from benchmarks.streams import embeddings, unequal_topics
from benchmarks.support import in_own_process, report, summarise, timed
from streamcore.spaces.metrics import space_for

UNSEEN, NEIGHBOURS = 30_000, 10


def generated(count, width):
    points = np.concatenate(list(embeddings(count + UNSEEN, width)))
    return points[:count], points[count:]


def sentences():
    points = sentence_embeddings()
    return points[:50_000], points[50_000:]


def cost(points, centres):
    return faiss.knn(points, np.asarray(centres, "f4"), 1)[0].mean(dtype=float)


def ours(points, k, **options):
    return summarise(points, batch=10_000, max_k=k).kmeans(k, **options)


def super_kmeans(points, k, **options):
    return SuperKMeans(k, points.shape[1], n_threads=2, **options).train(points)


def faiss_kmeans(points, k, **options):
    (model := faiss.SuperKmeans(points.shape[1], k, **options)).train(points)
    return model.centroids


BOTH_WAYS = {
    "SuperKMeans, in two levels": partial(super_kmeans, hierarchical=True),
    "SuperKMeans, flat": partial(super_kmeans, hierarchical=False),
}


def after_a_pause(function):
    """A library's idle threads spin for a while, on the next one's time."""
    time.sleep(0.3)
    return timed(function)


def warm_up():
    """So that no time is spent compiling."""
    points = generated(60_000, 256)[0]
    summarise(points, batch=10_000, max_k=500, size=2500).kmeans(500)


def beside_peers(name, points, unseen, k, peers, repeats=1, most_cost="<= 1"):
    """Ingest and query together, from points in memory. The sides take turns."""
    sides = {"": lambda points, k: ours(points, k).centers, **peers}
    runs = [
        [after_a_pause(partial(train, points, k)) for train in sides.values()]
        for _ in range(repeats)
    ]
    seconds = dict(
        zip(sides, np.median([[spent for spent, _ in run] for run in runs], axis=0), strict=True)
    )
    centres = dict(zip(sides, (found for _, found in runs[0]), strict=True))
    own = cost(unseen, centres[""])
    report(f"{name}, k = {k:,}: seconds", seconds[""], note=f"cost {own:.4f}")
    for peer in peers:
        is_judged = peer.startswith("SuperKMeans") and "RaBitQ" not in peer
        ratio, note = seconds[peer] / seconds[""], f"{seconds[peer]:.2f} s"
        report(f"    {peer}: its seconds / ours", ratio, ">= 1" if is_judged else None, note)
        report(
            "        our cost / its",
            own / cost(unseen, centres[peer]),
            most_cost if is_judged else None,
        )
    return centres


def bench_most():
    warm_up()
    points, unseen = generated(1_000_000, 768)
    peers = {
        "SuperKMeans": super_kmeans,
        "SuperKMeans, RaBitQ": partial(super_kmeans, quantizer="rabitq"),
    }
    centres = beside_peers("1 million x 768", points, unseen, 10_000, peers, most_cost="<= 0.98")
    seconds, result = timed(lambda: ours(points, 10_000, effort="high"))
    high = cost(unseen, result.centers)
    report("    high effort: seconds", seconds, note=f"cost {high:.4f}")
    report("        its cost / SuperKMeans'", high / cost(unseen, centres["SuperKMeans"]))
    seconds, labels = timed(lambda: result.predict(unseen))
    spent, (_, nearest) = timed(lambda: faiss.knn(unseen, result.centers.astype("f4"), 1))
    note = f"{len(unseen) / seconds:,.0f} a second; the same label for {np.mean(labels == nearest[:, 0]):.2%}"
    report("    predict: times faster than faiss's exact search", spent / seconds, note=note)
    report("    tree(): seconds", timed(result.tree)[0])


def bench_hundreds():
    warm_up()
    beside_peers("600,000 x 512", *generated(600_000, 512), 800, BOTH_WAYS)
    points, unseen = generated(1_000_000, 768)
    beside_peers("1 million x 768", points, unseen, 1000, BOTH_WAYS)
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
    report("    peak memory / the data", peak * 1e6 / points.nbytes, "< 1", f"{peak:.0f} MB")


def recall_and_imbalance(points, queries, centres, shares):
    """Recall@10 of an inverted file that scans these shares of the points; and faiss's imbalance."""
    centres = np.asarray(centres, "f4")
    lists = space_for("euclidean").tuned(threads=2).nearest(points, centres)[0]
    sizes, probed = (
        np.bincount(lists, minlength=len(centres)),
        faiss.knn(queries, centres, min(len(centres), 512))[1],
    )
    wanted = lists[faiss.knn(queries, points, NEIGHBOURS)[1]]
    recalls = (probed[:, :, None] == wanted[:, None, :]).mean(axis=(0, 2)).cumsum()
    scanned = sizes[probed].mean(axis=0).cumsum() / len(points)
    return np.interp(shares, scanned, recalls), len(sizes) * (sizes @ sizes) / len(points) ** 2


def bench_sentences():
    warm_up()
    points, unseen = sentences()
    centres = beside_peers("50,000 sentences x 384", points, unseen, 500, BOTH_WAYS, repeats=9)
    seconds, centres["faiss"] = timed(lambda: faiss_kmeans(points, 500))
    report(
        "    faiss: our cost / its",
        cost(unseen, centres[""]) / cost(unseen, centres["faiss"]),
        note=f"{seconds:.1f} s",
    )
    options = {"high effort": {"effort": "high"}, "balanced": {"balanced": True}}
    centres |= {name: ours(points, 500, **own).centers for name, own in options.items()}
    found = {
        name: recall_and_imbalance(points, unseen, own, [0.01, 0.03])
        for name, own in centres.items()
    }
    for name, (recalls, imbalance) in found.items():
        note = f"at 1%: {recalls[0]:.4f}; imbalance {imbalance:.2f}; cost {cost(unseen, centres[name]):.4f}"
        report(f"    {name or 'ours'}: recall@10 at 3% scanned", recalls[1], note=note)
    best = np.max([found[name][0] for name in (*BOTH_WAYS, "faiss")], axis=0)
    report(
        "    our recall / the best peer's, at the worse share", (found[""][0] / best).min(), ">= 1"
    )


def bench_from_disk(count=20_000_000, k=65_536):
    """Each side has a process of its own. The peers train on 20 vectors for each centre, about as many as we store."""
    with tempfile.TemporaryDirectory() as name:
        folder, batches = Path(name), embeddings(count + 250_000, 128, batch=250_000)
        (folder / "parquet").mkdir()
        for number in range(count // 250_000):
            vectors = pa.FixedSizeListArray.from_arrays(next(batches).ravel(), 128)
            pq.write_table(
                pa.table({"vector": vectors}),
                folder / "parquet" / f"{number:03}.parquet",
                row_group_size=50_000,
                use_dictionary=False,
            )
        lance.write_dataset(pyarrow.dataset.dataset(folder / "parquet").scanner(), folder / "lance")
        start = f"import numpy as np, os\nos.chdir({name!r})\nk = {k}\n"
        programs = {
            "ours": "import glob, pyarrow.parquet as pq, streamcore\n"
            "summary = streamcore.Summary(max_k=k)\n"
            "for path in sorted(glob.glob('parquet/*')): summary.add(pq.ParquetFile(path).iter_batches())\n"
            "centres = summary.kmeans(k).centers",
            "faiss, 4 passes over a sample": "import faiss, lance\n"
            "sample = lance.dataset('lance').sample(20 * k)['vector'].combine_chunks().values.to_numpy()\n"
            "(model := faiss.SuperKmeans(128, k, niter=4)).train(sample.reshape(-1, 128))\n"
            "centres = model.centroids",
            "Lance": "import lance\n"
            "builder = lance.indices.IndicesBuilder(lance.dataset('lance'), 'vector')\n"
            "centres = builder.train_ivf(k, sample_rate=20).centroids.values.to_numpy().reshape(-1, 128)",
        }
        unseen = next(batches)
        for side, program in programs.items():
            seconds, peak, _ = in_own_process(f"{start}{program}\nnp.save('centres.npy', centres)")
            centres = np.load(folder / "centres.npy")
            (recall,), imbalance = recall_and_imbalance(
                unseen[1000:], unseen[:1000], centres, [0.0002]
            )
            note = f"{seconds:.0f} s; cost {cost(unseen[:UNSEEN], centres):.4f}; recall@10 at 0.02% {recall:.3f}; imbalance {imbalance:.2f}"
            report(
                f"{count:,} x 128, k = {k:,}, {side}: GB",
                peak / 1000,
                "< 4" if side == "ours" else None,
                note,
            )


def bench_balanced():
    points, truth = unequal_topics(400_000, 128)
    (points, unseen), shares = np.split(points, 2), np.bincount(truth) / len(truth)
    for k in (50, 300):
        summary = summarise(points, max_k=k)
        usual, (seconds, even) = summary.kmeans(k), timed(partial(summary.kmeans, k, balanced=True))
        before, after = (
            np.bincount(each.predict(unseen)) * k / len(unseen) for each in (usual, even)
        )
        note = f"{before.max():.1f} without; the lightest {after.min():.2f}; {seconds:.1f} s"
        report(
            f"balanced, k = {k}, largest topic {shares.max():.0%}: heaviest / mean",
            after.max(),
            "<= 1.5",
            note,
        )
        report("    its cost / the usual", cost(unseen, even.centers) / cost(unseen, usual.centers))


def bench_picks():
    points, truth = unequal_topics(500_000, 128)
    uniform = np.random.default_rng(0).choice(len(points), 1000, replace=False)
    for metric in ("euclidean", "cosine"):
        seconds, picks = timed(
            lambda metric=metric: summarise(points, max_k=1000, metric=metric).pick(1000)
        )
        counts = np.bincount(truth[picks.rows])
        report(
            f"1,000 picks from 300 topics, {metric}: topics covered",
            np.count_nonzero(counts),
            ">= 300",
            f"{seconds:.1f} s",
        )
        report("    the largest share of one", counts.max() / 1000, "<= 0.05")
    counts = np.bincount(truth[uniform])
    report(
        "a uniform sample: topics covered",
        np.count_nonzero(counts),
        note=f"the largest share {counts.max() / 1000}",
    )
