"""Four groups of five events, far from five million others: a coreset keeps them, and a plain sample does not."""

import numpy as np

from streamcore import Summary

rng = np.random.default_rng(0)
events = rng.normal(size=(5_000_000, 8)) + 10 * np.eye(8)[rng.integers(4, size=5_000_000)]
rare = rng.choice(len(events), 20, replace=False)
events[rare] += 3000 * np.eye(8)[4 + np.arange(20) % 4]

ours = Summary()
ours.add(events)
plain = Summary()
plain.add(events[rng.choice(len(events), ours.nbytes // events[0].nbytes, replace=False)])

print("              rare groups found  k-means cost on all the events")
for name, summary in (("plain sample", plain), ("streamcore", ours)):
    result = summary.kmeans(8)
    found = (np.abs(result.centers).max(axis=1) > 1000).sum()
    cost = result.model().assign(events).distance ** 2
    print(f"{name:<14}{found} of 4{cost.sum() / 1e6:>35.0f} million")
