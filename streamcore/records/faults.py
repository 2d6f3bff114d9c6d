"""Why rows cannot be taken."""

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa

from .._types import Integers, Mask
from ..errors import DataError
from ..spelling import setting
from .objects import python_values


class Faults:
    """The first fault of each row in a batch."""

    def __init__(self, rows: int) -> None:
        self._count = rows
        self.causes: list[str] = []
        #: The causes that filling gaps would remove.
        self.gaps: set[str] = set()
        self._columns: list[pa.Array | None] = []

    @cached_property
    def codes(self) -> Integers:
        """0 for a good row, else one more than the index into `causes`."""
        return np.zeros(self._count, np.int32)

    def __len__(self) -> int:
        return self._count

    def mark(self, rows: Mask | np.bool_, cause: str, column: pa.Array | None = None) -> None:
        """`column` holds the values at fault, where showing one helps."""
        if rows.any():
            self.causes.append(cause)
            self._columns.append(column)
            self.codes[rows & (self.codes == 0)] = len(self.causes)

    @property
    def rows(self) -> Integers:
        return np.flatnonzero(self.codes)

    def first_rows(self) -> list[int]:
        """The first row at fault for each of the causes."""
        rows = self.rows
        return list(rows[np.unique(self.codes[rows], return_index=True)[1]].tolist())

    def cause(self, row: int) -> str:
        return self.causes[int(self.codes[row]) - 1]

    def detail(self, row: int) -> str:
        """The cause, with the row's own value."""
        column = self._columns[int(self.codes[row]) - 1]
        if column is None:
            return self.cause(row)
        cause, value = self.cause(row), repr(python_values(column.slice(row, 1))[0])
        detail = f"{cause}: {value if len(value) <= 60 else value[:57] + '...'}"
        if cause.endswith("not a time"):
            return f"{detail}. Say how it is written with {setting('time_format')}"
        return detail

    def counts(self) -> Counter[str]:
        counts = Counter[str]()
        for cause, count in zip(self.causes, np.bincount(self.codes)[1:].tolist(), strict=False):
            counts[cause] += count
        return +counts

    def refuse(self) -> None:
        """Raise for the first row at fault, if there is one."""
        if self.causes and len(rows := self.rows):
            raise DataError(f"row {rows[0]}: {self.detail(rows[0])}")
