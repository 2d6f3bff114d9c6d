"""What the records are like, judged from all over the input where that can be read again."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from .._types import Floats
from ..records.batch import Batch, hints_of
from ..records.choice.columns import Numbers
from ..records.choice.roles import ENOUGH_RECORDS
from ..records.coordinates import feature_values
from ..records.encode import typed_columns
from ..records.faults import Faults
from ..records.features import signed_log
from ..records.field_types import FieldType, numbers_in
from ..records.frames import flattened, select
from ..records.gaps import is_scalar
from ..records.schema import Schema
from ..records.settling import decimal_marks_of
from ..records.values import as_numbers, as_words, flat, is_numeric, mask, usable_or_nan
from ..sketch.kept import stacked

_MOST_ROWS, _MOST_CELLS = 20_000, 4_000_000
_GLANCE, _RECURS = 200, 3


def thinned(table: pa.Table) -> pa.Table:
    """Random rows of a large table, in their order. A stride could fall in step with the records."""
    most = min(_MOST_ROWS, max(1000, _MOST_CELLS // max(1, table.num_columns)))
    if len(table) <= most:
        return table
    rows = np.sort(np.random.default_rng(0).choice(len(table), most, replace=False))
    start, taken = 0, []
    for part in table.to_batches():  # Taking from the whole table would first join its chunks.
        first, last = np.searchsorted(rows, [start, start + len(part)])
        taken.append(part.take(rows[first:last] - start))
        start += len(part)
    return pa.Table.from_batches(taken).combine_chunks()


class Survey:
    """A source's first records, and a wider sample that is read only when it is needed."""

    def __init__(self, first: Batch) -> None:
        self.first, self.hints = first, hints_of(first)
        #: Whether fields were chosen from the spread, which the first records may lack.
        self.has_chosen = False

    @cached_property
    def _parts(self) -> Sequence[pa.Table]:
        return [part for part in (self.first.spread() if self.first.spread else ()) if len(part)]

    @property
    def is_spread(self) -> bool:
        return bool(self._parts)

    @cached_property
    def table(self) -> pa.Table:
        """The sample. It has the first records' fields, and later ones too if the format is open."""
        first = flattened(self.first.records, True)
        parts = [flattened(part, True) for part in self._parts] or [first]
        later = (name for part in parts if self.hints.is_open for name in part.column_names)
        names = list(dict.fromkeys((*first.column_names, *later)))
        if len(parts) == 1 and parts[0].column_names == names:
            return thinned(parts[0])
        try:
            alike = (select(part, names, "", names).columns for part in parts)
            plain = [pa.table(list(map(flat, columns)), names) for columns in alike]
            return thinned(stacked(plain))
        except pa.ArrowException:  # Such as a list in one file and a number in another.
            return thinned(first)

    def column(self, name: str) -> pa.Array:
        return flat(select(self.table, [name], "", [name])[0])

    def narrow(self, schema: Schema) -> None:
        """Keep only the records that pass the filter, unless those are too few to judge by."""
        if (condition := schema.filter()) is not None:
            columns = self._typed(schema, list(condition.fields))
            if (passes := condition.holds(columns, len(self.table))).sum() >= ENOUGH_RECORDS:
                self.table = self.table.filter(passes)

    def numbers(self, columns: dict[str, pa.Array], schema: Schema) -> dict[str, Numbers]:
        """The values of each column that holds mostly numbers, or is empty."""
        marks, found = decimal_marks_of(columns, self.first.decimals, schema.decimal), {}
        for name, column in columns.items():
            kind = column.type
            if is_numeric(kind) or pa.types.is_duration(kind) or kind == pa.null():
                found[name] = Numbers(usable_or_nan(as_numbers(column)[0]), 0)
            elif kind == pa.string():
                own = FieldType("number", marks.get(name))
                glance = _of_text(column[:: len(column) // _GLANCE + 1], own)
                if glance.unreadable <= len(glance.present):
                    found[name] = _of_text(column, own)
        return {name: own for name, own in found.items() if own.unreadable <= len(own.present)}

    def words_for_gaps(self, name: str) -> tuple[str, ...]:
        """The words that recur among a field's numbers, such as "unknown". A rare one is a typo."""
        if (column := self.column(name)).type != pa.string():
            return ()
        words = as_words(column)
        words = words.filter(pc.match_substring_regex(words, r"^\D{1,30}$"))
        words = words.filter(np.isnan(as_numbers(words)[0]))
        return tuple(w for w, n in Counter(words.to_pylist()).most_common(10) if n >= _RECURS)

    def values(self, schema: Schema) -> Floats:
        """A column for each feature that is one number, after any log, and with NaN for a gap."""
        features = tuple(filter(is_scalar, schema.features))
        columns = self._typed(schema, replace(schema, features=features).inputs)
        faults = Faults(len(self.table))
        blocks = [
            usable_or_nan(feature_values(columns, schema, feature, faults)) for feature in features
        ]
        logged = (
            signed_log(b) if f.kind == "log" else b for f, b in zip(features, blocks, strict=True)
        )
        return np.column_stack([np.empty((len(self.table), 0)), *logged])

    def _typed(self, schema: Schema, names: list[str]) -> dict[str, pa.Array]:
        return typed_columns(
            select(self.table, names, "", names), schema, self.first.decimals, True
        )


def _of_text(column: pa.Array, own: FieldType) -> Numbers:
    try:
        column[:20].cast(pa.float64())
        if own.decimal != ",":
            return Numbers(usable_or_nan(as_numbers(column.cast(pa.float64()))[0]), 0)
    except pa.ArrowInvalid:
        pass
    coded = pc.dictionary_encode(column.fill_null(""))
    values, rows = numbers_in(coded.dictionary, own, None, True), coded.indices.to_numpy()
    is_unreadable = mask(values.is_null()) & mask(as_words(coded.dictionary).is_valid())
    return Numbers(usable_or_nan(as_numbers(values)[0])[rows], int(is_unreadable[rows].sum()))
