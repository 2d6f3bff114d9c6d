"""The peers that the long suites and the quick figures share, each at its best settings."""

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from benchmarks.support import timed
from streamcore.coreset import kmeans_cost

_PEER_SECONDS = 0.4


def steady_rate(learn, points, batch):
    """Events a second, after a first batch that may set the model up."""
    learn(points[:batch])
    done = spent = 0
    while spent < _PEER_SECONDS and done + 2 * batch <= len(points):
        done += batch
        spent += timed(lambda at=done: learn(points[at : at + batch]))[0]
    return done / spent


def minibatch_rate(points, k):
    """Events a second, at the best of three batch sizes."""
    return max(
        steady_rate(
            MiniBatchKMeans(k, batch_size=batch, compute_labels=False, random_state=0).partial_fit,
            points,
            batch,
        )
        for batch in (4096, 16_384, 65_536)
    )


def offline_centres(points, k):
    return KMeans(k, n_init=10, random_state=0).fit(points).cluster_centers_


def offline_cost(points, k):
    return kmeans_cost(points, offline_centres(points, k))


def uniform_rows(points, summary, seed):
    """As many as the summary's bytes would hold, though they need no weight or other overhead."""
    count = min(len(points), summary.nbytes // points[0].nbytes)
    return np.random.default_rng(seed).choice(len(points), count, replace=False)


def expert(truth, *preparations):
    """scikit-learn, told the true k, on whichever preparation then does best."""
    peer = KMeans(len(set(truth)), n_init=10, random_state=0)
    return max(adjusted_rand_score(truth, peer.fit_predict(each)) for each in preparations)


def forest_auc(points, labels, seeds=range(5)):
    """IsolationForest's mean ROC AUC, fitted with the anomalies in."""
    forests = (IsolationForest(random_state=seed).fit(points) for seed in seeds)
    return np.mean([roc_auc_score(labels, -each.score_samples(points)) for each in forests])
