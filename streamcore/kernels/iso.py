"""ISO times as logs write them, which mostly share their minute with the one before."""

import numpy as np

from .._types import Array, Integers
from .byte_lanes import eight_bytes, int64
from .compile import inlined, kernel

#: `2024-03-01 10:00` has so many bytes.
MINUTE_BYTES = 16


@inlined
def _digit(text: Array, place: int) -> int:
    """Large if it is none."""
    digit: int = int64(text[np.uint64(place)]) - 48
    return digit if 0 <= digit <= 9 else 1 << 40


@kernel
def split_minutes(
    text: Array, offsets: Array, firsts: Integers, runs: Array, micros: Integers
) -> int:
    """Find the `firsts` of the runs that share a minute, each time's run, and its microseconds past that.

    Returns how many runs; or 0, unless all are of the form `2024-03-01 10:00:00[.123][Z]`.
    """
    count, known, is_zoned = 0, -1, text[offsets[1] - 1] == ord("Z")
    for row in range(len(runs)):
        start, stop = int64(offsets[row]), int64(offsets[row + 1]) - is_zoned
        length = stop - start - MINUTE_BYTES
        if length < 3 or length == 4 or (is_zoned and text[stop] != ord("Z")):
            return 0
        place = start + MINUTE_BYTES
        seconds = 10 * _digit(text, place + 1) + _digit(text, place + 2)
        if (
            text[place] != ord(":")
            or seconds > 59
            or (length > 3 and text[place + 3] not in (44, 46))
        ):
            return 0
        micros[row], unit = seconds * 1_000_000, 100_000
        for at in range(place + 4, stop):
            if (text[at] ^ 48) > 9:
                return 0
            micros[row] += (text[at] - 48) * unit
            unit //= 10
        differs = known < 0 or eight_bytes(text, start + 8) != eight_bytes(text, known + 8)
        if differs or eight_bytes(text, start) != eight_bytes(text, known):
            known, firsts[count] = start, row
            count += 1
        runs[row] = count - 1
    return count
