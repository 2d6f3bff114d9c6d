"""Fields as small numbers, and the segments of the events that their values pick out."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...._types import Integers, Mask
from ....records.values import as_trimmed
from ....sketch.grid import numbered
from ....sketch.keys import spelt

#: Field values that must all hold, each by its number among all the values of a `Fields`.
Segment: TypeAlias = tuple[int, ...]


class Field(NamedTuple):
    name: str
    #: The distinct ones. None stands for a gap.
    values: pa.Array
    #: Each row's place among them.
    codes: Integers
    #: Whether some rows have the code after the last, which stands for all the rarer values.
    has_rest: bool = False

    @classmethod
    def of(cls, name: str, column: pa.Array) -> "Field":
        """Values are one if a condition cannot tell them apart."""
        if pa.types.is_temporal(column.type):  # As keys have them.
            column = column.cast(pa.string())
        coded = column.dictionary_encode("encode")
        values = coded.dictionary
        if values.type == pa.string():
            values = as_trimmed(values)
        elif pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, pc.add(values, 0.0))
        tidied = values.dictionary_encode("encode")
        return cls(name, tidied.dictionary, tidied.indices.to_numpy()[coded.indices.to_numpy()])

    def commonest(self, most: int) -> "Field":
        if len(self.values) <= most:
            return self
        chosen = np.argsort(-np.bincount(self.codes), kind="stable")[:most]
        codes = np.full(len(self.values), most)
        codes[chosen] = np.arange(most)
        return Field(self.name, self.values.take(chosen), codes[self.codes], has_rest=True)

    def value(self, code: int) -> Any:
        """A whole number is an integer, even if a point held it."""
        value = self.values[code].as_py()
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        return int(value) if is_whole else value

    def having(self, value: Any) -> Mask:
        known = np.array([each == spelt((value,))[0] for each in spelt(self.values.tolist())])
        return np.asarray(known[self.codes])


class Fields:
    """The values of these fields are numbered in one run, field after field."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.each = list(fields)
        self.sizes = np.array([len(field.values) + field.has_rest for field in fields], np.int64)
        self._starts = np.cumsum(self.sizes) - self.sizes
        #: The field of each value.
        self.owners = np.repeat(np.arange(len(fields)), self.sizes)
        self.are_named = np.ones(len(self.owners), bool)
        self.are_named[np.cumsum(self.sizes) - 1] = [not field.has_rest for field in fields]

    @cached_property
    def numbers(self) -> Integers:
        """A column for each field, with the number of each event's value."""
        columns = [f.codes + start for f, start in zip(self.each, self._starts, strict=True)]
        return np.ascontiguousarray(np.array(columns, np.int32).T)

    def without(self, name: str | None) -> "Fields":
        others = [field for field in self.each if field.name != name]
        return self if len(others) == len(self.each) else Fields(others)

    def holding(self, segment: Segment) -> Mask:
        rows = np.ones(len(self.numbers), bool)
        for value in segment:
            rows &= self.numbers[:, self.owners[value]] == value
        return rows

    def peers(self, segment: Segment) -> Integers:
        """For each row, a number for its own values in the segment's fields."""
        cells = np.zeros(len(self.numbers), np.int64)
        for place in self.owners[list(segment)]:
            cells = numbered(cells * self.sizes[place] + self.each[place].codes)[1].astype(np.int64)
        return cells

    def named(self, segment: Segment) -> dict[str, Any]:
        places = [(self.owners[value], value) for value in sorted(segment)]
        return {
            self.each[place].name: self.each[place].value(value - self._starts[place])
            for place, value in places
        }
