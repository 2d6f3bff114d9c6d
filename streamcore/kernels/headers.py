"""Where a line's header ends and its message begins, found by shape.

A header is a time stamp, with the fields that say who wrote the line: a host, a level, a thread, a
logger. A plain word could as well begin the message, so a header ends only after a field that its
punctuation marks as one.
"""

from .._types import Array
from .compile import inlined
from .stamps import (
    CLOSING,
    OPENING,
    after_field,
    after_gap,
    byte_at,
    is_capital,
    is_digit,
    is_letter,
    leading_stamp,
    level_in,
    marks,
)

_MOST_FIELDS, _LONGEST_BRACKET = 12, 400
#: The plain words that may come before the first mark: a host, and a program's name.
_MOST_WORDS = 3
_COLON, _PIPE = b":|"
_DASHES, _LEVEL_LETTERS, _IN_NAMES = marks("-:>"), marks("VDIWEFT"), marks("./_$@")
# What a field is made of.
_SEPARATOR, _CODE, _NAME, _WORD, _OTHER = range(5)


@inlined
def _after_brackets(text: Array, start: int, end: int) -> int:
    """The end of a field, in whose brackets there may be spaces."""
    depth = 0
    for place in range(start, min(end, start + _LONGEST_BRACKET)):
        byte = text[place]
        if byte == 10 or (depth <= 0 and (byte <= 32 or byte == _PIPE)):
            return place if depth <= 0 else after_field(text, start, end)
        depth += (byte == ord("[") or byte == ord("(")) - (byte == ord("]") or byte == ord(")"))
    return after_field(text, start, end)


@inlined
def _kind_of(text: Array, start: int, stop: int) -> int:
    are_dashes, has_digit, has_name, has_other = True, False, False, False
    for place in range(start, stop):
        byte = text[place]
        are_dashes &= _DASHES[byte]
        has_digit |= is_digit(byte)
        has_name |= _IN_NAMES[byte] or (place > start and is_capital(byte))
        has_other |= byte == ord("=") or byte == ord('"') or byte == ord(",")
    if are_dashes or has_other:
        return _SEPARATOR if are_dashes else _OTHER
    return _CODE if has_digit else _NAME if has_name else _WORD


@inlined
def _has_two_words(text: Array, place: int, end: int) -> bool:
    words = 0
    while words < 2 and place < end and text[place] != 10:
        stop = max(place + 1, after_field(text, place, end))
        words += is_letter(text[place]) or text[place] >= 128
        place = after_gap(text, stop, end)
    return words == 2


@inlined
def read_header(text: Array, start: int, end: int) -> tuple[int, int]:
    """Where the message begins, and where the level does. The latter is -1 if there is none."""
    first, place, _ = leading_stamp(text, start, end)
    if first == place:
        return start, -1
    level, level_stop = level_in(text, start, first)
    has_level = level < level_stop
    level = level if has_level else -1
    while CLOSING[byte_at(text, place, end)] or byte_at(text, place, end) in (34, 44, _COLON):
        place += 1
    begins, has_pipes = place, _PIPE in (byte_at(text, place, end), byte_at(text, place + 1, end))
    # Since the last mark: the plain words, and whether a name has come. And the marks so far.
    words, has_name, marked = 0, False, int(has_level)
    is_sentence = False  # A host's name does not begin as one does.
    for _ in range(_MOST_FIELDS):
        field = after_gap(text, place, end)
        place = _after_brackets(text, field, end)
        if place == field:
            break
        kind, last = _kind_of(text, field, place), text[place - 1]
        following = after_gap(text, place, end)
        own, own_stop = level_in(text, field, end)
        if (place == field + 1 and _LEVEL_LETTERS[last] and not words and last != ord("I")) or (
            place == field + 1 and last == ord("I") and is_digit(text[field - 2])
        ):
            own, own_stop = field, place
        is_column = following - place > 1 or byte_at(text, place, end) in (9, _PIPE)
        if own < own_stop:
            if has_level:
                break
            level, has_level = own, True
        elif kind == _SEPARATOR:
            if words > (0 if has_level else 1):
                break
            if has_level and (has_name or marked > 1):
                return following, level
        elif CLOSING[last] and (OPENING[text[field]] or last == ord("]")):
            if words > (0 if marked or OPENING[text[field]] else _MOST_WORDS):
                break
        elif kind == _OTHER:
            break
        elif last == _COLON:
            has_pid = CLOSING[text[place - 2]]
            if words > (0 if marked else _MOST_WORDS if has_pid else int(not is_sentence)):
                break
            # A plain word is no logger if it is much of what the line says.
            is_sure = has_pid or (kind != _WORD and not words)
            return (place if is_sure or _has_two_words(text, following, end) else begins), level
        elif not (is_column and following < end and (has_pipes or text[place] != _PIPE)):
            is_month = place - field == 3 and is_capital(text[field]) and not marked
            words += kind == _WORD and not (is_month and is_digit(byte_at(text, following, end)))
            has_name |= kind == _NAME
            is_sentence = kind == _WORD and is_capital(text[field])
            if words > (0 if marked else _MOST_WORDS):
                break
            continue
        elif words and marked:
            break
        begins, words, has_name = place, 0, False
        marked += kind != _SEPARATOR
    return begins, level
