"""`--fill nearest` for one batch: what it filled, and what it learnt."""

import numpy as np
import pyarrow as pa

from .._types import Array, Integers, Mask
from ..sketch.filled import FILLED, filled_column
from .faults import Faults
from .gaps import is_scalar
from .nearest import SETTLED_ROWS, TypicalRecords, rows_with_any
from .schema import Schema
from .stacking import side_by_side
from .values import LARGEST_VALUE


class Filling:
    """It `learns` only from events that are being added, since a label must not depend on its batch.

    In a source that `is_open`, a record with no feature at all is of some other kind.
    """

    def __init__(self, schema: Schema, is_open: bool = False, learns: bool = False) -> None:
        self._schema, self._is_open, self._learns = schema, is_open, learns
        self._gaps: Mask | None = None
        #: The typical records, if this batch changed them.
        self.learnt: TypicalRecords | None = None

    def learns_from(self, rows: int) -> bool:
        """A short batch may teach what the next one's gaps need. A long one brings its own."""
        return self._schema.typical is not None and self._learns and rows <= SETTLED_ROWS

    def of_blocks(self, blocks: list[Array], faults: Faults, wanted: Mask | bool) -> list[Array]:
        """The features' coordinates, filled. The `wanted` records are those that pass the filter."""
        features = self._schema.features
        places = [place for place, feature in enumerate(features) if is_scalar(feature)]
        if not self._has_work([blocks[place] for place in places]):
            return blocks
        values = side_by_side([blocks[place] for place in places]).points
        if self._is_open and len(places) == len(blocks):
            which = features[0].field if len(places) == 1 else "every feature"
            if (are_empty := np.isnan(values[:, 0])).any():
                are_empty[are_empty] = np.isnan(values[are_empty]).all(axis=1)
                faults.mark(are_empty, f"{which} is missing")
        values = self._filled(values, np.logical_and(faults.codes == 0, wanted))
        if len(places) == len(blocks) and not self._schema.is_projected:
            return [values]
        filled = dict(zip(places, values.T[:, :, None], strict=True))
        return [filled.get(place, block) for place, block in enumerate(blocks)]

    def of_array(self, values: Array) -> Array:
        if not self._has_work([values]):
            return values
        are_beyond = np.asarray((np.abs(values) > np.float64(LARGEST_VALUE)).any(axis=1))
        return self._filled(values, ~are_beyond)

    def counts(self, rows: Integers) -> dict[str, int]:
        """How many gaps these rows had, by feature. Under "*" are the rows that had no feature."""
        if self._gaps is None or not (features := self._schema.features):
            return {}
        gaps = self._gaps if len(rows) == len(self._gaps) else self._gaps[rows]
        gaps, names = gaps[rows_with_any(gaps)], [f.field for f in features if is_scalar(f)]
        counts = dict(zip(names, gaps.sum(axis=0).tolist(), strict=True))
        counts["*"] = int(gaps.all(axis=1).sum()) if len(names) == len(features) else 0
        return {name: count for name, count in counts.items() if count}

    def gap_column(self) -> dict[str, pa.Array]:
        """Which values were filled. It is kept with the events, so that a filled value is never taken for a real one."""
        if self._gaps is None or not self._schema.marks_gaps or not self._gaps.any():
            return {}
        features = self._schema.features
        count, width = self._gaps.shape
        are_scalar = [is_scalar(f) for f in features for _ in range(f.width)] or [True] * width
        if all(are_scalar):
            return {FILLED: filled_column(self._gaps)}
        gaps = np.zeros((count, len(are_scalar)), bool)
        gaps[:, are_scalar] = self._gaps
        return {FILLED: filled_column(gaps)}

    def _has_work(self, blocks: list[Array]) -> bool:
        if self._schema.typical is None or not len(blocks[0]):
            return False
        return self.learns_from(len(blocks[0])) or any(np.isnan(block.min()) for block in blocks)

    def _filled(self, values: Array, are_events: Mask) -> Array:
        typical = self._schema.typical
        assert typical is not None
        events = values if are_events.all() else values[are_events]
        if self._learns and (grown := typical.grown(events)) is not typical:
            typical = self.learnt = grown
        self._gaps = np.isnan(values)
        return typical.filled(values) if self._gaps.any() else values
