"""Counting a log's lines by form, key and minute, in one pass."""

import numpy as np

from .._types import Array, Floats, Integers
from .byte_lanes import int64
from .compile import inlined, kernel
from .draws import value_at

#: The columns of the table of pairs of a form and a key: its first line, its latest, and their times.
FIRST_ROW, LATEST_ROW, FIRST, LAST = range(4)
MINUTE_BITS = 36
_MINUTE = 60_000_000


@inlined
def _place_of(code: int, table: Array, codes: Integers, count: int) -> int:
    """Among the distinct codes so far. One that is new goes after them."""
    mask = np.uint64(len(table) - 1)
    slot = (np.uint64(code ^ (code >> 29)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & mask
    codes[np.uint64(count)] = code
    while table[slot] != 0 and codes[table[slot] - np.uint32(1)] != code:
        slot = (slot + np.uint64(1)) & mask
    table[slot] += (table[slot] == 0) * (count + 1)
    place: int = int64(table[slot]) - 1
    return place


@kernel
def tally_lines(
    forms: Integers,
    keys: Array,
    firsts: Integers,
    lasts: Integers,
    times: Integers,
    counts: Floats,
    weights: Floats,
    pairs: Integers,
    cells: Integers,
    totals: Floats,
    places: Array,
) -> tuple[int, int]:
    """Returns how many `pairs` and `cells` there are. Both are numbered as they first come.

    A cell is a pair's number and then a minute, counted from -2 ** 35. Each has its count and weight in
    `totals`, and each line its cell in `places`. Empty `counts` and `weights` are all 1, and `times` 0.
    """
    room = 4
    while room < 2 * len(forms):
        room *= 2
    pair_table, cell_table = np.zeros(room, np.uint32), np.zeros(room, np.uint32)
    codes, paired, celled = np.empty(len(forms) + 1, np.int64), 0, 0
    for row in range(len(forms)):
        pair = np.uint64(_place_of((forms[row] << 32) + keys[row], pair_table, codes, paired))
        first, last = firsts[row], lasts[row]
        if pair == np.uint64(paired):
            pairs[pair, FIRST_ROW], pairs[pair, FIRST], pairs[pair, LAST] = row, first, last
            paired += 1
        pairs[pair, FIRST] = min(pairs[pair, FIRST], first)
        pairs[pair, LATEST_ROW] = row if last >= pairs[pair, LAST] else pairs[pair, LATEST_ROW]
        pairs[pair, LAST] = max(pairs[pair, LAST], last)
        minute = (times[row] // _MINUTE if len(times) else 0) + (1 << MINUTE_BITS - 1)
        totals[np.uint64(celled), 0] = totals[np.uint64(celled), 1] = 0.0
        cell = _place_of((int64(pair) << MINUTE_BITS) + minute, cell_table, cells, celled)
        celled += cell == celled
        totals[np.uint64(cell), 0] += value_at(counts, row)
        totals[np.uint64(cell), 1] += value_at(weights, row)
        places[row] = cell
    return paired, celled
