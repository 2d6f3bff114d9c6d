"""Hashes that stand for the values of a column within one process."""

import numpy as np

from .._types import Array, Integers
from .compile import inlined, kernel


@kernel
def mix_numbers(numbers: Integers, hashes: Array) -> None:
    """Mix each number into its hash."""
    for row in range(len(hashes)):
        hashes[row] = mixed(hashes[row] ^ np.uint64(numbers[row]))


@kernel
def mix_strings(offsets: Integers, words: Array, hashes: Array) -> None:
    """Mix each string into its hash. `words` has the eight bytes from each place in their buffer."""
    for row in range(len(hashes)):
        start, stop = offsets[row], offsets[row + 1]
        own = mixed(hashes[row] ^ np.uint64(stop - start))
        while stop - start >= 8:
            own, start = mixed(own ^ words[np.uint64(start)]), start + 8
        last = words[np.uint64(start)] & (
            (np.uint64(1) << np.uint64(8 * (stop - start))) - np.uint64(1)
        )
        hashes[row] = mixed(own ^ last)


@inlined
def mixed(value: np.uint64) -> np.uint64:
    """One to one, and each bit of the result depends on all of the value's."""
    value = (value ^ (value >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return value ^ (value >> np.uint64(32))
