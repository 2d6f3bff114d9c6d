"""An entry's values, moved to the slots of its pattern.

Values are counted under a line's own form, which may have words that its pattern has since lost.
Then `user ann left` has no slot, but all of its lines count for `ann` in `user <*> left`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..kernels.pieces import PIECES_IN_A_GAP
from .lines import Lines
from .pieces import ORIGINS, Words, by_line, pieces_of
from .values import LINES, Cells, Rows, Values

_FIRST_ORIGIN = min(ORIGINS.values())


class Move(NamedTuple):
    """Where the values of one of the form's slots go, and the text around them there."""

    slot: int
    before: str = ""
    after: str = ""


class Alignment(NamedTuple):
    #: For each gap of the form: the pattern's, and whether the two are one and the same.
    gaps: list[tuple[int, bool]]
    #: For the others, as the example shows them.
    moves: dict[int, Move]
    #: The pattern's slots that hold only the form's words, with those; or None, if they hold several
    #: of its slots, whose values were not counted together.
    filled: dict[int, str | None]

    def move(self, slot: int) -> Move | None:
        if slot >= _FIRST_ORIGIN:
            return Move(slot)
        gap, piece = divmod(slot, PIECES_IN_A_GAP)
        target, is_same = self.gaps[gap]
        return Move(PIECES_IN_A_GAP * target + piece) if is_same else self.moves.get(slot)


def alignments(examples: Array, own: Sequence[str], constants: Sequence[str]) -> list[Alignment]:
    """For forms with these words, in patterns with these."""
    lines = Lines.of(examples)
    text = lines.tokens.text.tobytes()
    found = []
    for words, kept, inner, outer in zip(
        own, constants, _spans(lines, own), _spans(lines, constants), strict=True
    ):
        alignment = Alignment(_gaps(words, kept), {}, {})
        unchanged = {target for target, is_same in alignment.gaps if is_same}
        for slot, start, stop in outer:
            within = [each for each in inner if start <= each[1] < stop]
            if slot // PIECES_IN_A_GAP in unchanged:
                continue
            if len(within) == 1:
                source, first, last = within[0]
                around = text[start:first].decode(), text[last:stop].decode()
                alignment.moves[source] = Move(slot, *around)
            else:
                alignment.filled[slot] = None if within else text[start:stop].decode()
        found.append(alignment)
    return found


def realigned(values: Values, owners: Integers, found: Sequence[Alignment]) -> Values:
    """Each cell goes by the alignment that `owners` gives it. Lines whose value is not known raise
    the floor of its slot."""
    cells, moves = values.cells, []
    added: dict[tuple[int, int, str | None], float] = defaultdict(float)
    each = (column.tolist() for column in (cells.codes, cells.slots, cells.totals, owners))
    for code, slot, total, owner in zip(*each, strict=True):
        alignment = found[owner]
        moves.append(move := alignment.move(slot))
        for target, value in alignment.filled.items() if slot == LINES else ():
            added[code, target, value] += total
        target = alignment.gaps[slot // PIECES_IN_A_GAP][0] * PIECES_IN_A_GAP if not move else 0
        if move is None and alignment.filled.get(target, "") is not None:
            added[code, target, None] += total
    known = [move for move in moves if move]
    values = values.where(np.array([move is not None for move in moves], bool))
    return Values.concat([_surrounded(values, known), _whole_values(added)])


def _spans(lines: Lines, words: Sequence[str]) -> Iterator[list[list[int]]]:
    return by_line(pieces_of(lines, Words.of(words)), len(lines))


def _gaps(words: str, constants: str) -> list[tuple[int, bool]]:
    gaps, reached, follows_constant = [], 0, True
    for word in words:
        is_constant = constants[reached : reached + 1] == word
        gaps.append((reached, follows_constant and is_constant))
        reached, follows_constant = reached + is_constant, is_constant
    return [*gaps, (reached, follows_constant)]


def _surrounded(values: Values, moves: list[Move]) -> Values:
    if not moves:
        return values
    slots, befores, afters = zip(*moves, strict=True)
    around = [pa.array(each, pa.large_string()).take(values.owners) for each in (befores, afters)]
    nothing = pa.scalar("", pa.large_string())
    texts = pc.binary_join_element_wise(around[0], values.rows.values, around[1], nothing)
    are_bare = np.array([not (move.before or move.after) for move in moves])
    return values.with_cells(slots=np.array(slots))._replace(
        rows=Rows.of(texts, *values.rows[2:]),
        buckets=values.buckets.renumbered(np.where(are_bare, np.arange(len(moves)), -1)),
    )


def _whole_values(added: dict[tuple[int, int, str | None], float]) -> Values:
    if not added:
        return Values.none()
    (codes, slots, texts), totals = zip(*added, strict=True), np.array(list(added.values()))
    are_known = np.array([text is not None for text in texts])
    cells = Cells.exact(np.array(codes), np.array(slots), totals, are_known.astype(np.int64))
    known = pa.array(texts, pa.large_string()).drop_null()
    rows = Rows.of(known, totals[are_known], np.zeros(len(known)))
    return Values(cells._replace(floors=totals * ~are_known), rows)
