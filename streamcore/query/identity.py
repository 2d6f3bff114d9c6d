"""Cluster ids that carry over from one answer to the next."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Integers
from ..errors import UsageError
from ..spaces.base import Space


class Identity(NamedTuple):
    centres: Array
    ids: Integers
    #: No cluster of this line of answers has had this id, or a higher one.
    next_id: int


def identify(space: Space, centres: Array, previous: Identity | None) -> Identity:
    """Ids by the matching of least total distance. A cluster left over gets an unused one."""
    if previous is None:
        return Identity(centres, np.arange(len(centres)), len(centres))
    rows, columns = match(space, centres, previous.centres)
    ids = np.full(len(centres), -1)
    ids[rows] = previous.ids[columns]
    next_id = previous.next_id + len(centres) - len(rows)
    ids[ids < 0] = np.arange(previous.next_id, next_id)
    return Identity(centres, ids, next_id)


def match(space: Space, centres: Array, earlier: Array) -> tuple[Integers, Integers]:
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    if centres.shape[1:] != earlier.shape[1:]:
        raise UsageError("the earlier result is for other features")
    # Under the root, leaving the others in place beats shifting each a little to make room.
    return linear_sum_assignment(np.sqrt(space.distances(earlier, centres)))
