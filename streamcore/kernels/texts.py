"""Searching a text for one byte, such as the end of a line, and copying parts of it."""

import numpy as np

from .._types import Array, Integers
from .byte_lanes import WINDOW, bit_count, bytes_between, copy_bytes, lowest_bit
from .compile import kernel


def count_of(byte: int, text: bytes, stop: int) -> int:
    """How often it is in `text[:stop]`."""
    return _count(np.frombuffer(text, np.uint8, stop), byte)


def places_of(byte: int, text: bytes, stop: int) -> Integers:
    """Where it is in `text[:stop]`."""
    places = np.empty(count_of(byte, text, stop) + 1, np.int64)
    _find(np.frombuffer(text, np.uint8, stop), byte, places)
    return places[:-1]


@kernel
def _count(text: Array, byte: int) -> int:
    total, whole = 0, len(text) - len(text) % WINDOW
    for start in range(0, whole, WINDOW):
        total += bit_count(bytes_between(text, start, byte, byte))
    for place in range(whole, len(text)):
        total += text[place] == byte
    return total


@kernel
def _find(text: Array, byte: int, places: Integers) -> None:
    """`places` has one to spare, to save a branch."""
    found, whole = 0, len(text) - len(text) % WINDOW
    for start in range(0, whole, WINDOW):
        mask = bytes_between(text, start, byte, byte)
        while True:
            places[np.uint64(found)] = start + lowest_bit(mask)
            found += mask != 0
            mask &= mask - np.uint64(1)
            if not mask:
                break
    for place in range(whole, len(text)):
        places[found] = place
        found += text[place] == byte


@kernel
def gather_spans(text: Array, spans: Integers, out: Array, ends: Array) -> None:
    """Copy these parts of the text end to end, but for those in reverse. `out` has `SPARE` bytes more."""
    used = 0
    for row in range(len(spans)):
        length = max(0, spans[row, 1] - spans[row, 0])
        copy_bytes(text, spans[row, 0], length, out, used)
        used += length
        ends[row] = used


@kernel
def add_up_lengths(lengths: Array, ends: Integers) -> None:
    """numpy takes ten times as long over bytes."""
    total = 0
    for row in range(len(lengths)):
        total += lengths[row]
        ends[row] = total
