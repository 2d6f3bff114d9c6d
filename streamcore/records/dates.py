"""Dates and times written as text: ISO, syslog, Apache, e-mail, and the ways of programs and spreadsheets."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers, Mask
from ..errors import DataError
from ..spelling import setting
from .month_names import ENGLISH, month_named
from .values import mask

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
NO_TIME = np.iinfo(np.int64).min
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: In microseconds.
DAY = 86_400_000_000

WORD = r"[a-z\x{df}-\x{4ff}]"
ENGLISH_MONTH = f"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in ENGLISH)}|sept)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
# Beside a month's name, which says that this is a date, the weekday may be in any language.
_ANY_WEEKDAY = rf"(?:{WORD}{{2,}}\.?,? +)??"
_MONTH = rf"(?P<name>{WORD}{{3,}})\.?"
_DAY_OF_MONTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er|\.)?"
_OFFSET = r"(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?"
# After the offset, Go, JavaScript and Java each name the zone again.
_ZONE_AGAIN = r"(?: [a-z]{3,5}| [+-]\d+| \([^)]*\)|\[[\w/+-]+\])?(?: m=[+-][\d.]+)?"
_TIME = (
    r"(?P<hour>\d{1,2})[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    rf" ?(?:(?P<half>[ap])(?:m|\. ?m\.))? ?(?P<zone>[a-z]{{1,4}})? ?(?:{_OFFSET}{_ZONE_AGAIN}|\[utc\])?"
)
_THEN_TIME = rf"(?:(?:t|,? +(?:(?:at|um|à|@|-) )?|[:_-]){_TIME})?"
_NUMERIC = r"(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<next>\d{1,2})[-/.] ?(?P<year>\d{4}|\d\d)"
_PATTERNS = [
    rf"^\[?{form}\]?$"
    for form in (
        rf"{_WEEKDAY}(?P<year>\d{{4}})[-/.年] ?(?P<month>\d{{1,2}})[-/.月] ?(?P<day>\d{{1,2}})[.日]?{_THEN_TIME}",
        rf"{_WEEKDAY}(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:[t _-]?{_TIME})?",
        _WEEKDAY + _NUMERIC + _THEN_TIME,
        rf"{_ANY_WEEKDAY}{_DAY_OF_MONTH}(?: de |[-/ ])?{_MONTH}(?: de |[-/ ,]*)(?P<year>\d{{4}}|\d\d){_THEN_TIME}",
        rf"{_ANY_WEEKDAY}{_MONTH} +{_DAY_OF_MONTH},? (?P<year>\d{{4}}){_THEN_TIME}",
        rf"{_ANY_WEEKDAY}{_MONTH} +{_DAY_OF_MONTH} {_TIME}(?: ?(?P<year>\d{{4}}))?",
        rf"{_WEEKDAY}(?P<month>\d\d)[-./]?(?P<day>\d\d) {_TIME}",
        rf"(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)[t _-]+{_TIME}",
        # A clock with no leading zeros, or with dashes, as in a file's name.
        r"(?P<year>\d{4})-?(?P<month>\d\d)-?(?P<day>\d\d)[t _-](?P<hour>\d\d?)[:_-](?P<minute>\d\d?)"
        r"[:_-](?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        rf"(?P<name>{ENGLISH_MONTH})\.?[- ](?P<year>\d{{4}})",
    )
]


class Dates(NamedTuple):
    #: Microseconds as written, less any offset in digits; or `NO_TIME`.
    times: Integers
    #: Where the text had no year, the month (from 0); else -1. `times` then counts within the month.
    yearless: Integers
    has_offset: Mask
    #: The letters that stand for each one's zone, as a place in `zone_names`. The first is "".
    zones: Integers
    zone_names: list[str]

    @classmethod
    def unread(cls, count: int) -> "Dates":
        times, yearless = np.full(count, NO_TIME), np.full(count, -1)
        return cls(times, yearless, np.zeros(count, bool), np.zeros(count, np.int64), [""])

    def take(self, rows: Integers) -> "Dates":
        columns = self.times[rows], self.yearless[rows], self.has_offset[rows], self.zones[rows]
        return Dates(*columns, self.zone_names)


def parse_dates(
    words: pa.Array, order: DateOrder | None, forms: Sequence[str] = _PATTERNS, pivot: int = 70
) -> Dates:
    """Read lower-case, trimmed text. Years of two digits from the `pivot` on are in the 1900s."""
    dates = Dates.unread(len(words))
    words, pending = _plainly_spaced(words), np.flatnonzero(mask(words.is_valid()))
    for form in forms:
        if not len(pending):
            break
        parts = pc.extract_regex(words.take(pending), form)
        if (matched := mask(parts.is_valid())).any():
            rows, pending, parts = pending[matched], pending[~matched], parts.filter(matched)
            dates.times[rows], dates.yearless[rows] = _assemble(parts, order, pivot)
            dates.has_offset[rows] = mask(pc.not_equal(_part(parts, "sign"), ""))
            zones = _part(parts, "zone").dictionary_encode()
            dates.zones[rows] = len(dates.zone_names) + zones.indices.to_numpy()
            dates.zone_names.extend(zones.dictionary.to_pylist())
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
        orders = "dmy", "ymd"
    elif day_first != month_first:
        return "dmy" if day_first > month_first else "mdy"
    elif dotted:
        return "dmy"
    else:
        orders = "dmy", "mdy"
    raise DataError(
        f"the dates in {field}, such as {words[0].as_py()!r}, can be read in more than one way. "
        f"Give {setting('date_order', orders[0])} or {orders[1]}"
    )


def with_years(dates: Dates, previous: int | None) -> Integers:
    """Give each date that has no year the one that puts it nearest to the date before it.

    The first, with no `previous`, is the latest such date that is not in the future.
    """
    rows = np.flatnonzero((dates.yearless >= 0) & (dates.times != NO_TIME))
    if not len(rows):
        return dates.times
    months, within = dates.yearless[rows], dates.times[rows]
    anchor = time.time_ns() // 1000 + DAY if previous is None else previous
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


def _has(parts: pa.StructArray, name: str) -> bool:
    return bool(parts.type.get_field_index(name) >= 0)


def _part(parts: pa.StructArray, name: str) -> pa.Array:
    return parts.field(name) if _has(parts, name) else pa.repeat("", len(parts))


def _integers(parts: pa.StructArray, name: str, blank: int = 0) -> Integers:
    if not _has(parts, name):
        return np.full(len(parts), blank)
    text = parts.field(name)
    return np.asarray(pc.if_else(pc.equal(text, ""), str(blank), text).cast(pa.int64()))


def _calendar(
    parts: pa.StructArray, order: DateOrder | None, pivot: int
) -> tuple[Array, Array, Array]:
    year = _integers(parts, "year", -1)
    month, day = _integers(parts, "month", 1), _integers(parts, "day", 1)
    if _has(parts, "name"):
        names = parts.field("name").dictionary_encode()
        numbers = [month_named(name) for name in names.dictionary.to_pylist()]
        month = np.array(numbers)[names.indices.to_numpy()]
    if _has(parts, "first"):
        first, second = _integers(parts, "first"), _integers(parts, "next")
        if order == "ymd":
            year, month, day = first, second, year
        elif order is None:  # Only a date that can be read in one way is read.
            month, day = np.minimum(first, second), np.maximum(first, second)
            month = np.where((day > 12) | (day == month), month, 0)
        else:
            month, day = (second, first) if order == "dmy" else (first, second)
    century = np.where(year < pivot, 2000, 1900)
    return np.where((year >= 0) & (year < 100), year + century, year), month, day


def _assemble(
    parts: pa.StructArray, order: DateOrder | None, pivot: int
) -> tuple[Integers, Integers]:
    year, month, day = _calendar(parts, order, pivot)
    hour, minute, second = (_integers(parts, name) for name in ("hour", "minute", "second"))
    valid = (month >= 1) & (month <= 12) & (hour <= 24) & (minute < 60) & (second <= 60)
    half = _part(parts, "half")
    hour = np.where(mask(pc.equal(half, "")), hour, hour % 12 + 12 * mask(pc.equal(half, "p")))
    east = 60 * _integers(parts, "zone_hour") + _integers(parts, "zone_minute")
    east = np.where(mask(pc.equal(_part(parts, "sign"), "-")), -east, east)
    fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(_part(parts, "fraction"), 0, 6), 6, "0")
    within = (((day - 1) * 24 + hour) * 60 + minute - east) * 60 + second
    within = within * 1_000_000 + np.asarray(fraction.cast(pa.int64()))
    months = (np.where(year < 0, 2000, year) - 1970) * 12 + month - 1
    starts = _month_starts(months)
    valid &= (day >= 1) & (day * DAY <= _month_starts(months + 1) - starts)
    times = np.where(year < 0, within, starts + within)
    return np.where(valid, times, NO_TIME), np.where(year < 0, month - 1, -1)
