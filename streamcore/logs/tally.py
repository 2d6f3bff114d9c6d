"""Some lines, counted by form, key and minute."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.tallies import MINUTE_BITS, tally_lines
from ..sketch.grid import MINUTE
from ..sketch.stored import StoredEvents


class Tally(NamedTuple):
    #: For each pair of a form and a key: its first line and its latest, and their times.
    rows: Integers
    latest: Integers
    firsts: Integers
    lasts: Integers
    #: For each minute of each pair: the pair, the second that it begins at, and its totals.
    pairs: Integers
    seconds: Integers
    counts: Floats
    weights: Floats
    #: Each line's minute there.
    places: Integers

    @classmethod
    def of(cls, events: StoredEvents, forms: Integers, keys: Integers) -> "Tally":
        def plain(column: Array) -> Array:
            return np.require(column, None, ["C", "W"])  # So that one compiled form serves all.

        count, clock = len(events), plain(events.clock)
        firsts, lasts = (clock, clock) if events.seen is None else map(plain, events.seen.T)
        pairs, cells = np.empty((count, 4), np.int64), np.empty(count + 1, np.int64)
        totals, places = np.empty((count + 1, 2)), np.empty(count, np.int32)
        times = clock[:0] if events.times is None else clock
        amounts = plain(events.counts[: 0 if events.are_raw else count]), plain(events.own_weights)
        paired, celled = tally_lines(
            forms, plain(keys), firsts, lasts, times, *amounts, pairs, cells, totals, places
        )
        owners, minutes = cells[:celled] >> MINUTE_BITS, cells[:celled] & (2**MINUTE_BITS - 1)
        seconds = MINUTE * (minutes - 2 ** (MINUTE_BITS - 1))
        counts, weights = totals[:celled].T.copy()
        return cls._make([*pairs[:paired].T, owners, seconds, counts, weights, places])
