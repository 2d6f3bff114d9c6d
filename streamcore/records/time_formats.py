"""`--time-format`: a `strptime` pattern, or what a bare number counts."""

import re
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Integers
from ..errors import UsageError
from .dates import NO_TIME, Dates, with_years
from .values import as_numbers, as_text

_DAY = 86_400_000_000
#: The microseconds in one, and the number that stands for 1970.
_COUNTS = {"s": (1e6, 0), "ms": (1e3, 0), "us": (1, 0), "ns": (1e-3, 0), "excel": (_DAY, 25_569)}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def check_format(form: str) -> None:
    if form in _COUNTS:
        return
    try:
        time.strptime("", form)
    except (ValueError, re.error) as error:
        if "%" in form and "does not match" in str(error):
            return
    raise UsageError(
        f"--time-format must be a strptime pattern such as '%d|%m|%Y %H:%M', or one of "
        f"{', '.join(_COUNTS)}; not {form!r}"
    )


def read_formatted(column: pa.Array, form: str, previous: int | None) -> Integers:
    if form in _COUNTS:
        unit, origin = _COUNTS[form]
        times = np.rint(
            (as_numbers(column)[0].astype(np.float64).clip(-1e30, 1e30) - origin) * unit
        )
        return np.where(np.abs(times) < 1e18, times, NO_TIME).astype(np.int64)
    coded = pc.dictionary_encode(pc.utf8_trim_whitespace(as_text(column)).fill_null(""))
    read = [_read(text, form) for text in coded.dictionary.to_pylist()]
    times, months = np.array(read, np.int64).reshape(-1, 2)[coded.indices.to_numpy()].T
    return with_years(Dates(times, months), previous)


def _read(text: str, form: str) -> tuple[int, int]:
    """One row of `Dates`."""
    has_year = re.search("%[YyGcx]", form) is not None
    try:
        # A leap year, so that 29 February is read.
        found = datetime.strptime(*((text, form) if has_year else (f"2000 {text}", f"%Y {form}")))
    except ValueError:
        return NO_TIME, -1
    found = found if found.tzinfo else found.replace(tzinfo=UTC)
    start = _EPOCH if has_year else datetime(2000, found.month, 1, tzinfo=UTC)
    return (found - start) // _MICROSECOND, -1 if has_year else found.month - 1
