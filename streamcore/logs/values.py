"""The values that have stood in some slots, with bounded counts. `kernels/values.py` has the method."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers, Mask
from ..kernels.byte_lanes import SPARE, padded
from ..kernels.pieces import CELL_COLUMNS, GROUP, LONGEST_VALUE, SIZE, SLOT, sort_pieces
from ..kernels.texts import add_up_lengths
from ..kernels.values import REGISTERS, fold_values
from ..sketch.grid import numbered, sums, taken
from ..spaces.strings import bytes_in

SLOT_BITS, BUCKET_SHIFT = 14, 24
#: The slot of a cell that has no values, and counts the lines themselves.
LINES = 2**SLOT_BITS - 1
_CELL_BYTES, _ROW_BYTES, _BUCKET_BYTES = 48, 17, 16


class Grouped(NamedTuple):
    """Some lines, each with its place among the codes, and how many it stands for if that is not 1."""

    codes: Integers
    groups: Integers
    counts: Floats | None = None


class Cells(NamedTuple):
    """Each is one slot of some lines, which its code stands for."""

    codes: Integers
    slots: Integers
    #: How many of the lines had a value there, and the most that any value without a row had.
    totals: Floats
    floors: Floats
    #: Its number of rows; and its row of the registers, or -1 while it has dropped no value.
    sizes: Integers
    sketches: Integers

    @classmethod
    def exact(cls, codes: Integers, slots: Integers, totals: Floats, sizes: Integers) -> "Cells":
        return cls(codes, slots, totals, np.zeros(len(codes)), sizes, np.full(len(codes), -1))


class Rows(NamedTuple):
    """Cell after cell. Until they are folded, a value may have several."""

    #: The values end to end.
    text: Array
    lengths: Array
    #: Where all are 1 and 0, these take no memory.
    counts: Floats
    credits: Floats

    @classmethod
    def plain(cls, text: Array, lengths: Array) -> "Rows":
        return cls(text, lengths, *(np.broadcast_to(value, len(lengths)) for value in (1.0, 0.0)))

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        columns = map(np.concatenate, zip(*parts, strict=True))
        are_plain = all(part.are_plain for part in parts)
        return cls.plain(next(columns), next(columns)) if are_plain else cls(*columns)

    @property
    def are_plain(self) -> bool:
        return self.counts.strides == (0,) or not len(self.counts)

    @classmethod
    def of(cls, values: pa.Array, counts: Floats, credits: Floats) -> "Rows":
        """None is empty. A long one is cut."""
        (text, offsets), rows = bytes_in(values), np.arange(len(values))
        pieces = np.column_stack([rows, 0 * rows, offsets[:-1], offsets[1:]]).astype(np.int32)
        own = Values.of(text, pieces, Grouped(np.zeros(1, np.int64), np.zeros(len(rows), np.int32)))
        return own.rows._replace(counts=counts, credits=credits)

    @property
    def offsets(self) -> Integers:
        offsets = np.zeros(len(self.lengths) + 1, np.int64)
        add_up_lengths(self.lengths, offsets[1:])
        return offsets

    @property
    def values(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.large_string(), len(self.lengths), buffers)


class Buckets(NamedTuple):
    """The numbers that were dropped. A code is a cell's place, and then a bucket."""

    codes: Integers
    counts: Floats

    @property
    def cells(self) -> Integers:
        return self.codes >> BUCKET_SHIFT

    def renumbered(self, numbers: Integers) -> "Buckets":
        """Without those whose cell's number is negative."""
        cells = numbers[self.cells]
        codes = (cells << BUCKET_SHIFT) + (self.codes & (2**BUCKET_SHIFT - 1))
        return taken(Buckets(codes, self.counts), cells >= 0)


_NO_BUCKETS = Buckets(np.empty(0, np.int64), np.empty(0))
_NO_REGISTERS = np.empty((0, REGISTERS), np.uint8)


class Values(NamedTuple):
    cells: Cells
    rows: Rows
    registers: Array = _NO_REGISTERS
    buckets: Buckets = _NO_BUCKETS

    @classmethod
    def of_lines(cls, codes: Integers, totals: Floats) -> "Values":
        """Only how many lines each code stands for."""
        cells = Cells.exact(codes, np.full(len(codes), LINES), totals, np.zeros_like(codes))
        none = np.empty(0, np.uint8)
        return cls(cells, Rows(none, none, np.empty(0), np.empty(0)))

    @classmethod
    def none(cls) -> "Values":
        return cls.of_lines(np.empty(0, np.int64), np.empty(0))

    @classmethod
    def of(cls, text: Array, pieces: Array, grouped: Grouped) -> "Values":
        """Of a table of pieces of a text."""
        if not (count := len(pieces)):
            return cls.none()
        cells, lengths = np.empty((count, CELL_COLUMNS), pieces.dtype), np.empty(count, np.uint8)
        lines = np.empty(0 if grouped.counts is None else count, np.int32)
        out = np.empty(min(len(text), LONGEST_VALUE * count), np.uint8)
        groups = grouped.groups.astype(np.int32, copy=False)
        count, used = sort_pieces(padded(text), pieces, groups, cells, out, lengths, lines)
        owners, slots, sizes = (cells[:count, n].astype(np.int64) for n in (GROUP, SLOT, SIZE))
        rows, totals = Rows.plain(out[:used].copy(), lengths[: sizes.sum()]), sizes.astype(float)
        if grouped.counts is not None:
            rows = rows._replace(counts=grouped.counts[lines[: sizes.sum()]])
            totals = sums(np.repeat(np.arange(count), sizes), rows.counts)
        return cls(Cells.exact(grouped.codes[owners], slots, totals, sizes), rows)

    @classmethod
    def concat(cls, parts: Sequence["Values"]) -> "Values":
        if len(parts) <= 1:
            return parts[0] if parts else cls.none()
        cells, buckets, first_cell, first_sketch = [], [], 0, 0
        for part in parts:
            sketches = part.cells.sketches
            if len(part.registers):
                sketches = np.where(sketches < 0, -1, sketches + first_sketch)
            cells.append(part.cells._replace(sketches=sketches))
            buckets.append((part.buckets.codes + (first_cell << BUCKET_SHIFT), part.buckets.counts))
            first_cell, first_sketch = (
                first_cell + len(sketches),
                first_sketch + len(part.registers),
            )
        return cls(
            Cells(*map(np.concatenate, zip(*cells, strict=True))),
            Rows.concat([part.rows for part in parts]),
            np.concatenate([part.registers for part in parts]),
            Buckets(*map(np.concatenate, zip(*buckets, strict=True))),
        )

    @property
    def owners(self) -> Integers:
        """Each row's cell."""
        return np.repeat(np.arange(len(self.cells.sizes)), self.cells.sizes)

    @property
    def cell_bytes(self) -> Floats:
        cells, count = self.cells, len(self.cells.sizes)
        text = np.diff(self.rows.offsets[np.append(0, np.cumsum(cells.sizes))])
        sketched = REGISTERS * (cells.sketches >= 0) + _BUCKET_BYTES * sums(
            self.buckets.cells, None, count
        )
        return np.asarray(_CELL_BYTES + _ROW_BYTES * cells.sizes + text + sketched)

    def with_cells(self, **columns: Array) -> "Values":
        return self._replace(cells=self.cells._replace(**columns))

    def where(self, are_kept: Mask) -> "Values":
        """Only these cells."""
        if are_kept.all():
            return self
        cells, rows = taken(self.cells, are_kept), np.repeat(are_kept, self.cells.sizes)
        own = Rows.plain(
            self.rows.text[np.repeat(rows, self.rows.lengths)], self.rows.lengths[rows]
        )
        if not self.rows.are_plain:
            own = own._replace(counts=self.rows.counts[rows], credits=self.rows.credits[rows])
        are_sketched = cells.sketches >= 0
        return Values(
            cells._replace(sketches=np.where(are_sketched, np.cumsum(are_sketched) - 1, -1)),
            own,
            self.registers[cells.sketches[are_sketched]],
            self.buckets.renumbered(np.where(are_kept, np.cumsum(are_kept) - 1, -1)),
        )

    def folded(self, most: int = 2**62) -> "Values":
        """With each code and slot once, in order, and at most so many values in each."""
        if not len((old := self.cells).codes):
            return self
        order = np.lexsort((old.slots, old.codes))
        is_first = np.append(True, (np.diff(old.codes[order]) | np.diff(old.slots[order])) != 0)
        places, firsts = np.empty(len(order), np.int64), order[is_first]
        places[order] = np.cumsum(is_first) - 1
        rows = sums(places, old.sizes).astype(np.int64)
        sketches, registers = self._joined_registers(places, rows > most)

        sizes, rises = np.empty(len(firsts), np.int64), np.empty(len(firsts))
        count, text = len(self.rows.lengths), np.empty(len(self.rows.text) + SPARE, np.uint8)
        kept = Rows(text, np.empty(count, np.uint8), np.empty(count), np.empty(count))
        dropped = Buckets(np.empty(count, np.int64), np.empty(count))
        given: list[Any] = [padded(self.rows.text), self.rows.offsets]
        given += (np.require(each, None, ["C", "W"]) for each in self.rows[2:])
        given += (
            np.append(0, np.cumsum(old.sizes)),
            order,
            np.flatnonzero(np.append(is_first, True)),
        )
        given += most, int(rows.max()), sizes, rises, sketches, registers, *kept, *dropped
        used, count, numbers = fold_values(*given)
        totals, floors = sums(places, old.totals), sums(places, old.floors) + rises
        earlier = self.buckets.renumbered(places)
        codes, bucketed = numbered(np.append(earlier.codes, dropped.codes[:numbers]))
        return Values(
            Cells(old.codes[firsts], old.slots[firsts], totals, floors, sizes, sketches),
            Rows._make([text[:used].copy(), *(column[:count].copy() for column in kept[1:])]),
            registers[: sketches.max() + 1].copy(),
            Buckets(
                codes.copy(), sums(bucketed, np.append(earlier.counts, dropped.counts[:numbers]))
            ),
        )

    def _joined_registers(self, places: Integers, may_drop: Mask) -> tuple[Integers, Array]:
        """Those of the cells at these places, with room for the ones that may need some."""
        old = np.flatnonzero(self.cells.sketches >= 0)
        old = old[np.argsort(places[old], kind="stable")]
        cells, firsts = np.unique(places[old], return_index=True)
        sketches = np.full(len(may_drop), -1)
        sketches[cells] = np.arange(len(cells))
        registers = np.zeros((np.count_nonzero(may_drop | (sketches >= 0)), REGISTERS), np.uint8)
        own = self.registers[self.cells.sketches[old]]
        registers[: len(cells)] = (
            own if len(own) == len(cells) else np.maximum.reduceat(own, firsts)
        )
        return sketches, registers
