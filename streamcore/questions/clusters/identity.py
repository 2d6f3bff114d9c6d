"""Cluster ids that carry over from one answer to the next."""

from typing import NamedTuple, Protocol

import numpy as np

from ..._types import Array, Floats, Integers
from ...errors import UsageError
from ...spaces.base import Space
from .fit import Fit

# A cluster is an earlier one if it has gone less than this many of their two mean radii, and less
# than this share of the way to that one's nearest neighbour.
_REACH, _WAY = 3, 0.7


class Identity(NamedTuple):
    centres: Array
    ids: Integers
    #: No cluster of this line of answers has had this id, or a higher one.
    next_id: int
    radii: Floats | None = None

    @classmethod
    def by_weight(cls, fit: Fit) -> "Identity":
        return cls(fit.centres, np.arange(len(fit.centres)), len(fit.centres), fit.radii)

    def identify(self, fit: Fit) -> "Identity":
        """A cluster that is related to none of these gets an unused id."""
        rows, columns = related(fit.space, fit.centres, fit.radii, self)
        ids = np.full(len(fit.centres), -1)
        ids[rows] = self.ids[columns]
        next_id = self.next_id + len(fit.centres) - len(rows)
        ids[ids < 0] = np.arange(self.next_id, next_id)
        return Identity(fit.centres, ids, next_id, fit.radii)


class IdSource(Protocol):
    """An earlier answer's `Identity`, or the stream's `Landmarks`."""

    def identify(self, fit: Fit) -> Identity: ...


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
