"""The pieces of a line that stand where its template has a `<*>`."""

import numpy as np

from .._types import Array, Integers
from .byte_lanes import SPARE, copy_bytes, int64
from .compile import inlined, kernel
from .tokens import BREAK, CLASSES, START, STOP

#: A slot's number is this many times the constant words before it, plus the pieces since the last.
PIECES_IN_A_GAP = 16
#: A value is known by so many of its bytes.
LONGEST_VALUE = 240
#: The columns of a table of pieces.
LINE, SLOT, FROM, TO = range(4)
#: Those of a table of cells, whose second is the slot too.
GROUP, SIZE, _NEXT, _BYTE, _END, CELL_COLUMNS = 0, 2, 3, 4, 5, 6


@inlined
def _is_blank(text: Array, start: int, stop: int) -> bool:
    while start < stop and text[start] <= 32:
        start += 1
    return start == stop


@inlined
def _beside(
    text: Array, start: int, stop: int, stamp_start: int, stamp_stop: int
) -> tuple[int, int]:
    """What a piece has after a time stamp that it overlaps, or else before it."""
    if stop > stamp_stop:
        start = stamp_stop
        while start < stop and CLASSES[text[start]] & BREAK:
            start += 1
        return start, stop
    stop = max(start, stamp_start)
    # One letter before a stamp is its level.
    while start < stop and (CLASSES[text[stop - 1]] & BREAK or stop - start == 1):
        stop -= 1
    return start, stop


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
    stamps: Integers,
    pieces: Array,
) -> int:
    """Fill in the table of `pieces`. Returns how many there are.

    A line's `codes` begin at its kind's place in `spelt`. Its constant `words` lie between the first
    two columns of its owner's row of `spans`; with a negative owner it is passed over. The other tokens
    make its pieces, and only punctuation parts two that are neighbours. The lines' time `stamps`, if
    any are given, are cut out.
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
        one, other = (stamps[line, 0], stamps[line, 1]) if len(stamps) else (0, 0)
        step, last, own = np.uint64(first), np.uint64(planned[kind, 1]), np.uint64(offsets[line])
        gap, piece = -1, 0
        while step < last:
            token = own + np.uint64(plans[step, 0])
            start, stop = int64(tokens[token, START]), int64(tokens[token, STOP])
            gap, piece = plans[step, 1], piece + 1 if plans[step, 1] == gap else 0
            step += np.uint64(1)
            while step < last and plans[step, 1] == gap:
                token = own + np.uint64(plans[step, 0])
                if piece + 1 < PIECES_IN_A_GAP and not _is_blank(text, stop, tokens[token, START]):
                    break
                stop, step = int64(tokens[token, STOP]), step + np.uint64(1)
            if start < max(one, other) and stop > min(one, other):
                start, stop = _beside(text, start, stop, min(one, other), max(one, other))
            row = np.uint64(count)
            pieces[row, LINE], pieces[row, SLOT] = line, PIECES_IN_A_GAP * gap + piece
            pieces[row, FROM], pieces[row, TO] = start, stop
            count += start < stop
    return count


@inlined
def _cut_length(text: Array, start: int, stop: int) -> int:
    length = min(stop - start, LONGEST_VALUE)
    while length < stop - start and text[start + length] & 0xC0 == 0x80:
        length -= 1  # Never within a character.
    return length


@kernel
def sort_pieces(
    text: Array,
    pieces: Array,
    groups: Array,
    cells: Array,
    out: Array,
    lengths: Array,
    order: Array,
) -> tuple[int, int]:
    """Copy the pieces to `out`, those of one group and slot together. None is empty.

    `groups` has each line's. Writes each cell's group, slot and size, and each value's length; and its
    line, unless `order` is empty. Returns how many cells and bytes there are.
    """
    # A group's cells are a ring, and its next piece is mostly of the next cell in it.
    latest, owners = np.full(groups.max() + 1, -1, np.int32), np.empty(len(pieces), np.uint32)
    count = 0
    for row in range(len(pieces)):
        length = _cut_length(text, pieces[row, FROM], pieces[row, TO])
        group, slot = np.uint32(groups[np.uint32(pieces[row, LINE])]), pieces[row, SLOT]
        last = latest[group]
        cell = -1 if last < 0 else cells[np.uint32(last), _NEXT]
        while cell != last and cells[np.uint32(cell), SLOT] != slot:
            cell = cells[np.uint32(cell), _NEXT]
        if last < 0 or cells[np.uint32(cell), SLOT] != slot:
            cell, count = count, count + 1
            cells[cell, GROUP], cells[cell, SLOT] = group, slot
            cells[cell, SIZE] = cells[cell, _BYTE] = 0
            cells[cell, _NEXT] = cell if last < 0 else cells[last, _NEXT]
            cells[cell if last < 0 else last, _NEXT] = cell
        latest[group] = owners[row] = cell
        cells[np.uint32(cell), SIZE] += 1
        cells[np.uint32(cell), _BYTE] += length
    rows = used = 0
    for cell in range(count):
        size = cells[cell, _BYTE]
        cells[cell, _NEXT], cells[cell, _BYTE], cells[cell, _END] = rows, used, used + size
        rows, used = rows + cells[cell, SIZE], used + size
    for row in range(len(pieces)):
        start = int64(pieces[row, FROM])
        length, own = _cut_length(text, start, pieces[row, TO]), owners[row]
        place, at = int64(cells[own, _BYTE]), np.uint32(cells[own, _NEXT])
        if place + length + SPARE <= cells[own, _END]:
            copy_bytes(text, start, length, out, place)
        else:
            for step in range(length):
                out[np.uint64(place + step)] = text[np.uint64(start + step)]
        lengths[at], cells[own, _BYTE], cells[own, _NEXT] = length, place + length, at + 1
        if len(order):
            order[at] = pieces[row, LINE]
    return count, used
