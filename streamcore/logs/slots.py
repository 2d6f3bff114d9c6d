"""The values in the slots of every entry, by period, in bounded memory. Nothing here changes once built.

New values wait as they came, and are folded in only at upkeep, so batches and restarts change nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..sketch.grid import (
    ALL_TIME,
    EARLIEST,
    HOUR,
    MINUTE,
    Grid,
    fair_share,
    keys_of,
    ladder,
    numbered,
    seconds_of,
    sums,
    with_keys,
)
from .values import LINES, SLOT_BITS, Values

#: How many values a slot keeps in one period: more while the slots are few.
FEWEST_VALUES, MOST_VALUES = 64, 1024
_ROW_BYTES, _WAITING_BYTES, _FEWEST_WAITING = 32, 12, 65_536
# Many more values wait than are folded, so that each is seldom moved. They take less room.
_WAITING_FACTOR, _FOLDED_SHARE = 6, 0.4
#: Under retention, a period is at most this share of it. It goes as soon as its start expires.
_WIDEST_SHARE = 1 / 8
_TRIES = 0.7, 0.3, 0.0


class Room(NamedTuple):
    nbytes: int
    #: In microseconds, where there is retention.
    retain: int | None


@dataclass(frozen=True, eq=False)
class Slots:
    #: A cell's code is that of its entry and period there.
    grid: Grid
    folded: Values = field(default_factory=Values.none)
    waiting: tuple[Values, ...] = ()

    @classmethod
    def empty(cls, timed: bool) -> "Slots":
        return cls(Grid.new((MINUTE, 10 * MINUTE, *ladder(HOUR)) if timed else (ALL_TIME,)))

    @classmethod
    def joined(cls, parts: Sequence["Slots"], numbers: Sequence[Integers], count: int) -> "Slots":
        """For so many entries, which the parts' own become under these numbers. One of -1 is dropped."""
        folded, waiting = list[Values](), list[Values]()
        for slots, own in zip(parts, numbers, strict=True):
            for values, made in ((slots.folded, folded), (Values.concat(slots.waiting), waiting)):
                kept = values.where(own[keys_of(values.cells.codes)] >= 0)
                made.append(kept.with_cells(codes=with_keys(kept.cells.codes, own)))
        # A dropped entry's number is that of one more row, which is then cut off.
        grid = Grid.widest([slots.grid for slots in parts], numbers, count + 1)
        return cls(grid._replace(rolled=grid.rolled[:count]), Values.concat(folded), tuple(waiting))

    def values(self) -> Values:
        """All of them. The cells have the codes of today's periods, but one may come several times."""
        values = Values.concat([self.folded, *self.waiting])
        return values.with_cells(codes=self.grid.starts(values.cells.codes))

    def adding(self, values: Sequence[Values]) -> "Slots":
        return replace(self, waiting=(*self.waiting, *values))

    def unexpired(self, horizon: int | None) -> "Slots":
        if horizon is None:
            return self

        def live(values: Values) -> Values:
            starts = seconds_of(self.grid.starts(values.cells.codes))
            return values.where(starts * 1_000_000 > horizon)

        return Slots(self.grid, live(self.folded), (live(Values.concat(self.waiting)),))

    def tidied(self, room: Room) -> "Slots":
        room = room._replace(nbytes=int(_FOLDED_SHARE * room.nbytes))
        # The lines count too, since each may have a cell and no value.
        waiting = sum(each.cells.totals.sum() for each in self.waiting)
        least = min(_FEWEST_WAITING, room.nbytes // _ROW_BYTES)
        text = sum(len(each.rows.text) for each in self.waiting)
        usual = min(_WAITING_FACTOR * len(self.folded.rows.lengths), room.nbytes // _WAITING_BYTES)
        is_due = waiting >= max(least, usual)
        return self._within(room) if is_due or text > room.nbytes else self

    def folded_into(self, room: Room) -> "Slots":
        """With nothing waiting, whether or not that is due."""
        is_empty = not any(len(each.cells.codes) for each in (self.folded, *self.waiting))
        return (
            self
            if is_empty
            else self._within(room._replace(nbytes=int(_FOLDED_SHARE * room.nbytes)))
        )

    def _within(self, room: Room) -> "Slots":
        """Old periods are joined first. If that is not enough, the oldest and rarest are dropped."""
        grid, values = self.grid, self.values()
        count = len(numbered((keys_of(values.cells.codes) << SLOT_BITS) + values.cells.slots)[0])
        most = int(
            np.clip(room.nbytes // (4 * _ROW_BYTES * max(1, count)), FEWEST_VALUES, MOST_VALUES)
        )
        values = values.folded(most)
        for share in _TRIES:
            if (sizes := values.cell_bytes).sum() <= room.nbytes:
                return Slots(grid, values)
            slices, places = grid.slices(values.cells.codes)
            sizes, fullest = sums(places, sizes), _ROW_BYTES * most
            needs = sums(keys_of(slices), np.minimum(sizes, fullest))
            quota = fair_share(needs, share * needs.sum() * room.nbytes / sizes.sum())
            grid = _narrow_enough(
                grid.rolled_up(slices, sizes, fullest, max(quota, 1)), room.retain
            )
            if ((codes := grid.starts(values.cells.codes)) != values.cells.codes).any():
                values = values.with_cells(codes=codes).folded(most)
        return Slots(grid, _newest(values, grid, room.nbytes))


def _narrow_enough(grid: Grid, retain: int | None) -> Grid:
    if retain is not None:
        widths = np.array(grid.widths[1:])
        grid.rolled[:, (widths <= 0) | (widths * 1_000_000 > _WIDEST_SHARE * retain)] = EARLIEST
    return grid


def _newest(values: Values, grid: Grid, nbytes: int) -> Values:
    """The periods that fit, the newest and then the busiest first."""
    if (sizes := values.cell_bytes).sum() <= nbytes:
        return values
    slices, places = grid.slices(values.cells.codes)
    lines = sums(places, values.cells.totals * (values.cells.slots == LINES))
    order = np.lexsort((-lines, -grid.spans(slices)[1]))
    fits = np.empty(len(slices), bool)
    fits[order] = np.cumsum(sums(places, sizes)[order]) <= _TRIES[0] * nbytes
    return values.where(fits[places])
