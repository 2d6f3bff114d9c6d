"""Finding the form that describes a kind of line, among many.

A form is held as all its words, then those of its header, and then its statement. One with no slot is listed under the
hash of its statement, and one with slots under one of its words. Lists are linked, newest first.
"""

import numpy as np

from .._types import Array, Integers, Mask
from .byte_lanes import int64
from .compile import inlined, kernel
from .hashing import mixed
from .spelling import FIRST_FIXED, FIRST_WORD, HEADER

#: The columns of the table of forms: four places among the codes; how many words its statement
#: has, and a bit for each; and the next in its list.
START, HEADER_START, STATEMENT, STOP, WORDS, BITS, NEXT = range(COLUMNS := 7)
#: Those of the table of lists.
NEWEST, LENGTH = range(2)
#: No form describes it. Below this, `OTHER_HEADER` less a form: that form does, but for its header.
UNKNOWN, OTHER_HEADER = -1, -2
#: No form has so many tokens, even with a slot between each two.
LONGEST = 1024


@inlined
def _list_of(key: np.uint64, lists: Integers) -> np.uint64:
    return mixed(key) & np.uint64(len(lists) - 1)


@inlined
def _summed(codes: Array, start: int, stop: int) -> tuple[np.uint64, int, int, bool]:
    """A hash of these codes; their words' number and bits; and whether they have a slot."""
    key, words, bits, has_slot = np.uint64(1 << 40), 0, 0, False
    for place in range(start, stop):
        code = int64(codes[place])
        key = (key + np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
        words += code >= FIRST_WORD
        bits |= int64(code >= FIRST_WORD) << (code & 63)
        has_slot |= 0 < code < FIRST_WORD
    return key, words, bits, has_slot


@kernel
def hold_forms(
    spelt: Array, cues: Array, offsets: Integers, codes: Array, forms: Integers, first: int
) -> None:
    """Copy some forms, which are end to end, to the `codes` after those of the ones before `first`."""
    used = forms[first - 1, STOP] if first else 0
    for form in range(len(offsets) - 1):
        for part in (START, HEADER_START, STATEMENT):
            forms[first + form, part] = used
            for place in range(offsets[form], offsets[form + 1]):
                is_word, is_header = spelt[place] >= FIRST_WORD, cues[place] == HEADER
                codes[used] = spelt[place]
                used += (
                    not is_header if part == STATEMENT else is_word and (is_header or part == START)
                )
        forms[first + form, STOP] = used


@kernel
def list_forms(codes: Array, forms: Integers, first: int, stop: int, lists: Integers) -> None:
    """Add these forms, which are held already."""
    for form in range(first, stop):
        start, end = forms[form, STATEMENT], forms[form, STOP]
        key, forms[form, WORDS], forms[form, BITS], has_slot = _summed(codes, start, end)
        own, shortest = _list_of(key, lists), len(forms) + 1
        for place in range(start, end if has_slot else start):
            other = _list_of(np.uint64(codes[place]), lists)
            if codes[place] >= FIRST_WORD and lists[other, LENGTH] < shortest:
                own, shortest = other, lists[other, LENGTH]
        forms[form, NEXT] = lists[own, NEWEST] if lists[own, LENGTH] else UNKNOWN
        lists[own, NEWEST] = form
        lists[own, LENGTH] += 1


@inlined
def _describes(
    general: Array, start: int, stop: int, tokens: Array, length: int, ways: Mask
) -> bool:
    # `ways` marks each place in the tokens that some reading of the general ones has reached.
    low = high = 0
    ways[0] = True
    for at in range(start, stop):
        code, new_low, new_high = general[at], length + 1, -1
        ways[high + 1] = False
        for place in range(high, low - 1, -1):
            is_reached = ways[place]
            if code >= FIRST_WORD:
                is_reached = is_reached and place < length and tokens[place] == code
                ways[place + 1] = is_reached
                if is_reached:
                    new_low, new_high = place + 1, max(new_high, place + 1)
            elif is_reached:
                end, room = place, int64(code)
                while end < length and tokens[end] < FIRST_FIXED:
                    room -= 1 if tokens[end] >= FIRST_WORD else int64(tokens[end])
                    if room < 0:
                        break
                    end += 1
                    ways[end] = True
                new_low, new_high = place, max(new_high, end)
        if new_high < 0:
            return False
        low, high = new_low, new_high
    return high == length


@kernel
def describes(general: Array, tokens: Array) -> bool:
    """Whether the tokens are the general ones, with something or nothing for each slot."""
    ways = np.zeros(len(tokens) + 2, np.bool_)
    return _describes(general, 0, len(general), tokens, len(tokens), ways)


@inlined
def _are_equal(codes: Array, start: int, stop: int, tokens: Array, length: int) -> bool:
    place = 0
    while place < length == stop - start and codes[start + place] == tokens[place]:
        place += 1
    return place == length == stop - start


@inlined
def _best(
    codes: Array,
    forms: Integers,
    lists: Integers,
    header: Array,
    headed: int,
    tokens: Array,
    length: int,
    ways: Mask,
) -> tuple[int, int]:
    """The most specific form that describes a statement, and its rank.

    That is one with no slot, or else the one with the most words. Among equals, one whose header
    fits comes first, and then the oldest; or if none fits, the newest, whose header is the loosest.
    """
    key, _, bits, _ = _summed(tokens, 0, length)
    best, best_rank = UNKNOWN, -1
    for place in range(-1, length):
        if place >= 0 and (tokens[place] < FIRST_WORD or best_rank >= 1 << 50):
            continue
        own = _list_of(key if place < 0 else np.uint64(tokens[place]), lists)
        form = lists[own, NEWEST] if lists[own, LENGTH] else UNKNOWN
        while form != UNKNOWN:
            start, stop = forms[form, STATEMENT], forms[form, STOP]
            if not forms[form, BITS] & ~bits:
                has_slot = _summed(codes, start, stop)[3]
                is_equal = _are_equal(codes, start, stop, tokens, length)
                if is_equal or (has_slot and _describes(codes, start, stop, tokens, length, ways)):
                    wanted = forms[form, HEADER_START]
                    for at in range(headed):
                        wanted += wanted < start and codes[wanted] == header[at]
                    fits = wanted == start
                    rank = (int64(not has_slot) << 50) + (forms[form, WORDS] << 33)
                    rank += (1 << 32) - form if fits else form
                    if rank > best_rank:
                        best, best_rank = form if fits else OTHER_HEADER - form, rank
            form = forms[form, NEXT]
    return best, best_rank


@kernel
def match_lines(
    codes: Array,
    forms: Integers,
    lists: Integers,
    count: int,
    has_unheaded: bool,
    spelt: Array,
    cues: Array,
    offsets: Integers,
    kinds: Array,
    memo: Integers,
    are_wanted: Mask,
    first: int,
    found: Integers,
) -> int:
    """Find each line's form from the `first` on, up to one that must be learnt. Returns that line.

    `spelt`, `cues` and `offsets` are those of the `kinds`. `memo` has each kind's form, and the `count`
    of forms when it was found. Only lines that `are_wanted` are learnt.
    """
    header, tokens = np.empty(LONGEST, np.uint32), np.empty(LONGEST, np.uint32)
    ways = np.zeros(LONGEST + 2, np.bool_)
    for line in range(first, len(kinds)):
        kind = kinds[line]
        if memo[kind, 1] != count:
            start, stop = offsets[kind], offsets[kind + 1]
            headed = length = 0
            for place in range(start, stop):
                header[headed] = tokens[length] = spelt[place]
                headed += cues[place] == HEADER
                length += cues[place] != HEADER
            form, rank = _best(codes, forms, lists, header, headed, tokens, length, ways)
            if (
                headed and has_unheaded
            ):  # A form that knows of no header may describe the whole line.
                for place in range(start, stop):
                    tokens[place - start] = spelt[place]
                whole, own = _best(codes, forms, lists, header, 0, tokens, stop - start, ways)
                form = whole if whole >= 0 and (own > rank or form < 0) else form
            memo[kind, 0], memo[kind, 1] = form, count
        found[line] = memo[kind, 0]
        if found[line] < 0 and are_wanted[line]:
            return line
    return len(kinds)
