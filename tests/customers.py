"""A customer table as firms export one, with segments that are known."""

import numpy as np
import pandas as pd


def customers(count=3000, seed=0, groups=4, gaps="rows"):
    """And each row's segment. 30% of the `rows` have a gap, or 30% of one `column`, or of all `cells`."""
    rng = np.random.default_rng(seed)
    segments = rng.choice(groups, count, p=rng.dirichlet(np.full(groups, 12)))

    def measured():
        """In deviations: the segments come in a new order on each measure, and some tie."""
        levels = rng.permutation(groups) * rng.uniform(3, 6) + rng.normal(size=groups)
        return levels[segments] + rng.normal(size=count)

    measures = {
        "age": (25 + 2 * measured()).round(),
        "spend": np.exp(4 + 0.25 * measured()).round(2),
        "income": np.exp(10 + 0.15 * measured()).round(-1),
        "visits": (12 + 3 * measured()).round(),
        "rating": (2 + 0.1 * measured()).round(2),
    }
    missing = np.zeros((count, len(measures)), bool)
    if gaps == "cells":
        missing = rng.random(missing.shape) < 0.3
    elif gaps is not None:
        places = rng.integers(len(measures), size=count if gaps == "rows" else 1)
        missing[np.arange(count), places] = rng.random(count) < 0.3
    frame = pd.DataFrame(measures).mask(missing)
    frame["spend"] = frame.spend.map("${:,.2f}".format, na_action="ignore")
    plans = np.array(["free", "plus", "pro"])
    others = {
        "customer_id": rng.permutation(count) + 100_000,
        "name": [f"customer {number}" for number in range(count)],
        "zip": rng.integers(10_000, 99_999, count),
        "signup_year": rng.integers(2012, 2025, count),
        "plan": plans[np.where(rng.random(count) < 0.8, segments, rng.integers(3, size=count)) % 3],
        "region": rng.choice(["north", "south", "east", "west"], count),
    }
    return pd.concat([pd.DataFrame(others), frame], axis=1), segments
