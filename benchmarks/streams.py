"""Long streams with times, made a little at a time so that making them takes little memory."""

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


def _zipf(count):
    shares = 1 / np.arange(1, count + 1)
    return shares / shares.sum()
