"""Whether two clusters are two groups: whether the events thin out on the way between them.

Places are measured along the line from one centre, at 0, to the other, at 1.
"""

import numpy as np

from ...._types import Floats
from ....solvers.lloyd import Partition, Problem

#: A cluster's peak is the shortest stretch that holds this share of its weight.
_PEAK = 0.75
#: The peaks of one group that was cut in two are seldom this far apart.
_LEAST_GAP = 0.3
#: A valley is at most this dense, beside the lower of its two peaks.
_DEPTH = 0.8
#: Even a single event is apart from a peak that is this many of its own widths away.
_FAR, _FEWEST_FOR_WIDTH = 12, 5
_NARROWEST_PEAK = 0.05
#: The gap is cut into this many steps, and any run of two or more may be the valley.
_STEPS = 8
_FROM, _TO = np.triu_indices(_STEPS + 1, 2)
_RIVALS = 24


def valley_evidence(problem: Problem, partition: Partition, first: int, second: int) -> float:
    """The log likelihood ratio for a valley. It is infinite if a third cluster is in the way."""
    sides = _places(problem, partition, first, second), _places(problem, partition, second, first)
    if sides[0] is None or sides[1] is None:
        return np.inf
    (near, near_weights), (far, far_weights) = sides[0], sides[1]
    if not (len(near) and len(far)):
        return 0.0
    peaks = np.array([_peak(near, near_weights), _peak(1 - far, far_weights)])
    start, gap, widths = peaks[0, 1], peaks[1, 0] - peaks[0, 1], peaks[:, 1] - peaks[:, 0]
    if gap < _LEAST_GAP:
        return 0.0
    if gap > _FAR * widths.max() and max(len(near), len(far)) >= _FEWEST_FOR_WIDTH:
        return np.inf
    places, weights = np.concatenate([near, 1 - far]), np.concatenate([near_weights, far_weights])
    between = (places > start) & (places < peaks[1, 0])
    steps = ((places[between] - start) / gap * _STEPS).astype(int) + 1
    totals, squares = (
        np.bincount(steps, weights[between] ** power, _STEPS + 1).cumsum() for power in (1, 2)
    )
    valleys = totals[_TO] - totals[_FROM], squares[_TO] - squares[_FROM]
    # A few events may lie close together by chance, so no peak counts as very narrow.
    least = widths.max() * (3 / np.sqrt([len(near), len(far)])).clip(0.25, 1)
    widths = np.maximum(widths, least).clip(_NARROWEST_PEAK)
    ratios = [
        _likelihood_ratios(
            weights[(places >= low) & (places <= high)],
            *valleys,
            _DEPTH * (_TO - _FROM) * gap / _STEPS / width,
        )
        for (low, high), width in zip(peaks, widths, strict=True)
    ]
    return float(np.minimum(*ratios).max())


def _places(
    problem: Problem, partition: Partition, own: int, other: int
) -> tuple[Floats, Floats] | None:
    """Those of a cluster's events, and their weights. None if it mostly faces a third cluster."""
    rows = np.flatnonzero(partition.labels == own)
    weights, centres = problem.weights[rows], partition.centres
    offsets = (problem.rows[rows] - centres[own]) * problem.units
    others = (centres - centres[own]) * problem.units
    line, lengths = others[other], np.square(others).sum(axis=1)
    if not (len(rows) and (length := lengths[other])):
        return weights[:0], weights[:0]
    places = offsets @ line / length
    # Cells narrow toward their border, which would look like a valley even in uniform noise. So an
    # event counts only if no third centre would take it, were it slid along the line to the border.
    rivals = np.argsort(lengths - others @ line)[:_RIVALS]
    at_border = offsets @ others[rivals].T + np.outer(0.5 - places, others[rivals] @ line)
    counted = (2 * at_border - lengths[rivals]).max(axis=1) <= 1e-6 * length
    has_nearer = np.maximum(lengths, np.square(others - line).sum(axis=1)).min() < 0.999 * length
    if has_nearer and counted.mean() < 0.7:
        return None
    # Each event drew its own centre toward it, which in many dimensions opens a gap. Undo that.
    pull = weights / np.maximum(weights.sum() - weights, weights)
    return (places + pull * partition.gaps[rows] / length)[counted], weights[counted]


def _peak(places: Floats, weights: Floats) -> Floats:
    order = np.argsort(places)
    places, weights = places[order], weights[order]
    reached = np.cumsum(weights)
    ends = np.searchsorted(reached, reached - weights + _PEAK * reached[-1])
    ends = ends[ends < len(places)]
    start = (places[ends] - places[: len(ends)]).argmin()
    return np.asarray(places[[start, ends[start]]])


def _likelihood_ratios(peak: Floats, totals: Floats, squares: Floats, odds: Floats) -> Floats:
    """For each stretch: the evidence that it holds less than `odds` times the peak's weight."""
    # One of the peak's events only marks where it ends.
    both = peak.sum() * (1 - 1 / len(peak)) + totals + 1e-300
    events = both * (peak.sum() + totals) / (np.square(peak).sum() + squares + 1e-300)
    expected = odds / (1 + odds)
    share = np.clip(totals / both, 1e-12, expected)
    each = share * np.log(share / expected) + (1 - share) * np.log((1 - share) / (1 - expected))
    return np.asarray(events * each)
