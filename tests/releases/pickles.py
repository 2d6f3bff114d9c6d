"""The objects that users pickle, and what each is asked once it is loaded."""

import numpy as np

from streamcore import Clustering, Coreset, Model, Patterns, Summary
from streamcore.integrations.river import CoresetClusterer
from streamcore.integrations.sklearn import CoresetKMeans, CoresetKMedoids
from tests.releases.states import records, stored_events

RECORDS = records(range(3000))
POINTS = np.array([[each["x"], each["y"]] for each in RECORDS])
PLACES = POINTS / [4, 60] + 1
LINES = ["user 7 logged in", "disk 3 is nearly full now", "timeout"] * 400


def taxicab(first, second):
    return float(np.abs(first - second).sum())


def _summary(data, times=None, **options):
    summary = Summary(size=32, **options)
    summary.add(data, times=times)
    return summary


def _river():
    model = CoresetClusterer(n_clusters=3, size=32)
    for x, y in POINTS.tolist():
        model.learn_one({"x": x, "y": y})
    model.predict_one({"x": 0, "y": 0})
    model.learn_one({"x": 0.5, "y": 15})  # It waits in the model's own buffer.
    return model


def objects():
    named = _summary(RECORDS, "t", features="log(x),y,onehot(tier)", keep="country", scale="standard")  # fmt: skip
    used = named.kmeans(3, last="40m")
    used.predict(RECORDS[:3]), used.events  # Fills its caches, which are pickled too.
    text = _summary(LINES, metric="tokens")
    return {
        "summary": named,
        "summary-callable": _summary(POINTS, metric=taxicab),
        "coreset": named.coreset(),
        "coreset-text": text.coreset(),
        "result": used,
        "result-auto": _summary(POINTS, max_k=4).kmeans(),
        "result-cosine": _summary(PLACES, metric="cosine").kmeans(3),
        "result-manhattan": _summary(POINTS, metric="manhattan").kmedoids(3),
        "result-haversine": _summary(PLACES, metric="haversine").kmedoids(3),
        "result-callable": _summary(POINTS, metric=taxicab).kmedoids(3),
        "result-tokens": text.kmedoids(3),
        "result-levenshtein": _summary(LINES, metric="levenshtein").kmedoids(3),
        "kmeans": CoresetKMeans(3, size=32).fit(POINTS),
        "kmeans-unsolved": CoresetKMeans(3, size=32).partial_fit(POINTS),
        "kmedoids": CoresetKMedoids(3, size=32, metric="manhattan").fit(POINTS),
        "river": _river(),
        "model": used.model(),
        "patterns": text.patterns(),
    }


def _events_for(name):
    if name in ("summary", "result"):
        return RECORDS[:6]
    if name in ("result-tokens", "result-levenshtein"):
        return LINES[:6]
    return PLACES[:6] if name in ("result-cosine", "result-haversine") else POINTS[:6]


def facts(name, loaded):
    """What it holds and answers; then, if it can go on learning, its count after that."""
    events = _events_for(name)
    if isinstance(loaded, Summary):
        stored = stored_events(loaded)
        loaded.add(events, times="t" if name == "summary" else None)
        return [stored, loaded.count, loaded.kmedoids(3).k]
    if isinstance(loaded, Model):
        return {name: column.tolist() for name, column in loaded.assign(RECORDS[:6]).items()}
    if isinstance(loaded, Patterns):
        return [list(loaded), loaded.predict(LINES[:6]).tolist()]
    if isinstance(loaded, Coreset):
        columns = loaded.points, loaded.weights, loaded.counts
        frame = loaded.to_frame("arrow")
        return [[c.tolist() for c in columns], str(loaded.times), str(loaded.events), frame.shape]
    if isinstance(loaded, Clustering):
        answer = {key: value for key, value in loaded.to_dict(2).items() if key != "warnings"}
        columns = loaded.centers, loaded.weights, loaded.cluster_ids, loaded.predict(events)
        periods = loaded.over_time("1d")[1].tolist() if name == "result" else None
        return [answer, [c.tolist() for c in columns], loaded.changes(loaded), periods]
    if isinstance(loaded, CoresetClusterer):
        labels = [loaded.predict_one({"x": x, "y": y}) for x, y in events.tolist()]
        centres = {str(label): centre for label, centre in loaded.centers.items()}
        loaded.learn_one({"x": 0, "y": 0})
        return [labels, centres, loaded.summary.count]
    columns = loaded.cluster_centers_, loaded.labels_[:20], loaded.transform(events)
    found = [[c.tolist() for c in columns], loaded.inertia_, loaded.get_params()]
    return [*found, loaded.partial_fit(events).predict(events).tolist(), loaded.summary_.count]
