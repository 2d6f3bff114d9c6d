"""Anomaly scores on ADBench's sets and on planted anomalies, each fitted with its anomalies in."""

import numpy as np
from river.anomaly import HalfSpaceTrees
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale, scale

from benchmarks.datasets import DATA
from benchmarks.peers import forest_auc
from benchmarks.planted import CASES, INCIDENTS, incident, planted
from benchmarks.support import Summary, report, summarise

SEEDS = range(100, 103)
#: The peers take too long beyond this.
MOST_FOR_PEERS = 100_000


def half_space_trees(points):
    """Each event is scored, and then learnt."""
    trees, scores = HalfSpaceTrees(seed=0), []
    for row in minmax_scale(points).tolist():
        scores.append(trees.score_one(event := dict(enumerate(row))))
        trees.learn_one(event)
    return scores


def peers(fitted, points):
    """Their scores, by name. LOF is given standardised features, and two sizes of neighbourhood."""
    scores = {"IsolationForest": -IsolationForest(random_state=0).fit(fitted).score_samples(points)}
    mean, deviation = fitted.mean(axis=0), fitted.std(axis=0)
    for count in (20, 100):
        factor = LocalOutlierFactor(count, novelty=fitted is not points)
        factor.fit((fitted - mean) / deviation)
        scores[f"LOF({count})"] = -(
            factor.negative_outlier_factor_
            if fitted is points
            else factor.score_samples((points - mean) / deviation)
        )
    return scores


def bench_adbench():
    table = []
    for path in sorted(DATA.glob("adbench/*.npz")):
        data = np.load(path)
        order = np.random.default_rng(0).permutation(len(data["y"]))
        points, labels = data["X"][order].astype(float), data["y"][order]
        forest = forest_auc(points, labels)
        columns = {f"x{place}": column for place, column in enumerate(points.T)}
        (summary := Summary()).add(columns)
        scores = (
            summarise(points).kmeans().model().assign(points).anomaly_score,
            summary.kmeans().model().assign(columns).anomaly_score,
            -LocalOutlierFactor(100).fit(scale(points)).negative_outlier_factor_,
            half_space_trees(points),
        )
        table.append([*(roc_auc_score(labels, each) for each in scores), forest])
        report(f"{path.stem}: ROC AUC", table[-1][0], note=_others(table[-1]))
    means = np.mean(table, axis=0)
    report("mean ROC AUC, as arrays", means[0], ">= 0.831", _others(means))
    report("mean ROC AUC, as tables", means[1], ">= 0.831")


def _others(row):
    names = "as a table", "LOF(100)", "HalfSpaceTrees", "IsolationForest"
    return ", ".join(f"{name} {figure:.3f}" for name, figure in zip(names, row[1:], strict=True))


def bench_segments():
    """Anomalies within their segments, beside a small, tight, far segment that is none."""
    for name, options in CASES.items():
        found, crowding, named = {}, {}, []
        for seed in SEEDS:
            case = planted(seed, **options)
            model = summarise(case.points).kmeans().model()
            ours = model.assign(case.points)
            named += [
                str(reason).split(",")[0].split()[-1] == model.features[axis]
                for reason, axis in zip(ours.anomaly_reason[case.rows], case.axes, strict=True)
            ]
            scores = {"ours": ours.anomaly_score}
            if len(case.points) <= MOST_FOR_PEERS:
                scores |= peers(case.points, case.points)
            for who, own in scores.items():
                top = np.argsort(-own)[: len(own) // 100]
                found.setdefault(who, []).extend(np.isin(case.rows, top[: len(own) // 500]))
                crowding.setdefault(who, []).extend(case.segments[top] == case.segments.max())
        _report_shares(f"{name}: planted in the top 0.2%", found, ">= 0.95")
        _report_shares("  the tight segment's share of the top 1%", crowding, "<= 0.1")
        report("  reasons that name the feature", np.mean(named), ">= 0.95")


def bench_incidents():
    """The peers are fitted to the rest of the day, and see every event of the hour."""
    for name, options in INCIDENTS.items():
        found = {}
        for seed in SEEDS:
            columns, until = incident(seed, **options)
            summary = Summary(features="latency,bytes,cpu", keep="bad")
            summary.add(columns, times="t")
            oddest = summary.kmeans(since=until - 3600, until=until).oddest(10)
            found.setdefault("ours", []).extend(each["event"]["bad"] for each in oddest)
            points = np.column_stack([columns[field] for field in ("latency", "bytes", "cpu")])
            if len(points) <= MOST_FOR_PEERS:
                in_hour = (columns["t"] >= until - 3600) & (columns["t"] < until)
                for who, own in peers(points[~in_hour], points[in_hour]).items():
                    found.setdefault(who, []).extend(columns["bad"][in_hour][np.argsort(-own)[:10]])
        _report_shares(f"{name}: the incident's share of the oddest 10", found, ">= 0.9")


def _report_shares(what, outcomes, target):
    ours = np.mean(outcomes.pop("ours"))
    note = ", ".join(f"{who} {np.mean(own):.2f}" for who, own in outcomes.items())
    report(what, ours, target, note)
