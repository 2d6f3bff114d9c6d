"""Hartigan's method (1975), weighted: a row moves if that pays once both centres have followed it.

Lloyd's method lets a row's own pull on its centre hold it there, which matters with few rows to a centre.
"""

import numpy as np

from .._types import Integers
from ..kernels.moves import make_moves, propose_moves
from ..sketch.cells import draw
from ..spaces.levels import Levels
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


class Strays:
    """The rows whose best centre need not be near their own, as where all topics lie about equally far apart."""

    def __init__(self, grouping: Grouping, rng: np.random.Generator) -> None:
        self._grouping, rows, labels = grouping, grouping.rows, grouping.labels
        self._levels = Levels(grouping.centres, grouping.units.astype(float), grouping.threads)
        trial = draw(grouping.weights, grouping.gaps, _TRIAL, rng)
        self._trial = trial = trial[np.argsort(-grouping.gaps[trial], kind="stable")]
        least = self._levels.nearest(rows[trial], guesses=labels[trial])[1]
        own = grouping.gaps_of(trial)
        gains = 1 - np.divide(least, own, np.ones(len(trial)), where=own > 0)
        self._gains = np.cumsum(gains * (gains > _ASTRAY))
        #: The share of the cost that a trial shows them to waste.
        self.gain = float(self._gains[-1]) / _TRIAL if len(trial) else 0.0

    def move(self) -> None:
        """Set the farthest rows against all the centres: as many as have most of the gain."""
        grouping, enough = self._grouping, np.argmax(self._gains >= _GAIN_SOUGHT * self._gains[-1])
        rows = np.flatnonzero(grouping.gaps >= grouping.gaps[self._trial[enough]])
        targets = grouping.labels.copy()
        targets[rows] = self._levels.nearest(rows, grouping.rows.__getitem__, targets[rows])[0]
        _move(grouping, np.flatnonzero(targets != grouping.labels), targets)


def _move(grouping: Grouping, movers: Integers, targets: Integers) -> float:
    return make_moves(
        *grouping.for_kernels, grouping.is_spherical, movers, targets, grouping.labels
    )
