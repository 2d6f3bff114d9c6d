"""How often unchanged ranges raise an alarm, and how often a change is found."""

import numpy as np

from benchmarks.datasets import load
from benchmarks.sentences import sentence_embeddings
from benchmarks.streams import HOUR, START
from benchmarks.support import Summary, report


def compared(hours, asked, k):
    """Each asked hour against the one before, and whether it was exact."""
    summary, rng = Summary(), np.random.default_rng(0)
    for hour, points in enumerate(hours):
        times = START + HOUR * (hour + np.sort(rng.random(len(points))))
        summary.add(rng.permutation(points), times=times)
    for hour in asked:
        since = START + HOUR * hour
        window = {"since": since, "until": since + HOUR}
        yield (
            summary.changes(k=k, against="previous", **window).to_dict(),
            summary.kmeans(k, **window).exact,
        )


def bench_false_alarms():
    rng, flights, sentences = np.random.default_rng(0), load("flights"), sentence_embeddings()
    heavy, results = rng.lognormal(sigma=1.5, size=(500_000, 4)), {}
    # The last 25 hours of a stream run from sampled to exact.
    for name, rows, usual, hours, k, streams in (
        ("flights, exact", flights, 500, 101, 8, 1),
        ("flights, old", flights, 4200, 400, 8, 1),
        ("flights, recent", flights, 4200, 60, "auto", 4),
        ("log-normal, old", heavy, 4200, 200, 16, 1),
        ("sentences, exact", sentences, 600, 26, 32, 2),
        ("sentences, old", sentences, 2500, 100, 32, 1),
    ):
        pairs = 25 if streams > 1 else 50 if rows is sentences else 100
        asked = range(hours - pairs, hours) if "old" not in name else range(1, pairs + 1)
        drawn = lambda n=usual, r=rows: r[rng.integers(len(r), size=rng.poisson(n))]  # noqa: E731
        found = [
            p for _ in range(streams) for p in compared([drawn() for _ in range(hours)], asked, k)
        ]
        results[name] = [bool(changes["changes"]) for changes, _ in found]
        exact, comparable = np.sum([(is_exact, c["comparable"]) for c, is_exact in found], axis=0)
        report(
            f"{name}: alarms",
            sum(results[name]),
            note=f"of {len(found)}; {exact} exact, {comparable} comparable",
        )
    alarms = np.concatenate(list(results.values()))
    report(f"% of {len(alarms)} unchanged pairs that report anything", 100 * alarms.mean(), "<= 1")


def bench_power(trials=100):
    rng = np.random.default_rng(0)
    places = np.vstack([rng.uniform(-10, 10, (4, 8)), np.full(8, 25.0)])

    def hour(means):
        return np.concatenate(
            [at + rng.normal(size=(rng.poisson(n), 8)) for at, n in zip(places, means, strict=True)]
        )

    for kind, size in (("exact", 200), ("sampled", 1000)):
        usual = np.array([size] * 4 + [0])
        for name, before, after, verdict, place in (
            ("a new far group of 40 in 4,000", [1000] * 4 + [0], [1000] * 4 + [40], "appeared", 4),
            (f"a cluster of {size:,} doubles", usual, usual * [2, 1, 1, 1, 1], "grew", 0),
            ("halves", usual, usual * [0.5, 1, 1, 1, 1], "shrank", 0),
            ("stops", usual, usual * [0, 1, 1, 1, 1], "vanished", 0),
        ):
            if kind == "exact":
                found = [
                    next(compared([hour(before), hour(after)], [1], "auto")) for _ in range(trials)
                ]
            else:
                hours = [hour(after if at % 2 else before) for at in range(2 * trials + 60)]
                found = list(compared(hours, range(1, 2 * trials, 2), "auto"))
            assert {is_exact for _, is_exact in found} == {kind == "exact"}
            right = [
                each["comparable"]
                and any(
                    c["change"] == verdict
                    and c["kind"] == "cluster"
                    and np.linalg.norm(c["center"] - places[place]) < 3
                    for c in each["changes"]
                )
                for each, _ in found
            ]
            report(f"{kind}, {name}: % found", 100 * np.mean(right), ">= 95")
