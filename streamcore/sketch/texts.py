"""A log's lines on their way in. They stay in Arrow, and only those that are stored become strings.

They ride along among the kept fields, and the points of such events are None.
"""

import numpy as np
import pyarrow as pa

from .._types import Array, Integers

#: No field has this name.
TEXTS = "\0text"


def as_strings(texts: Array | pa.Array, rows: Integers | None = None) -> Array:
    chosen = texts if rows is None else texts.take(rows)
    if isinstance(chosen, np.ndarray):
        return chosen
    return np.asarray(chosen.to_numpy(zero_copy_only=False), object)


def with_texts(kept: pa.Table | None, texts: pa.Array) -> pa.Table:
    return pa.table({TEXTS: texts}) if kept is None else kept.append_column(TEXTS, texts)


def texts_apart(kept: pa.Table | None) -> tuple[pa.ChunkedArray | None, pa.Table | None]:
    """The lines, if these fields have them, and the other fields."""
    if kept is None or TEXTS not in kept.schema.names:
        return None, kept
    return kept[TEXTS], kept.drop_columns(TEXTS) if kept.num_columns > 1 else None


def as_points(points: Array, texts: pa.ChunkedArray | None) -> Array:
    if texts is None:
        return points
    strings = as_strings(texts)
    return np.where(texts.is_valid().to_numpy(), strings, points) if texts.null_count else strings
