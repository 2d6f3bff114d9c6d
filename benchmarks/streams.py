"""Generated streams. The long ones are made a little at a time, to take little memory."""

import numpy as np
import pyarrow as pa

START, HOUR, DAY = 1_700_006_400, 3600, 86_400
_TENANTS = pa.array([f"t{key}" for key in range(1000)])


def hour_of(hour, usual, width, seed=0):
    """The events that arrive in an hour: more by day, in groups whose mix shifts, and 2% late."""
    rng, fixed = np.random.default_rng([seed, hour]), np.random.default_rng(seed)
    count = round(usual * (1 + 0.5 * np.sin(2 * np.pi * hour / 24)))
    times = START + HOUR * (hour + np.sort(rng.random(count)))
    if width == 3:  # Real rows, with heavy tails.
        from benchmarks.datasets import load

        rows = load("flights")[:, [0, 1, 3]]
        points = rows[rng.integers(len(rows), size=count)] + 0.01 * rng.normal(size=(count, 3))
    else:
        places, spreads = fixed.uniform(-2, 2, (12, width)), fixed.uniform(0.5, 2, 12)
        groups = rng.choice(12, count, p=_zipf(12))
        groups[rng.random(count) < hour % 24 / 120] = hour // 24 % 12
        points = places[groups] + spreads[groups, None] * rng.standard_normal((count, width))
    late = rng.random(count) < 0.02
    times[late] = np.maximum(START, times[late] - rng.uniform(0, 6 * HOUR, late.sum()))
    return points, times


def joined(parts):
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def stream_of(count, days, width, seed=0):
    return joined(hour_of(hour, count / days / 24, width, seed) for hour in range(24 * days))


def keyed_hour(hour):
    """Of 20 million events in 30 days, from 1,000 tenants."""
    points, times = hour_of(hour, 20_000_000 / 720, 8)
    keys = np.random.default_rng(hour).choice(1000, len(times), p=_zipf(1000))
    return points + np.random.default_rng(0).normal(0, 2, (1000, 8))[keys], times, keys


def tenants(keys):
    return {"tenant": _TENANTS.take(keys)}


def heavy_tailed(count, rng):
    return rng.lognormal(sigma=2, size=(count, 16))


def with_far_groups(points, rng):
    """A copy in which 5 groups of 10 events lie far from the rest."""
    rare = points.copy()
    rows = rng.choice(len(points), 50, replace=False)
    rare[rows] += rng.normal(0, 1000, (5, points.shape[1])).repeat(10, axis=0)
    return rare


def embeddings(count=1_000_000, width=768, topics=2000, batch=10_000):
    """Unit vectors in batches: overlapping topics of unequal size, with a decaying spectrum."""
    rng = np.random.default_rng(0)
    basis, places = _topics(width, topics, rng)
    shares = rng.lognormal(size=topics)
    for _ in range(count // batch):
        yield _around(places[rng.choice(topics, batch, p=shares / shares.sum())], basis, rng)


def unequal_topics(count, width, topics=300):
    """Such vectors and their topics, the largest of which has a fifth of them."""
    rng, shares = np.random.default_rng(0), np.arange(1, topics + 1) ** -1.1
    basis, places = _topics(width, topics, rng)
    truth = rng.choice(topics, count, p=shares / shares.sum())
    return _around(places[truth], basis, rng), truth


def _topics(width, count, rng):
    spectrum = np.arange(1, width + 1) ** -0.5
    basis = (spectrum[:, None] * np.linalg.qr(rng.normal(size=(width, width)))[0]).astype("f4")
    return basis, rng.standard_normal((count, width), "f4")


def _around(places, basis, rng):
    points = (places + rng.standard_normal(places.shape, "f4")) @ basis
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def log_lines(count):
    """The kind and the text of each line of a log with 1,000 kinds."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("ghijklmnopqrstuvwxyz"), 6)) for _ in range(3000)]
    kinds = [
        "2024-03-01 10:{0:02d}:{1:02d} INFO "
        + " ".join(
            rng.permutation([*rng.choice(words, rng.integers(3, 9)), "id={2:08x}", "10.0.0.{3}"])
        )
        for _ in range(1000)
    ]
    for line, kind in enumerate(rng.choice(1000, count, p=_zipf(1000)).tolist()):
        yield kind, kinds[kind].format(line // 60 % 60, line % 60, line * 7919, line % 251)


def _zipf(count):
    shares = 1 / np.arange(1, count + 1)
    return shares / shares.sum()
