"""The mean adjusted Rand index on tables whose groups are known, with the scale and k left to us."""

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.peers import expert
from benchmarks.quick.trials import Trial
from streamcore import Summary


def known_groups(_):
    loaders = datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits
    return _beside_expert([load(return_X_y=True) for load in loaders])


def unequal_groups(_):
    """3 to 15 groups, with sizes of 100 to 1."""
    sizes = [np.geomspace(5000, 50, groups).astype(int) for groups in (3, 6, 10, 15)]
    return _beside_expert([datasets.make_blobs(each, 8, random_state=0) for each in sizes])


def _beside_expert(tables):
    return Trial(
        ours=lambda: np.mean([adjusted_rand_score(truth, _labels(rows)) for rows, truth in tables]),
        peer=lambda: np.mean([expert(truth, rows, scale(rows)) for rows, truth in tables]),
    )


def _labels(rows):
    columns = {f"x{place}": column for place, column in enumerate(rows.T)}
    (summary := Summary()).add(columns)
    return summary.kmeans().predict(columns)
