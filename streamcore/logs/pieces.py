"""What stands in the slots of some lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers
from ..kernels.pieces import find_pieces
from ..sketch.grid import sums, taken
from .forms import as_codes
from .lines import Lines
from .values import LINES, Values, bytes_in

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


class Pieces(NamedTuple):
    """In the order of the text."""

    lines: Integers
    slots: Integers
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, lines: Lines, words: Words, owners: Integers | None = None) -> "Pieces":
        """Each line has the template of its owner, or none if that is negative; or else its own."""
        tokens, room = lines.tokens, len(lines.tokens.table)
        found = cls(*(np.empty(room, kind) for kind in (np.int32, np.int32, np.int64, np.int64)))
        count = find_pieces(
            *(
                tokens.text,
                tokens.table,
                tokens.offsets,
                lines.kinds,
                lines.spelt[0],
                lines.offsets,
            ),
            *(*words, np.arange(len(lines)) if owners is None else owners, *found),
        )
        return taken(found, slice(count))

    def ends(self, count: int) -> list[int]:
        """Where those of each of so many lines begin, and where the last end."""
        ends: list[int] = np.searchsorted(self.lines, np.arange(count + 1)).tolist()
        return ends


def values_in_slots(
    lines: Lines,
    words: Words,
    owners: Integers,
    kept: pa.Table | None,
    grouped: tuple[Integers, Integers],
    counts: Floats | None,
) -> list[Values]:
    """Those of the lines that have an owner. `grouped` has some codes, and each line's place among them."""
    (codes, groups), pieces, are_owned = grouped, Pieces.of(lines, words, owners), owners >= 0

    def values(
        text: Array, spans: tuple[Integers, Integers], rows: Integers, slots: Integers | int
    ) -> Values:
        own = None if counts is None else counts[rows]
        return Values.of(text, spans, codes, groups.take(rows), slots, own)

    found = [values(lines.tokens.text, (pieces.starts, pieces.stops), pieces.lines, pieces.slots)]
    for name in ORIGINS if kept is not None else ():
        if kept is not None and name in kept.column_names:
            text, offsets = bytes_in(kept[name].cast(pa.string()).fill_null("").combine_chunks())
            rows = np.flatnonzero((np.diff(offsets) > 0) & are_owned)
            found.append(values(text, (offsets[rows], offsets[rows + 1]), rows, ORIGINS[name]))
    totals = sums(groups, are_owned if counts is None else are_owned * counts, len(codes))
    return [*found, Values.of_lines(codes[totals > 0], totals[totals > 0])]
