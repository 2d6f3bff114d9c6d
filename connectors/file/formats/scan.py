"""Compiled scans that find where the records of CSV and of JSON documents end."""

from streamcore.toolkit import kernel

from ...arrays import Array, Integers

#: In place of a record's number of fields.
BLANK, UNCLOSED = 0, -1
_QUOTE, _NEWLINE, _RETURN, _BACKSLASH, _COMMA = b'"\n\r\\,'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_LONGEST_QUOTE = 4 * 1024 * 1024


@kernel
def are_quotes_plain(text: Array, places: Integers, delimiter: int) -> bool:
    """Whether the quotes at these places each enclose a whole field, within one line."""
    for pair in range(0, len(places) - 1, 2):
        start, end = places[pair], places[pair + 1]
        before = text[start - 1] if start else _NEWLINE
        after = text[end + 1] if end + 1 < len(text) else _NEWLINE
        if before not in (delimiter, _NEWLINE, _QUOTE):
            return False
        if after not in (delimiter, _NEWLINE, _RETURN, _QUOTE):
            return False
        for place in range(start, end):
            if text[place] == _NEWLINE:
                return False
    return len(places) % 2 == 0


@kernel
def scan_csv(
    text: Array, delimiter: int, width: int, final: bool, ends: Integers, counts: Integers
) -> int:
    """Write each whole record's end and number of fields. Returns how many there are.

    A quote may span lines only if it closes properly in a record of `width` fields. Otherwise it
    is a stray one, which must cost one line and not all that follow.
    """
    records, start, size = 0, 0, len(text)
    while start < size:
        place, count, first_end = start, 1, -1
        filled, quoted, field_start, proper = False, False, True, True
        while place < size and (quoted or text[place] != _NEWLINE):
            byte = text[place]
            place += 1
            if quoted:
                if byte == _QUOTE:
                    following = text[place] if place < size else _NEWLINE
                    if following == _QUOTE:
                        place += 1
                    else:
                        quoted = False
                        proper &= following in (delimiter, _NEWLINE, _RETURN)
                elif byte == _NEWLINE and first_end < 0:
                    first_end = place
                filled |= quoted and byte > 32
            elif byte == delimiter:
                count += 1
                field_start = True
            else:
                quoted = field_start and byte == _QUOTE
                filled |= not quoted and byte > 32
                field_start = False
        if place == size and not final and (first_end < 0 or size - start < _LONGEST_QUOTE):
            break
        start = min(place + 1, size)
        if quoted or (first_end >= 0 and not (proper and count == width)):
            start, count = start if first_end < 0 else first_end, UNCLOSED
        ends[records], counts[records] = start, count if filled or count == UNCLOSED else BLANK
        records += 1
    return records


@kernel
def scan_json(text: Array, final: bool, spans: Integers) -> int:
    """Write the span of each whole value in a sequence of them. Returns how many there are.

    It stops at a `]` that closes the array that they are in, or when `spans` is full.
    """
    values, place, size = 0, 0, len(text)
    while values < len(spans):
        while place < size and (text[place] <= 32 or text[place] == _COMMA):
            place += 1
        if place == size or text[place] == _CLOSE_LIST:
            break
        start, depth, quoted, whole = place, 0, False, False
        while place < size and not whole:
            byte = text[place]
            place += 1
            if quoted:
                place += byte == _BACKSLASH
                quoted = byte != _QUOTE
            elif byte == _QUOTE:
                quoted = True
            elif byte in (_OPEN_LIST, _OPEN_OBJECT):
                depth += 1
            elif depth == 0 and byte in (_COMMA, _CLOSE_LIST, _NEWLINE):
                place, whole = place - 1, True
            elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
                depth -= 1
                whole = depth <= 0
        if not whole and not final:
            break
        place = min(place, size)
        spans[values, 0], spans[values, 1] = start, place
        values += 1
    return values
