"""Wide and sparse input: Spark ML's vectors, and the projection to fewer coordinates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers, Mask
from .values import as_lists, is_list, mask

#: The fields of a Spark ML vector. JSON leaves out those that a dense one does not use.
VECTOR_FIELDS = frozenset({"type", "size", "indices", "values"})
# How many coordinates each input goes to. With fewer, two heavy inputs could cancel.
_SPREAD = 8


def is_vector(kind: pa.DataType) -> bool:
    if not pa.types.is_struct(kind):
        return False
    types = {field.name: field.type for field in kind}
    return (
        {"type", "values"} <= types.keys() <= VECTOR_FIELDS
        and pa.types.is_integer(types["type"])
        and isinstance(types["values"], pa.ListType | pa.LargeListType)
    )


def vector_lengths(column: pa.Array) -> Integers:
    """0 for a gap."""
    size, values = _part(column, "size", pa.int64()), pc.struct_field(column, "values")
    lengths = pc.coalesce(size, pc.list_value_length(values).cast(pa.int64()))
    return np.asarray(lengths.fill_null(0)).clip(0)


def vector_rows(column: pa.Array, width: int) -> tuple[Any, Mask]:
    """A sparse matrix, and which of its rows were whole vectors of this width."""
    from scipy.sparse import csr_array  # Slow to import.

    values, indices = (
        _part(column, name, pa.list_(kind)).fill_null([])
        for name, kind in (("values", pa.float64()), ("indices", pa.int64()))
    )
    counts, listed = (np.asarray(pc.list_value_length(each)) for each in (values, indices))
    is_dense = (listed == 0) & (counts == width)
    fitting = (vector_lengths(column) == width) & (is_dense | (listed == counts))
    rows = np.repeat(np.arange(len(column)), counts)
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    is_listed = fitting & ~is_dense
    places[is_listed[rows]] = indices.filter(is_listed).flatten().fill_null(-1)
    fitting[rows[(places < 0) | (places >= width)]] = False
    numbers, good = values.flatten().to_numpy(zero_copy_only=False), fitting[rows]
    return csr_array((numbers[good], (rows[good], places[good])), (len(column), width)), fitting


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsr")


def rows_with(matrix: Any, entries: Mask) -> Mask:
    """The rows of a CSR matrix that hold any of these entries."""
    rows = np.zeros(matrix.shape[0], bool)
    rows[np.searchsorted(matrix.indptr, np.flatnonzero(entries), "right") - 1] = True
    return rows


def projected(blocks: Sequence[Any], width: int) -> Array:
    """The blocks side by side, under a sparse Johnson-Lindenstrauss map (Kane and Nelson 2014).

    The map is a fixed function of each column's number. So it is never stored, all shards agree,
    and it is part of the state file's format.
    """
    points, start = np.zeros((blocks[0].shape[0], width)), 0
    for block in blocks:
        if is_sparse(block):
            used, places = np.unique(block.indices, return_inverse=True)
            narrow = type(block)((block.data, places, block.indptr), (len(points), len(used)))
            points += (narrow @ _map(start + used.astype(np.int64), width)).toarray()
        else:
            points += block @ _whole_map(start, block.shape[1], width)
        start += block.shape[1]
    # The map errs by several per cent, so more digits would tell nothing.
    is_small = not (np.abs(points) > 1e30).any()
    return points.astype(np.float32) if is_small else points


@lru_cache(maxsize=4096)
def _whole_map(start: int, count: int, width: int) -> Any:
    return _map(np.arange(start, start + count), width)


def _map(columns: Integers, width: int) -> Any:
    from scipy.sparse import csr_array

    spread = min(_SPREAD, width)
    # SplitMix64's mixing of a number for each column and band.
    mixed = (columns[:, None] * _SPREAD + np.arange(1, spread + 1)).astype(np.uint64)
    for factor, shift in (
        (0x9E3779B97F4A7C15, 30),
        (0xBF58476D1CE4E5B9, 27),
        (0x94D049BB133111EB, 31),
    ):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(shift)
    bits, edges = (mixed >> np.uint64(1)).astype(np.int64), np.arange(spread + 1) * width // spread
    places = edges[:-1] + (bits >> 1) % np.diff(edges)
    signs = (2 * (bits & 1) - 1) / spread**0.5
    starts = np.arange(len(columns) + 1) * spread
    return csr_array((signs.ravel(), places.ravel(), starts), (len(columns), width))


def _part(column: pa.Array, name: str, kind: pa.DataType) -> pa.Array:
    if column.type.get_field_index(name) < 0:
        return pa.nulls(len(column), kind)
    return pc.struct_field(column, name).cast(kind)


def list_length(column: pa.Array) -> int | None:
    """The usual length, if the column holds lists of numbers."""
    if is_vector(column.type):
        sizes, counts = np.unique(vector_lengths(column), return_counts=True)
        return int(sizes[(counts * (sizes > 0)).argmax()]) or None
    if pa.types.is_string(column.type):
        if 2 * mask(pc.starts_with(column, "[")).sum() <= len(column) - column.null_count:
            return None
    elif not is_list(column.type):
        return None
    lengths = pc.list_value_length(as_lists(column)).drop_null().to_numpy()
    return int(np.bincount(lengths[lengths > 0]).argmax()) if lengths.any() else None
