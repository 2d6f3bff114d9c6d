"""Every quick figure, with its peer and its floor."""

from typing import NamedTuple


class Kind(NamedTuple):
    """How two measurements become a ratio, and which way is better."""

    #: What a trial measures.
    unit: str
    #: ">=" where a higher ratio is better, and "<=" where a lower one is.
    direction: str
    #: The share by which we may be worse than another commit. It has to be above the noise.
    tolerance: float

    def ratio(self, ours, theirs):
        """A speed is their seconds over ours, so that 2 means twice as fast."""
        return theirs / ours if self.unit == "seconds" else ours / theirs

    def best(self, measurements):
        return max(measurements) if self.unit == "score" else min(measurements)

    def tolerated(self):
        """The worst ratio to another commit that passes."""
        return 1 - self.tolerance if self.direction == ">=" else 1 + self.tolerance


SPEED = Kind("seconds", ">=", tolerance=0.15)
COST = Kind("cost", "<=", tolerance=0.02)
SCORE = Kind("score", ">=", tolerance=0.02)


class Figure(NamedTuple):
    #: The module in trials/ and its function that measure it.
    name: str
    peer: str
    kind: Kind
    #: The worst ratio to the peer that passes. For a cost that is the highest.
    floor: float

    @property
    def group(self):
        return self.name.partition(".")[0]


# The floor of a speed is 60 to 80% of the lowest that two idle virtual cores gave in several runs.
FIGURES = [
    Figure("add.columns_2", "MiniBatchKMeans", SPEED, 2.8),
    Figure("add.columns_16", "MiniBatchKMeans", SPEED, 2.7),
    Figure("add.columns_128", "MiniBatchKMeans", SPEED, 2.5),
    Figure("add.heavy_tails", "MiniBatchKMeans", SPEED, 2.7),
    Figure("add.with_times", "MiniBatchKMeans", SPEED, 2.1),
    Figure("add.with_keys", "MiniBatchKMeans", SPEED, 0.3),
    Figure("kmeans.flights", "KMeans(n_init=10)", COST, 1.01),
    Figure("kmeans.sampled", "KMeans(n_init=10)", COST, 1.01),
    Figure("kmeans.one_hour", "KMeans(n_init=10) on that hour", COST, 1.03),
    Figure("kmeans.rare_groups", "a uniform sample of equal memory", COST, 0.25),
    Figure("kmeans.embeddings_cost", "SuperKMeans", COST, 1.0),
    Figure("medoids.cost", "FasterPAM", COST, 1.02),
    Figure("medoids.speed", "FasterPAM", SPEED, 15),
    Figure("no_flags.known_groups", "KMeans, told k", SCORE, 0.97),
    Figure("no_flags.unequal_groups", "KMeans, told k", SCORE, 1.02),
    Figure("anomalies.auc", "IsolationForest", SCORE, 1.08),
    Figure("files.csv", "Arrow reading alone", SPEED, 0.33),
    Figure("files.json_lines", "Arrow reading alone", SPEED, 0.29),
    Figure("files.parquet", "Arrow reading alone", SPEED, 0.32),
    Figure("logs.accuracy", "Drain3", SCORE, 0.98),
    Figure("logs.speed", "logfold", SPEED, 0.42),
    Figure("questions.query", "importing numba and pyarrow", SPEED, 0.38),
    Figure("questions.changes", "importing numba and pyarrow", SPEED, 0.17),
    Figure("questions.counts", "importing numba and pyarrow", SPEED, 0.45),
    Figure("questions.http", "KMeans(n_init=10) on that day", SPEED, 6),
    # These come last, so that the broker does not run beside the others.
    Figure("kafka.confluent", "a bare confluent-kafka loop", SPEED, 0.36),
    Figure("kafka.python", "a bare kafka-python loop", SPEED, 0.44),
    Figure("kafka.scoring", "a bare loop that copies the topic", SPEED, 0.27),
]


def select(names):
    """The figures with these names or in these groups, or all of them if none is named."""
    known = [figure.name for figure in FIGURES]
    for name in names:
        if not any(name in (figure.name, figure.group) for figure in FIGURES):
            raise ValueError(f"there is no figure {name}. There are: {' '.join(known)}")
    return [figure for figure in FIGURES if not names or {figure.name, figure.group} & set(names)]
