"""Anomaly scores on ADBench's sets, each fitted with its anomalies in."""

import numpy as np
from river.anomaly import HalfSpaceTrees
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import minmax_scale

from benchmarks.datasets import DATA
from benchmarks.support import report, summarise


def half_space_trees(points):
    """Each event is scored, and then learnt."""
    trees, scores = HalfSpaceTrees(seed=0), []
    for row in minmax_scale(points).tolist():
        scores.append(trees.score_one(event := dict(enumerate(row))))
        trees.learn_one(event)
    return scores


def bench_adbench():
    table = []
    for path in sorted(DATA.glob("adbench/*.npz")):
        data = np.load(path)
        order = np.random.default_rng(0).permutation(len(data["y"]))
        points, labels = data["X"][order].astype(float), data["y"][order]
        forests = (IsolationForest(random_state=seed).fit(points) for seed in range(5))
        forest = np.mean([roc_auc_score(labels, -each.score_samples(points)) for each in forests])
        ours = summarise(points).kmeans().model().assign(points).anomaly_score
        table.append(
            [roc_auc_score(labels, ours), forest, roc_auc_score(labels, half_space_trees(points))]
        )
        report(
            f"{path.stem}: ROC AUC",
            table[-1][0],
            note=f"IsolationForest {forest:.3f}, HalfSpaceTrees {table[-1][2]:.3f}",
        )
    ours, forest, trees = np.mean(table, axis=0)
    report(
        "mean ROC AUC",
        ours,
        f"> {forest:.4f}",
        f"that is IsolationForest's; HalfSpaceTrees {trees:.3f}",
    )
