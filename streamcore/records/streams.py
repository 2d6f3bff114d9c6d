"""Whatever `add` is given, as batches that fit in memory. No library of frames is imported."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from .frames import is_column
from .sparse import is_sparse

_ROWS = 65_536
# Python's own objects take many times the memory of an array's.
_OBJECTS = 8192


def as_stream(data: Any, takes_objects: bool) -> Iterable[Any] | None:
    """The batches in `data`, or None if it is one batch already.

    If the metric `takes_objects`, an array among the items is an event and not a batch.
    """
    kind = type(data)
    if kind is np.ndarray:  # The tests below would be a good part of a small add's time.
        return None
    if hasattr(kind, "collect_batches"):  # Lazy polars.
        return chain(data.collect_batches(chunk_size=_ROWS))
    if hasattr(kind, "with_format") and hasattr(kind, "iter"):  # Hugging Face's datasets.
        return _of_dataset(data)
    if any(hasattr(kind, name) for name in ("iloc", "to_arrow", "combine_chunks", "to_tensor")):
        return None  # A frame or a column of pandas, polars or Arrow.
    if hasattr(kind, "to_batches"):  # Arrow's datasets.
        return chain(data.to_batches())
    if hasattr(kind, "__arrow_c_stream__"):
        return _sliced(pa.RecordBatchReader.from_stream(data))
    if isinstance(data, list | tuple):
        return iter(data) if data and _is_table(data[0], takes_objects) else None
    if isinstance(data, Iterable) and not (is_sparse(data) or hasattr(kind, "__array__")):
        is_lazy = not hasattr(kind, "__len__") or not hasattr(kind, "__getitem__")
        return _of_items(iter(data), takes_objects) if is_lazy else None
    return None


def _of_dataset(data: Any) -> Iterator[Any]:
    """A Hugging Face dataset's batches, with the columns and any transform that it has been given."""
    form = getattr(data, "format", {})
    if form.get("type") == "custom":
        return chain(data.iter(_OBJECTS))
    tables = data.with_format("arrow").iter(_OBJECTS)
    return (table.select(form.get("columns") or table.column_names) for table in tables)


def _sliced(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from (batch.slice(start, _ROWS) for start in range(0, len(batch), _ROWS))


def _of_items(items: Iterator[Any], takes_objects: bool) -> Iterator[Any]:
    """Batches as they come, or events in lists."""
    first = list(islice(items, 1))
    are_batches = bool(first) and _is_batch(first[0], takes_objects)
    items = chain(first, items)
    return items if are_batches else iter(lambda: list(islice(items, _OBJECTS)), [])


def _is_table(item: Any, takes_objects: bool) -> bool:
    is_matrix = not takes_objects and getattr(item, "ndim", 0) == 2
    return is_matrix or hasattr(type(item), "columns")


def _is_batch(item: Any, takes_objects: bool) -> bool:
    if _is_table(item, takes_objects):
        return True
    if takes_objects:
        return False
    if isinstance(item, Mapping):
        columns = list(item.values())
        if not all(map(is_column, columns)) or len(set(map(len, columns))) != 1:
            return False
        # A lone list of numbers is an event's vector.
        return len(columns) > 1 or _is_batch(list(columns[0][:1]), False)
    if isinstance(item, list | tuple | np.ndarray):
        return (
            not len(item) or is_column(item[0]) or isinstance(item[0], Mapping) or _is_line(item[0])
        )
    return hasattr(type(item), "__arrow_c_stream__") and not hasattr(type(item), "iloc")


def _is_line(value: Any) -> bool:
    """A row that the csv module has read holds strings too, but they spell numbers."""
    if not isinstance(value, str):
        return False
    try:
        float(value)
    except ValueError:
        return True
    return False
