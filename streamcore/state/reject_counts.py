"""Exact counts of rejected records by cause and time. Nothing here changes once built.

The newest cells of each width stay, and older ones roll up to the next width. Which those are
follows from the records alone, so it does not matter when the rolling up is done.
"""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._types import Integers
from ..sketch.grid import DAY, EARLIEST, HOUR, MINUTE, Grid, boundary, keys_of, pack, seconds_of
from ..sketch.totals import Runs, Totals, bytes_of, unexpired, with_run
from .shape import Shape

#: After the finest width. Months and years end in centuries, so no cell is ever all of time.
WIDER = MINUTE, HOUR, DAY, -1, -12, -1200
#: Each cause has two keys. The second is for times over a day ahead of the machine's clock, which
#: roll up apart, since they would otherwise be the newest for ever.
SIDES = 2
_FEWEST_CELLS, _MOST_CELLS, _MEMORY_FOR_A_CELL = 256, 32_768, 8192
# Counting has a fixed cost, which small batches share.
_MOST_WAITING, _MOST_WAITING_TIMES = 256, 4096


class Rejected(NamedTuple):
    cause: str
    times: Integers
    #: How many records there are at each of the times.
    repeats: int = 1


class Room(NamedTuple):
    #: In seconds: a minute, or less where the summary's periods are not made of whole ones.
    finest: int
    #: How many cells of each width stay.
    cells: int

    @classmethod
    def of(cls, shape: Shape) -> "Room":
        cells = _MOST_CELLS if shape.memory is None else shape.memory // _MEMORY_FOR_A_CELL
        finest = math.gcd(max(0, shape.resolution or 0), MINUTE)
        return cls(finest, min(max(cells, _FEWEST_CELLS), _MOST_CELLS))


@dataclass(frozen=True, eq=False)
class RejectCounts:
    causes: tuple[str, ...] = ()
    totals: Runs = ()
    #: For each side, the second before which cells are at least as wide as each of `WIDER`.
    rolled: Integers = field(default_factory=lambda: np.full((SIDES, len(WIDER)), EARLIEST))
    #: The time up to which an earlier release rejected records without counting them by time.
    unknown_to: int | None = None
    #: Those not yet in the totals. Whoever reads the totals calls `settled` first.
    waiting: tuple[Rejected, ...] = ()
    waiting_times: int = 0

    @property
    def nbytes(self) -> int:
        return bytes_of(self.totals) + 8 * self.waiting_times

    def grid(self, room: Room) -> Grid:
        return Grid((room.finest, *WIDER), np.tile(self.rolled, (len(self.causes), 1)))

    def add(self, rejected: Iterable[Rejected]) -> "RejectCounts":
        added = tuple(rejected)
        size = self.waiting_times + sum(len(each.times) for each in added)
        return replace(self, waiting=self.waiting + added, waiting_times=size)

    @property
    def is_due(self) -> bool:
        return len(self.waiting) > _MOST_WAITING or self.waiting_times > _MOST_WAITING_TIMES

    def tidied(self, room: Room, horizon: int | None) -> "RejectCounts":
        counts = self._with_none_waiting(room)
        # The runs become one only as often as they grow by half, so this work stays linear.
        return counts.settled(room, horizon) if len(counts.totals) == 1 else counts

    def settled(self, room: Room, horizon: int | None) -> "RejectCounts":
        """In at most one run, rolled up, and without what has expired."""
        counts = self._with_none_waiting(room)
        if not counts.totals:
            return counts
        totals = Totals.joined(counts.totals, grid := counts.grid(room))
        if len(totals.codes) > room.cells:
            limits = [_limits(codes, room) for codes in _by_side(totals.codes)]
            counts = replace(counts, rolled=np.maximum(counts.rolled, limits))
            totals = Totals.joined([totals], grid := counts.grid(room))
        runs = (totals,) if horizon is None else unexpired((totals,), grid, horizon)
        return replace(counts, totals=runs)

    def plus(self, other: "RejectCounts", name_of: Callable[[str], str]) -> "RejectCounts":
        """`other` is settled, and its causes are counted under the names that `name_of` gives."""
        causes, numbers = self._numbering(list(map(name_of, other.causes)))
        keys = (SIDES * numbers[:, None] + np.arange(SIDES)).ravel()
        ends = (end for end in (self.unknown_to, other.unknown_to) if end is not None)
        return replace(
            self,
            causes=causes,
            totals=self.totals + tuple(run.renumbered(keys) for run in other.totals),
            rolled=np.maximum(self.rolled, other.rolled),
            unknown_to=max(ends, default=None),
        )

    def in_whole_minutes(self) -> "RejectCounts":
        """With these settled counts in minutes at least, so that later ones may have any width."""
        rolled = self.rolled.copy()
        for run in self.totals:
            for side, codes in enumerate(_by_side(run.codes)):
                ends = boundary(seconds_of(codes), MINUTE, ahead=1)
                rolled[side, 0] = ends.max(initial=rolled[side, 0])
        return replace(self, rolled=rolled)

    def _numbering(self, names: list[str]) -> tuple[tuple[str, ...], Integers]:
        """The causes with these among them, and the number there of each of these."""
        causes = tuple(dict.fromkeys([*self.causes, *names]))
        return causes, np.array([causes.index(name) for name in names], np.int64)

    def _with_none_waiting(self, room: Room) -> "RejectCounts":
        if not self.waiting:
            return self
        names, times, repeats = zip(*self.waiting, strict=True)
        (causes, numbers), sizes = self._numbering(list(names)), list(map(len, times))
        seconds = np.concatenate(times) // 1_000_000
        keys = SIDES * np.repeat(numbers, sizes) + (seconds > time.time() + DAY)
        amounts = np.repeat(np.array(repeats, np.float64), sizes)
        counts = replace(self, causes=causes, waiting=(), waiting_times=0)
        grid = counts.grid(room)
        added = Totals.joined([Totals(pack(keys, seconds), amounts, amounts)], grid)
        return replace(counts, totals=with_run(self.totals, added, grid))


def _by_side(codes: Integers) -> list[Integers]:
    return [codes[keys_of(codes) % SIDES == side] for side in range(SIDES)]


def _limits(codes: Integers, room: Room) -> Integers:
    """For each of `WIDER`, the start of its period in which the newest narrower cells run out."""
    limits = np.full(len(WIDER), EARLIEST)
    for level, wider in enumerate(WIDER):
        if len(codes) <= room.cells:
            break
        starts = boundary(seconds_of(codes), wider)
        limits[level] = np.sort(starts)[-room.cells]
        codes = np.unique(pack(keys_of(codes), starts))
    return limits
