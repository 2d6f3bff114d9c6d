"""What a time field's bare numbers are: dates run together, years, a spreadsheet's days, or a count."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Floats, Mask
from ..errors import DataError
from ..spelling import setting
from .values import mask

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_HOUR, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
COMPACT_DATE = rf"^{_YEAR}{_MONTH}{_DAY}(?:{_HOUR}{_SIXTY}|\d{{6}})?$"
_COMPACT_HOUR = rf"^{_YEAR}{_MONTH}{_DAY}{_HOUR}$"
_COMPACT_MONTH = rf"^{_YEAR}{_MONTH}$"
_COMPACT_MILLISECOND = rf"^{_YEAR}{_MONTH}{_DAY}{_HOUR}{_SIXTY}{_SIXTY}\d{{3}}$"

_COUNTER_WORDS = {"t", "s", "ms", "sec", "secs", "second", "seconds", "millis", "epoch", "unix",
                  "elapsed", "uptime", "step", "tick", "frame", "seq", "index", "offset", "i", "n"}  # fmt: skip
_CLOCK_WORDS = {"time", "times", "ts", "timestamp", "stamp", "clock"}
_DATE_WORDS = {"date", "day", "datetime", "datum", "fecha", "data", "tag", "jour", "dia", "dag"}
_YEAR_WORDS = {"year", "yr", "jahr", "année", "annee", "año", "ano", "anno", "jaar", "år", "rok"}
#: As a spreadsheet counts days: 1920 to 2100, and 2000 to 2050.
_POSSIBLE_DAYS, _LIKELY_DAYS = (7305, 73_051), (36_526, 54_789)
#: The years 1990 to 2050 as R and Arrow count days, which a spreadsheet has for 1920 to 1980.
_DOUBTFUL_DAYS = 7305, 29_221


def are_compact_dates(words: pa.Array) -> bool:
    return _mostly(mask(pc.match_substring_regex(words, COMPACT_DATE)))


def form_of_numbers(words: pa.Array, field: str) -> str | None:
    """As `--time-format` would say it. None is a count since 1970, in the unit that its size shows.

    Small numbers could be seconds too, so the field's name has a say.
    """

    def match(pattern: str) -> bool:
        return _mostly(mask(pc.match_substring_regex(words, pattern)))

    def unsure(readings: str, *forms: str) -> DataError:
        flags = " or ".join(setting("time_format", form) for form in forms)
        return DataError(
            f"the times in {field}, such as {words[0].as_py()}, could be {readings}. Give {flags}"
        )

    if match(_COMPACT_MILLISECOND):
        return "%Y%m%d%H%M%S%f"
    if match(_COMPACT_HOUR):
        raise unsure("dates with hours, or seconds since 1970", "%Y%m%d%H", "s")
    name = set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field).lower()))
    if name & _COUNTER_WORDS and not name & (_DATE_WORDS | _YEAR_WORDS):
        return None
    if match(_COMPACT_MONTH):
        return "%Y%m"
    numbers = words.cast(pa.float64()).to_numpy().clip(-1e18, 1e18)
    if _within(numbers, 1000, 3000) if name & _YEAR_WORDS else _within(numbers, 1700, 2101):
        return "year"
    if name & _DATE_WORDS and _within(numbers, *_DOUBTFUL_DAYS):
        raise unsure("a spreadsheet's day numbers, or days since 1970", "excel", "days")
    if name & _DATE_WORDS and _within(numbers, *_POSSIBLE_DAYS):
        return "excel"
    if not _within(numbers, *_LIKELY_DAYS):
        return None
    if not name & _CLOCK_WORDS or _are_times_of_day(numbers):
        return "excel"
    if (numbers == np.floor(numbers)).all():  # As seconds of a day, they are from 10:08 to 15:13.
        raise unsure("a spreadsheet's day numbers, or seconds", "excel", "s")
    return None


def _are_times_of_day(numbers: Floats) -> bool:
    """Whether the fractions are whole seconds of a day, as decimals of a second would not be."""

    def are_multiples(parts: int, tolerance: float) -> Mask:
        return np.asarray(np.abs(numbers * parts - np.rint(numbers * parts)) < tolerance)

    return _mostly(are_multiples(86_400, 0.05)) and not are_multiples(1000, 1e-4).all()


def _within(numbers: Floats, least: float, limit: float) -> bool:
    return _mostly((numbers >= least) & (numbers < limit))


def _mostly(holds: Mask) -> bool:
    """A few may be slips, or stand for a gap as 0 does."""
    return bool(len(holds) and holds.mean() >= 0.95)
