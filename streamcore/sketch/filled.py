"""Which of an event's values `--fill nearest` made up. That rides along among its kept fields."""

import numpy as np
import pyarrow as pa

from .._types import Array, Mask

#: No field has this name. The column has a 1 or a 0 for each coordinate. It is null for an event
#: with no gap, and may be absent if all are.
FILLED = "\0filled"


def filled_column(gaps: Mask) -> pa.Array:
    digits = np.ascontiguousarray(gaps, np.uint8) + ord("0")
    texts = digits.view(f"S{digits.shape[1]}").ravel()
    return pa.array(texts, pa.string(), mask=~gaps.any(axis=1))


def gaps_in(kept: pa.Table | None, points: Array) -> Mask | None:
    """In the shape of the points. None if nothing was filled."""
    if kept is None or FILLED not in kept.column_names or kept[FILLED].null_count == len(kept):
        return None
    gaps, column = np.zeros(points.shape, bool), kept[FILLED]
    digits = "".join(column.drop_null().to_numpy()).encode()
    rows = np.frombuffer(digits, np.uint8).reshape(-1, points.shape[1])
    gaps[column.is_valid().to_numpy()] = rows == ord("1")
    return gaps


def users_fields(kept: pa.Table | None) -> pa.Table | None:
    if kept is None or FILLED not in kept.column_names:
        return kept
    return kept.drop_columns(FILLED) if kept.num_columns > 1 else None


def with_filled_column(kept: pa.Table | None, count: int) -> pa.Table:
    blank = pa.nulls(count, pa.string())
    if kept is None:
        return pa.table({FILLED: blank})
    return kept if FILLED in kept.column_names else kept.append_column(FILLED, blank)
