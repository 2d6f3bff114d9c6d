"""90% intervals for the true cost, weights and means of clusters that were fitted on a sample."""

import math
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...sketch.grid import sums
from ..range.noise import GroupNoise, Z, around, margins
from ..range.window import Selection

# The optimism below holds for a fixed partition. Boundaries adapt to the sample too, which can
# add as much again; stratification can take nearly all of it away. The interval spans both.
_MOST_OPTIMISM = 2.0
# Scaling n sampled rows to their cell's total overstates its cost by up to about this over n, as
# measured. Unlike noise, that does not shrink as a range takes in more slices.
_RATIO_BIAS = 0.03
_ROUNDING = 1e-13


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
    by_weight = _margin(selection, labels, k, of_counts=False)
    by_count = by_weight if _is_unweighted(selection) else _margin(selection, labels, k, True)
    return ClusterIntervals(
        _intervals(selection, labels, by_weight, of_counts=False),
        _intervals(selection, labels, by_count, of_counts=True),
    )


def total_intervals(selection: Selection, labels: Integers, k: int, of_counts: bool) -> Floats:
    """(k, 2), for each cluster's weight, or its count of events."""
    return _intervals(selection, labels, _margin(selection, labels, k, of_counts), of_counts)


def mean_and_ends(selection: Selection, members: Mask, axis: int) -> Floats | None:
    """Of these events' real values along it; or None, if they have none."""
    events = selection.events
    rows = np.flatnonzero(members if events.gaps is None else members & ~events.gaps[:, axis])
    if not len(rows):
        return None
    # From the first value, so that equal ones have just that mean, and no error.
    first = float(events.points[rows[0], axis])
    offsets, margin = events.points[rows, axis].astype(np.float64) - first, 0.0
    if selection.noise is not None:
        sizes, keys = np.array([len(rows)]), np.zeros(1, np.int64)
        noise = GroupNoise(selection.noise, events, rows, sizes, keys, is_picked=True)
        margin = noise.mean_margins(offsets)[0]
    mean = first + float(np.average(offsets, weights=events.weights[rows]))
    return np.array([mean, mean - margin, mean + margin])


def _is_unweighted(selection: Selection) -> bool:
    """Whether the weights are the counts, but for rounding."""
    events, noise = selection.events, selection.noise
    return (
        not selection.coverage.is_decayed
        and (noise is None or math.isclose(*noise.typical, rel_tol=_ROUNDING))
        and bool((np.abs(events.weights - events.counts) <= _ROUNDING * events.counts).all())
    )


def _is_total_known(selection: Selection, of_counts: bool) -> bool:
    return selection.coverage.is_complete and (of_counts or not selection.coverage.is_decayed)


def _margin(selection: Selection, labels: Integers, k: int, of_counts: bool) -> Floats:
    is_fixed = _is_total_known(selection, of_counts)
    if selection.has_exact_weights or (is_fixed and k == 1):
        return np.zeros(k)
    noise, events = selection.noise, selection.events
    margin: Floats = margins(noise, events, of_counts, 0 * labels, labels, (1, k), is_fixed)[0]
    return margin


def _intervals(selection: Selection, labels: Integers, margin: Floats, of_counts: bool) -> Floats:
    events = selection.events
    values, factor = (events.counts, 1.0) if of_counts else (events.weights, selection.factor)
    totals = sums(labels, values, len(margin))
    most = totals.sum() if _is_total_known(selection, of_counts) else np.inf
    return around(totals, margin, most) * factor
