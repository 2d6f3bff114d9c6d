"""Counting the values of many slots: the commonest of each are kept, and the rest are sketched.

It is lossy counting (Manku and Motwani 2002). A value that a cell lacks has come at most `floor` times,
and one that it has, from `count` to `count + floor - credit` times. All three add up when cells join.
A value that is dropped goes to the cell's HyperLogLog registers, and a number also to its bucket.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .byte_lanes import copy_bytes, first_bytes, lowest_bit, packed
from .compile import inlined, kernel
from .hashing import mixed
from .stamps import after_digits, byte_at, is_digit

REGISTERS = 512
#: A bucket is a unit's place in `UNITS`, and then this many of the first bits of a float32.
BUCKET_BITS = 15
#: Each unit, with its size in the first of its kind.
_TIMES = {"ms": 1, "ns": 1e-6, "us": 1e-3, "\u00b5s": 1e-3, "min": 6e4}
_TIMES |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1e3)
_SIZES = {"B": 1, "bytes": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
_SIZES |= {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
KINDS_OF_UNIT: tuple[dict[str, float], ...] = {"": 1}, _TIMES, _SIZES
UNITS = [unit for kind in KINDS_OF_UNIT for unit in kind]
UNIT_SIZES = np.array([size for kind in KINDS_OF_UNIT for size in kind.values()])
_PACKED_UNITS = np.array([packed(unit) for unit in UNITS], np.uint64)
#: So many values stay as examples, even if none stands out.
_FEWEST = 5
_MOST_DIGITS = 15
#: No more numbers are looked for in a cell that has had so many other values, and four for each number.
_PATIENCE = 64


@inlined
def _read_number(text: Array, start: int, stop: int) -> tuple[float, int]:
    """A number and its unit, which is -1 if the text is anything else."""
    first = start + (text[start] == ord("-"))
    point = after_digits(text, first, stop)
    has_fraction = byte_at(text, point, stop) == ord(".") and is_digit(
        byte_at(text, point + 1, stop)
    )
    end = after_digits(text, point + 1, stop) if has_fraction else point
    if not 0 < point - first <= _MOST_DIGITS or (text[first] == ord("0") and point > first + 1):
        return 0.0, -1
    name, unit = end + (byte_at(text, end, stop) == ord(" ")), 0
    if end < stop:
        if not 0 < stop - name < 8 or byte_at(text, name, stop) < ord("B"):
            return 0.0, -1
        word, unit = first_bytes(text, name, stop), len(_PACKED_UNITS) - 1
        while unit >= 0 and _PACKED_UNITS[unit] != word:
            unit -= 1
    digits, scale = 0, 1.0
    for place in range(first, min(end, first + 19)):
        if place != point and digits < 10**17:
            digits = 10 * digits + text[place] - 48
            scale *= 10.0 if place > point else 1.0
    return (digits if first == start else -digits) / scale, unit


@kernel
def read_numbers(text: Array, offsets: Integers, numbers: Floats, units: Integers) -> None:
    for row in range(len(units)):
        numbers[row], units[row] = _read_number(text, offsets[row], offsets[row + 1])


@inlined
def _hash_of(text: Array, start: int, stop: int) -> np.uint64:
    """Saved registers are made from it, so it must never change. Up to 16 bytes take no branch."""
    value = first_bytes(text, start, stop) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(stop - start)
    while start + 16 < stop:
        start += 8
        value = mixed(value) + first_bytes(text, start, stop)
    last = first_bytes(text, max(start, stop - 8), stop) * np.uint64(0xD6E8FEB86659FD93)
    return mixed(value ^ (last >> np.uint64(32) | last << np.uint64(32)))


@inlined
def _register(value: np.uint64, registers: Array, sketch: int) -> None:
    place, rank = value >> np.uint64(55), lowest_bit(value | np.uint64(1 << 54)) + 1
    registers[sketch, place] = max(registers[sketch, place], rank)


@kernel
def register_values(text: Array, offsets: Integers, sketches: Integers, registers: Array) -> None:
    """Add each value to its row of registers, unless that is negative."""
    for row in range(len(sketches)):
        if sketches[row] >= 0:
            value = _hash_of(text, offsets[row], offsets[row + 1])
            _register(value, registers, sketches[row])


@inlined
def _bar(counts: Floats, credits: Floats, distinct: int, most: int) -> tuple[float, float, int]:
    """A bar for count less credit that at most so many pass; the last that too many did; and how
    many pass."""
    bar, lower, passing = -np.inf, -np.inf, distinct
    while passing > most:
        lower, bar, passing = bar, max(1.0, np.ceil(1.4 * bar)), 0
        for place in range(distinct):
            passing += counts[place] - credits[place] > bar
    return bar, lower, passing


@kernel
def fold_values(
    text: Array,
    offsets: Integers,
    counts: Floats,
    credits: Floats,
    cell_rows: Integers,
    order: Integers,
    ends: Integers,
    most: int,
    longest: int,
    sizes: Integers,
    rises: Floats,
    sketches: Integers,
    registers: Array,
    out: Array,
    lengths: Array,
    new_counts: Floats,
    new_credits: Floats,
    buckets: Integers,
    bucket_counts: Floats,
) -> tuple[int, int, int]:
    """Join each run of the cells in `order` into one, of at most so many values.

    The old cells have the rows between their `cell_rows`, and no run has more than `longest`. Writes
    each new cell's size and the rise of its floor, and the text, lengths, counts and credits that are
    kept. A cell that drops a value gets a row of `registers`, if it has none among its `sketches`.
    Returns how many bytes and rows were kept, and how many numbers were dropped.
    """
    table = np.empty(6 * longest + 8, np.uint32)
    hashes, sources = np.empty(longest + 1, np.uint64), np.empty(longest + 1, np.int64)
    own_counts, own_credits = np.empty(longest + 1), np.empty(longest + 1)
    single = np.empty(1, np.float32)
    bits = single.view(np.uint32)
    used = rows = dropped = 0
    sketched = sketches.max() + 1
    for cell in range(len(sizes)):
        total, room, distinct = 0, 4, 0
        for index in range(ends[cell], ends[cell + 1]):
            total += cell_rows[order[index] + 1] - cell_rows[order[index]]
        while room < 3 * total:
            room *= 2
        table[:room] = 0
        for index in range(ends[cell], ends[cell + 1]):
            old = order[index]
            for row in range(np.uint64(cell_rows[old]), np.uint64(cell_rows[old + 1])):
                value = _hash_of(text, offsets[row], offsets[row + np.uint64(1)])
                place = (value >> np.uint64(20)) & np.uint64(room - 1)
                while table[place] and hashes[table[place] - np.uint32(1)] != value:
                    place = (place + np.uint64(1)) & np.uint64(room - 1)
                if table[place]:
                    at = np.uint64(table[place] - np.uint32(1))
                    own_counts[at] += counts[row]
                    own_credits[at] += credits[row]
                else:
                    at, distinct = np.uint64(distinct), distinct + 1
                    table[place], hashes[at], sources[at] = distinct, value, row
                    own_counts[at], own_credits[at] = counts[row], credits[row]
        bar, lower, passing = _bar(own_counts, own_credits, distinct, most)
        if passing < distinct and sketches[cell] < 0:
            sketches[cell], sketched = sketched, sketched + 1
        first, rise, patience = rows, 0.0, _PATIENCE
        for own in range(distinct):
            source, excess = np.uint64(sources[own]), own_counts[own] - own_credits[own]
            start, stop = offsets[source], offsets[source + np.uint64(1)]
            if excess > bar or (excess > lower and passing < _FEWEST):
                passing += excess <= bar
                copy_bytes(text, start, stop - start, out, used)
                lengths[rows] = stop - start
                new_counts[rows], new_credits[rows] = own_counts[own], own_credits[own]
                used, rows = used + stop - start, rows + 1
                continue
            rise = max(rise, excess)
            _register(hashes[own], registers, sketches[cell])
            single[0], unit = _read_number(text, start, stop) if patience else (0.0, -1)
            patience += 4 if unit >= 0 else -(patience > 0)
            if unit >= 0:
                bucket = (unit << BUCKET_BITS) + (bits[0] >> (32 - BUCKET_BITS))
                buckets[dropped], bucket_counts[dropped] = (cell << 24) + bucket, own_counts[own]
                dropped += 1
        sizes[cell], rises[cell] = rows - first, rise
        for row in range(first, rows):
            new_credits[row] += rise
    return used, rows, dropped
