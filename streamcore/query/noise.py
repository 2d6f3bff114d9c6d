"""The sampling error of any sum over stored events, as a 90% interval.

It is estimated from successive differences within each cell. docs/design.md gives the reason.
"""

from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers, Mask
from ..coreset.grid import sums
from ..coreset.stored import StoredEvents

Z = 1.645
# A cut in time falls within one draw, which errs by less than a difference suggests.
_CUT = 0.5
# A cell whose rows all agree may still hide a few events that do not: this share of one row's variance.
_HIDDEN = 0.1
# With none seen, 90% of the time a Poisson mean is below this.
_UNSEEN = 2.3


class Noise(NamedTuple):
    """How a selection's rows neighbour each other in their cells."""

    #: The row before each, or -1.
    previous: Integers
    #: n / (n - 1), for a cell of n rows.
    boost: Floats
    #: Each row's neighbours that a filter left out, and those that the range did.
    filtered: Integers
    cut: Integers

    @classmethod
    def of(cls, events: StoredEvents, in_range: Mask, passes: Mask) -> "Noise":
        """For the rows that are in the range and pass the filter."""
        count, chosen = len(events), in_range & passes
        cells, drawn = events.tags, np.flatnonzero(events.variance > 0)
        drawn = drawn[np.argsort(cells[drawn], kind="stable")]
        is_linked = cells[drawn[1:]] == cells[drawn[:-1]]
        chains = np.append(0, np.cumsum(~is_linked))[: len(drawn)]
        lengths, boost = np.bincount(chains)[chains], np.ones(count, np.float32)
        boost[drawn] = lengths / np.maximum(1, lengths - 1)
        firsts, seconds = drawn[:-1][is_linked], drawn[1:][is_linked]
        filtered, cut = np.zeros((2, count), np.int8)
        filtered[drawn[lengths == 1]] = 1  # A cell of one row says nothing of the others in it.
        for own, other in ((firsts, seconds), (seconds, firsts)):
            filtered[own] += in_range[other] & ~passes[other]
            cut[own] += ~in_range[other]
        places, previous = np.where(chosen, np.cumsum(chosen) - 1, -1), np.full(count, -1, np.int32)
        previous[seconds] = places[firsts]
        return cls(previous[chosen], boost[chosen], filtered[chosen], cut[chosen])


def margins(
    noise: Noise | None,
    weights: Floats,
    variance: Floats,
    groups: Integers,
    labels: Integers,
    shape: tuple[int, int],
    are_fixed: Mask | bool,
) -> Floats:
    """Half the width of the interval for the weight of each label in each group.

    Where a group's total is fixed, because it is known or is divided by, only its shares can err.
    """
    if noise is None:
        return np.zeros(shape)

    def by_domain(rows: Integers | slice, values: Floats | None) -> Floats:
        return sums(domains[rows], values, shape[0] * shape[1]).reshape(shape)

    every, domains = slice(None), groups.astype(np.int64) * shape[1] + labels
    halves = variance * noise.boost / 2
    seconds = np.flatnonzero(noise.previous >= 0)
    seconds = seconds[domains[seconds] != domains[noise.previous[seconds]]]
    firsts = noise.previous[seconds]
    masses, are_apart = (halves[firsts] + halves[seconds]) / 2, groups[firsts] != groups[seconds]
    within, cut = by_domain(every, halves * noise.filtered), by_domain(every, halves * noise.cut)
    for rows in (firsts, seconds):
        within += by_domain(rows, masses * ~are_apart)
        cut += by_domain(rows, masses * are_apart)
    found, rows_found = by_domain(every, weights), by_domain(every, None)
    shares = found / np.maximum(found.sum(axis=1, keepdims=True), 1e-300)
    shares = shares * np.reshape(are_fixed, (-1, 1))
    across = cut * (1 - shares) ** 2 + (cut.sum(axis=1, keepdims=True) - cut) * shares**2
    own = by_domain(every, variance)
    usual = own.sum(axis=1, keepdims=True) / np.maximum(1, rows_found.sum(axis=1, keepdims=True))
    hidden = _HIDDEN * np.where(own > 0, own / np.maximum(1, rows_found), usual)
    seen = Z * np.sqrt(within + _CUT * across + hidden)
    return np.asarray(np.where(rows_found > 0, seen, _UNSEEN * np.sqrt(usual)))


def around(estimates: Floats, margin: Floats, most: Floats | float = np.inf) -> Floats:
    """Intervals, along a new last axis."""
    high = np.maximum(estimates, np.minimum(estimates + margin, most))
    intervals: Floats = np.stack([np.maximum(0, estimates - margin), high], axis=-1)
    return intervals
