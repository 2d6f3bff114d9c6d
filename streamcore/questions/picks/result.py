"""`Picks`: picked records, as users hold them."""

from typing import Any

import pyarrow as pa

from ..._types import Integers
from ..range.events import as_frame


class Picks(list[dict[str, Any]]):
    """Records in the order that they came, each with its stored fields and its `row` of the input."""

    #: Counted from 0 over all that was added. None if the summary cannot tell, and a warning says why.
    rows: Integers | None
    warnings: list[str]
    _table: pa.Table

    @classmethod
    def of(cls, table: pa.Table, rows: Integers | None, warnings: list[str]) -> "Picks":
        picks = cls(table.to_pylist())
        picks.rows, picks.warnings, picks._table = rows, warnings, table
        return picks

    def to_frame(self, library: str = "pandas") -> Any:
        """For "pandas", "polars" or "arrow"."""
        return as_frame(self._table, library)

    def __repr__(self) -> str:
        return f"<Picks of {len(self):,} records>"
