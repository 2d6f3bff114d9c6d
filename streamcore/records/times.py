"""Times of any type as int64 microseconds since 1970, UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..errors import DataError, UsageError
from ..kernels.byte_lanes import padded
from ..kernels.iso import MINUTE_BYTES, split_minutes
from ..spaces.strings import bytes_in
from ..spelling import setting
from ..zones import zone_named
from .abbreviations import ZONE_FORMS, form_for, has_several_meanings, is_unlisted, offset_of
from .dates import DAY, ENGLISH_MONTH, EPOCH, NO_TIME, WORD, DateOrder, parse_dates, settle_order
from .epochs import plain_microseconds
from .local_times import from_wall_clock, in_utc
from .numeric_times import COMPACT_DATE, are_compact_dates, form_of_numbers
from .time_formats import CALENDAR_UNITS, EPOCH_UNITS, read_counts, read_pattern
from .values import NUMBER, as_numbers, as_text, as_words, column_of, flat, is_numeric, mask

Moment: TypeAlias = str | float | datetime | np.datetime64


class TimeStyle(NamedTuple):
    """How a field's times are written, where that cannot be seen from each alone."""

    order: DateOrder | None = None
    #: As `--time-format` takes it.
    form: str | None = None
    #: That of the times which name none. None is UTC.
    zone: str | None = None


# The years 1 to 9999.
_EARLIEST, _LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999
_GLANCE, _WORTH_SPLITTING = 200, 20_000
_YEAR = r"(?:1[6-9]|2[01])\d\d"
#: What a date must look like where nobody has said that it is one. Versions such as 1.2.10, and ids
#: such as 20240319-0001, would be read if they were said to be.
_PLAINLY_DATED = "|".join(
    (
        r"\d.*[\pZt:_-]\d\d?:\d\d|\dt\d{4}",
        rf"^{_YEAR}(?:[-/年]\d\d?[-/月]\d\d?日?|\. ?\d\d\. ?\d\d\.?|[-/]\d\d)$",
        rf"^\d\d?[-/.]\pZ?\d\d?[-/.]\pZ?{_YEAR}$|^\d\d?/\d\d?/\d\d$|^\d\d[-.]\d\d[-.]\d\d$",
        rf"{WORD}{{3}}.*\b{_YEAR}$|^\d\d?[-/ ]?{ENGLISH_MONTH}[-/ ]?(?:\d\d|{_YEAR})$",
    )
)


def as_times(
    column: pa.Array, style: TimeStyle = TimeStyle(), previous: int | None = None
) -> Integers:
    """Microseconds, with `NO_TIME` for a gap or a non-time.

    `previous` is the time of an event just before these. It places the dates that have no year,
    and the times in an hour that the clocks repeated.
    """
    kind, form = column.type, style.form
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        own_zone = getattr(kind, "tz", None)
        return from_wall_clock(_from_temporal(column), None if own_zone else style.zone, previous)
    if form in EPOCH_UNITS:
        return _in_range(read_counts(as_numbers(column)[0], form))
    if form in CALENDAR_UNITS:
        numbers, are_others = as_numbers(column)
        times = from_wall_clock(_in_range(read_counts(numbers, form)), style.zone, previous)
        if are_others is not None and are_others.any():  # Cells that were typed as text.
            times[are_others] = as_times(column.filter(are_others), style._replace(form=None))
        return times
    if form is not None and form not in ZONE_FORMS:
        coded = (
            pc.utf8_trim_whitespace(as_text(_as_integers(column))).fill_null("").dictionary_encode()
        )
        dates = read_pattern(coded.dictionary, form).take(coded.indices.to_numpy())
        return _in_range(in_utc(dates, style.zone, "zoned", previous))
    if pa.types.is_signed_integer(kind) and style.order != "ymd":
        return _from_epoch(_counts(column))
    if is_numeric(kind) and style.order != "ymd":
        return _from_epoch(as_numbers(column)[0].astype(np.float64, copy=False))
    return _in_range(_from_text(_as_integers(column), style, previous))


def settled_style(sample: pa.Array, field: str, given: TimeStyle) -> TimeStyle:
    """What was `given`, and what these times show of the rest."""
    if pa.types.is_temporal(sample.type) or given.form not in (None, *ZONE_FORMS):
        return given
    if is_numeric(sample.type):
        sample = _evenly_thinned(sample.drop_null(), 10 * _GLANCE)
    words = as_words(_as_integers(sample)).drop_null()
    is_number = pc.match_substring_regex(words, NUMBER)
    numbers, texts = words.filter(is_number), words.filter(pc.invert(is_number))
    if are_compact_dates(numbers):
        return given._replace(order=given.order or "ymd")
    order = given.order or settle_order(texts, field)
    form = given.form or (form_of_numbers(numbers, field) if len(numbers) else None)
    if form is None or form in ZONE_FORMS:
        form = _form_of_zones(
            _evenly_thinned(texts, 10 * _GLANCE), field, TimeStyle(order, form, given.zone)
        )
    elif len(texts) > len(numbers) and form not in CALENDAR_UNITS:
        form = None
    return TimeStyle(order, form, given.zone)


def holds_times(sample: pa.Array) -> bool:
    """Whether a column of text, which nobody has called a time, holds dates.

    >>> [holds_times(pa.array([text])) for text in ("3/4/2024", "19 Mar 24", "1.2.10", "2011-12")]
    [True, True, False, False]
    """
    words = _evenly_thinned(as_words(sample).drop_null(), _GLANCE)
    likely = words.filter(pc.match_substring_regex(words, _PLAINLY_DATED))
    if 2 * len(likely) <= len(words) or all(map(_is_season, likely.to_pylist())):
        return False
    orders: tuple[DateOrder, ...] = "dmy", "mdy", "ymd"
    read = (parse_dates(likely, order).times != NO_TIME for order in orders)
    return any(2 * each.sum() > len(words) for each in read)


def moment(value: Moment, name: str, zone: str | None = None, like: TimeStyle = TimeStyle()) -> int:
    """One time: a datetime, epoch seconds, or text. It may also be written `like` a field's times.

    >>> iso(moment("25/Dec/2024:10:00:00 +0100", "since"))
    '2024-12-25T09:00:00Z'
    >>> iso(moment(2021, "since", "Asia/Tokyo", TimeStyle(form="year")), "Asia/Tokyo")
    '2021-01-01T00:00:00+09:00'
    """
    column = flat(column_of([value]))
    is_compact = isinstance(value, str) and are_compact_dates(column)
    styles = [TimeStyle("ymd" if is_compact else like.order, "zoned", zone)]
    # A pattern such as %Y%m%d%H%M%S would find a date in 1711377000.
    is_epoch = re.fullmatch(r"1[0-8]\d{8,}(\.\d*)?", str(value))
    if like.form not in (None, *EPOCH_UNITS) and not (is_compact or is_epoch):
        styles.insert(0, like._replace(zone=zone))
    for style in styles:
        if (time := int(as_times(column, style)[0])) != NO_TIME:
            return time
    _require_known_zones(as_words(column), name, styles[-1], UsageError)
    raise UsageError(
        f"{name} must be a time such as 2024-03-01T12:00 or epoch seconds, not {value!r}"
    )


def as_datetime(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=min(max(int(time), _EARLIEST), _LATEST))


def iso(time: int, zone: str | None = None) -> str:
    # Within a day of the calendar's ends, the local date may be outside it.
    is_local = zone is not None and _EARLIEST + DAY < time < _LATEST - DAY
    shown = as_datetime(time).astimezone(zone_named(zone) if zone and is_local else UTC)
    return shown.isoformat().replace("+00:00", "Z")


def _evenly_thinned(values: pa.Array, most: int) -> pa.Array:
    return values[:: len(values) // most + 1]


def _is_season(word: str) -> bool:
    return bool(re.fullmatch(r"\d{4}[-/]\d\d", word)) and int(word[5:]) == (int(word[:4]) + 1) % 100


def _as_integers(column: pa.Array) -> pa.Array:
    """Floats as integers, where they all are: as text, 202403190030.0 would have an exponent."""
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        numbers = as_numbers(column)[0].astype(np.float64)
        try:
            return pa.array(numbers, from_pandas=True).cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    return column


def _form_of_zones(texts: pa.Array, field: str, style: TimeStyle) -> str | None:
    names = _require_known_zones(
        texts, field, style._replace(form=style.form or "zoned"), DataError
    )
    return style.form or form_for(names)


def _require_known_zones(
    texts: pa.Array, field: str, style: TimeStyle, error: type[Exception]
) -> set[str]:
    """The abbreviations that stand for these times' zones, if most have one."""
    dates = parse_dates(texts, style.order)
    are_dates = dates.times != NO_TIME
    is_named = np.array(list(map(bool, dates.zone_names)))[dates.zones] & ~dates.has_offset
    if 2 * (is_named & are_dates).sum() <= are_dates.sum():
        return set()
    names = {dates.zone_names[place] for place in np.unique(dates.zones[is_named & are_dates])}
    for name in sorted(n for n in names if offset_of(n, style.zone, style.form) is None):
        if has_several_meanings(name):
            why = f"is not a name for {style.zone}" if style.zone else "names several zones"
        elif is_unlisted(name) and style.zone is None:
            why = "is not a zone that streamcore knows"
        else:
            continue
        example = {"cst": "America/Chicago", "ast": "America/Halifax"}.get(name, "Asia/Kolkata")
        raise error(
            f"{field} is in {name.upper()}, which {why}. Say where it was written, as in {setting('tz', example)}"
        )
    return names


def _in_range(times: Integers) -> Integers:
    if len(times) and times.min() >= _EARLIEST and times.max() <= _LATEST:
        return np.asarray(times)
    return np.where((times < _EARLIEST) | (times > _LATEST), NO_TIME, times)


def _counts(column: pa.Array) -> Integers:
    """Whole numbers or timestamps as int64, with `NO_TIME` for a gap."""
    counts = column.view(pa.int64()) if column.type.bit_width == 64 else column.cast(pa.int64())
    return np.asarray((counts.fill_null(NO_TIME) if counts.null_count else counts).to_numpy())


def _from_temporal(column: pa.Array) -> Integers:
    is_stamp = pa.types.is_timestamp(kind := column.type)
    if is_stamp and (times := plain_microseconds(_counts(column), kind.unit)) is not None:
        return times
    micros = column.cast(pa.timestamp("us", kind.tz if is_stamp else None), safe=False)
    return _in_range(_counts(micros))


def _from_epoch(values: Array) -> Integers:
    """Seconds, milliseconds, microseconds or nanoseconds: whichever gives a year before 5138."""
    if (times := plain_microseconds(values)) is not None:
        return times
    size = np.abs(values.astype(np.float64))
    factor = np.where(size < 1e11, 1_000_000, np.where(size < 1e14, 1000, 1))
    if values.dtype.kind == "f":
        scaled = np.round(np.where(size < 1e17, values * factor, values / 1000))
        return _in_range(np.where(size < 1e20, scaled, NO_TIME).astype(np.int64))
    micros = np.where(size < 1e17, values * factor, values // 1000)
    return _in_range(np.where(values == NO_TIME, NO_TIME, micros))


def _by_the_minute(column: pa.Array, style: TimeStyle, previous: int | None) -> Integers | None:
    """Only the first time of each minute is parsed. None unless that saves work, and all are plain ISO."""
    if column.null_count or len(column) < _WORTH_SPLITTING:
        return None
    if not re.fullmatch(r"\d{4}-\d\d-\d\d[ T][\d:.,]{8,}Z?", column[0].as_py()):
        return None
    text, starts = bytes_in(column)
    (firsts, micros), runs = np.empty((2, len(column)), np.int64), np.empty(len(column), np.int32)
    count = split_minutes(padded(text), starts, firsts, runs, micros)
    if not 0 < count < len(column) // 4:
        return None
    is_zoned, minutes = column[0].as_py().endswith("Z"), column.take(firsts[:count])
    try:
        found = pc.utf8_slice_codeunits(minutes, 0, MINUTE_BYTES).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    times: Integers = _counts(found).take(runs) + micros
    return times if is_zoned else from_wall_clock(times, style.zone, previous)


def _from_text(column: pa.Array, style: TimeStyle, previous: int | None) -> Integers:
    if pa.types.is_string(column.type) and style.order is None:
        if (times := _by_the_minute(column, style, previous)) is not None:
            return times
        # Plain ISO and plain numbers are most of what comes, and Arrow reads them fastest.
        for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.int64(), pa.float64()):
            try:
                column[:1].cast(kind)
                return as_times(column.cast(kind), style, previous)
            except pa.ArrowInvalid:
                continue
        if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+", column[0].as_py() or ""):
            # As Java and Python log it.
            return _from_text(pc.replace_substring(column, ",", "."), style, previous)
    coded = pc.dictionary_encode(as_words(column).fill_null(""))
    words, rows = coded.dictionary, coded.indices.to_numpy()
    is_epoch = mask(pc.match_substring_regex(words, NUMBER))
    if style.order == "ymd":
        is_epoch &= ~mask(pc.match_substring_regex(words, COMPACT_DATE))
    dates = parse_dates(pc.if_else(is_epoch, None, words), style.order)
    is_whole = is_epoch & mask(pc.match_substring_regex(words, r"^-?[1-8]?\d{1,18}$"))
    for chosen, kind in ((is_whole, pa.int64()), (is_epoch & ~is_whole, pa.float64())):
        dates.times[chosen] = _from_epoch(words.filter(chosen).cast(kind).to_numpy())
    dates.has_offset[is_epoch] = True
    return in_utc(dates.take(rows), style.zone, style.form, previous)
