"""What version 3 of the state file adds to the patterns. Its struct and columns are the format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Array
from ..kernels.values import BUCKET_BITS, REGISTERS, UNITS
from ..logs.admission import Admission
from ..logs.pattern_counts import PatternCounts
from ..logs.slots import Slots
from ..logs.values import BUCKET_SHIFT, LINES, Buckets, Cells, Rows, Values
from ..sketch.grid import keys_of
from .columns import numbers_of, table_of_values
from .packing import Packing, steady_runs
from .v1 import Count

_CELLS: dict[str, type] = {"code": np.int64, "slot": np.int64, "total": np.float64, "floor": np.float64,
          "size": np.int64, "sketch": np.int64}  # fmt: skip
#: This table is empty if each row counts once.
_ROWS: dict[str, type] = {"count": np.float64, "credit": np.float64}
_BYTES: dict[str, type] = {"value": np.uint8}
_BUCKETS: dict[str, type] = {"code": np.int64, "count": np.float64}
#: How many hold some values.
_TABLES = 6


class SavedSlots(msgspec.Struct):
    #: The effort that is left for learning new kinds of line.
    allowance: Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]
    #: The bytes of each: the refused lines', the periods', the folded values', and those of each
    #: run of waiting ones.
    tables: list[Count]

    @classmethod
    def of(cls, counted: PatternCounts, packing: Packing) -> "SavedSlots":
        slots, refused = counted.slots, counted.admission.refused
        sizes = [packing.add(table_of_values, each) for each in (refused, slots.grid.rolled)]
        waiting = (slots.waiting[run] for run in steady_runs(0, len(slots.waiting)))
        for parts in ((slots.folded,), *waiting):
            key, tables = tuple(map(id, parts)), cache(partial(_tables, parts))
            sizes += [packing.add(_one_of, (tables, n), (key, n)) for n in range(_TABLES)]
        return cls(counted.admission.allowance, sizes)


def _one_of(source: tuple[Callable[[], list[pa.Table]], int]) -> pa.Table:
    tables, number = source
    return tables()[number]


def _tables(parts: Sequence[Values]) -> list[pa.Table]:
    cells, rows, registers, buckets = Values.concat(parts)
    figures = (np.ascontiguousarray(each[: 0 if rows.are_plain else None]) for each in rows[2:])
    return [
        pa.table(list(cells), list(_CELLS)),
        table_of_values(rows.text),
        table_of_values(rows.lengths),
        pa.table(list(figures), list(_ROWS)),
        table_of_values(registers),
        pa.table(list(buckets), list(_BUCKETS)),
    ]


def with_slots(
    counted: PatternCounts, saved: SavedSlots, tables: Iterator[pa.Table]
) -> PatternCounts:
    """Raises ValueError for what is never written."""
    runs, over = divmod(len(saved.tables) - 2, _TABLES)
    if runs < 1 or over:
        raise ValueError("its slots do not agree")
    refused, rolled = (numbers_of(next(tables), "value", np.int64) for _ in range(2))
    grid = counted.slots.grid
    if len(rolled):
        grid = grid._replace(rolled=rolled.reshape(-1, len(grid.widths) - 1))
    folded, *waiting = (_values(tables, len(counted.entries.forms)) for _ in range(runs))
    admission = Admission(saved.allowance, refused)
    return replace(counted, slots=Slots(grid, folded, tuple(waiting)), admission=admission)


def _values(tables: Iterator[pa.Table], entries: int) -> Values:
    """Compiled code indexes with these, and so they are checked."""

    def columns(kinds: dict[str, type]) -> list[Array]:
        table = next(tables)
        return [numbers_of(table, name, kind) for name, kind in kinds.items()]

    cells, rows = Cells(*columns(_CELLS)), Rows.plain(*columns(_BYTES), *columns(_BYTES))
    if len((figures := columns(_ROWS))[0]):
        rows = Rows(*rows[:2], *figures)
    registers = columns(_BYTES)[0].reshape(-1, REGISTERS)
    buckets = Buckets(*columns(_BUCKETS))
    units = (buckets.codes & (2**BUCKET_SHIFT - 1)) >> BUCKET_BITS
    are_in_range = [
        (cells.codes >= 0) & (keys_of(cells.codes) < entries),
        (cells.slots >= 0) & (cells.slots <= LINES) & (cells.sketches < len(registers)),
        (cells.sizes >= 0) & (cells.sizes <= len(rows.lengths)),
        (rows.lengths > 0) & np.isfinite(rows.counts) & np.isfinite(rows.credits),
        (buckets.cells >= 0) & (buckets.cells < len(cells.codes)) & (units < len(UNITS)),
        cells.sizes.sum() == len(rows.lengths),
        rows.offsets[-1] == len(rows.text),
    ]
    if not all(each.all() for each in are_in_range):
        raise ValueError("its slots do not agree")
    rows.values.validate(full=True)
    return Values(cells, rows, registers, buckets)
