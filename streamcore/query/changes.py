"""What changed between the clusters of two ranges.

Comparing centres alone would report noise: with one k for both ranges, a new group makes the solver
join two old ones. So each cluster's own region is looked up in the other range's events.
"""

from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Integers
from .fit import Fit
from .identity import match

_ABSENT = 0.1
_GROWTH = 1.25
_SIGMAS = 3.5


class _Regions(NamedTuple):
    """One fit's clusters, as seen by some range's events."""

    #: Weight per unit of the range's length.
    rate: Floats
    rate_variance: Floats
    mean_distance: Floats


def find_changes(
    before: Fit, before_ids: Integers, after: Fit, after_ids: Integers
) -> list[dict[str, Any]]:
    """Each change names a cluster of `after`, or of `before` if it vanished."""
    space = after.space
    spans = [float(np.ptp(fit.selection.events.clock)) for fit in (before, after)]
    if not all(spans) or any(fit.selection.events.times is None for fit in (before, after)):
        # With no length of time to compare by, clusters are compared by their shares.
        spans = [float(fit.selection.events.weights.sum()) for fit in (before, after)]
    rows, columns = match(space, after.centres, before.centres)
    partners = dict(zip(rows.tolist(), columns.tolist(), strict=True))
    shifts = space.distances(before.centres, after.centres)
    now, then = (
        _regions(after, fit, span) for fit, span in ((after, spans[1]), (before, spans[0]))
    )
    was, left = (
        _regions(before, fit, span) for fit, span in ((before, spans[0]), (after, spans[1]))
    )
    vanished = set(np.flatnonzero(left.rate < _ABSENT * was.rate).tolist())
    radii, earlier_radii, changes = after.radii, before.radii, []

    def report(change: str, cluster: int, rate_before: float, **extra: float) -> None:
        weights = {"before": rate_before * spans[0], "after": now.rate[cluster] * spans[1]}
        numbers = {name: float(value) for name, value in (weights | extra).items()}
        changes.append({"change": change, "id": int(after_ids[cluster]), **numbers})

    for cluster in range(len(after.centres)):
        partner = partners.get(cluster)
        shift = np.inf if partner is None else shifts[cluster, partner]
        absent = then.rate[cluster] < _ABSENT * now.rate[cluster]
        radius = radii[cluster]
        # The earlier events must bear the move out, or it is only the solver drawing other borders.
        farther = then.mean_distance[cluster] > 1.08 * now.mean_distance[cluster]
        if (
            partner is not None
            and 0.5 * radius < shift < 3 * (radius + earlier_radii[partner])
            and (partner in vanished if absent else farther)
        ):
            vanished.discard(partner)
            report("moved", cluster, float(was.rate[partner]), distance=shift)
            continue
        gap = now.rate[cluster] - then.rate[cluster]
        clear = gap**2 > _SIGMAS**2 * (now.rate_variance[cluster] + then.rate_variance[cluster])
        if absent:
            report("appeared", cluster, then.rate[cluster])
        elif clear and not 1 / _GROWTH < now.rate[cluster] / then.rate[cluster] < _GROWTH:
            report("grew" if gap > 0 else "shrank", cluster, then.rate[cluster])
    for cluster in sorted(vanished):
        weights = {
            "before": float(was.rate[cluster] * spans[0]),
            "after": float(left.rate[cluster] * spans[1]),
        }
        changes.append({"change": "vanished", "id": int(before_ids[cluster]), **weights})
    return changes


def _regions(fit: Fit, other: Fit, span: float) -> _Regions:
    """`other`'s events that are nearest to each of `fit`'s centres, and within its usual reach."""
    events, k = other.selection.events, len(fit.centres)
    labels, distances = fit.space.nearest(events.points, fit.centres)
    weights = events.weights * (distances <= 2.5 * fit.radii[labels] + 1e-12) / span
    rate = np.bincount(labels, weights, k).astype(float)
    reached = np.bincount(labels, weights * distances, k)
    return _Regions(
        rate, np.bincount(labels, weights**2, k).astype(float), reached / np.maximum(rate, 1e-300)
    )
