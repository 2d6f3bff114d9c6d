"""Events without field names: arrays, lists of rows, strings and the user's own objects."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._types import Array
from ..errors import DataError
from ..spaces.base import Space
from ..spelling import setting
from .faults import Faults
from .features import MOST_COORDINATES
from .sparse import is_sparse
from .values import LARGEST_VALUE, are_usable


def as_points(data: Any, space: Space, width: int | None) -> Array:
    """(n, d) floats, or (n,) objects. `width` is d, where it is known. Values are not checked."""
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = data.to_pylist()
    elif is_sparse(data):
        require_narrow(data)
        data = data.toarray()
    elif isinstance(data, str):
        data = [data]
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    elif not hasattr(data, "__len__"):
        if not hasattr(data, "__iter__"):
            raise DataError(f"expected an array, a list or a frame, not {type(data).__name__}")
        data = list(data)
    if space.is_text:
        return _strings(data)
    if space.name == "callable" and not _is_matrix(data):
        return np.fromiter(data.tolist() if isinstance(data, np.ndarray) else data, object)
    return _vectors(data, width)


def require_narrow(matrix: Any) -> None:
    if matrix.shape[-1] > MOST_COORDINATES:
        raise DataError(
            f"the sparse input has {matrix.shape[-1]:,} columns, and the limit is "
            f"{MOST_COORDINATES:,}: give {setting('project', 256)}"
        )


def readable_rows(data: Any, space: Space, width: int | None) -> tuple[Array, Faults]:
    """As `as_points`, but a row that it would refuse is only marked."""
    try:
        points = as_points(data, space, width)
        return points, Faults(len(points))
    except DataError:
        holds_objects = getattr(data, "dtype", object) == np.dtype(object)
        if not (isinstance(data, list | tuple) or holds_objects):
            raise
    rows, faults = list(data), Faults(len(data))
    if space.is_text:
        faults.mark(np.array([not isinstance(row, str) for row in rows]), "the event is not text")
        return _strings([row if isinstance(row, str) else "" for row in rows]), faults
    vectors = list(map(_as_vector, rows))
    lengths = np.array(list(map(len, vectors)))
    width = width or int(np.bincount(lengths, lengths > 0).argmax()) or 1
    faults.mark(lengths != width, f"the event is not {width} numbers")
    return np.array([v if len(v) == width else np.ones(width) for v in vectors]), faults


def _as_vector(row: Any) -> Array:
    try:
        return np.asarray(row, np.float64).ravel()
    except (ValueError, TypeError, OverflowError):
        return np.empty(0)


def refuse_invalid(points: Array, space: Space) -> None:
    if points.dtype == object:
        return
    faults = Faults(len(points))
    if (bad := ~are_usable(points)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        value = points[row, column]
        cause = f"beyond the limit of {LARGEST_VALUE:g}" if np.isfinite(value) else "not finite"
        spelt = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        faults.mark(np.arange(len(points)) == row, f"column {column} is {spelt}, which is {cause}")
    for rows, cause in space.faults(points):
        faults.mark(rows, cause)
    faults.refuse()


def _strings(data: Any) -> Array:
    strings = np.empty(len(data), object)
    for row, text in enumerate(data):
        if not isinstance(text, str):
            raise DataError(f"row {row}: a text metric takes strings, not {type(text).__name__}")
        if not text.isascii():
            text = text.encode(errors="backslashreplace").decode()  # Lone surrogates.
        strings[row] = text.rstrip("\r\n")
    return strings


def _is_matrix(data: Any) -> bool:
    """Whether a callable metric's events are rows of numbers. Tuples and sets stay as they are."""
    if isinstance(data, np.ndarray):
        return data.ndim == 2 and data.dtype.kind in "biuf"
    if not all(isinstance(row, list | np.ndarray) for row in data):
        return False
    return len({len(row) for row in data}) == 1 and _is_matrix(np.asarray(data))


def _vectors(data: Any, width: int | None) -> Array:
    try:
        points = np.asarray(data)
        if points.dtype.kind in "cMm":
            raise DataError(f"points must be real numbers, not {points.dtype}")
        if points.dtype not in (np.float32, np.float64):
            points = points.astype(np.float32 if points.dtype == np.float16 else np.float64)
    except DataError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise DataError(_first_bad_row(data)) from None
    if points.ndim == 1:
        # A flat list is a column of values, unless it is plainly one event.
        points = points.reshape(1, -1) if width and len(points) == width else points.reshape(-1, 1)
    if points.ndim != 2 or (len(points) and not points.shape[1]):
        raise DataError(f"points must have the shape (events, features), not {points.shape}")
    if len(points) and width is not None and points.shape[1] != width:
        raise DataError(f"row 0: expected {width} features, not {points.shape[1]}")
    return points


def _first_bad_row(data: Any) -> str:
    shape = None
    for row, values in enumerate(data):
        try:
            found = np.asarray(values, np.float64).shape
        except (ValueError, TypeError, OverflowError):
            hint = ". For strings use metric='tokens'" if isinstance(values, str) else ""
            return f"row {row}: {repr(values)[:60]} is not made of numbers{hint}"
        shape = found if shape is None else shape
        if found != shape:
            return (
                f"row {row}: it has {np.prod(found, dtype=int)} values, unlike the rows before it"
            )
    return "points must be an array of numbers"
