"""Hartigan's method (1975), weighted: a row moves if that pays once both centres have followed it.

Lloyd's method lets a row's own pull on its centre hold it there, which matters with few rows to a centre.
"""

from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..kernels.moves import make_moves, propose_moves
from ..sketch.cells import draw
from .grouping import Grouping

# Moves are proposed for a part of the clusters at a time, so that the rest see their outcome.
_WAVES = 2
# A row that would gain less than this share of its gap soon finds its way through the neighbours.
_ASTRAY = 0.15
_TRIAL, _GAIN_SOUGHT = 512, 0.8


def move_to_neighbours(
    grouping: Grouping, neighbours: Integers, among: Integers | None = None
) -> tuple[float, Integers]:
    """One pass, in which a row may go to any neighbour of its centre.

    Returns the share of the cost that it gained; and for each row the cluster that came second, or -1 if
    none came close.
    """
    rivals, targets = np.full((2, len(grouping.rows)), -1, np.int32)
    rest, gain = (*grouping.members(among), neighbours, rivals, targets, grouping.gaps), 0.0
    before = grouping.labels.copy()
    for wave in range(_WAVES):
        clusters = np.arange(wave, len(grouping), _WAVES)
        grouping.for_each(clusters, lambda own: propose_moves(*grouping.for_kernels, own, *rest))
        gain += _move(grouping, np.flatnonzero(targets >= 0), targets)
        targets[:] = -1
    return gain / (grouping.cost or 1), np.where(grouping.labels == before, rivals, before)


class Strays(NamedTuple):
    """The rows whose best centre is not near their own, as where all topics lie about equally far apart."""

    #: The share of the cost that they waste, and the gap from which rows have most of that.
    gain: float
    gap: float


def try_for_strays(grouping: Grouping, rng: np.random.Generator) -> Strays:
    """By setting a few rows against all the centres."""
    trial = draw(grouping.weights, grouping.gaps, _TRIAL, rng)
    if not len(trial := trial[np.argsort(-grouping.gaps[trial], kind="stable")]):
        return Strays(0.0, np.inf)
    least, own = grouping.nearest(trial)[1], grouping.gaps_of(trial)
    gains = 1 - np.divide(least, own, np.ones(len(trial)), where=own > 0)
    gains = np.cumsum(gains * (gains > _ASTRAY))
    return Strays(
        gains[-1] / _TRIAL, grouping.gaps[trial[np.argmax(gains >= _GAIN_SOUGHT * gains[-1])]]
    )


def move_anywhere(grouping: Grouping, rows: Integers) -> None:
    """These rows may go to any centre."""
    if len(rows):
        targets = grouping.labels.copy()
        targets[rows] = grouping.nearest(rows)[0]
        _move(grouping, np.flatnonzero(targets != grouping.labels), targets)


def _move(grouping: Grouping, movers: Integers, targets: Integers) -> float:
    return make_moves(
        *grouping.for_kernels, grouping.is_spherical, movers, targets, grouping.labels
    )
