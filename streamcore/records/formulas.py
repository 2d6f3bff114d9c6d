"""Features that are computed from fields, in the language of `--where`."""

import ast
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..errors import UsageError
from .field_types import FieldTypes
from .filters import Columns, Filter, Term
from .functions import CYCLES
from .names import match_field


class Circle(NamedTuple):
    """A part of a time as a point on a circle, so that 23:00 is as near to 01:00 as 03:00 is."""

    function: str
    radius: float

    def coordinates(self, values: Floats) -> Floats:
        first, period = CYCLES[self.function]
        angles = 2 * np.pi * (values - first) / period
        return np.column_stack([self.radius * np.cos(angles), self.radius * np.sin(angles)])

    def values(self, coordinates: Floats) -> Floats:
        first, period = CYCLES[self.function]
        turns = np.arctan2(coordinates[:, 1], coordinates[:, 0]) / (2 * np.pi)
        return np.asarray((turns * period).round(6) % period + first)


class Formula(Filter):
    #: If it is a part of a time, or a multiple of one.
    circle: Circle | None = None

    def values(self, columns: Columns, rows: int) -> Floats:
        """NaN where a field has a gap, or a divisor is zero."""
        return np.asarray(self._evaluated(columns, rows).to_numpy(zero_copy_only=False), np.float64)

    def _named(self, text: str) -> str:
        return f"the feature {text!r}"

    def _compiled(self, root: ast.expr) -> Term:
        call, radius = root, 1.0
        match root:
            case ast.BinOp(
                ast.Constant(int(factor) | float(factor)), ast.Mult(), other
            ) | ast.BinOp(other, ast.Mult(), ast.Constant(int(factor) | float(factor))) if (
                0 < factor < 1e30
            ):
                call, radius = other, float(factor)
        match call:
            case ast.Call(ast.Name(name)) if name in CYCLES:
                self.circle = Circle(name, radius)
                return self._part_of_time(call, is_whole=False)
        return self._number(root)


@lru_cache(maxsize=256)
def formula(text: str, types: FieldTypes = FieldTypes()) -> Formula:
    return Formula(text, types=types)


def is_formula(text: str, available: Sequence[str]) -> bool:
    """A field of that name wins. So does a slip for one, which then gets the better error."""
    if match_field(text, available) is not None:
        return False
    try:
        fields = formula(text).fields
    except UsageError:
        if text.partition("(")[0].strip() in CYCLES:
            raise
        return False
    is_computed = bool(fields) and list(fields) != [text]
    return is_computed and ("(" in text or any(match_field(name, available) for name in fields))
