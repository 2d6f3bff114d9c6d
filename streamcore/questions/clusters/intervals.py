"""90% intervals for the true cost and weights of clusters that were fitted on a sample."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...sketch.grid import sums
from ..range.noise import Z, around, margins
from ..range.window import Selection

# The optimism below holds for a fixed partition. Boundaries adapt to the sample too, which can
# add as much again; stratification can take nearly all of it away. The interval spans both.
_MOST_OPTIMISM = 2.0
# Scaling n sampled rows to their cell's total overstates its cost by up to about this over n, as
# measured. Unlike noise, that does not shrink as a range takes in more slices.
_RATIO_BIAS = 0.03


def cost_interval(selection: Selection, labels: Integers, costs: Floats) -> tuple[float, float]:
    """`costs` is each event's distance^z to its centre."""
    weights, variance = selection.events.weights, selection.events.variance
    cost = float((weights * costs).sum())
    if selection.exact or cost == 0:
        return cost, cost
    # In shares of the whole, so that squares stay in range.
    total = weights.sum()
    shares, variance, relative = weights / total, variance / total**2, costs * (total / cost)
    cluster_shares = np.bincount(labels, shares)[labels]
    cluster_means = np.bincount(labels, shares * relative)[labels] / cluster_shares
    # Calibration fixes each region's weight: exactly over the whole stream, roughly within a range.
    residuals = relative - cluster_means * (1.0 if selection.whole else 0.5)
    margin = Z * np.sqrt((variance * residuals**2).sum())
    # A centre fitted to the sample is off by its own variance, which the sample's cost is spared
    # and the true cost pays. For a cluster of one sampled event only the others can tell the size.
    optimism = 2 * (variance * np.maximum(relative, shares / cluster_shares) / cluster_shares).sum()
    excess = _calibration_bias(selection, shares * relative)
    return cost * max(0.0, 1 - margin - excess), cost * (1 + margin + _MOST_OPTIMISM * optimism)


def _calibration_bias(selection: Selection, cost_shares: Floats) -> float:
    if (noise := selection.noise) is None:
        return 0.0
    are_drawn = (selection.events.variance > 0) & (noise.cells != 0)
    return _RATIO_BIAS * float((cost_shares * are_drawn / noise.lengths).sum())


class ClusterIntervals(NamedTuple):
    weights: Floats
    counts: Floats


def cluster_intervals(selection: Selection, labels: Integers, k: int) -> ClusterIntervals:
    events, noise = selection.events, selection.noise
    weights = total_intervals(selection, labels, k, of_counts=False)
    is_unweighted = (
        not selection.coverage.is_decayed
        and (noise is None or noise.typical[0] == noise.typical[1])
        and np.array_equal(events.weights, events.counts)
    )
    counts = weights if is_unweighted else total_intervals(selection, labels, k, of_counts=True)
    return ClusterIntervals(weights, counts)


def total_intervals(selection: Selection, labels: Integers, k: int, of_counts: bool) -> Floats:
    """(k, 2), for each cluster's weight, or its count of events."""
    events, coverage = selection.events, selection.coverage
    values, factor = (events.counts, 1.0) if of_counts else (events.weights, selection.factor)
    totals, is_fixed = sums(labels, values, k), coverage.is_complete
    is_fixed &= of_counts or not coverage.is_decayed
    if selection.has_exact_weights or (is_fixed and k == 1):
        return around(totals, np.zeros(k)) * factor
    margin = margins(selection.noise, events, of_counts, 0 * labels, labels, (1, k), is_fixed)[0]
    return around(totals, margin, totals.sum() if is_fixed else np.inf) * factor
