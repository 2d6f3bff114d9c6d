"""The pieces of a line that stand where its template has a `<*>`."""

import numpy as np

from .._types import Array, Integers
from .byte_lanes import copy_bytes
from .compile import inlined, kernel
from .tokens import START, STOP

#: A slot's number is this many times the constant words before it, plus the pieces since the last.
PIECES_IN_A_GAP = 16
#: A value is known by so many of its bytes.
LONGEST_VALUE = 240


@inlined
def _is_blank(text: Array, start: int, stop: int) -> bool:
    while start < stop and text[start] <= 32:
        start += 1
    return start == stop


@kernel
def find_pieces(
    text: Array,
    tokens: Integers,
    offsets: Integers,
    kinds: Array,
    codes: Array,
    spelt: Integers,
    words: Array,
    spans: Integers,
    owners: Integers,
    lines: Array,
    slots: Array,
    starts: Integers,
    stops: Integers,
) -> int:
    """Write each piece's line, slot and place in the text. Returns how many there are.

    A line's `codes` begin at its kind's place in `spelt`. Its constant `words` lie between the first
    two columns of its owner's row of `spans`; with a negative owner it is passed over. The other tokens
    make its pieces, and only punctuation parts two that are neighbours.
    """
    # For each kind: the owner that its plan is for, and the plan's length. A plan has the tokens
    # that vary, each with the slot at the start of its gap.
    planned, plans = np.full((len(spelt), 2), -1), np.empty((len(codes) + 1, 2), np.int32)
    count = 0
    for line in range(len(kinds)):
        kind, owner = np.uint64(kinds[line]), owners[line]
        if owner < 0:
            continue
        first = spelt[kind]
        if planned[kind, 0] != owner:
            wanted, used = spans[owner, 0], first
            for at in range(first, spelt[kind + np.uint64(1)]):
                if wanted < spans[owner, 1] and codes[at] == words[wanted]:
                    wanted += 1
                else:
                    plans[used, 0], plans[used, 1] = at - first, wanted - spans[owner, 0]
                    used += 1
            planned[kind, 0], planned[kind, 1] = owner, used
        gap, piece = -1, 0
        for step in range(first, planned[kind, 1]):
            token = np.uint64(offsets[line] + plans[np.uint64(step), 0])
            start, stop, own = tokens[token, START], tokens[token, STOP], plans[np.uint64(step), 1]
            if own == gap and (
                piece + 1 == PIECES_IN_A_GAP or _is_blank(text, stops[count - 1], start)
            ):
                stops[count - 1] = stop
                continue
            gap, piece, at = own, piece + 1 if own == gap else 0, np.uint64(count)
            lines[at], slots[at] = line, PIECES_IN_A_GAP * gap + piece
            starts[at], stops[at] = start, stop
            count += 1
    return count


@kernel
def gather_pieces(
    text: Array, starts: Integers, stops: Integers, order: Integers, lengths: Array, out: Array
) -> int:
    """Copy the pieces end to end, in this order. `out` has eight bytes to spare. Returns its use."""
    used = 0
    for place in range(len(order)):
        row = np.uint64(order[place])
        start, length = starts[row], min(stops[row] - starts[row], LONGEST_VALUE)
        while length < stops[row] - start and text[start + length] & 0xC0 == 0x80:
            length -= 1  # Never within a character.
        copy_bytes(text, start, length, out, used)
        lengths[place] = length
        used += length
    return used
