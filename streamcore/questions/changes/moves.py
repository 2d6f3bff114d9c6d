"""Whether the mean of a cluster's events has moved by more than chance, and by enough to matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...spaces.vectors import VectorSpace
from .parts import FEWEST_ROWS, Side

#: In mean radii.
_LEAST_MOVE = 0.5
_FEWEST = 3


def sure_move(
    space: VectorSpace,
    sides: Sequence[Side],
    rows: Sequence[Integers],
    centre: Array,
    radius: float,
    alarms: float,
) -> Array | None:
    """Where from and to, for the cluster that has these `rows` of each side; or None."""
    from scipy.special import stdtrit

    if min(map(len, rows)) < _FEWEST:
        return None
    pairs = list(zip(sides, rows, strict=True))
    are_known = np.logical_and(*(_have_values(side, own) for side, own in pairs))
    if not are_known.any():
        return None
    then, now = (_Mean.of(space, side, own, are_known) for side, own in pairs)
    if min(then.size, now.size) < _FEWEST:  # One heavy event tells nothing of its own spread.
        return None
    path = np.where(are_known, [then.point, now.point], centre)
    if space.distances(path[:1], path[1:])[0, 0] <= _LEAST_MOVE * radius or _are_equal(*path):
        return None
    # A sum of squares has its longest tail when it all lies along one axis.
    limit = stdtrit(min(then.size, now.size) - 1, alarms / 2) ** 2
    is_sure = np.square(now.row - then.row).sum() > limit * (then.variance + now.variance)
    return path if is_sure else None


class _Mean(NamedTuple):
    """Of some events: as a point, and as a row in the metric's units, with that row's variance."""

    point: Floats
    row: Floats
    variance: float
    #: As many events of equal weight would tell as much.
    size: float

    @classmethod
    def of(cls, space: VectorSpace, side: Side, rows: Integers, are_known: Mask) -> "_Mean":
        """Of the real values, along the coordinates that `are_known`."""
        points, shares = side.selection.events.points[rows], side.weights[rows, None]
        if side.gaps is not None:
            shares = shares * ~(side.gaps[rows] & are_known)
        shares, embedded = shares / shares.sum(axis=0), space.embed(points)
        embedded = embedded * space.units_for(embedded)
        if not are_known.all():
            embedded = embedded * are_known
        mean, size = (shares * embedded).sum(axis=0), 1 / np.square(shares).sum(axis=0).max()
        variance = np.square(shares * (embedded - mean)).sum()
        point = points[0] + (shares * (points - points[0])).sum(axis=0)  # Exact, if all are equal.
        return cls(point, mean, float(variance * size / max(size - 1, 1e-3)), size)


def _have_values(side: Side, rows: Integers) -> Mask:
    """Along which coordinates enough of these events have real values for a mean."""
    if side.gaps is None:
        return np.ones(side.selection.events.points.shape[1], bool)
    return np.asarray((~side.gaps[rows]).sum(axis=0) >= min(FEWEST_ROWS, max(3, len(rows) / 2)))


def _are_equal(then: Floats, now: Floats) -> bool:
    """But for rounding, which a cluster of equal events has no spread to hide."""
    return bool(np.allclose(then, now, rtol=1e-12, atol=0))
