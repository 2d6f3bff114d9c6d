"""A table's last row, where that holds the totals of the others."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from .batch import DecimalMarks
from .field_types import FieldType, typed
from .frames import corner_cells
from .objects import python_values
from .values import as_numbers, flat

#: The most rows of notes that may follow the totals.
MOST_NOTES = 8
#: The label must be in one of so many first columns.
_LABELLED = 5
#: No single event outweighs so many rows by chance.
_MANY = 10
_LABEL = re.compile(
    r"(?i)(grand |overall )?(totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt(summe|ergebnis)?"
    r"|insgesamt|total général|total general|итого|всего|合計|合计|总计)( ?:| \(.*\))?"
)


def is_totals_label(cell: str) -> bool:
    return _LABEL.fullmatch(cell.strip()) is not None


def may_end_with_totals(data: Any) -> bool:
    """Whether one of the last rows of a frame or of dicts is labelled as totals. This is quick."""
    cells = corner_cells(data, MOST_NOTES + 1, _LABELLED)
    texts = (cell for cell in cells if isinstance(cell, str | pa.StringScalar))
    return any(is_totals_label(str(text)) for text in texts)


def totals_row(table: pa.Table, marks: DecimalMarks = None, is_whole: bool = True) -> int | None:
    """The last row with a number, if it is called totals and in some column sums the rows above it.

    With subtotals among those, it is half of their sum. The last part of a table has only some of them.
    """
    start = max(1, len(table) - MOST_NOTES - 1)
    labels = (python_values(column[start:]) for column in table.columns[:_LABELLED])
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
    is_sum = np.isclose(ratios[:, None], [1, 2], 0.01).any()
    is_beyond = not is_whole and row >= _MANY and ((ratios > 0) & (ratios < 1)).any()
    return row if is_last and (is_sum or is_beyond) else None
