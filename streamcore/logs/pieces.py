"""What stands in the slots of some lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..kernels.pieces import FROM, LINE, SLOT, TO, find_pieces
from ..sketch.grid import sums
from ..spaces.strings import bytes_in
from .forms import as_codes
from .lines import Lines
from .values import LINES, Grouped, Values

#: The kept fields that say where a line came from, with the slots that their values are counted in.
ORIGINS = {name: LINES - 1 - n for n, name in enumerate(("host", "program", "service", "client"))}


class Words(NamedTuple):
    """The constant words of some templates. Each row of `spans` begins with where one's are."""

    codes: Array
    spans: Integers

    @classmethod
    def of(cls, words: Sequence[str]) -> "Words":
        ends = np.cumsum([0, *map(len, words)])
        return cls(as_codes("".join(words)).copy(), np.column_stack([ends[:-1], ends[1:]]))


def pieces_of(
    lines: Lines, words: Words, owners: Integers | None = None, *, has_stamps: bool = False
) -> Array:
    """A table as `kernels/pieces.py` lays it out, in the order of the text.

    Each line has the template of its owner, or none if that is negative; or else its own. A line's
    time is no value, and is cut out unless the table `has_stamps`.
    """
    tokens, stamps = lines.tokens, np.empty((0, 2), np.int64) if has_stamps else lines.stamps
    spelt = lines.kinds, lines.codes, lines.offsets
    owners = np.arange(len(lines)) if owners is None else owners
    pieces = np.empty((len(tokens.table) + 1, 4), tokens.table.dtype)
    given = tokens.text, tokens.table, tokens.offsets
    return pieces[: find_pieces(*given, *spelt, *words, owners, stamps, pieces)]


def by_line(pieces: Array, count: int) -> Iterator[list[list[int]]]:
    """For each of so many lines: its pieces' slots, starts and stops."""
    ends, rows = np.searchsorted(pieces[:, LINE], np.arange(count + 1)), pieces[:, SLOT:].tolist()
    return (rows[start:stop] for start, stop in pairwise(ends.tolist()))


def values_in_slots(
    lines: Lines,
    words: Words,
    owners: Integers,
    kept: pa.Table | None,
    grouped: Grouped,
) -> list[Values]:
    """Those of the lines that have an owner."""
    found = [Values.of(lines.tokens.text, pieces_of(lines, words, owners), grouped)]
    rows = np.flatnonzero(owners >= 0)
    for name, slot in ORIGINS.items():
        if kept is not None and name in kept.column_names and kept[name].null_count < len(kept):
            text, offsets = bytes_in(kept[name].cast(pa.string()).fill_null("").combine_chunks())
            pieces = np.column_stack(
                [rows, np.full_like(rows, slot), offsets[rows], offsets[rows + 1]]
            )
            found.append(
                Values.of(text, pieces[pieces[:, FROM] < pieces[:, TO]].astype(np.int32), grouped)
            )
    codes, groups, counts = grouped
    if len(rows) < len(groups):
        groups, counts = groups[rows], None if counts is None else counts[rows]
    totals = sums(groups, counts, len(codes))
    return [*found, Values.of_lines(codes[totals > 0], totals[totals > 0])]
