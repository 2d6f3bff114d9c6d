"""Exact totals by key and period, in sorted runs that are cheap to add to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers, Mask
from .grid import Grid, fair_share, keys_of, sums, taken, with_keys

TOTAL_BYTES = 24
#: Pressure is relieved to this share of the memory, so that it is seldom.
RELIEVED = 0.7


class Totals(NamedTuple):
    """The exact count and weight of some slices."""

    codes: Integers
    counts: Floats
    weights: Floats

    @classmethod
    def none(cls) -> "Totals":
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence["Totals"], grid: Grid) -> "Totals":
        """In order, and with each of the grid's slices once."""
        codes, counts, weights = map(np.concatenate, zip(cls.none(), *parts, strict=True))
        slices, places = grid.slices(codes)
        return cls(slices, sums(places, counts), sums(places, weights))

    def where(self, mask: Mask) -> "Totals":
        return self if mask.all() else taken(self, mask)

    def renumbered(self, numbers: Integers) -> "Totals":
        return self._replace(codes=with_keys(self.codes, numbers))


#: They may share slices. `with_run` leaves each less than half as long as the one before.
Runs = tuple[Totals, ...]


def bytes_of(runs: Runs) -> int:
    return TOTAL_BYTES * sum(len(run.codes) for run in runs)


def with_run(runs: Runs, added: Totals, grid: Grid) -> Runs:
    kept, joining = list(runs), [added]
    while kept and len(kept[-1].codes) <= 2 * sum(len(run.codes) for run in joining):
        joining.insert(0, kept.pop())
    return *kept, Totals.joined(joining, grid)


def unexpired(runs: Runs, grid: Grid, horizon: int) -> Runs:
    live = (run.where(grid.spans(run.codes)[1] > horizon) for run in runs)
    return tuple(run for run in live if len(run.codes))


def within(runs: Runs, grid: Grid, nbytes: int) -> tuple[Runs, Grid]:
    """Roll the totals up, each key's oldest first, until they are well within these bytes."""
    if bytes_of(runs) <= nbytes:
        return runs, grid
    totals = Totals.joined(runs, grid)
    if len(totals.codes) > (room := RELIEVED * nbytes / TOTAL_BYTES):
        share = max(1.0, fair_share(sums(keys_of(totals.codes), None), room))
        grid = grid.rolled_up(totals.codes, np.ones(len(totals.codes)), 1, share)
    return (Totals.joined([totals], grid),), grid
