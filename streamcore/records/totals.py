"""A table's last row, where that holds the totals of the others."""

import re

import numpy as np
import pyarrow as pa

from .batch import Marks
from .field_types import FieldType, typed
from .values import as_numbers, flat

#: The rows that may follow it.
MOST_NOTES = 8
_LABEL = re.compile(
    r"(?i)(grand |overall )?(totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt(summe|ergebnis)?"
    r"|insgesamt|total général|total general|итого|всего|合計|合计|总计)( ?:| \(.*\))?"
)


def is_totals_label(cell: str) -> bool:
    return _LABEL.fullmatch(cell.strip()) is not None


def totals_row(table: pa.Table, marks: Marks = None) -> int | None:
    """The last row with a number, if it is called totals and in some column sums the rows above it.

    With subtotals among those, it is half of their sum.
    """
    start = max(1, len(table) - MOST_NOTES - 1)
    labels = (column[start:].to_pylist() for column in table.columns[:5])
    called = {
        start + at
        for own in labels
        for at, cell in enumerate(own)
        if isinstance(cell, str) and is_totals_label(cell)
    }
    if not called:
        return None
    types = (FieldType("number", (marks or {}).get(name)) for name in table.column_names)
    columns = (
        typed(flat(column), own, None, True)
        for column, own in zip(table.columns, types, strict=True)
    )
    numbers, row = np.array([as_numbers(column)[0] for column in columns]), max(called)
    with np.errstate(all="ignore"):
        ratios = np.nansum(numbers[:, :row], axis=1) / numbers[:, row]
    is_last = np.isnan(numbers[:, row + 1 :]).all()
    return row if is_last and np.isclose(ratios[:, None], [1, 2], 0.01).any() else None
