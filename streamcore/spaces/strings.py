"""An Arrow column of text as the arrays that kernels read."""

import numpy as np
import pyarrow as pa

from .._types import Array, Integers


def bytes_in(column: pa.Array) -> tuple[Array, Integers]:
    """Its values end to end, with no copy; and where each starts among them, and the last stops."""
    # To cast a slice takes as long as to cast all that comes before it.
    width = 4 if column.type == pa.string() else 8
    _, offsets, text = (column if width == 4 else column.cast(pa.large_string())).buffers()
    starts = np.frombuffer(offsets, f"i{width}", len(column) + 1, width * column.offset)
    starts = starts.astype(np.int64, copy=False)
    return np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]
