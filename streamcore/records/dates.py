"""Dates and times written as text: ISO, syslog, Apache, e-mail, and the ways of spreadsheets."""

import time
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..errors import DataError
from .values import mask

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
NO_TIME = np.iinfo(np.int64).min
_DAY = 86_400_000_000

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "ut": 0, "est": -5, "edt": -4, "cdt": -5, "mst": -7,
          "mdt": -6, "pst": -8, "pdt": -7, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9,
          "wet": 0, "west": 1, "bst": 1, "msk": 3, "sast": 2, "akst": -9, "akdt": -8, "hst": -10, "kst": 9,
          "hkt": 8, "sgt": 8, "awst": 8, "awdt": 9, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11,
          "nzst": 12, "nzdt": 13}  # fmt: skip
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_MONTH = r"(?P<name>[a-z]{3})[a-z]*\.?"
_DAY_OF_MONTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?P<hour>\d{1,2})[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>[a-z]{1,4})? ?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
_THEN_TIME = rf"(?:(?:t|,? +(?:at )?|[:_-]){_TIME})?"
_NUMERIC = r"(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<next>\d{1,2})[-/.] ?(?P<year>\d{4}|\d\d)"
_FORMS = [
    rf"^\[?{_WEEKDAY}{form}\]?$"
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})" + _THEN_TIME,
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)" + rf"(?:[t _-]?{_TIME})?",
        _NUMERIC + _THEN_TIME,
        rf"{_DAY_OF_MONTH}[-/ ]?{_MONTH}[-/ ,]*(?P<year>\d{{4}}|\d\d){_THEN_TIME}",
        rf"{_MONTH} +{_DAY_OF_MONTH},? (?P<year>\d{{4}}){_THEN_TIME}",
        rf"{_MONTH} +{_DAY_OF_MONTH} {_TIME}(?: ?(?P<year>\d{{4}}))?",
        rf"(?P<month>\d\d)[-.]?(?P<day>\d\d) {_TIME}",
    )
]


class Dates(NamedTuple):
    #: Microseconds, or `NO_TIME`.
    times: Integers
    #: Where the text had no year, the month (from 0); else -1. `times` then counts within the month.
    yearless: Integers


def parse_dates(words: pa.Array, order: DateOrder | None) -> Dates:
    """Read lower-case, trimmed text. A time with no zone is UTC."""
    dates = Dates(np.full(len(words), NO_TIME), np.full(len(words), -1))
    words, pending = _plainly_spaced(words), np.flatnonzero(mask(words.is_valid()))
    for form in _FORMS:
        if not len(pending):
            break
        parts = pc.extract_regex(words.take(pending), form)
        matched = mask(parts.is_valid())
        if matched.any():
            rows = pending[matched]
            dates.times[rows], dates.yearless[rows] = _assemble(parts.filter(matched), order)
            pending = pending[~matched]
    return dates


def settle_order(words: pa.Array, field: str) -> DateOrder | None:
    """Whether dates such as 03/04/2024 put the day first, going by those that can mean only one."""
    parts = pc.extract_regex(_plainly_spaced(words), rf"^\[?{_WEEKDAY}{_NUMERIC}")
    words, parts = words.filter(parts.is_valid()), parts.drop_null()
    if not len(parts):
        return None
    first, second = _integers(parts, "first"), _integers(parts, "next")
    day_first, month_first = int((first > 12).sum()), int((second > 12).sum())
    dotted = parts.field("mark")[0].as_py() == "."
    # 17/06/09 could as well begin with its year.
    short_year = not dotted and day_first and (_integers(parts, "year") <= 31).all()
    if short_year and len(np.unique(first)) < 3:
        choices = "dmy or ymd"
    elif day_first != month_first:
        return "dmy" if day_first > month_first else "mdy"
    elif dotted:
        return "dmy"
    else:
        choices = "dmy or mdy"
    raise DataError(
        f"the dates in {field}, such as {words[0].as_py()!r}, can be read in more than one way. "
        f"Give --date-order {choices}"
    )


def with_years(dates: Dates, previous: int | None) -> Integers:
    """Give each date that has no year the one that puts it nearest to the date before it.

    The first, with no `previous`, is the latest such date that is not in the future.
    """
    rows = np.flatnonzero((dates.yearless >= 0) & (dates.times != NO_TIME))
    if not len(rows):
        return dates.times
    months, within = dates.yearless[rows], dates.times[rows]
    anchor = time.time_ns() // 1000 + _DAY if previous is None else previous
    years = np.datetime64(anchor, "us").astype("datetime64[Y]").astype(int) + np.arange(-1, 2)
    offsets = _month_starts(years * 12 + months[0]) + within[0] - anchor
    year = years[offsets <= 0][-1] if previous is None else years[np.abs(offsets).argmin()]
    turns = np.cumsum(np.round(np.diff(months, prepend=months[0]) / -12.01)).astype(int)
    times = dates.times.copy()
    times[rows] = _month_starts((year + turns) * 12 + months) + within
    return times


def _plainly_spaced(words: pa.Array) -> pa.Array:
    """Java and browsers write a narrow no-break space before AM and PM."""
    return pc.replace_substring_regex(words, r"[^\PZ ]", " ")


def _month_starts(months_since_1970: Array) -> Integers:
    return months_since_1970.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)


def _integers(parts: pa.StructArray, name: str, blank: int = 0) -> Integers:
    if parts.type.get_field_index(name) < 0:
        return np.full(len(parts), blank)
    text = parts.field(name)
    return np.asarray(pc.if_else(pc.equal(text, ""), str(blank), text).cast(pa.int64()))


def _calendar(parts: pa.StructArray, order: DateOrder | None) -> tuple[Array, Array, Array]:
    year = _integers(parts, "year", -1)
    month, day = _integers(parts, "month"), _integers(parts, "day")
    if parts.type.get_field_index("name") >= 0:
        month = np.asarray(pc.index_in(parts.field("name"), pa.array(_MONTHS)).fill_null(-1)) + 1
    if parts.type.get_field_index("first") >= 0:
        first, second = _integers(parts, "first"), _integers(parts, "next")
        if order == "ymd":
            year, month, day = first, second, year
        elif order is None:  # Only a date that can be read in one way is read.
            month, day = np.minimum(first, second), np.maximum(first, second)
            month = np.where((day > 12) | (day == month), month, 0)
        else:
            month, day = (second, first) if order == "dmy" else (first, second)
    century = np.where(year < 70, 2000, 1900)
    return np.where((year >= 0) & (year < 100), year + century, year), month, day


def _assemble(parts: pa.StructArray, order: DateOrder | None) -> tuple[Integers, Integers]:
    year, month, day = _calendar(parts, order)
    hour, minute, second = (_integers(parts, name) for name in ("hour", "minute", "second"))
    valid = (month >= 1) & (month <= 12) & (hour <= 24) & (minute < 60) & (second <= 60)
    half = parts.field("half")
    hour = np.where(mask(pc.equal(half, "")), hour, hour % 12 + 12 * mask(pc.equal(half, "pm")))
    zones = np.asarray(pc.index_in(parts.field("zone"), pa.array(list(_ZONES))).fill_null(-1))
    east = 60 * _integers(parts, "zone_hour") + _integers(parts, "zone_minute")
    east = np.where(mask(pc.equal(parts.field("sign"), "-")), -east, east)
    east += (60 * np.array(list(_ZONES.values()))).astype(np.int64)[zones]
    fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(parts.field("fraction"), 0, 6), 6, "0")
    within = (((day - 1) * 24 + hour) * 60 + minute - east) * 60 + second
    within = within * 1_000_000 + np.asarray(fraction.cast(pa.int64()))
    months = (np.where(year < 0, 2000, year) - 1970) * 12 + month - 1
    starts = _month_starts(months)
    valid &= (zones >= 0) & (day >= 1) & (day * _DAY <= _month_starts(months + 1) - starts)
    times = np.where(year < 0, within, starts + within)
    return np.where(valid, times, NO_TIME), np.where(year < 0, month - 1, -1)
