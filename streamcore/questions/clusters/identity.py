"""Cluster ids that carry over from one answer to the next."""

from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers
from ...errors import UsageError
from ...spaces.base import Space

# A cluster is an earlier one if it has gone less than this many of their two mean radii, and less
# than this share of the way to that one's nearest neighbour.
_REACH, _WAY = 3, 0.7


class Identity(NamedTuple):
    centres: Array
    ids: Integers
    #: No cluster of this line of answers has had this id, or a higher one.
    next_id: int
    radii: Floats | None = None


def identify(space: Space, centres: Array, radii: Floats, previous: Identity | None) -> Identity:
    """A cluster that is related to no earlier one gets an unused id."""
    if previous is None:
        return Identity(centres, np.arange(len(centres)), len(centres), radii)
    rows, columns = related(space, centres, radii, previous)
    ids = np.full(len(centres), -1)
    ids[rows] = previous.ids[columns]
    next_id = previous.next_id + len(centres) - len(rows)
    ids[ids < 0] = np.arange(previous.next_id, next_id)
    return Identity(centres, ids, next_id, radii)


def related(
    space: Space, centres: Array, radii: Floats, earlier: Identity
) -> tuple[Integers, Integers]:
    """Pairs of a cluster and an earlier one, by the matching of least total distance."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    if centres.shape[1:] != earlier.centres.shape[1:]:
        raise UsageError("the earlier result is for other features")
    distances = space.distances(earlier.centres, centres)
    gaps = space.within(earlier.centres)
    np.fill_diagonal(gaps, np.inf)
    spread = radii[:, None] + (radii[:, None] if earlier.radii is None else earlier.radii)
    # Clusters of equal points have no spread to go by.
    reach = np.where((spread > 0) & (space.novelty == np.inf), _REACH * spread, space.novelty)
    are_near = distances <= np.minimum(reach, _WAY * gaps.min(axis=0))
    # Under the root, leaving the others in place beats shifting each a little to make room.
    costs = np.sqrt(distances)
    rows, columns = linear_sum_assignment(np.where(are_near, costs, 2 * costs.max(initial=0)))
    return rows[are_near[rows, columns]], columns[are_near[rows, columns]]
