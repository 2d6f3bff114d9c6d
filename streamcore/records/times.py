"""Times of any type as int64 microseconds since 1970, UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..errors import UsageError
from .dates import NO_TIME, DateOrder, parse_dates, settle_order, with_years
from .time_formats import read_formatted
from .values import NUMBER, as_numbers, as_words, column_of, flat, is_numeric, mask

Moment: TypeAlias = str | float | datetime | np.datetime64


class TimeStyle(NamedTuple):
    """How a field's times are written, where that cannot be seen from each alone."""

    order: DateOrder | None = None
    #: As `--time-format` takes it.
    form: str | None = None
    #: That of the times which name none. None is UTC.
    zone: str | None = None


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The years 1 to 9999.
_EARLIEST, _LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?$"


def as_times(
    column: pa.Array, style: TimeStyle = TimeStyle(), previous: int | None = None
) -> Integers:
    """Microseconds, with `NO_TIME` for a gap or a non-time.

    `previous` is the time of an event just before these, for dates that have no year.
    """
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        micros = column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        return _in_range(micros.cast(pa.int64()).fill_null(NO_TIME).to_numpy())
    if style.form is not None:
        return _in_range(read_formatted(column, style.form, previous))
    order = style.order
    if pa.types.is_signed_integer(kind) and order != "ymd":
        return _from_epoch(column.cast(pa.int64()).fill_null(NO_TIME).to_numpy())
    if is_numeric(kind) and order != "ymd":
        return _from_epoch(as_numbers(column)[0].astype(np.float64, copy=False))
    return _in_range(_from_text(column, order, previous))


def settled_style(sample: pa.Array, field: str, given: TimeStyle) -> TimeStyle:
    """What was `given`, and what these times show of the rest."""
    if given.order or given.form or pa.types.is_temporal(sample.type):
        return given
    words = as_words(sample).drop_null()
    if len(words) and mask(pc.match_substring_regex(words, _COMPACT_DATE)).all():
        return given._replace(order="ymd")
    return given._replace(order=settle_order(words, field))


def holds_times(sample: pa.Array) -> bool:
    """Whether a column of text, which nobody has called a time, holds dates."""
    words = as_words(sample).drop_null()
    words = words.filter(pc.invert(pc.match_substring_regex(words, NUMBER)))
    read = (parse_dates(words, order).times != NO_TIME for order in ("dmy", "mdy"))
    return 2 * max(int(each.sum()) for each in read) > len(as_words(sample).drop_null())


def moment(value: Moment, name: str, zone: str | None = None) -> int:
    """One time: a datetime, epoch seconds, or text.

    >>> iso(moment("25/Dec/2024:10:00:00 +0100", "since"))
    '2024-12-25T09:00:00Z'
    """
    column = flat(column_of([value]))
    compact = isinstance(value, str) and mask(pc.match_substring_regex(column, _COMPACT_DATE))[0]
    time = int(as_times(column, TimeStyle("ymd" if compact else None, zone=zone))[0])
    if time == NO_TIME:
        raise UsageError(
            f"{name} must be a time such as 2024-03-01T12:00 or epoch seconds, not {value!r}"
        )
    return time


def as_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=min(max(int(time), _EARLIEST), _LATEST))


def iso(time: int) -> str:
    return as_datetime(time).isoformat().replace("+00:00", "Z")


def _in_range(times: Integers) -> Integers:
    if len(times) and times.min() >= _EARLIEST and times.max() <= _LATEST:
        return np.asarray(times)
    return np.where((times < _EARLIEST) | (times > _LATEST), NO_TIME, times)


def _from_epoch(values: Array) -> Integers:
    """Seconds, milliseconds, microseconds or nanoseconds: whichever gives a year before 5138."""
    low, high = (values.min(), values.max()) if len(values) else (0, np.inf)
    for least, limit, unit in ((0, 1e11, 1_000_000), (1e11, 1e14, 1000), (1e14, 1e17, 1)):
        if least <= low and high < limit:  # All have one unit, as they nearly always do.
            whole = values * unit
            return np.asarray(
                np.rint(whole, out=whole) if whole.dtype.kind == "f" else whole, np.int64
            )
    size = np.abs(values.astype(np.float64))
    factor = np.where(size < 1e11, 1_000_000, np.where(size < 1e14, 1000, 1))
    if values.dtype.kind == "f":
        scaled = np.round(np.where(size < 1e17, values * factor, values / 1000))
        return _in_range(np.where(size < 1e20, scaled, NO_TIME).astype(np.int64))
    micros = np.where(size < 1e17, values * factor, values // 1000)
    return _in_range(np.where(values == NO_TIME, NO_TIME, micros))


def _from_text(column: pa.Array, order: DateOrder | None, previous: int | None) -> Integers:
    if pa.types.is_string(column.type) and order is None:
        # Plain ISO and plain numbers are most of what comes, and Arrow reads them fastest.
        for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.int64(), pa.float64()):
            try:
                column[:1].cast(kind)
                return as_times(column.cast(kind))
            except pa.ArrowInvalid:
                continue
        if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+", column[0].as_py() or ""):
            # As Java and Python log it.
            return _from_text(pc.replace_substring(column, ",", "."), order, previous)
    coded = pc.dictionary_encode(as_words(column).fill_null(""))
    words, rows = coded.dictionary, coded.indices.to_numpy()
    is_epoch = mask(pc.match_substring_regex(words, NUMBER))
    if order == "ymd":
        is_epoch &= ~mask(pc.match_substring_regex(words, _COMPACT_DATE))
    dates = parse_dates(pc.if_else(is_epoch, None, words), order)
    is_whole = is_epoch & mask(pc.match_substring_regex(words, r"^-?[1-8]?\d{1,18}$"))
    for chosen, kind in ((is_whole, pa.int64()), (is_epoch & ~is_whole, pa.float64())):
        dates.times[chosen] = _from_epoch(words.filter(chosen).cast(kind).to_numpy())
    return with_years(type(dates)(dates.times[rows], dates.yearless[rows]), previous)
