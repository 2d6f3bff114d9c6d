"""The `name=value` pairs in lines of a log."""

from .._types import Array, Integers, Mask
from .compile import kernel
from .stamps import byte_at, is_letter, marks

_IN_NAMES = marks("0123456789_.-/@")
_QUOTE, _EQUALS, _BACKSLASH, _NEWLINE = b'"=\\\n'


@kernel
def find_pairs(text: Array, offsets: Integers, found: Array, are_logfmt: Mask) -> int:
    """A row of `found` for each: its line, its name's start and stop, and its value's. Returns how many.

    Only the first line of an entry has pairs.
    """
    count = 0
    for line in range(len(are_logfmt)):
        place, end, first = offsets[line], offsets[line + 1], count
        while place < end and text[place] != _NEWLINE:
            start = place
            while is_letter(byte_at(text, place, end)) or _IN_NAMES[byte_at(text, place, end)]:
                place += 1
            name_stop, is_pair = place, start < place and byte_at(text, place, end) == _EQUALS
            is_quoted = byte_at(text, place + is_pair, end) == _QUOTE
            value = place = place + is_pair + is_quoted
            while place < end and (text[place] != _QUOTE if is_quoted else text[place] > 32):
                place += 1 + (is_quoted and text[place] == _BACKSLASH)
            if is_pair:
                found[count, 0], found[count, 1], found[count, 2] = line, start, name_stop
                found[count, 3], found[count, 4] = value, min(place, end)
                count += 1
            place += byte_at(text, place, end) != _NEWLINE
        are_logfmt[line] = count - first >= 2 and found[first, 1] == offsets[line]
    return count
