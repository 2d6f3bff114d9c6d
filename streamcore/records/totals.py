"""A table's last row, where that holds the totals of the others."""

import re

import numpy as np
import pyarrow as pa

from .batch import Marks
from .field_types import FieldType, typed
from .values import as_numbers, flat

_LABEL = re.compile(
    r"(?i)(grand |overall )?(totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt(summe|ergebnis)?"
    r"|insgesamt|total général|total general|итого|всего|合計|合计|总计)( ?:| \(.*\))?"
)


def is_totals_label(cell: str) -> bool:
    return _LABEL.fullmatch(cell.strip()) is not None


def ends_with_totals(table: pa.Table, marks: Marks = None) -> bool:
    """Whether the last row is called so, and in some column is the sum of the rows above it.

    With subtotals among those, it is half of that.
    """
    cells = [column[-1].as_py() for column in table.columns[:5]] if len(table) > 1 else []
    if not any(isinstance(cell, str) and is_totals_label(cell) for cell in cells):
        return False
    for name, column in zip(table.column_names, map(flat, table.columns), strict=True):
        own = FieldType("number", (marks or {}).get(name))
        *rows, last = as_numbers(typed(column, own, None, True))[0]
        if last and np.isclose(np.nansum(rows) / last, [1, 2], 0.01).any():
            return True
    return False
