"""Proving that no record meets both of two conditions."""

import math
from collections.abc import Iterator
from typing import get_args

import pyarrow as pa

from ..errors import StreamcoreError
from .field_types import FieldType, FieldTypes, Kind
from .filters import Filter
from .numbers import plain_numbers
from .times import holds_times, iso, moment


def exclude_each_other(first: str, second: str) -> bool:
    """True only where that is plain from one field's comparisons with constants, whatever its type.

    >>> exclude_each_other("day < 12 and x > 0", "day >= 12")
    True
    """
    own, other = Filter(first), Filter(second)

    def can_both_hold(field: str, kind: Kind, probes: list[str | None]) -> bool:
        pair = [
            Filter(text, None, FieldTypes(((field, FieldType(kind)),))) for text in (first, second)
        ]
        return any(all(each.may_hold({field: probe}) for each in pair) for probe in probes)

    try:
        probes = [None, "\0", *(p for c in (*own.constants, *other.constants) for p in _around(c))]
        return any(
            own.only_compares(field)
            and other.only_compares(field)
            and not any(can_both_hold(field, kind, probes) for kind in get_args(Kind))
            for field in own.fields.keys() & other.fields.keys()
        )
    except StreamcoreError:  # Such as a date whose order only the records could show.
        return False


def _around(constant: str | float) -> Iterator[str]:
    """It, and a value in the stretch on each side of it."""
    if isinstance(constant, str):
        yield from (constant, constant + "\0")
        if holds_times(column := pa.array([constant])):
            yield from (iso(moment(constant, "a date") + step) for step in (-1, 1))
        if (number := plain_numbers(column, None, None)[0].as_py()) is None:
            return
        constant = float(number)
    for value in (sign * float(min(constant, 1e308)) for sign in (1, -1)):
        yield from map(
            repr, (math.nextafter(value, -math.inf), value, math.nextafter(value, math.inf))
        )
