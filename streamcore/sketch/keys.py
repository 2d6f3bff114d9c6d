"""The keys of a timeline: a number for each combination of the `by` fields' values."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Integers
from .grid import first_places
from .stored import StoredEvents

MOST_KEYS = 10_000
#: The number that the keys past the limit share. With no fields, every event has it.
OTHERS = 0
#: A value is known by this many of its characters.
LONGEST = 1000

Values = tuple[Any, ...]


class Found(NamedTuple):
    """The distinct values of some fields, and each event's place among them."""

    values: list[Values]
    places: Integers


@dataclass(frozen=True, eq=False)
class Keys:
    fields: tuple[str, ...] = ()
    #: Those of the numbers from 1, as first seen. A missing value is None.
    values: tuple[Values, ...] = ()
    #: Whether some events share `OTHERS`, after which no key may be added.
    is_full: bool = False

    def __len__(self) -> int:
        return len(self.values) + 1

    @cached_property
    def numbers(self) -> dict[Values, int]:
        return {spelt(values): number for number, values in enumerate(self.values, 1)}

    def of(self, found: Found) -> tuple["Keys", Integers]:
        """These keys with the new ones among those found, and each event's number."""
        if not found.values:
            return self, found.places
        keys, numbers = self.including(found.values)
        return keys, numbers.take(found.places)

    def including(self, found: list[Values]) -> tuple["Keys", Integers]:
        added: dict[Values, tuple[int, Values]] = {}
        numbers, is_full = [], self.is_full
        for values in found:
            if (number := self.numbers.get(values)) is None:  # Most are text, and tidy already.
                values = tuple(map(_tidied, values))
                number = self.numbers.get(text := spelt(values))
            if number is None:
                if not self.is_full and len(self.values) + len(added) < MOST_KEYS:
                    added.setdefault(text, (len(self) + len(added), values))
                number = added[text][0] if text in added else OTHERS
                is_full |= number == OTHERS
            numbers.append(number)
        grown = self.values + tuple(values for _, values in added.values())
        is_same = not added and is_full == self.is_full
        return self if is_same else Keys(self.fields, grown, is_full), np.array(numbers, np.int32)

    def union(self, other: "Keys") -> "Keys":
        """A key that either side may have counted among its others has no exact totals."""
        if not (sides := [side for side in (self, other) if side.is_full]):
            return self.including(list(other.values))[0]
        both = [v for v in self.values + other.values if all(spelt(v) in s.numbers for s in sides)]
        keys = Keys(self.fields).including(both)[0]
        return Keys(keys.fields, keys.values, True)

    def renumbering(self, other: "Keys") -> Integers:
        """For each of the other's numbers, its number here."""
        return np.array([OTHERS, *(self.numbers.get(text, OTHERS) for text in other.numbers)])


def values_in(events: StoredEvents, fields: tuple[str, ...]) -> Found:
    return values_of(events.kept, len(events), fields)


def values_of(kept: pa.Table | None, count: int, fields: tuple[str, ...]) -> Found:
    """For the kept fields of so many events."""
    if not (fields and count):
        return Found([], np.zeros(count, np.int32))
    kept, places, columns = kept or pa.table({}), np.zeros(count, np.int32), []
    for field in fields:
        column = kept[field] if field in kept.column_names else pa.nulls(count)
        columns.append(column.cast(pa.string()) if column.type == pa.null() else column)
        own = _places(columns[-1])
        places = _places(places * np.int64(count) + own) if len(columns) > 1 else own
    examples = first_places(places)
    taken = (column.take(examples) for column in columns)
    shown = (c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in taken)
    return Found(list(zip(*(column.to_pylist() for column in shown), strict=True)), places)


def spelt(values: Values) -> Values:
    """The same key may be the number 7 in one file and the text "7" in another."""
    return tuple(value if value is None or type(value) is str else _text(value) for value in values)


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).lower()


def _tidied(value: Any) -> Any:
    if isinstance(value, float) and not np.isfinite(value):
        return None if np.isnan(value) else str(value)
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()[:LONGEST]) or None
    return value


def _places(column: Any) -> Integers:
    """Numbers from 0, in the order that the values first come."""
    coded = pc.dictionary_encode(column, null_encoding="encode")
    chunks = coded.chunks if isinstance(coded, pa.ChunkedArray) else [coded]
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
