"""The time stamp that a line of a log begins with, and its level, found by their shapes."""

import calendar

import numpy as np

from .._types import Array, Integers
from .byte_lanes import (
    WINDOW,
    bytes_between,
    equal_bytes,
    first_bytes,
    int64,
    is_among,
    lowest_bit,
    packed,
)
from .compile import inlined, kernel
from .tokens import CALENDAR

LEVELS = "trace debug info notice warn warning error err severe crit critical alert fatal panic"
#: So many fields may come before a stamp; and so many before a level, beside the stamp.
_BEFORE_STAMP, _BEFORE_LEVEL = 5, 7
_LOWER = 0x2020202020202020
_SPACE, _COLON, _EQUALS, _QUOTE = b' :="'


def caseless(words: str) -> Array:
    """For `is_word_among`. A word is known by its first eight letters."""
    return np.array([packed(word) | _LOWER for word in words.split()], np.uint64)


def marks(characters: str) -> Array:
    """A table that says which bytes are among these."""
    return np.isin(np.arange(256), list(characters.encode()))


_NAMES = CALENDAR.split()
_MONTHS = caseless(" ".join([*_NAMES[:12], "Sept", *calendar.month_name]))
_WEEKDAYS = caseless(" ".join([*_NAMES[12:], *calendar.day_name]))
_LEVELS, _LEVEL_KEYS = caseless(LEVELS), caseless("level lvl")
_TIME_KEYS, _HALVES = caseless("t ts time timestamp"), caseless("am pm")
_ZONES = caseless(
    "UTC GMT CET CEST EET EEST WET WEST BST MSK CST CDT EST EDT MST MDT PST PDT AST IST AKST AKDT "
    "HST JST KST HKT SGT ACST ACDT AEST AEDT AWST AWDT NZST NZDT SAST"
)
_IN_DATE, _IN_CLOCK, _BEFORE_FRACTION = marks(" -/.,_:"), marks(":.-_"), marks(".,:")
OPENING, CLOSING, BETWEEN_FIELDS = marks("[(<"), marks("])>"), marks(" \t|")


@inlined
def byte_at(text: Array, place: int, end: int) -> int:
    """0 past the end."""
    byte: int = int64(text[np.uint64(place)]) if place < end else 0
    return byte


@inlined
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@inlined
def is_capital(byte: int) -> bool:
    return 65 <= byte <= 90


@inlined
def is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


@inlined
def after_digits(text: Array, place: int, end: int) -> int:
    while is_digit(byte_at(text, place, end)):
        place += 1
    return place


@inlined
def after_letters(text: Array, place: int, end: int) -> int:
    while is_letter(byte_at(text, place, end)):
        place += 1
    return place


@inlined
def after_gap(text: Array, place: int, end: int) -> int:
    while BETWEEN_FIELDS[byte_at(text, place, end)]:
        place += 1
    return place


@inlined
def after_field(text: Array, place: int, end: int) -> int:
    while byte_at(text, place, end) > _SPACE and not BETWEEN_FIELDS[byte_at(text, place, end)]:
        place += 1
    return place


@inlined
def is_word_among(text: Array, start: int, stop: int, words: Array) -> bool:
    return start < stop <= start + 9 and is_among(
        first_bytes(text, start, stop) | np.uint64(_LOWER), words
    )


@inlined
def is_level(text: Array, start: int, stop: int) -> bool:
    return stop - start <= 8 and is_word_among(text, start, stop, _LEVELS)


@inlined
def _after_zone(text: Array, place: int, end: int) -> int:
    start = place + (byte_at(text, place, end) == _SPACE)
    mark, letters = byte_at(text, start, end), after_letters(text, start, end)
    if mark in (43, 45):  # + or -
        stop = after_digits(text, start + 1, end)
        if stop - start == 3 and byte_at(text, stop, end) == _COLON:
            stop = after_digits(text, stop + 1, end)
        hour = 10 * (byte_at(text, start + 1, end) - 48) + byte_at(text, start + 2, end) - 48
        is_short = stop - start == 3 and hour <= 14
        return stop if is_short or stop - start in (5, 6) else place
    if start == place and letters == start + 1 and mark == ord("Z"):
        return letters
    is_zone = is_capital(byte_at(text, start + 1, end)) and is_word_among(
        text, start, letters, _ZONES
    )
    return letters if is_zone else place


@inlined
def _after_clock(text: Array, place: int, end: int, lacks_year: bool) -> int:
    """`place` is at the hour."""
    start, stop = place, after_digits(text, place, end)
    mark = byte_at(text, stop, end)
    for _ in range(2 if stop - start <= 2 else 0):
        if byte_at(text, stop, end) == mark and 1 < after_digits(text, stop + 1, end) - stop <= 3:
            stop = after_digits(text, stop + 1, end)
    if _BEFORE_FRACTION[byte_at(text, stop, end)] and is_digit(byte_at(text, stop + 1, end)):
        stop = after_digits(text, stop + 1, end)
    if byte_at(text, stop, end) == _SPACE and byte_at(text, stop + 2, end) | 32 == ord("m"):
        letters = after_letters(text, stop + 1, end)
        stop = letters if is_word_among(text, stop + 1, letters, _HALVES) else stop
    stop = _after_zone(text, stop, end)
    if lacks_year and byte_at(text, stop, end) == _SPACE:
        century = 256 * byte_at(text, stop + 2, end) + byte_at(text, stop + 1, end)
        is_year = after_digits(text, stop + 1, end) == stop + 5 and century in (0x3931, 0x3032)
        stop += 5 * is_year
    return stop


@inlined
def _after_date_marks(text: Array, place: int, end: int) -> int:
    byte, start = byte_at(text, place, end), place
    if byte == ord("T") and is_digit(byte_at(text, place + 1, end)):
        return place + 1
    place += 3 * (0xE5 <= byte <= 0xE6)  # The Chinese signs for year, month and day.
    while place - start < 4 and _IN_DATE[byte_at(text, place, end)]:
        place += 1
    return place


@inlined
def _is_epoch(text: Array, start: int, stop: int) -> bool:
    """In seconds or a finer unit, from 2001 to 2033."""
    return stop - start in (10, 13, 16, 19) and text[start] == ord("1")


@inlined
def _read_stamp(text: Array, start: int, end: int) -> tuple[int, bool]:
    """Where the stamp at `start` stops, which is `start` if there is none; and whether it has a date.

    A stamp is up to three parts of a date and then a clock, or else one long number.
    """
    place, parts, length, has_month = start, 0, 0, False
    while True:
        stop = after_digits(text, place, end)
        digits, mark = stop - place, byte_at(text, stop, end)
        is_whole = parts == 3 or (parts == 1 and length in (6, 8))
        goes_on = 0 < digits <= 2 and is_digit(byte_at(text, stop + 1, end))
        if goes_on and mark == _COLON:
            if parts == 1 and length not in (4, 6, 8):  # A day, after a month that we do not know.
                return start, False
            return _after_clock(text, place, end, has_month and parts == 2), parts > 0
        if is_whole:
            is_clock = digits == 6 or (
                goes_on and _IN_CLOCK[mark] and byte_at(text, stop + 3, end) == mark
            )
            return (_after_clock(text, place, end, False) if is_clock else start), True
        is_compact = digits == 14 and text[place] == ord("2") and text[place + 1] == ord("0")
        if place == start and (is_compact or _is_epoch(text, start, stop)):
            has_fraction = mark == ord(".") and is_digit(byte_at(text, stop + 1, end))
            stop = after_digits(text, stop + 1, end) if has_fraction else stop
            return (start if is_letter(byte_at(text, stop, end)) else stop), True
        if digits in (1, 2, 4) or (parts == 0 and digits in (6, 8)):
            parts, length = parts + 1, digits
        elif digits:
            return start, False
        else:
            stop = after_letters(text, place, end)
            if not has_month and is_word_among(text, place, stop, _MONTHS):
                parts, has_month = parts + 1, True
            elif not (place == start and is_word_among(text, place, stop, _WEEKDAYS)):
                return start, False
        place = _after_date_marks(text, stop, end)


@inlined
def _stamp_start(text: Array, place: int, end: int) -> int:
    """Past what may open a stamp: a priority, a bracket, a key, or one letter for the level."""
    if byte_at(text, place, end) == ord("<"):
        stop = after_digits(text, place + 1, end)
        place = stop + 1 if byte_at(text, stop, end) == ord(">") else place
    letters = after_letters(text, place, end)
    if byte_at(text, letters, end) == _EQUALS and is_word_among(text, place, letters, _TIME_KEYS):
        return letters + 1 + (byte_at(text, letters + 1, end) == _QUOTE)
    if letters == place + 1 and after_digits(text, letters, end) == letters + 4:
        return letters
    return place + 1 if OPENING[byte_at(text, place, end)] else place


@inlined
def _is_prose(text: Array, start: int, stop: int) -> bool:
    """Whether a field is a plain word, and neither a level nor in capitals."""
    letters = after_letters(text, start, stop)
    is_word = start < letters and stop - letters <= 1 and not is_digit(text[stop - 1])
    return is_word and not is_capital(text[letters - 1]) and not is_level(text, start, letters)


@inlined
def leading_stamp(text: Array, start: int, end: int) -> tuple[int, int, bool]:
    """Its start and stop, and whether it has a date. A time that comes after some prose is not it."""
    place, has_prose = after_gap(text, start, end), False
    # A table's row begins with its number, and may have words before its epoch.
    is_row = place < after_digits(text, place, end) == after_field(text, place, end)
    for _ in range(_BEFORE_STAMP + 1):
        first = _stamp_start(text, place, end)
        stop, has_date = _read_stamp(text, first, end)
        is_sure = has_date or place == start
        if stop > first and is_sure and (not has_prose or _is_epoch(text, first, stop)):
            return first, stop, has_date
        stop = after_field(text, place, end)
        following = after_gap(text, stop, end)
        has_prose |= _is_prose(text, place, stop) and following - stop < 2
        if stop == place or (has_prose and not is_row):
            break
        place = following
    return start, start, False


@inlined
def level_in(text: Array, place: int, end: int) -> tuple[int, int]:
    """The level in the field at `place`: in capitals, in brackets, in a column of its own, or named."""
    is_enclosed = OPENING[byte_at(text, place, end)]
    start = place + is_enclosed
    stop = after_letters(text, start, end)
    mark = byte_at(text, stop, end)
    if mark == _EQUALS and is_word_among(text, start, stop, _LEVEL_KEYS):
        start = stop + 1 + (byte_at(text, stop + 1, end) == _QUOTE)
        return start, max(after_letters(text, start, end), after_digits(text, start, end))
    if is_enclosed and not is_level(text, start, stop):  # As Apache writes it, after a module.
        while is_digit(byte_at(text, stop, end)) or byte_at(text, stop, end) == ord("_"):
            stop = after_letters(text, stop + 1, end)
        start = stop + (byte_at(text, stop, end) == _COLON)
        stop = after_letters(text, start, end)
        mark = byte_at(text, stop, end)
    if not is_level(text, start, stop) or is_digit(mark) or mark == ord("_"):
        return place, place
    following = after_gap(text, stop, end)
    is_column = mark in (9, 124) or following - stop > 1
    is_closed = is_enclosed and CLOSING[byte_at(text, following, end)]
    return (start, stop) if is_capital(text[stop - 1]) or is_closed or is_column else (place, place)


@inlined
def _first_level(text: Array, place: int, end: int, start: int, stop: int) -> tuple[int, int]:
    """`start` and `stop` are those of the line's stamp."""
    for _ in range(_BEFORE_LEVEL):
        if place == start < stop:
            place = after_gap(text, after_field(text, stop, end), end)
        first, last = level_in(text, place, end)
        if first < last:
            return first, last
        place = after_gap(text, after_field(text, place, end), end)
        place = start if start < place < stop else place
    return place, place


@inlined
def _alike(text: Array, one: int, other: int, end: int) -> int:
    """For how many bytes the line at `other` differs from an earlier one only in its digits."""
    if other + WINDOW > len(text):
        return 0
    digits = bytes_between(text, one, 48, 57) & bytes_between(text, other, 48, 57)
    alike: int = lowest_bit(~(digits | equal_bytes(text, one, other)))
    return min(alike, end - other)


@inlined
def _reach(text: Array, place: int, start: int, stop: int, end: int) -> int:
    """How many bytes of the line at `place` have a say in its stamp, whatever their digits are.

    It is more than a window if the digits matter too, as in an epoch, a last year or a short offset.
    """
    after = byte_at(text, stop + 1, end)
    is_sure = (
        after_digits(text, start, stop) - start <= 8
        and not is_digit(after)
        and after not in (43, 45)
    )
    is_sure &= text[max(place, stop - 3)] not in (43, 45) and text[max(place, stop - 5)] != _SPACE
    if start != _stamp_start(text, place, end) or start == stop or stop + 3 > end or not is_sure:
        return 2 * WINDOW
    # A word that could be a zone, or AM or PM, must be the same.
    may_be_zone = is_capital(byte_at(text, stop + 2, end)) or byte_at(text, stop + 2, end) == ord(
        "m"
    )
    return (after_letters(text, stop + 1, end) + 1 if may_be_zone else stop + 3) - place


@kernel
def find_stamps(text: Array, offsets: Integers, stamps: Integers, levels: Integers) -> None:
    """The start and stop of the stamp of each string `text[offsets[i]:offsets[i + 1]]`.

    They are equal if it has none, and in reverse if it has no date. So too for its level, unless
    `levels` is empty. A line mostly has the shape of the last that was read, which saves reading it.
    """
    known = start = stop = first = last = 0
    stamp_reach = level_reach = 2 * WINDOW
    for row in range(len(stamps)):
        place, end = offsets[row], offsets[row + 1]
        alike = _alike(text, known, place, end)
        if alike < stamp_reach:
            start, stop, has_date = leading_stamp(text, place, end)
            stamp_reach = _reach(text, place, start, stop, end)
            start, stop = (
                (start - place, stop - place) if has_date else (stop - place, start - place)
            )
            known, level_reach = place, 2 * WINDOW
        stamps[row, 0], stamps[row, 1] = place + start, place + stop
        if not len(levels):
            continue
        if alike < level_reach:
            first, last = _first_level(
                text, place, end, place + min(start, stop), place + max(start, stop)
            )
            level_reach = after_gap(text, last, end) - place if first < last < end else 2 * WINDOW
            # Only after a word in capitals does it not matter what follows.
            level_reach = (
                last + 1 - place
                if first < last < end and is_capital(text[last - 1])
                else level_reach + 1
            )
            known, first, last = place, first - place, last - place
        levels[row, 0], levels[row, 1] = place + first, place + last
