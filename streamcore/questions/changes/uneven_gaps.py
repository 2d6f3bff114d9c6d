"""Comparing two ranges of which one lacks a feature more often.

Filled values lie closer together than real ones, so a sensor that goes quiet would otherwise show
as clusters that move and vanish.
"""

from typing import NamedTuple

import numpy as np

from ..._types import Array, Mask
from ...sketch.stored import StoredEvents
from ..range.window import Selection

#: Shares of gaps that differ by less than the first bend no verdict. The second is worth saying.
_HARMLESS, _NOTABLE = 0.02, 0.15
_SURE_DEVIATIONS, _MOST_NAMED = 4, 5


class GapShift(NamedTuple):
    axis: int
    before: float
    after: float


def _gap_shifts(before: Selection, after: Selection) -> list[GapShift]:
    if not _have_gaps(before.events, after.events):
        return []
    then, now = before.events.gap_shares, after.events.gap_shares
    # No share varies more than a half does.
    deviation = np.sqrt(1 / before.effective_size + 1 / after.effective_size) / 2
    axes = np.flatnonzero(np.abs(now - then) >= max(_NOTABLE, _SURE_DEVIATIONS * deviation))
    return [GapShift(axis, float(then[axis]), float(now[axis])) for axis in axes.tolist()]


def evened(before: StoredEvents, after: StoredEvents) -> list[tuple[Array, Mask | None]]:
    """Each range's points and gaps, once it has the other's gaps too, with one value in all those."""
    if not _have_gaps(before, after):
        return [(before.points, None), (after.points, None)]
    are_uneven = np.abs(before.gap_shares - after.gap_shares) > _HARMLESS
    fuller = min(before, after, key=lambda events: events.gap_shares.sum())
    usual, rng = np.average(fuller.points, 0, fuller.weights), np.random.default_rng(0)
    both: list[tuple[Array, Mask | None]] = []
    for own, other in ((before, after), (after, before)):
        drawn = rng.choice(len(other), len(own), p=other.counts / other.counts.sum())
        gaps = _gaps(own) | (_gaps(other)[drawn] & are_uneven)
        both.append((np.where(gaps & are_uneven, usual.astype(own.points.dtype), own.points), gaps))
    return both


def _have_gaps(before: StoredEvents, after: StoredEvents) -> bool:
    return bool(len(before) and len(after)) and (before.gaps is not None or after.gaps is not None)


def _gaps(events: StoredEvents) -> Mask:
    return np.zeros(events.points.shape, bool) if events.gaps is None else events.gaps


def about_gap_shifts(features: list[str], before: Selection, after: Selection) -> list[str]:
    about = "" if before.exact and after.exact else "about "
    return [
        f"{features[shift.axis]} is missing from {about}{shift.after:.0%} of the range, "
        f"against {about}{shift.before:.0%} of the baseline"
        for shift in _gap_shifts(before, after)[:_MOST_NAMED]
    ]
