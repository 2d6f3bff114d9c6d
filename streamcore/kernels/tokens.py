"""Log messages as sequences of tokens, in which numbers, ids and addresses all look the same.

`_read_token` has the rules. Most tokens are only letters and digits, and `_split_line` finds those
from masks of a whole window, without a branch for each byte.
"""

import numpy as np

from .._types import Array, Integers
from .byte_lanes import (
    WINDOW,
    all_bits,
    bit_length,
    bytes_between,
    first_bytes,
    int64,
    lowest_bit,
    packed,
)
from .compile import inlined, kernel
from .hashing import mixed

#: The hash of every varying token.
VARYING = 0
#: The columns of a table of tokens: 31 bits of each one's hash, and its place in the text.
HASH, START, STOP = range(3)

BREAK, SPACE, DIGIT, HEX, UPPER, PATH, DOT, WORD, _ASIAN = (1 << n for n in range(9))
_COLON = ord(":")
# The listed words all have different places under this factor.
_SPREAD, _PLACES = 0x9E2FEB89414C343D, 1024
# No word has a hash below this, which leaves those for the parts of routes.
_ABOVE_ROLES = np.uint64(64)
_ONE, _AFTER_A_RUN = np.uint64(1), np.uint64(0x2545F4914F6CDD1D)


def _classes() -> Array:
    classes = np.full(256, WORD, np.uint16)
    for characters, kind in (
        (bytes(range(33)), BREAK | SPACE),
        (b"\"'()[]{}<>,;|", BREAK | SPACE),
        (b"=:&?!#*+%$~^`", BREAK),
        (b"GHIJKLMNOPQRSTUVWXYZ", WORD | UPPER),
        (b"ABCDEF", HEX | UPPER),
        (b"abcdef", HEX),
        (b"0123456789", DIGIT),
        (b"/\\@", PATH),
        (b".", DOT),
        (b"-_", 0),
        (b"\xe0\xe1\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xef", WORD | _ASIAN),
    ):
        classes[list(characters)] = kind
    return classes


def _short_hash(word: str) -> int:
    """What `hash_of` gives for up to eight bytes."""
    return packed(word) * _SPREAD % 2**64


def token_hash(word: str) -> int:
    """What a table has for such a word."""
    return _short_hash(word) >> 33 | int(_ABOVE_ROLES)


def _table_of(words: str) -> Array:
    """Each word's hash, at the place that its highest bits give."""
    table = np.zeros(_PLACES, np.uint64)
    for value in map(_short_hash, words.split()):
        assert not table[value >> 54]
        table[value >> 54] = value
    return table


CLASSES = _classes()
CALENDAR = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun"
_UNITS = "B KB MB GB TB kB KiB MiB GiB bytes ns us ms s sec secs seconds min AM PM UTC GMT"
# The words that always vary, and then those that do after a number.
_LISTED = np.append(_table_of(CALENDAR), _table_of(f"{CALENDAR} {_UNITS}"))


@inlined
def hash_of(text: Array, start: int, stop: int) -> np.uint64:
    """Of bytes that are not empty. It may differ between releases."""
    value = first_bytes(text, start, stop) * np.uint64(_SPREAD)
    while start + 8 < stop:
        start += 8
        value = mixed(value) + first_bytes(text, start, stop) * np.uint64(_SPREAD)
    return np.uint64(value)


@inlined
def signed(signature: np.uint64, value: np.uint64) -> np.uint64:
    """The signature of some tokens, with one more."""
    signature = (signature + value + _ONE) * np.uint64(0x9E3779B97F4A7C15)
    return signature ^ (signature >> np.uint64(29))


@inlined
def _is_listed(value: np.uint64, after_varying: np.uint64) -> bool:
    place = (value >> np.uint64(54)) + (after_varying & np.uint64(_PLACES))
    return bool(_LISTED[place] == value)


@inlined
def _is_unspaced(lead: int, second: int) -> bool:
    """Whether a character of three bytes is of Chinese, Japanese, Thai, Lao, Burmese or Khmer."""
    block = (lead & 0xF) << 6 | second & 0x3F  # Its code point over 64.
    is_southern = 0x38 <= block < 0x3C or 0x40 <= block < 0x43 or 0x5E <= block < 0x60
    return is_southern or 0xC0 <= block < 0x280 or 0x3FC <= block < 0x3FF


@inlined
def _read_token(text: Array, start: int, end: int, after_varying: bool) -> tuple[int, np.uint64]:
    """Where the token at `start` stops, and its hash."""
    stop, seen = start, 0
    # A path or an address runs on through the marks that would end a word.
    while stop < end:
        byte = text[np.uint64(stop)]
        kind = CLASSES[byte]
        if kind & (BREAK | DOT | _ASIAN):
            # A script without spaces has a token for each character.
            if kind & _ASIAN and _is_unspaced(byte, text[stop + 1]):
                if stop > start:
                    break
                end = stop + 3
            if kind & (SPACE if seen & PATH else BREAK):
                break
            if kind == DOT and (stop + 1 == end or CLASSES[text[stop + 1]] & (BREAK | DOT)):
                break
        seen |= kind
        stop += 1
    length = stop - start
    varying = seen & (DIGIT | PATH) != 0 or (seen & DOT != 0 and seen & UPPER == 0)
    # A drive letter or a URL's scheme belongs to the path after it.
    varying |= stop + 1 < end and text[stop] == _COLON and CLASSES[text[stop + 1]] == PATH
    if not varying and seen & HEX and not seen & WORD:
        colon_before = after_varying and text[start - 1] == _COLON
        colon_after = (
            stop + 1 < end and text[stop] == _COLON and CLASSES[text[stop + 1]] & (HEX | DIGIT)
        )
        varying = length >= 7 or colon_before or (colon_after != 0 and length % 2 == 0)
    if varying:
        return stop, np.uint64(VARYING)
    value = hash_of(text, start, stop)
    return stop, np.uint64(VARYING) if _is_listed(value, all_bits(after_varying)) else value


@inlined
def _below(place: int) -> np.uint64:
    return (_ONE << np.uint64(place)) - _ONE


@inlined
def _ends_without(solid: np.uint64, marked: np.uint64) -> np.uint64:
    """The bit after each run of `solid` that has no marked bit, which would have stopped the carry."""
    return ((solid & ~marked) + (solid & ~(solid << _ONE))) & ~solid


@inlined
def _plain_tokens(text: Array, place: int, end: int) -> tuple[np.uint64, np.uint64, int]:
    """Of the window at `place`, up to the first token that needs all the rules or may go on: the
    bytes of its tokens, the byte after each that has no digit, and its length."""
    at = min(place, len(text) - WINDOW)
    shift, length = np.uint64(place - at), min(end - place, WINDOW - 1)
    digits = bytes_between(text, at, 48, 57) >> shift
    letters = (bytes_between(text, at, 71, 90) | bytes_between(text, at, 103, 122)) >> shift
    others = bytes_between(text, at, 65, 70) | bytes_between(text, at, 97, 102)
    others |= bytes_between(text, at, 45, 45) | bytes_between(text, at, 95, 95)
    odd = bytes_between(text, at, 47, 47) | bytes_between(text, at, 92, 92)
    odd |= bytes_between(text, at, 64, 64) | bytes_between(text, at, 127, 255)
    odd = (odd >> shift) & _below(length)
    solid = (digits | letters | (others >> shift) | odd) & _below(length)
    dots = (bytes_between(text, at, 46, 46) >> shift) & (solid << _ONE) & (solid >> _ONE)
    schemes = ((bytes_between(text, at, _COLON, _COLON) >> shift) & (odd >> _ONE)) >> _ONE
    solid |= dots
    ends, word_ends = ~solid & (solid << _ONE), _ends_without(solid, digits)
    hard = ends & ~_ends_without(solid, odd | schemes)
    hard |= word_ends & (_ends_without(solid, letters) | ~_ends_without(solid, dots))
    if length < end - place:  # What follows a token has a say in it.
        hard |= ends & ~_below(length - 1)
    if hard:
        length = bit_length(~solid & _below(lowest_bit(hard)))
    solid &= _below(length)
    return solid, word_ends & (solid << _ONE), length


@inlined
def _written(count: int, value: np.uint64, start: int, stop: int, tokens: Integers) -> None:
    if len(tokens):
        tokens[np.uint64(count), HASH] = (value >> np.uint64(33)) | (
            all_bits(value != 0) & _ABOVE_ROLES
        )
        tokens[np.uint64(count), START] = start
        tokens[np.uint64(count), STOP] = stop


@inlined
def _split_line(
    text: Array, place: int, end: int, first: int, most: int, tokens: Integers
) -> tuple[int, np.uint64]:
    """Write a line's tokens from `first` on. Returns where they end, and their signature."""
    count, signature = first, np.uint64(0)
    # The run of varying tokens since the last word. There is none while its stop is 0.
    run_start = run_stop = 0
    while place < end and count + (run_stop > 0) - first < most:
        solid, word_ends, length = _plain_tokens(text, place, end)
        if count - first + WINDOW > most:
            solid, word_ends, length = np.uint64(0), np.uint64(0), 0
        while word_ends:
            stop, word_ends = lowest_bit(word_ends), word_ends & (word_ends - _ONE)
            start = bit_length(~solid & _below(stop))
            value, numbers = hash_of(text, place + start, place + stop), solid & _below(start)
            # No processor can guess whether numbers come before a word, so masks replace branches.
            has_run = all_bits((numbers | np.uint64(run_stop)) != 0)
            if _is_listed(value, has_run):
                continue
            run_start = run_start if run_stop else place + lowest_bit(numbers)
            run_stop ^= (run_stop ^ (place + bit_length(numbers))) & int64(all_bits(numbers != 0))
            _written(count, np.uint64(VARYING), run_start, run_stop, tokens)
            count -= int64(has_run)
            _written(count, value, place + start, place + stop, tokens)
            signature = signed(signature, value + (has_run & _AFTER_A_RUN))
            count, run_stop, solid = count + 1, 0, solid & ~_below(stop)
        if solid:
            run_start = run_start if run_stop else place + lowest_bit(solid)
            run_stop = place + bit_length(solid)
        place += length
        if length == 0 and CLASSES[text[place]] & (BREAK | DOT):
            place += 1
        elif length == 0:
            start = place
            place, value = _read_token(text, start, end, run_stop > 0)
            if value == VARYING:
                run_start, run_stop = run_start if run_stop else start, place
                continue
            _written(count, np.uint64(VARYING), run_start, run_stop, tokens)
            count += run_stop > 0
            _written(count, value, start, place, tokens)
            signature = signed(signature, value + (all_bits(run_stop > 0) & _AFTER_A_RUN))
            count, run_stop = count + 1, 0
    _written(count, np.uint64(VARYING), run_start, run_stop, tokens)
    return count + (run_stop > 0), signed(signature, all_bits(run_stop > 0))


@kernel
def split_tokens(
    text: Array, offsets: Integers, most: int, tokens: Integers, ends: Integers, signatures: Array
) -> int:
    """Tokenise the UTF-8 strings `text[offsets[i]:offsets[i + 1]]`, up to `most` tokens each.

    A run of varying tokens is one token. `ends[i]` is where string i's end in the table of `tokens`,
    unless that is empty. A signature is a hash of a string's tokens. Returns how many strings the table
    had room for.
    """
    count = 0
    for row in range(len(ends)):
        if 0 < len(tokens) <= count + most:
            return row
        count, signature = _split_line(text, offsets[row], offsets[row + 1], count, most, tokens)
        ends[row] = count
        signatures[row] = signature
    return len(ends)
