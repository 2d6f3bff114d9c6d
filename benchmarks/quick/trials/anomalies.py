"""The mean ROC AUC of anomaly scores, each model fitted with the anomalies in."""

import numpy as np
from sklearn import datasets
from sklearn.metrics import roc_auc_score

from benchmarks.peers import forest_auc
from benchmarks.planted import CASES, planted
from benchmarks.quick.trials import Trial
from benchmarks.support import summarise


def auc(_):
    sets = [
        *map(_planted, ("6 features", "13 segments", "long tails")),
        _with_rare_class(datasets.load_breast_cancer, rare=0, count=10),
        _with_rare_class(datasets.load_wine, rare=0, count=10),
        _with_rare_class(datasets.load_digits, rare=4, count=10),
    ]
    return Trial(
        ours=lambda: np.mean([roc_auc_score(odd, _scores(points)) for points, odd in sets]),
        peer=lambda: np.mean([forest_auc(points, odd, range(3)) for points, odd in sets]),
    )


def _scores(points):
    return summarise(points).kmeans().model().assign(points).anomaly_score


def _planted(name):
    case = planted(100, **CASES[name])
    return case.points, np.isin(np.arange(len(case.points)), case.rows)


def _with_rare_class(load, rare, count):
    """A labelled set in which one class is cut down to a few rows, which are the anomalies."""
    points, classes = load(return_X_y=True)
    odd = classes == rare
    kept = ~odd | (np.cumsum(odd) <= count)
    return points[kept], odd[kept]
