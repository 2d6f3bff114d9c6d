"""Generated segments with anomalies planted in them, which the benchmark and the tests share."""

from typing import NamedTuple

import numpy as np


class Planted(NamedTuple):
    points: np.ndarray
    #: Each event's segment. The last one is small, tight and far from the rest.
    segments: np.ndarray
    #: The planted events, and the feature in which each is odd.
    rows: np.ndarray
    axes: np.ndarray


def planted(seed, count=20_000, width=6, groups=4, noise="normal", spreads=3.0, idle=0, apart=9):
    """One event in 2,000 is 8 to 15 of its segment's deviations out, in one feature.

    It is inside that feature's range, and no other segment accounts for it. `spreads` is how many
    times wider one segment may be than another. In `idle` more features, all segments are alike.
    The centres are at least `apart` of the widest deviations from each other.
    """
    rng = np.random.default_rng(seed)
    small = rng.uniform(0.02, 0.05)
    shares = rng.uniform(1, 5, groups)
    segments = rng.choice(groups + 1, count, p=[*(shares / shares.sum() * (1 - small)), small])
    deviations = spreads ** -rng.uniform(0, 1, (groups + 1, 1)) * rng.uniform(0.5, 1, (groups + 1, width))  # fmt: skip
    deviations[-1] = deviations[:-1].min(axis=0) * rng.uniform(0.2, 0.8)
    side, centres = apart * 4 / 3 * (groups + 1) ** (1 / width), []
    while len(centres) < groups:
        centre = rng.uniform(-side, side, width)
        if all(np.linalg.norm(centre - other) > apart for other in centres):
            centres.append(centre)
    far = rng.normal(size=width)
    centres = np.array([*centres, far / np.abs(far).max() * side * rng.uniform(2, 5)])
    centres = np.pad(centres, ((0, 0), (0, idle)))
    deviations = np.pad(deviations, ((0, 0), (0, idle)), constant_values=1)
    shape = count, width + idle
    offsets = {
        "normal": lambda: rng.normal(size=shape),
        "uniform": lambda: rng.uniform(-1, 1, shape) * 3**0.5,
        "skewed": lambda: (rng.gamma(6, size=shape) - 6) / 6**0.5,
        "long-tailed": lambda: (rng.lognormal(0, 0.35, shape) - 1.06) / 0.384,
        "filled": lambda: rng.normal(size=shape) * (rng.random(shape) > 0.3) / 0.7**0.5,
        "correlated": lambda: 0.6 * rng.normal(size=shape) + 0.8 * rng.normal(size=(count, 1)),
    }[noise]()
    points = centres[segments] + offsets * deviations[segments]
    low, high, odd = points.min(axis=0), points.max(axis=0), {}
    while len(odd) < max(3, count // 2000):
        row, axis = rng.integers(count), rng.integers(width)
        own, point = segments[row], points[row].copy()
        point[axis] = centres[own, axis] + deviations[own, axis] * rng.uniform(8, 15) * rng.choice([-1, 1])  # fmt: skip
        is_alone = (np.abs(point - centres) / deviations).max(axis=1).min() >= 8
        if is_alone and low[axis] < point[axis] < high[axis] and row not in odd:
            points[row], odd[row] = point, axis
    units = 10 ** rng.uniform(-1, 3, width + idle)
    return Planted(points * units, segments, np.array(list(odd)), np.array(list(odd.values())))


CASES = {
    "1 feature": {"width": 1},
    "2 features": {"width": 2},
    "6 features": {},
    "20 features": {"width": 20},
    "60 features": {"width": 60},
    "2 features among 20 idle ones": {"width": 2, "idle": 20},
    "2 segments": {"groups": 1, "width": 3},
    "13 segments": {"groups": 12, "width": 3},
    "31 segments in a plane": {"groups": 30, "width": 2},
    "spreads of 30 to 1": {"spreads": 30.0},
    "uniform segments": {"noise": "uniform"},
    "skewed segments": {"noise": "skewed"},
    "correlated features": {"noise": "correlated"},
    "30% of values filled in": {"noise": "filled"},
    "long tails": {"noise": "long-tailed"},
    "segments that nearly touch": {"apart": 3, "width": 4},
    "a million events, sampled": {"count": 1_000_000},
    "1,500 events": {"count": 1500},
}


class Incident(NamedTuple):
    #: `latency`, `bytes`, `cpu`, the time `t`, and `bad` for the incident's events.
    columns: dict[str, np.ndarray]
    #: The end of the hour to ask about.
    until: float


def incident(seed, count=60_000, share=0.5, hours=1, slower=6.0, later=0):
    """A day of three kinds of request, of which one is rare and slow by nature.

    For `hours`, which end `later` hours before the day does, `share` of the usual ones are slower.
    """
    rng = np.random.default_rng(seed)
    times = 1_700_006_400 + np.sort(rng.uniform(0, 86_400, count))
    kinds = rng.choice(3, count, p=[0.72, 0.25, 0.03])
    usual = np.array([[40, 2e3, 10], [90, 3e4, 30], [3000, 5e6, 80]])
    values = usual[kinds] * rng.lognormal(0, np.array([0.2, 0.25, 0.03])[kinds, None], (count, 3))
    until = 1_700_006_400 + 86_400 - 3600 * later
    bad = (times >= until - 3600 * hours) & (times < until) & (kinds < 2)
    bad &= rng.random(count) < share
    values[bad, 0] *= slower
    columns = dict(zip(("latency", "bytes", "cpu"), values.T, strict=True))
    return Incident(columns | {"t": times, "bad": bad}, until)


INCIDENTS = {
    "30% of the hour": {"share": 0.3},
    "all of the hour": {"share": 1.0},
    "three times slower": {"slower": 3.0},
    "the last of three bad hours": {"hours": 3, "share": 0.6},
    "an hour in the morning": {"later": 14},
    "a million events, sampled": {"count": 1_000_000},
    "a sampled hour in the morning": {"count": 1_000_000, "later": 14},
}
