"""The k that `streamcore cluster FILE` chooses with no flags."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from benchmarks.datasets import load
from benchmarks.in_process import json_of
from benchmarks.support import report, timed

WIDTHS = (2, 3, 8, 16, 50)
#: Long enough for most of the events to be sampled away.
LONG = 400_000


def clustered(points):
    """The command's answer for these points as a file, and its seconds."""
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(points).add_prefix("x").to_parquet(path := Path(folder, "points.parquet"))
        seconds, answer = timed(lambda: json_of("cluster", path))
    return answer, seconds


def by_silhouette(points, most):
    """The peer: KMeans at every k on 5,000 of the points, and the k with the best silhouette."""
    some = np.random.default_rng(0).permutation(points)[:5000]

    def silhouette(k):
        return silhouette_score(some, KMeans(k, random_state=0).fit_predict(some))

    return max(range(2, most + 1), key=silhouette)


def mixture(rng, groups, width, count, ratio):
    """Gaussians whose spreads differ up to twofold, packed as closely as 6, 8 or 12 spreads apart."""
    spreads, apart = rng.uniform(1, rng.choice([1, 2]), groups), rng.choice([6, 8, 12])
    places, side = np.empty((0, width)), apart / width**0.5
    while (found := len(places)) < groups:
        place = rng.uniform(0, side, width)
        least = apart * (spreads[:found] + spreads[found]) / 2
        if (np.linalg.norm(places - place, axis=1) >= least).all():
            places = np.vstack([places, place])
        else:
            side *= 1.002
    shares = np.geomspace(1, ratio, groups)
    labels = rng.choice(groups, count, p=shares / shares.sum())
    return places[labels] + rng.normal(size=(count, width)) * spreads[labels, None]


def _report_right(what, cases, target, most):
    right, seconds, peer = [], [], []
    for place, (groups, points) in enumerate(cases):
        answer, taken = clustered(points)
        right.append(answer["k"] == groups)
        seconds.append(taken)
        if place % 4 == 0:  # It takes up to a minute for each.
            peer.append(by_silhouette(points, most) == groups)
    report(f"{what}: % right of {len(right)}", 100 * np.mean(right), target)
    report("  median seconds", np.median(seconds))
    report(f"  KMeans and silhouette: % right of {len(peer)}", 100 * np.mean(peer))


def bench_birch():
    for name in ("birch1", "birch2"):
        answer, seconds = clustered(load(name))
        note = f"k = {answer['k']} in {seconds:.1f} s; silhouette {by_silhouette(load(name), 128)}"
        report(f"{name}: distance from k = 100", abs(answer["k"] - 100), "<= 0", note)


def bench_many():
    rng = np.random.default_rng(23)
    shapes = itertools.product((5000, 10_000, 20_000, 50_000, 100_000, LONG), WIDTHS)
    cases = (
        (
            groups := int(rng.integers(50, 101)),
            mixture(rng, groups, width, count, rng.choice([1, 4])),
        )
        for count, width in shapes
    )
    _report_right("50 to 100 groups", cases, ">= 90", 128)


def bench_uneven():
    rng = np.random.default_rng(24)
    shapes = itertools.product((10_000, 20_000, 50_000, LONG), (3, 6, 15), WIDTHS)
    cases = ((groups, mixture(rng, groups, width, count, 100)) for count, groups, width in shapes)
    _report_right("sizes of 100 to 1", cases, ">= 80", 32)


def bench_noise():
    rng = np.random.default_rng(25)
    for name, draw in (("uniform", rng.uniform), ("normal", rng.normal), ("skewed", rng.lognormal)):
        shapes = itertools.product((52, 500, 5000, 200_000), (1, 2, 3, 8, 50))
        found = [clustered(draw(size=shape))[0]["structure"] == "none" for shape in shapes]
        what = f"{name} noise: % of {len(found)} with no structure"
        report(what, 100 * np.mean(found), ">= 95", "a silhouette always picks some k")
