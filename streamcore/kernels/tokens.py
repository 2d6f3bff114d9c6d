"""Log messages as sequences of tokens, in which numbers, ids and addresses all look the same."""

import numpy as np

from .._types import Array, Integers
from .compile import inlined, kernel

#: The hash of every varying token.
VARYING = 0

_BREAK, _SPACE, _DIGIT, _HEX, _UPPER, _PATH, _DOT, _WORD, _ASIAN = (1 << n for n in range(9))
_COLON = ord(":")


def _classes() -> Array:
    classes = np.full(256, _WORD, np.uint16)
    for characters, kind in (
        (bytes(range(33)), _BREAK | _SPACE),
        (b"\"'()[]{}<>,;|", _BREAK | _SPACE),
        (b"=:&?!#*+%$~^`", _BREAK),
        (b"GHIJKLMNOPQRSTUVWXYZ", _WORD | _UPPER),
        (b"ABCDEF", _HEX | _UPPER),
        (b"abcdef", _HEX),
        (b"0123456789", _DIGIT),
        (b"/\\@", _PATH),
        (b".", _DOT),
        (b"-_", 0),
        (b"\xe0\xe1\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xef", _WORD | _ASIAN),
    ):
        classes[list(characters)] = kind
    return classes


def _fnv(word: str) -> int:
    value = 0xCBF29CE484222325
    for byte in word.encode():
        value = ((value ^ byte) * 0x100000001B3) % 2**64
    return value


_CLASSES = _classes()
_CALENDAR = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun"
_UNITS = "B KB MB GB TB kB KiB MiB GiB bytes ns us ms s sec secs seconds min AM PM UTC GMT"
_ALWAYS_VARYING = np.array([_fnv(word) for word in _CALENDAR.split()], np.uint64)
_VARYING_AFTER_A_NUMBER = np.array([_fnv(word) for word in _UNITS.split()], np.uint64)


@inlined
def _is_among(value: np.uint64, values: Array) -> bool:
    found = False
    for place in range(len(values)):
        found |= value == values[place]
    return found


@inlined
def _is_unspaced(lead: int, second: int) -> bool:
    """Whether a character of three bytes is of Chinese, Japanese, Thai, Lao, Burmese or Khmer."""
    block = (lead & 0xF) << 6 | second & 0x3F  # Its code point over 64.
    is_southern = 0x38 <= block < 0x3C or 0x40 <= block < 0x43 or 0x5E <= block < 0x60
    return is_southern or 0xC0 <= block < 0x280 or 0x3FC <= block < 0x3FF


@inlined
def _read_token(text: Array, start: int, end: int, after_varying: bool) -> tuple[int, np.uint64]:
    """Where the token at `start` stops, and its hash."""
    stop, seen, value = start, 0, np.uint64(0xCBF29CE484222325)
    # A path or an address runs on through the marks that would end a word.
    while stop < end:
        byte = text[np.uint64(stop)]
        kind = _CLASSES[byte]
        if kind & (_BREAK | _DOT | _ASIAN):
            # A script without spaces has a token for each character.
            if kind & _ASIAN and _is_unspaced(byte, text[stop + 1]):
                if stop > start:
                    break
                end = stop + 3
            if kind & (_SPACE if seen & _PATH else _BREAK):
                break
            if kind == _DOT and (stop + 1 == end or _CLASSES[text[stop + 1]] & (_BREAK | _DOT)):
                break
        seen |= kind
        value = (value ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        stop += 1
    length = stop - start
    varying = seen & (_DIGIT | _PATH) != 0 or (seen & _DOT != 0 and seen & _UPPER == 0)
    # A drive letter or a URL's scheme belongs to the path after it.
    varying |= stop + 1 < end and text[stop] == _COLON and _CLASSES[text[stop + 1]] == _PATH
    if not varying and seen & _HEX and not seen & _WORD:
        colon_before = after_varying and text[start - 1] == _COLON
        colon_after = (
            stop + 1 < end and text[stop] == _COLON and _CLASSES[text[stop + 1]] & (_HEX | _DIGIT)
        )
        varying = length >= 7 or colon_before or (colon_after != 0 and length % 2 == 0)
    if not varying and length <= 7:
        varying = _is_among(value, _ALWAYS_VARYING) or (
            after_varying and _is_among(value, _VARYING_AFTER_A_NUMBER)
        )
    return stop, np.uint64(VARYING) if varying else value


@kernel
def split_tokens(
    text: Array, offsets: Integers, most: int, hashes: Array, spans: Integers, ends: Integers
) -> None:
    """Tokenise the UTF-8 strings `text[offsets[i]:offsets[i + 1]]`, up to `most` tokens each.

    A run of varying tokens is one token. `ends[i]` is where string i's tokens end in `hashes`, and
    `spans` (tokens, 2), unless it is empty, receives their places in `text`.
    """
    count = 0
    for row in range(len(ends)):
        first, place, end = count, offsets[row], offsets[row + 1]
        while place < end and count - first < most:
            if _CLASSES[text[place]] & (_BREAK | _DOT):
                place += 1
                continue
            after_varying = count > first and hashes[count - 1] == VARYING
            stop, value = _read_token(text, place, end, after_varying)
            if not (after_varying and value == VARYING):
                hashes[count] = value
                if len(spans):
                    spans[count, 0] = place
                count += 1
            if len(spans):
                spans[count - 1, 1] = stop
            place = stop
        ends[row] = count


@kernel
def sign_messages(text: Array, offsets: Integers, most: int, signatures: Array) -> None:
    """A hash of each string's sequence of tokens, as `split_tokens` gives it."""
    for row in range(len(signatures)):
        place, end = offsets[row], offsets[row + 1]
        count, after_varying, signature = 0, False, np.uint64(0)
        while place < end and count < most:
            if _CLASSES[text[np.uint64(place)]] & (_BREAK | _DOT):
                place += 1
                continue
            place, value = _read_token(text, place, end, after_varying)
            if not (after_varying and value == VARYING):
                signature = (signature + value + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
                signature ^= signature >> np.uint64(29)
                count += 1
            after_varying = value == VARYING
        signatures[row] = signature
