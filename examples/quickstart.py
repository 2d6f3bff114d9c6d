"""A million events in batches; then any k and any range, from the summary alone."""

import numpy as np

from streamcore import Summary

rng = np.random.default_rng(0)
places = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
summary = Summary()
for minute in range(100):
    groups = 3 if minute < 90 else 4  # A new group comes in the last ten minutes.
    batch = places[rng.integers(groups, size=10_000)] + rng.normal(size=(10_000, 2))
    summary.add(batch, times=1_700_000_000 + 60 * minute + np.linspace(0, 59, 10_000))

print(f"{summary.count:,} events in {summary.nbytes / 1e6:.1f} MB")
before = summary.kmeans("auto", until=1_700_000_000 + 60 * 90)
now = summary.kmeans("auto", previous=before, last="10m")
print(f"k was {before.k}, and is now {now.k}")
for change in now.changes(before):
    print(f"cluster {change['id']} {change['change']}")
