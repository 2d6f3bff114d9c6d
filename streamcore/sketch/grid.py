"""The calendar periods that a timeline is cut into, key by key.

A key and a time in seconds pack into one integer, a code. Codes sort by key and then by time, and a
slice is known by the code of its start.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.compile import are_kernels_in_use
from ..kernels.slices import add_up, find_firsts, number_codes

Columns = TypeVar("Columns", bound=tuple[Any, ...])

#: A width is so many seconds; or, if negative, so many months; or this.
ALL_TIME = 0
MINUTE, HOUR, DAY = 60, 3600, 86_400
#: Seconds before and after every time.
EARLIEST, LATEST = -(2**38), 2**38
_WEEK, _FIRST_MONDAY, _KEY_SHIFT = 7 * DAY, 4 * DAY, 40
_MOST_SORTED = 1_000_000


def pack(keys: Integers, seconds: Integers | int) -> Integers:
    return (keys.astype(np.int64) << _KEY_SHIFT) + (seconds - EARLIEST)


def keys_of(codes: Integers) -> Integers:
    return codes >> _KEY_SHIFT


def seconds_of(codes: Integers) -> Integers:
    return np.asarray((codes & (2**_KEY_SHIFT - 1)) + EARLIEST)


def with_keys(codes: Integers, numbers: Integers) -> Integers:
    """The same times, with each key given its number in `numbers`."""
    return pack(numbers[keys_of(codes)], seconds_of(codes))


def boundary(seconds: Integers, width: int, ahead: int = 0) -> Integers:
    """The start of each time's period, or of the period so many `ahead`. Weeks start on Monday."""
    if width == ALL_TIME:
        return np.full(len(seconds), LATEST if ahead else EARLIEST)
    if width > 0:
        origin = 0 if width % _WEEK else _FIRST_MONDAY
        return ((seconds - origin) // width + ahead) * width + origin
    days, places = numbered(seconds // DAY)  # The calendar is slow, so each day is looked up once.
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    months = (months // -width + ahead) * -width
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64).take(places)


def ladder(width: int) -> tuple[int, ...]:
    """Widths from this one up, each period of which is a union of the narrower ones.

    >>> ladder(300), ladder(-3)
    ((300, 3600, 86400, -1, -12, 0), (-3, -12, 0))
    """
    widths = [width]
    for wider in (MINUTE, HOUR, DAY):
        widths += [wider] if 0 < widths[-1] < wider and wider % widths[-1] == 0 else []
    widths += [-1] if widths[-1] == DAY else []
    widths += [-12] if -12 < widths[-1] < 0 and 12 % widths[-1] == 0 else []
    while 0 < widths[-1] < 365 * DAY:
        widths.append(8 * widths[-1])
    return tuple(dict.fromkeys([*widths, ALL_TIME]))


class Grid(NamedTuple):
    widths: tuple[int, ...]
    #: (keys, widths - 1): the second before which each key's periods are wider than each width.
    #: The keys that it lacks have not been rolled up.
    rolled: Integers

    @classmethod
    def new(cls, widths: tuple[int, ...]) -> "Grid":
        return cls(widths, np.empty((0, len(widths) - 1), np.int64))

    @classmethod
    def widest(cls, grids: Sequence["Grid"], numbers: Sequence[Integers], count: int) -> "Grid":
        """For `count` keys, which the grids' own become under these `numbers`."""
        # Those of other time zones may begin with narrower widths.
        widths = min((grid.widths for grid in grids), key=len)
        rolled = cls.new(widths).rolled_for(count)
        for grid, own in zip(grids, numbers, strict=True):
            limits = grid.rolled_for(len(own))[: len(own), len(grid.widths) - len(widths) :]
            np.maximum.at(rolled, own, limits)
        return cls(widths, rolled if any(len(g.rolled) for g in grids) else rolled[:0])

    def rolled_for(self, count: int) -> Integers:
        """A copy of `rolled`, with a row for at least this many keys."""
        more = max(0, count - len(self.rolled))
        return np.pad(self.rolled, ((0, more), (0, 0)), constant_values=EARLIEST)

    def levels(self, codes: Integers) -> Integers:
        if not (len(self.rolled) and len(codes)):
            return np.zeros(len(codes), np.int64)
        keys, seconds, levels = keys_of(codes), seconds_of(codes), np.zeros(len(codes), np.int64)
        count = int(keys.max()) + 1
        rolled = self.rolled if count <= len(self.rolled) else self.rolled_for(count)
        for level in np.flatnonzero(rolled.max(axis=0) > seconds.min()).tolist():
            levels += seconds < rolled[:, level].take(keys)
        return levels

    def starts(self, codes: Integers, ahead: int = 0) -> Integers:
        """The code of each code's slice, or of its end."""
        if not len(self.rolled):
            return pack(keys_of(codes), boundary(seconds_of(codes), self.widths[0], ahead))
        levels, seconds = self.levels(codes), seconds_of(codes)
        for level in np.flatnonzero(np.bincount(levels)).tolist():
            own = levels == level
            seconds[own] = boundary(seconds[own], self.widths[level], ahead)
        return pack(keys_of(codes), seconds)

    def spans(self, slices: Integers) -> tuple[Integers, Integers]:
        """Each slice's first and last microsecond."""
        ends = seconds_of(self.starts(slices, ahead=1))
        return seconds_of(slices) * 1_000_000, ends * 1_000_000 - 1

    def slices(self, codes: Integers) -> tuple[Integers, Integers]:
        """The slices that these codes are in, in order, and each code's place among them."""
        distinct, places = numbered(codes)
        starts = self.starts(distinct)
        order = np.argsort(starts, kind="stable")  # They mostly come in a few sorted runs.
        is_first = np.diff(starts[order], prepend=-1) != 0
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.cumsum(is_first) - 1
        return starts[order[is_first]], ranks.take(places)

    def rolled_up(self, slices: Integers, rows: Floats, floor: int, quota: float) -> "Grid":
        """Widen each key's oldest periods until `floor` rows from each would fit in `quota`."""
        count = int(keys_of(slices).max()) + 1
        grid = Grid(self.widths, self.rolled_for(count))
        for level, wider in enumerate(self.widths[1:]):
            slices, places = grid.slices(slices)
            rows = sums(places, rows, len(slices))
            keys, needs = keys_of(slices), np.minimum(rows, floor)
            excess = sums(keys, needs, count) - quota
            own = (grid.levels(slices) == level) & (excess[keys] > 0)
            parents = pack(keys[own], boundary(seconds_of(slices[own]), wider))
            parents, places = np.unique(parents, return_inverse=True)
            savings = sums(places, needs[own]) - np.minimum(sums(places, rows[own]), floor)
            owners = keys_of(parents)
            earlier = np.cumsum(savings) - savings
            needed = earlier - earlier[np.searchsorted(owners, owners)] < excess[owners]
            ends = boundary(seconds_of(parents[needed]), wider, ahead=1)
            np.maximum.at(grid.rolled[:, level], owners[needed], ends)
            grid.rolled[:count][sums(owners, savings, count) < excess, level] = LATEST
        return grid


def numbered(codes: Integers, step: int = 1) -> tuple[Integers, Integers]:
    """The distinct values of `codes // step` as they first come, and each one's place among them."""
    codes = np.ascontiguousarray(codes, np.int64)
    # Counting needs no other kernel, and with few codes is done before the first could be loaded.
    is_worth_a_kernel = are_kernels_in_use() or len(codes) > _MOST_SORTED
    return (_numbered_by_hashing if is_worth_a_kernel else _numbered_by_sorting)(codes, step)


def _numbered_by_sorting(codes: Integers, step: int) -> tuple[Integers, Integers]:
    codes = codes // step if step > 1 else codes
    is_start = np.ones(len(codes), bool)
    is_start[1:] = codes[1:] != codes[:-1]
    starts = np.flatnonzero(is_start)  # Equal codes mostly come in runs.
    distinct, runs = np.unique(codes[starts], return_inverse=True)
    firsts = np.full(len(distinct), len(runs))
    np.minimum.at(firsts, runs, np.arange(len(runs)))
    order, ranks = np.argsort(firsts), np.empty(len(distinct), np.int32)
    ranks[order] = np.arange(len(order))
    return distinct[order], np.repeat(ranks[runs], np.diff(starts, append=len(codes)))


def _numbered_by_hashing(codes: Integers, step: int) -> tuple[Integers, Integers]:
    places = np.empty(len(codes), np.int32)
    for most in (min(len(codes), 16_384 if step == 1 else 2047), len(codes)):
        table, distinct = np.zeros(2 << most.bit_length(), np.int32), np.empty(most, np.int64)
        if (count := number_codes(codes, step, table, distinct, places)) >= 0:
            break
    return distinct[:count], places


def numbered_after(known: Integers, codes: Integers) -> tuple[Integers, Integers]:
    """The known codes, which are distinct, and then the new ones; and each code's place there."""
    every, places = numbered(np.concatenate([known, codes]))
    return every, places[len(known) :]


def first_places(numbers: Integers) -> Integers:
    """Where each first comes, of the places that `numbered` gave."""
    if not are_kernels_in_use():
        return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    firsts = np.empty(len(numbers), np.int64)
    return firsts[: find_firsts(np.require(numbers, np.int32, ["C", "W"]), firsts)].copy()


def taken(columns: Columns, rows: Integers | Mask | slice) -> Columns:
    """Some rows of a named tuple of arrays."""
    return type(columns)(*(column[rows] for column in columns))


def rows_and_sums(places: Integers, values: Floats, count: int) -> tuple[Floats, Floats]:
    """As `sums` of none and of the values, but faster for many rows."""
    rows, totals = np.zeros(count), np.zeros(count)
    if len(places):
        add_up(
            places.astype(np.int32, copy=False),
            np.require(values, np.float64, ["C", "W"]),
            rows,
            totals,
        )
    return rows, totals


def sums(places: Integers, values: Array | None, count: int = 0) -> Floats:
    return np.bincount(places, values, count).astype(np.float64, copy=False)


def fair_share(wants: Floats, total: float) -> float:
    """The most that each may have, when those who want less leave the rest to the others."""
    ordered = np.sort(wants)
    given = np.cumsum(ordered) - ordered
    return float(((total - given) / np.arange(len(ordered), 0, -1)).max())
