"""Durations and byte counts as people write them."""

import math
import numbers
import re
from datetime import timedelta
from typing import TypeAlias

import numpy as np

from ..errors import UsageError
from ..spelling import option

Duration: TypeAlias = str | float | timedelta | np.timedelta64

_SECONDS = {
    unit: seconds
    for units, seconds in {
        "ms": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 7 * 86400,
        "mo month months": 30 * 86400,
        "y year years": 365 * 86400,
    }.items()
    for unit in units.split()
}
_AMOUNT = r"(\d+\.?\d*|\.\d+)"
_LONGEST_SECONDS = 1e12


def microseconds(duration: Duration, name: str) -> int:
    """A positive duration: seconds, a timedelta, or text.

    >>> microseconds("1h30m", "last"), microseconds("day", "every"), microseconds(0.5, "last")
    (5400000000, 86400000000, 500000)
    """
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    elif isinstance(duration, np.timedelta64):
        seconds = float(duration / np.timedelta64(1, "s"))
    elif isinstance(duration, numbers.Real):
        seconds = float(duration)
    else:
        seconds = _spelt_seconds(str(duration).strip().lower())
    if not 1e-6 <= seconds <= _LONGEST_SECONDS:
        raise UsageError(
            f"{option(name)} must be a positive duration such as 90s, 1h or 7d, not {duration!r}"
        )
    return round(seconds * 1e6)


def _spelt_seconds(text: str) -> float:
    if re.fullmatch(_AMOUNT, text):
        return float(text)
    if text in _SECONDS:
        return _SECONDS[text]
    part = rf"{_AMOUNT} ?([a-z]+) ?"
    if len(text) > 100 or not re.fullmatch(f"({part})+", text):
        return math.nan
    amounts = re.findall(part, text)
    return sum(float(amount) * _SECONDS.get(unit, math.nan) for amount, unit in amounts)


def byte_count(amount: int | float | str, name: str) -> int:
    """Bytes: a number, or text.

    >>> byte_count("256MB", "memory"), byte_count("1.5 KiB", "memory")
    (256000000, 1536)
    """
    match = re.fullmatch(rf"{_AMOUNT} ?(?:([kmgt])(i?))?b?", str(amount).strip().lower())
    if match is None:
        raise UsageError(
            f"{option(name)} must be a number of bytes such as 256MB or 2GiB, not {amount!r}"
        )
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def whole_number(value: object, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise UsageError(f"{option(name)} must be a whole number, not {value!r}")
    if int(value) < least and most >= 2**62:
        raise UsageError(f"{option(name)} must be at least {least:,}, not {int(value):,}")
    if not least <= int(value) <= most:
        raise UsageError(f"{option(name)} must be from {least:,} to {most:,}, not {int(value):,}")
    return int(value)
