"""Compiled searches for one byte, such as the end of a line."""

import numpy as np

from streamcore.toolkit import kernel

from ...arrays import Array, Integers

NEWLINE = ord("\n")
_ONES, _HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


def count_of(byte: int, text: bytes, stop: int) -> int:
    """How often it is in `text[:stop]`."""
    return _count(np.frombuffer(text, np.uint8, stop), byte)


def places_of(byte: int, text: bytes, stop: int) -> Integers:
    """Where it is in `text[:stop]`."""
    places = np.empty(count_of(byte, text, stop) + 1, np.int64)
    words = np.frombuffer(text, np.uint64, stop // 8)
    _find(np.frombuffer(text, np.uint8, stop), words, byte, places)
    return places[:-1]


@kernel
def _count(text: Array, byte: int) -> int:
    total, wanted = 0, np.uint8(byte)
    for start in range(0, len(text), 65_536):
        part, count = text[start : start + 65_536], np.int32(0)
        for place in range(len(part)):  # A narrow sum takes more bytes at a time.
            count = np.int32(count + (part[place] == wanted))
        total += int(count)
    return total


@kernel
def _find(text: Array, words: Array, byte: int, places: Integers) -> None:
    """`words` is the text, eight bytes at a time. `places` has one to spare, to save a branch."""
    found, pattern = 0, np.uint64(byte) * _ONES
    for word in range(len(words)):
        others = words[word] ^ pattern
        if (others - _ONES) & ~others & _HIGH_BITS:  # One of its bytes is zero.
            for step in range(8):
                places[np.uint64(found)] = place = 8 * word + step
                found += text[np.uint64(place)] == byte
    for place in range(8 * len(words), len(text)):
        places[found] = place
        found += text[place] == byte
