"""k-medoids against FasterPAM on the full matrix, and against proved optima."""

import re

import kmedoids
import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from benchmarks.datasets import DATA, load
from benchmarks.support import (
    SEEDS,
    command,
    fit_on,
    in_own_process,
    report,
    report_seeds,
    summarise,
    timed,
)


def bench_letter():
    points = load("letter")
    runs = [
        timed(
            lambda s=seed: kmedoids.fasterpam(
                pairwise_distances(points.astype("f4")), 26, random_state=s
            )
        )
        for seed in range(2)
    ]
    peer_seconds, best = min(seconds for seconds, _ in runs), min(fit.loss for _, fit in runs)
    ours = [timed(lambda s=seed: summarise(points, seed=s).kmedoids(26)) for seed in SEEDS]
    samples = [summarise(points, seed=seed).coreset() for seed in SEEDS]
    alone = [fit_on(sample.points, sample.weights, 26, method="kmedoids") for sample in samples]
    report_seeds(
        "letter: cost / FasterPAM",
        [cdist(points, r.centers).min(axis=1).sum() / best for _, r in ours],
        "<= 1.02",
    )
    report_seeds(
        "letter: from coreset() alone",
        [cdist(points, centres).min(axis=1).sum() / best for centres in alone],
        "<= 1.03",
    )
    seconds = np.median([seconds for seconds, _ in ours])
    report(
        "letter: times faster",
        peer_seconds / seconds,
        ">= 10",
        f"{seconds:.2f} s against {peer_seconds:.1f} s",
    )
    whole = command(
        "cluster", DATA / "letter/letter-recognition.data", "-k", 26, "--method", "kmedoids"
    )
    report("letter: peak MB of the command", in_own_process(whole)[1], "< 400")


def bench_pmed():
    optima, gaps = (
        dict(re.findall(r"pmed(\d+)\s+(\d+)", (DATA / "pmed/pmedopt.txt").read_text())),
        [],
    )
    for number in range(1, 21):
        (nodes, _, k), *edges = np.loadtxt(DATA / f"pmed/pmed{number}.txt", int).tolist()
        graph = np.zeros((nodes, nodes))
        for first, second, length in edges:
            graph[first - 1, second - 1] = graph[second - 1, first - 1] = length
        lengths = shortest_path(graph).tolist()
        cost = (
            summarise(
                list(range(nodes)), metric=lambda a, b, table=lengths: table[a][b], max_k=max(k, 32)
            )
            .kmedoids(k)
            .cost
        )
        gaps.append(100 * (cost / int(optima[str(number)]) - 1))
    report(
        "pmed 1 to 20: mean gap to the optimum, %",
        np.mean(gaps),
        "<= 0.2",
        f"worst {max(gaps):.2f}",
    )
