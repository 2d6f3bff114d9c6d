"""How often each value of a slot came, how many distinct ones there were, and their quantiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers
from ...kernels.byte_lanes import padded
from ...kernels.values import (
    BUCKET_BITS,
    KINDS_OF_UNIT,
    REGISTERS,
    UNIT_SIZES,
    UNITS,
    read_numbers,
    register_values,
)
from ...logs.values import BUCKET_SHIFT
from ...sketch.grid import sums, taken
from ..range.noise import Z, wilson_ends
from .slot_values import SlotValues

#: A slot is numeric if this share of its values are numbers, in units of one kind.
_NUMERIC = 0.9
_KINDS = np.array([place for place, kind in enumerate(KINDS_OF_UNIT) for _ in kind])
_REGISTER_ERROR = 1.04 / REGISTERS**0.5


class Bounded(NamedTuple):
    values: Floats
    lows: Floats
    highs: Floats


class _Numbers(NamedTuple):
    """Each stands for so many values of a cell, from `lows` to `highs`."""

    cells: Integers
    units: Integers
    counts: Floats
    lows: Floats
    highs: Floats


@dataclass(frozen=True, eq=False)
class SlotFigures:
    slots: SlotValues

    @cached_property
    def owners(self) -> Integers:
        """Each row's cell."""
        return self.slots.values.owners

    def counts(self, rows: Integers) -> Bounded:
        """Counted values have sure bounds, and sampled ones a 90% interval."""
        slots, (cells, own, *_) = self.slots, self.slots.values
        owners = self.owners[rows]
        places, lows = cells.codes[owners], own.counts[rows]
        highs = lows + cells.floors[owners] - own.credits[rows] + slots.unknown[places]
        shares, sizes = lows / slots.lines[places], slots.sample_sizes[places]
        (least, most), are_sampled = slots.totals.intervals[places].T, np.isfinite(sizes)
        if are_sampled.any():
            low, high = _wilson(shares, sizes)
            lows = np.where(are_sampled, np.maximum(1, low * least), lows)
            highs = np.where(are_sampled, high * most, highs)
        highs = np.maximum(lows, np.minimum(highs, most))
        return Bounded(np.clip(shares * slots.totals.counts[places], lows, highs), lows, highs)

    @cached_property
    def distinct(self) -> Bounded:
        """For each cell. A sample gives NaN, and only bounds."""
        slots, (cells, rows, registers, _) = self.slots, self.slots.values
        registers, sizes = registers.copy(), cells.sizes.astype(float)
        values, lows, highs = sizes.copy(), sizes.copy(), sizes + cells.floors
        if len(registers):
            register_values(padded(rows.text), rows.offsets, cells.sketches[self.owners], registers)
            own = cells.sketches >= 0
            found = _estimates(registers)[cells.sketches[own]]
            for column, sign in ((values, 0), (lows, -1), (highs, 1)):
                estimate = found * (1 + sign * Z * _REGISTER_ERROR)
                column[own] = np.clip(estimate, sizes[own], cells.totals[own])
        are_sampled, most = (
            np.isfinite(slots.sample_sizes[cells.codes]),
            slots.totals.intervals[:, 1],
        )
        highs = np.where(are_sampled, most[cells.codes], highs + slots.unknown[cells.codes])
        return Bounded(np.where(are_sampled, np.nan, values), lows, np.maximum(lows, highs))

    @cached_property
    def units(self) -> Integers:
        """For each cell, the commonest one's place in `UNITS`; or -1 if it is not numeric."""
        numbers, totals = self._all_numbers, self.slots.values.cells.totals
        present, places = np.unique(numbers.cells, return_inverse=True)
        shape = len(present), len(UNITS)
        counts = sums(places * shape[1] + numbers.units, numbers.counts, shape[0] * shape[1])
        counts = counts.reshape(shape)
        commonest, units = counts.argmax(axis=1), np.full(len(totals), -1)
        alike = (counts * (_KINDS[commonest, None] == _KINDS)).sum(axis=1)
        units[present] = np.where(alike >= _NUMERIC * totals[present], commonest, -1)
        return units

    def quantiles(self, level: float, deviations: float = Z, by_chance: bool = False) -> Bounded:
        """For each numeric cell, in its unit. An end that cannot be bounded is infinite.

        `by_chance` takes even counted lines for a sample of those that might have come.
        """
        slots, places = self.slots, self.slots.values.cells.codes
        totals = sums(self._numbers.cells, self._numbers.counts, len(places))
        sizes = np.minimum(slots.sample_sizes[places], totals if by_chance else np.inf)
        unknown = np.where(np.isfinite(slots.sample_sizes), 0, slots.unknown)[places]
        low, high = _wilson(np.full(len(places), level), sizes, deviations)
        ranks = level * totals, low * (totals + unknown) - unknown, high * (totals + unknown)
        # Beyond the last of a few sampled values there may be any.
        ranks[2][(1 - level) * sizes < deviations] = np.inf
        found = []
        for (values, reached), rank in zip(self._in_order, ranks, strict=True):
            before = np.cumsum(totals) - totals
            at = np.searchsorted(reached, before + np.clip(rank, 1e-3, totals) - 1e-4)
            own = np.append(values, np.nan)[at]
            found.append(np.where(rank <= 0, -np.inf, np.where(rank > totals + 1e-4, np.inf, own)))
        return Bounded(*found)

    @cached_property
    def _all_numbers(self) -> _Numbers:
        _, rows, _, buckets = self.slots.values
        values, units = np.empty(len(rows.counts)), np.empty(len(rows.counts), np.int64)
        read_numbers(padded(rows.text), rows.offsets, values, units)
        held = taken(_Numbers(self.owners, units, rows.counts, values, values), units >= 0)
        bucket_units, bits = np.divmod(buckets.codes % 2**BUCKET_SHIFT, 2**BUCKET_BITS)
        ends = [((bits + n) << 32 - BUCKET_BITS).astype(np.uint32).view(np.float32) for n in (0, 1)]
        # A value just under a bucket may have been rounded into it.
        lows, highs = np.minimum(*ends).astype(float), np.maximum(*ends).astype(float)
        dropped = buckets.cells, bucket_units, buckets.counts, lows - 1e-7 * abs(lows), highs
        return _Numbers._make(map(np.concatenate, zip(held, dropped, strict=True)))

    @cached_property
    def _numbers(self) -> _Numbers:
        """Those of the numeric cells, each in its cell's unit."""
        numbers = self._all_numbers
        units = self.units[numbers.cells]
        are_alike = (units >= 0) & (_KINDS[units] == _KINDS[numbers.units])
        numbers, factors = (
            taken(numbers, are_alike),
            (UNIT_SIZES[numbers.units] / UNIT_SIZES[units])[are_alike],
        )
        return numbers._replace(lows=numbers.lows * factors, highs=numbers.highs * factors)

    @cached_property
    def _in_order(self) -> list[tuple[Floats, Floats]]:
        """The middles, the lows and the highs, by cell and size; each with the counts so far."""
        numbers, found = self._numbers, []
        for values in ((numbers.lows + numbers.highs) / 2, numbers.lows, numbers.highs):
            order = np.lexsort((values, numbers.cells))
            found.append((values[order], np.cumsum(numbers.counts[order])))
        return found


def _wilson(shares: Floats, sizes: Floats, deviations: float = Z) -> tuple[Floats, Floats]:
    return wilson_ends(shares, deviations**2 / np.maximum(sizes, 1e-9))


def _estimates(registers: Array) -> Floats:
    """HyperLogLog's (Flajolet and others 2007), which counts the empty registers while there are many."""
    powers = (0.5 ** np.arange(256, dtype=np.float32))[registers].sum(axis=1, dtype=float)
    raw = 0.7213 / (1 + 1.079 / REGISTERS) * REGISTERS**2 / powers
    empty = (registers == 0).sum(axis=1)
    few = REGISTERS * np.log(REGISTERS / np.maximum(empty, 1))
    return np.asarray(np.where((raw <= 2.5 * REGISTERS) & (empty > 0), few, raw))
