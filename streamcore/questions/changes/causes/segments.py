"""The search for the segment of up to three field values that has the most evidence."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Integers
from .fields import Fields, Segment

_MOST_VALUES = 3
#: At each depth, so many of the best segments are extended, within so many cells of the table.
_BEAM, _MOST_CELLS = 48, 600_000
#: Beyond paying for the wider search, one more value must add so many nats, and this share.
_LEAST_GAIN, _LEAST_SHARE = 1.0, 0.03


class Best(NamedTuple):
    segment: Segment
    #: A log likelihood ratio.
    evidence: float
    #: The log of the number of segments that share its part of the false alarms.
    cost: float


def best_segment(
    fields: Fields, rows: Integers, terms: Floats, evidence: Callable[[Floats], Floats]
) -> Best | None:
    """`terms` has a column for each of these rows. `evidence` is given their sums over segments."""
    if not (fields.each and len(rows)):
        return None
    numbers, width = fields.numbers[:, rows], len(fields.owners)
    value_costs = np.log(fields.sizes)[fields.owners]
    parents: list[tuple[Segment, Integers]] = [((), np.arange(len(rows)))]
    best, best_merit = None, -np.inf
    for depth in range(1, min(_MOST_VALUES, len(fields.each)) + 1):
        children, sizes, sums = _extended(parents, numbers, terms, width)
        if not len(children):
            break
        owners, values = np.divmod(children, width)
        costs = np.array([value_costs[list(segment)].sum() for segment, _ in parents])[owners]
        costs += value_costs[values] + math.log(_MOST_VALUES * math.comb(len(fields.each), depth))
        found = evidence(sums)
        merits = found * (1 - _LEAST_SHARE) ** depth - costs - _LEAST_GAIN * depth
        beam, room = dict[Segment, Integers](), _MOST_CELLS // len(fields.each)
        for place in np.argsort(-merits, kind="stable")[: 2 * _BEAM].tolist():
            (parent, members), value = parents[owners[place]], int(values[place])
            segment = tuple(sorted((*parent, value)))
            if merits[place] > best_merit and found[place] > 0:
                best, best_merit = Best(segment, found[place], costs[place]), merits[place]
            if depth == _MOST_VALUES or len(beam) == _BEAM or room < 0:
                break
            if segment not in beam:
                beam[segment] = members[numbers[fields.owners[value], members] == value]
                room -= sizes[place]
        parents = list(beam.items())
    return best


def _extended(
    parents: list[tuple[Segment, Integers]], numbers: Integers, terms: Floats, width: int
) -> tuple[Integers, Integers, Floats]:
    """Each parent with each value that narrows it, as parent x width + value; its rows; and its sums."""
    lengths = np.array([len(members) for _, members in parents])
    members = np.concatenate([members for _, members in parents])
    cells = (numbers[:, members] + np.repeat(np.arange(len(parents)) * width, lengths)).ravel()
    sizes = np.bincount(cells)
    children = np.flatnonzero(sizes)
    children = children[sizes[children] < lengths[children // width]]
    sums = [np.bincount(cells, np.tile(term[members], len(numbers)))[children] for term in terms]
    return children, sizes[children], np.array(sums)
