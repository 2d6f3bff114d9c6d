"""Each token's code, which saved patterns hold, and its cue: what its spelling and place say of it."""

import numpy as np

from .._types import Array, Integers, Mask
from .byte_lanes import first_bytes, packed
from .compile import inlined, kernel
from .headers import read_header
from .routes import LAST_ROLE, METHOD, SEGMENT, SLASH, STATUS
from .stamps import (
    after_field,
    byte_at,
    caseless,
    is_capital,
    is_digit,
    is_letter,
    is_word_among,
    marks,
)
from .tokens import HASH, START, STOP, VARYING

#: The code of a run of numbers, ids and paths. Those from 1 up are slots for so many words.
NUMBER = 0
#: Words come next, and last those that no slot takes.
FIRST_WORD, FIRST_FIXED = 0x10, 0x100000
#: The cues: nothing; that it is a value; that it is seldom one; that it names one.
PLAIN, VALUE, FIRM, KEY = b" vfk"
#: That it is in the header; that it is the header's level.
HEADER, LEVEL = b"hl"
#: A slash of a route; a part after a plural, at the top, or elsewhere; a status of 3xx or 4xx.
ROUTE_SLASH, MEMBER, RESOURCE, PART, TURNED_AWAY = b"/mrpt"

_ALARM_WORDS = (
    "warn warning err error errors severe crit critical fatal panic fail fails failed failure "
    "denied refused rejected timeout aborted crashed no not never cannot unable"
)
_ALARMS = caseless(_ALARM_WORDS)
_ENDS_AN_ALARM = marks("".join(word[-1] + word[-1].upper() for word in _ALARM_WORDS.split()))
_LITERALS = caseless("true false null nil none")
_STATES = caseless("up down on off ok success enable disable active inactive start stop open close")
_PROSE_KEYS = caseless("msg message event")
# Parts of a route that stay beside any number of names.
_ROUTE_WORDS = caseless(
    "api me self new all search login logout auth admin static assets health healthz metrics "
    "status export import count graphql"
)
_API, _ERROR_KEYS = caseless("api"), caseless("error err")
_OPENING, _CLOSING = marks("([{<\"'"), marks(")]}>\"'")
_ED, _ING, _ERROR, _XCEPTION = map(packed, ("ed", "ing", "Error", "xception"))


@inlined
def _lasting_hash(text: Array, start: int, stop: int, seed: int) -> np.uint64:
    """FNV-1a. Ids are made from it, so it must never change."""
    value = np.uint64(0xCBF29CE484222325) + np.uint64(seed)
    for place in range(start, stop):
        value = (value ^ np.uint64(text[np.uint64(place)])) * np.uint64(0x100000001B3)
    return value


@inlined
def _ends_with(text: Array, start: int, stop: int, ending: int, length: int) -> bool:
    return stop - start > length and first_bytes(text, stop - length, stop) == np.uint64(ending)


@inlined
def _is_small(byte: int) -> bool:
    return 97 <= byte <= 122


@inlined
def _is_listed(text: Array, start: int, stop: int, words: Array) -> bool:
    return stop - start <= 8 and is_word_among(text, start, stop, words)


@inlined
def _is_an_alarm(text: Array, start: int, stop: int) -> bool:
    if not _ENDS_AN_ALARM[text[np.uint64(stop - 1)]]:
        return False
    if _ends_with(text, start, stop, _XCEPTION, 8) and text[stop - 9] == ord("E"):
        return stop - start == 9 or _is_small(text[stop - 10])
    if _ends_with(text, start, stop, _ERROR, 5):
        return _is_small(text[stop - 6])
    return _is_listed(text, start, stop, _ALARMS)


@inlined
def _is_firm(text: Array, start: int, stop: int) -> bool:
    """Verbs, and the names of states and methods, mostly tell one statement from another."""
    are_capitals, are_small = is_capital(text[start]), is_letter(text[start])
    for place in range(start + 1, stop):
        are_capitals &= is_capital(text[place])
        are_small &= _is_small(text[place]) or text[place] == ord("-")
    is_verb = _ends_with(text, start + 2, stop, _ED, 2) or _ends_with(
        text, start + 2, stop, _ING, 3
    )
    if (are_small and is_verb) or (are_capitals and stop - start >= 3):
        return True
    return _is_listed(text, start, stop, _STATES)


@inlined
def _follows_prose_key(text: Array, first: int, start: int) -> bool:
    stop = start - 1 - (start - 1 > first and text[start - 1] == ord('"'))
    if stop <= first or text[stop] != ord("="):
        return False
    found = False
    for length in (3, 5, 7):
        found |= stop - length >= first and is_word_among(text, stop - length, stop, _PROSE_KEYS)
    return found


@inlined
def _cue_of(text: Array, first: int, start: int, stop: int, end: int) -> int:
    """A value comes after an equals sign, alone in brackets or quotes, or before a port."""
    before, after = byte_at(text, start - 1, end if start > first else -1), byte_at(text, stop, end)
    if after == ord("="):
        return KEY
    if _is_listed(text, start, stop, _LITERALS):
        return VALUE
    if _is_firm(text, start, stop):
        return FIRM
    has_port = after == ord(":") and is_digit(byte_at(text, stop + 1, end))
    is_value = before == ord("=") or (_OPENING[before] and _CLOSING[after]) or has_port
    return VALUE if is_value and not _follows_prose_key(text, first, start) else PLAIN


@inlined
def _names_an_error(text: Array, start: int, stop: int, end: int) -> bool:
    return byte_at(text, stop, end) == ord("=") and _is_listed(text, start, stop, _ERROR_KEYS)


@inlined
def _value_end(text: Array, place: int, end: int) -> int:
    if byte_at(text, place, end) != ord('"'):
        return after_field(text, place, end)
    while place + 1 < end and (text[place + 1] != ord('"') or text[place] == ord("\\")):
        place += 1
    return place + 1


@inlined
def _segment_cue(text: Array, tokens: Integers, at: int) -> int:
    """By the part before it."""
    role, start, stop = tokens[at - 2, HASH], tokens[at - 2, START], tokens[at - 2, STOP]
    if tokens[at - 1, HASH] == SLASH:
        return RESOURCE
    if role != SEGMENT:
        return PART
    is_version = text[start] == ord("v") and is_digit(byte_at(text, start + 1, stop))
    if is_version or _is_listed(text, start, stop, _API):
        return RESOURCE
    return MEMBER if text[stop - 1] == ord("s") else PART


@kernel
def spell_tokens(
    text: Array,
    bounds: Integers,
    offsets: Integers,
    tokens: Integers,
    are_frames: Mask,
    rows: Integers,
    in_full: bool,
    codes: Array,
    cues: Array,
) -> None:
    """Fill in `codes` and `cues` with those of the tokens of these messages, end to end.

    `are_frames` marks the tokens of stack traces, or is empty. Only learning needs the cues `in_full`,
    and without that a word outside the header and any route has none.
    """
    count = 0
    for row in rows:
        first, end = bounds[row], bounds[row + 1]
        message, level = read_header(text, first, end)
        words, error_end, has_begun = 0, first, False
        for at in range(offsets[row], offsets[row + 1]):
            message = min(message, tokens[at, START]) if tokens[at, HASH] == METHOD else message
            words += tokens[at, START] >= message and tokens[at, HASH] != VARYING
        for at in range(offsets[row], offsets[row + 1]):
            role, start, stop = tokens[at, HASH], tokens[at, START], tokens[at, STOP]
            is_routed = METHOD <= role <= LAST_ROLE
            cue, is_fixed = PLAIN, False
            if role == SEGMENT:
                is_fixed = _is_listed(text, start, stop, _ROUTE_WORDS)
                cue = FIRM if is_fixed else _segment_cue(text, tokens, at)
            elif is_routed:
                is_turned_away = role == STATUS and text[start] in (51, 52)
                cue = TURNED_AWAY if is_turned_away else ROUTE_SLASH if role >= SLASH else FIRM
                is_fixed = True
            elif role != VARYING:
                is_fixed = (len(are_frames) and are_frames[at]) or _is_an_alarm(text, start, stop)
            if in_full and role != VARYING and not is_routed:
                cue = FIRM if is_fixed else _cue_of(text, first, start, stop, end)
                if start < error_end:  # No slot may form here, or it would hide the next new error.
                    cue = FIRM if is_fixed or has_begun else KEY
                    has_begun = True
                elif _names_an_error(text, start, stop, end):
                    error_end, has_begun = _value_end(text, stop + 1, end), False
            # With no word after it, a header is all that the line says.
            if words and start < message:
                is_level = start == level and role != VARYING
                cue = LEVEL if is_level else cue if is_fixed else HEADER
            value = _lasting_hash(text, start, stop, role if is_routed else 0)
            if role == VARYING:
                codes[count] = NUMBER
            elif is_fixed:
                codes[count] = np.uint64(FIRST_FIXED) + value % np.uint64(0xFFFF)
            else:
                codes[count] = np.uint64(FIRST_WORD) + value % np.uint64(FIRST_FIXED - FIRST_WORD)
            cues[count] = cue
            count += 1
