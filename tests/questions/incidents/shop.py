"""A shop's requests, with a daily rhythm, into which faults are planted."""

import numpy as np
import pandas as pd

from streamcore import Summary
from tests.support import HOUR, START

TENANTS = {"acme": 0.5, "globex": 0.3, "initech": 0.2}


def requests(hours=100, an_hour=400, seed=0):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(an_hour * (1 + 0.7 * np.sin(2 * np.pi * np.arange(hours) / 24)))
    hour = np.sort(np.repeat(np.arange(hours), counts) + rng.random(counts.sum()))
    routes = rng.integers(2, size=len(hour))
    return pd.DataFrame(
        {
            "t": (START + HOUR * hour).round(3),
            "tenant": rng.choice(list(TENANTS), len(hour), p=list(TENANTS.values())),
            "route": np.array(["/item", "/search"])[routes],
            "region": rng.choice(["eu", "us", "asia"], len(hour)),
            "ms": np.array([30, 200])[routes] * rng.lognormal(0, 0.3, len(hour)),
            "rows": rng.normal(np.array([10, 50])[routes], 3),
        }
    )


def during(frame, first, stop):
    return frame.t.between(START + first * HOUR, START + stop * HOUR, "left")


def without(frame, tenant, first, stop):
    return frame[~(during(frame, first, stop) & (frame.tenant == tenant))]


def summary_of(frame, **options):
    summary = Summary(**{"features": "ms,rows", "by": "tenant", "keep": "route,region", **options})
    summary.add(frame.sort_values("t", kind="stable"), times="t", on_error="skip")
    return summary


def hours_of(incident):
    """Those of its start and its end."""
    return tuple(
        incident[end] and (pd.Timestamp(incident[end]).timestamp() - START) / HOUR
        for end in ("since", "until")
    )


def subjects(found):
    return {(c["kind"], c["change"], *c["key"].values()) for c in found["changes"]}
