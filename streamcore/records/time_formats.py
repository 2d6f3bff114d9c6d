"""`--time-format`: a `strptime` pattern, or what a bare number counts."""

import re
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Floats, Integers
from ..errors import UsageError
from ..spelling import option
from .abbreviations import ZONE_FORMS
from .dates import EPOCH, NO_TIME, WORD, Dates, parse_dates

#: The microseconds in each unit that is counted from 1970, UTC.
EPOCH_UNITS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
#: These count by the local calendar.
CALENDAR_UNITS = "days", "excel", "year"
_EXCEL_1970, _DAY_MILLISECONDS = 25_569, 86_400_000
_MICROSECOND = timedelta(microseconds=1)
_DIRECTIVES = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<year>\d\d)",
    "%m": r"(?P<month>1[0-2]|0?[1-9])",
    "%d": r" ?(?P<day>3[01]|[12]\d|0?[1-9])",
    "%H": r" ?(?P<hour>2[0-3]|[01]?\d)",
    "%I": r" ?(?P<hour>1[0-2]|0?[1-9])",
    "%M": r"(?P<minute>[0-5]?\d)",
    "%S": r"(?P<second>60|[0-5]?\d)",
    "%f": r"(?P<fraction>\d{1,9})",
    "%p": r"(?P<half>[ap])m",
    "%z": r"(?:(?P<zone>z)|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)(?::?00)?)",
    "%Z": r"(?P<zone>[a-z]{1,4})",
    "%%": "%",
    **dict.fromkeys(("%b", "%B"), rf"(?P<name>{WORD}{{3,}})"),
    **dict.fromkeys(("%a", "%A"), f"{WORD}+"),
}
# Where `strptime` puts a year of two digits.
_PIVOT = 69


def check_format(form: str) -> None:
    if form in (*EPOCH_UNITS, *CALENDAR_UNITS, *ZONE_FORMS):
        return
    try:
        time.strptime("", form)
    except (ValueError, re.error) as error:
        if "%" in form and "does not match" in str(error):
            return
    raise UsageError(
        f"{option('time_format')} must be a strptime pattern such as '%d|%m|%Y %H:%M', or one of "
        f"{', '.join((*EPOCH_UNITS, *CALENDAR_UNITS))}; not {form!r}"
    )


def read_counts(numbers: Floats, unit: str) -> Integers:
    numbers = numbers.astype(np.float64).clip(-1e30, 1e30)
    if unit == "year":
        years = np.floor(np.nan_to_num(numbers).clip(1, 9999)).astype(np.int64)
        start, end = (
            (years - since).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64)
            for since in (1970, 1969)
        )
        is_year = (numbers >= 1) & (numbers < 10_000)
        times = np.where(is_year, start + np.rint((numbers - years) * (end - start)), np.nan)
    elif unit in CALENDAR_UNITS:
        # A spreadsheet keeps milliseconds, and 10:00 is not an exact fraction.
        times = np.rint((numbers - _EXCEL_1970 * (unit == "excel")) * _DAY_MILLISECONDS) * 1000
    else:
        times = np.rint(numbers * EPOCH_UNITS[unit])
    return np.where(np.abs(times) < 1e18, times, NO_TIME).astype(np.int64)


def read_pattern(texts: pa.Array, form: str) -> Dates:
    """By Arrow, unless the pattern has a rare directive such as %j."""
    pieces = re.findall(r"%.?|\s+|[^%\s]+", form.strip())
    directives = {piece for piece in pieces if piece.startswith("%")}
    if directives <= _DIRECTIVES.keys() and ("%I" in directives) == ("%p" in directives):
        pattern = "".join(
            r"\s+" if piece.isspace() else _DIRECTIVES.get(piece, re.escape(piece.lower()))
            for piece in pieces
        )
        groups = re.findall(r"\(\?P<(\w+)>", pattern)
        if 0 < len(groups) == len(set(groups)):
            return parse_dates(pc.utf8_lower(texts), None, [f"^{pattern}$"], _PIVOT)
    dates = Dates.unread(len(texts))
    for row, text in enumerate(texts.fill_null("").to_pylist()):
        dates.times[row], dates.yearless[row], dates.has_offset[row] = _read_one(text, form)
    return dates


def _read_one(text: str, form: str) -> tuple[int, int, bool]:
    has_year = re.search("%[YyGcx]", form) is not None
    try:
        # A leap year, so that 29 February is read.
        found = datetime.strptime(*((text, form) if has_year else (f"2000 {text}", f"%Y {form}")))
    except (ValueError, re.error):
        return NO_TIME, -1, False
    start = EPOCH if has_year else datetime(2000, found.month, 1, tzinfo=UTC)
    micros = (found.replace(tzinfo=found.tzinfo or UTC) - start) // _MICROSECOND
    return micros, -1 if has_year else found.month - 1, found.tzinfo is not None or "%Z" in form
