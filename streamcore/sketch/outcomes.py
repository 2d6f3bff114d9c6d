"""The kept fields that tell how an event ended, such as a status. Their rare values are favoured.

A sample that goes by the points alone has too few errors to show where they are from.
"""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..kernels.outcomes import OUTCOMES, add_numbers, add_texts

_NAME = re.compile(
    r"(^|[^a-z])("
    r"(status|response|resp|http|return|exit|result|error|err)[^a-z]?(code|type|class|kind)|"
    r"status|errors?|err|exception|(log)?level|severity|outcome|result|"
    r"fail|failed|failure|success|succeeded|ok|timeout|cancell?ed"
    r")$|^code$"
)
_TRUTHS = pa.array(["false", "true", ""])


@lru_cache(maxsize=1024)
def names_an_outcome(name: str) -> bool:
    """
    >>> [names_an_outcome(name) for name in ("http.statusCode", "isError", "zip_code", "book")]
    [True, True, False, False]
    """
    return _NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) is not None


def outcomes_in(tables: Sequence[pa.Table | None], lengths: Sequence[int]) -> Array | None:
    """A byte for each row's values of those fields. None if there is no such field."""
    columns = [
        (start, name, table[name])
        for table, start in zip(tables, accumulate(lengths, initial=0), strict=False)
        if table is not None
        for name in filter(names_an_outcome, table.schema.names)
    ]
    if not columns:
        return None
    outcomes = np.zeros(sum(lengths), np.uint8)
    for start, name, column in columns:
        factor, rest = zlib.crc32(ascii(name).encode()) % OUTCOMES | 1, outcomes[start:]
        for chunk in filter(len, column.chunks):
            _add(chunk, factor, rest[: len(chunk)])
            rest = rest[len(chunk) :]
    return outcomes


def _add(column: pa.Array, factor: int, outcomes: Array) -> None:
    """A value adds the same whether its batch has it as text or not, and a gap adds nothing."""
    if column.type == pa.bool_():
        places = column.cast(pa.uint8()).fill_null(2).to_numpy()
        _add(_TRUTHS, factor, each := np.zeros(len(_TRUTHS), np.uint8))
        outcomes += each.take(places)
    elif (numbers := _whole_numbers(column)) is not None:
        add_numbers(numbers, factor, outcomes)
    else:
        texts = column if column.type == pa.string() else _spelt(column)
        texts = texts.fill_null("") if texts.null_count else texts
        _, offsets, data = texts.buffers()
        starts = np.frombuffer(offsets, np.int32)[texts.offset :]
        add_texts(starts, np.frombuffer(data or b"", np.uint8), factor, outcomes)


def _whole_numbers(column: pa.Array) -> Integers | None:
    """With 0 for a gap. A frame has its integers as floats once one is missing."""
    if column.type not in (pa.int64(), pa.float64()):
        return None
    with suppress(pa.ArrowInvalid):
        whole = column if column.type == pa.int64() else column.cast(pa.int64())
        return np.asarray((whole.fill_null(0) if whole.null_count else whole).to_numpy())
    return None


def _spelt(column: pa.Array) -> pa.Array:
    if column.type == pa.float64():  # NaN is a gap.
        column = pa.array(column.to_numpy(zero_copy_only=False), from_pandas=True)
    return column.cast(pa.string())
