"""The patterns in a state file of version 2. Its struct and columns are the format."""

from collections.abc import Iterator

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Integers
from ..kernels.matching import LONGEST
from ..logs.entries import OTHER, Entries
from ..logs.forms import Form
from ..logs.miner import Miner
from ..logs.pattern_counts import PatternCounts
from ..sketch.grid import Grid, keys_of
from ..sketch.keys import Keys
from ..sketch.totals import Totals
from .columns import numbers_of
from .packing import Packing
from .v1 import Count

_WHOLE, _REAL = ("form", "key", "first", "last"), ("count", "slack")


class SavedPatterns(msgspec.Struct):
    fields: tuple[str, ...]
    keys: tuple[tuple[bool | int | float | str | None, ...], ...]
    has_other_keys: bool
    count: Count
    slack: float
    sampled: tuple[int, int] | None
    #: The bytes of each table.
    tables: list[Count]


def saved_patterns(counted: PatternCounts, packing: Packing) -> SavedPatterns:
    sizes = [
        packing.add(_of_forms, counted.miner),
        packing.add(_of_entries, counted.entries),
        packing.add(table_of_limits, counted.grid.rolled),
        *(packing.add(table_of_totals, run) for run in counted.totals),
    ]
    keys = counted.keys.fields, counted.keys.values, counted.keys.is_full
    return SavedPatterns(*keys, counted.count, counted.slack, counted.sampled, sizes)


def _of_forms(miner: Miner) -> pa.Table:
    tokens = [form.tokens.encode("utf-32-le", "surrogatepass") for form in miner.forms]
    columns = pa.array(tokens, pa.binary()), pa.array([f.cues for f in miner.forms], pa.string())
    return pa.table([*columns, miner.roots()], names=["tokens", "cues", "root"])


def _of_entries(entries: Entries) -> pa.Table:
    *numbers, examples = entries
    return pa.table([*numbers, pa.array(examples, pa.large_string())], [*_WHOLE, *_REAL, "example"])


def patterns_of(saved: SavedPatterns, tables: Iterator[pa.Table], timed: bool) -> PatternCounts:
    """Raises ValueError for what `saved_patterns` never makes."""
    forms, listed, rolled, *runs = tables
    tokens = (each.decode("utf-32-le", "surrogatepass") for each in forms["tokens"].to_pylist())
    roots = numbers_of(forms, "root", np.int64)
    miner = Miner(list(map(Form, tokens, forms["cues"].to_pylist())), roots.tolist())
    columns = [numbers_of(listed, name, np.int64) for name in _WHOLE]
    columns += [numbers_of(listed, name, np.float64) for name in _REAL]
    entries = Entries._make(
        [*columns, np.array(listed["example"].fill_null("").to_pylist(), object)]
    )
    keys, empty = (
        Keys(saved.fields, saved.keys, saved.has_other_keys),
        PatternCounts.empty((), timed),
    )
    grid = empty.grid
    if len(limits := numbers_of(rolled, "rolled", np.int64)):
        grid = Grid(grid.widths, limits.reshape(-1, len(grid.widths) - 1))
    totals = tuple(map(totals_of, runs))
    are_in_range = [
        (roots >= 0) & (roots <= np.arange(len(roots))),
        (entries.forms >= OTHER) & (entries.forms < len(roots)),
        np.array(
            [len(tokens) == len(cues) < LONGEST and cues.isascii() for tokens, cues in miner.forms]
        ),
        (entries.keys >= 0) & (entries.keys < len(keys)),
        *((run.codes >= 0) & (keys_of(run.codes) < len(entries.forms)) for run in totals),
    ]
    if not all(each.all() for each in are_in_range):
        raise ValueError("its patterns do not agree")
    return PatternCounts(
        keys, grid, empty.slots, miner, entries, totals, saved.count, saved.slack, saved.sampled
    )


def table_of_limits(rolled: Integers) -> pa.Table:
    return pa.table({"rolled": rolled.ravel()})


def table_of_totals(totals: Totals) -> pa.Table:
    return pa.table(list(totals), names=["code", "count", "weight"])


def totals_of(table: pa.Table) -> Totals:
    amounts = (numbers_of(table, name, np.float64) for name in ("count", "weight"))
    return Totals(numbers_of(table, "code", np.int64), *amounts)
