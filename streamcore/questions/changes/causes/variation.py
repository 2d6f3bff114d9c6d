"""How far segments move from one window to the next, beyond what chance and sampling give."""

import math
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Integers, Mask
from ....sketch.grid import sums

#: No real figure is steadier than this, in log units or in standard deviations of one event.
_LEAST = 0.08
#: A change in all events falls on segments unevenly, by about this share of itself.
_UNEVEN = 0.3
#: With one baseline, so many other segments can show how far segments move.
_FEWEST_PEERS = 5
#: A baseline had a fault of its own if it fits the others so many times worse than is typical.
_ODD = 1.5
#: The median of the square of a normal variable.
_MEDIAN_SQUARE = 0.455
#: Real variation has heavier tails than a normal variable: those of Student's t, with so many degrees.
_FEWEST_DEGREES, _MOST_DEGREES = 8, 30


def by_window(windows: Integers, cells: Integers, values: Floats, count: int) -> Floats:
    """Sums, with a row for each of `count` windows and a column for each cell."""
    width = int(cells.max()) + 1
    return sums(windows * width + cells, values, count * width).reshape(count, width)


class Departure(NamedTuple):
    """A segment's change, and how far it might have moved anyway."""

    size: float
    variance: float
    #: The part of that which was estimated, and from how many degrees of freedom.
    estimated: float
    degrees: float

    def deviations(self, by_chance: float) -> float:
        """Of a change that is so many standard deviations by chance and sampling alone."""
        if self.size <= 0:
            return 0.0
        variance = self.variance + (self.size / by_chance) ** 2
        degrees = self.degrees * variance / max(self.estimated, 1e-6 * variance)
        return math.sqrt(degrees * math.log1p(self.size**2 / variance / degrees))


def departure_of(
    change: float, shared: float, figures: Floats, precisions: Floats, own: int
) -> Departure:
    """Of the segment `own`. `shared` is the change in the other events.

    The arrays are as `by_window` gives them. A precision is one over a figure's variance by chance.
    """
    baselines = len(figures) - 1
    if baselines > 1:
        variance, degrees = _between_baselines(figures[1:], precisions[1:], own)
    else:
        variance, degrees = _among_peers(*(np.delete(a, own, 1) for a in (figures, precisions)))
    estimated = variance * (1 + 1 / baselines)
    return Departure(
        abs(change) - max(0.0, math.copysign(1, change) * shared),
        estimated + _LEAST**2 + (_UNEVEN * shared) ** 2,
        estimated,
        min(_MOST_DEGREES, _FEWEST_DEGREES + degrees),
    )


def rate_figures(found: Floats, squares: Floats, exposures: Floats) -> tuple[Floats, Floats]:
    """For sums of weights and of their squares: each as a log of its usual rate, and its precision."""
    usual = found[1:].sum(axis=0) / np.maximum(exposures[1:].sum(axis=0), 1e-300)
    # A window that has no such row is taken to have been sampled like the others.
    typical = (squares.sum(axis=1) + 1e-6 * squares.sum()) / (
        found.sum(axis=1) + 1e-6 * found.sum()
    )
    dispersions = (squares + typical[:, None] ** 2) / (found + typical[:, None])
    expected = usual * exposures / dispersions
    return np.log((found / dispersions + 0.5) / (expected + 0.5)), expected


def _between_baselines(figures: Floats, precisions: Floats, own: int) -> tuple[float, int]:
    """That of all the segments, or its own if that is clearly more."""
    telling = precisions.sum(axis=0) >= 2 * len(figures)
    cells = np.ix_(_are_alike(figures[:, telling], precisions[:, telling]), telling)
    common, degrees = _excess(figures[cells], precisions[cells], doubt=1)
    return max(common, _excess(figures[:, [own]], precisions[:, [own]], doubt=2.5)[0]), degrees


def _are_alike(figures: Floats, precisions: Floats) -> Mask:
    """All the baselines but the few that had a fault of their own, which must not hide a later one."""
    if not figures.size:
        return np.ones(len(figures), bool)
    misfits = (precisions * (figures - np.median(figures, axis=0)) ** 2).mean(axis=1)
    by_chance = 1 + 4 * math.sqrt(2 / figures.shape[1])
    typical = max(1.0, float(np.quantile(misfits, 0.5, method="higher")))
    return np.asarray(misfits <= _ODD * by_chance * typical)


def _excess(figures: Floats, precisions: Floats, doubt: float) -> tuple[float, int]:
    """By DerSimonian and Laird's method, less so many standard deviations of chance; and its degrees."""
    totals = np.maximum(precisions.sum(axis=0), 1e-300)
    means = (precisions * figures).sum(axis=0) / totals
    degrees = int(np.maximum(0, np.count_nonzero(precisions, axis=0) - 1).sum())
    if not degrees:
        return 0.0, 0
    scale = np.maximum(totals - np.square(precisions).sum(axis=0) / totals, 1e-9).sum()
    beyond = (precisions * (figures - means) ** 2).sum() - degrees - doubt * math.sqrt(2 * degrees)
    return max(0.0, float(beyond / scale)), degrees


def _among_peers(figures: Floats, precisions: Floats) -> tuple[float, int]:
    """From a low bound on the median of the others' changes, which a few more faults do not move."""
    telling = precisions.min(axis=0) >= 5
    if (count := int(telling.sum())) < _FEWEST_PEERS:
        return 0.0, 0
    changes = figures[0, telling] - figures[1, telling]
    squares = (changes - np.median(changes)) ** 2 / _MEDIAN_SQUARE
    excess = squares - (1 / precisions[:, telling]).sum(axis=0)
    return max(0.0, float(np.quantile(excess, 0.5 - 0.75 / math.sqrt(count))) / 2), count
