"""A request in a message, as tokens: its method, each part of its path, and its status.

Anywhere else a path is one varying token. Here each slash is a token too, which is known by its
depth, so that only paths of one shape can be taken for one route.
"""

from http import HTTPStatus

import numpy as np

from .._types import Array, Integers
from .byte_lanes import first_bytes, is_among, packed
from .compile import inlined, kernel
from .stamps import after_digits, after_field, after_gap, after_letters, byte_at, is_digit
from .tokens import CLASSES, DIGIT, HASH, START, STOP, VARYING, WORD, hash_of, signed, token_hash

#: In place of a token's hash. A slash has `SLASH` + twice its depth, and one more if it is the last byte.
METHOD, SEGMENT, STATUS, SLASH = 1, 2, 3, 4
_DEEPEST = 12
LAST_ROLE = SLASH + 2 * _DEEPEST + 1
#: The tokens that a route may add to its message's.
MORE_TOKENS = 2 * _DEEPEST + 4
_NAMES = "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"
METHODS = np.array([token_hash(name) for name in _NAMES], np.int32)
# With those of nginx, load balancers and proxies.
_STATUSES = np.array(
    [packed(str(code)) for code in (*map(int, HTTPStatus), 444, 460, 463, 499, *range(520, 531))],
    np.uint64,
)
_SLASH, _QUOTE = b'/"'


@inlined
def _path_start(text: Array, start: int, end: int) -> int:
    """Past any scheme and host; or `end`, if there is no path."""
    if byte_at(text, start, end) == _SLASH:
        return start
    place = after_letters(text, start, end)
    if not (byte_at(text, place, end) == ord(":") and byte_at(text, place + 2, end) == _SLASH):
        return end
    place += 3
    while byte_at(text, place, end) > 32 and text[place] != _SLASH:
        place += 1
    return place if byte_at(text, place, end) == _SLASH else end


@inlined
def _target_end(text: Array, place: int, end: int) -> int:
    while byte_at(text, place, end) > 32 and text[place] != _QUOTE:
        place += 1
    return place


@inlined
def _status_start(text: Array, place: int, end: int) -> int:
    """Of one that follows the path and its protocol; or else `end`."""
    place = after_gap(text, place + (byte_at(text, place, end) == _QUOTE), end)
    if byte_at(text, place, end) == ord("H") and byte_at(text, place + 4, end) == _SLASH:
        place = after_gap(text, after_field(text, place, end), end)
    stop = after_digits(text, place, end)
    unit = after_gap(text, stop, end)
    is_time = byte_at(text, unit, end) == ord("m") and after_letters(text, unit, end) == unit + 2
    is_code = stop == place + 3 and byte_at(text, stop, end) in (0, 10, 32, 44) and not is_time
    return place if is_code and is_among(first_bytes(text, place, stop), _STATUSES) else end


@inlined
def _is_an_id(text: Array, start: int, stop: int) -> bool:
    """A name may have a digit or two, as `v1` and `oauth2` do."""
    seen, digits, is_escaped = 0, 0, False
    for place in range(start, stop):
        seen |= CLASSES[text[place]]
        digits += is_digit(text[place])
        is_escaped |= text[place] == ord("%") or text[place] == ord("@")
    if is_escaped or digits > 2 or is_digit(text[start]):
        return True
    return not seen & WORD and (seen & DIGIT != 0 or stop - start >= 7) and stop - start > 2


@inlined
def _put(tokens: Integers, count: int, value: int, start: int, stop: int) -> int:
    tokens[count, HASH], tokens[count, START], tokens[count, STOP] = value, start, stop
    return count + 1


@inlined
def _put_path(text: Array, place: int, end: int, tokens: Integers, count: int) -> tuple[int, int]:
    """Returns the count of tokens, and where the path's own end."""
    for depth in range(_DEEPEST):
        stop = place + 1
        while stop < end and text[stop] not in (_SLASH, 35, 59, 63):  # Or # ; ?
            stop += 1
        is_last = stop == place + 1 and byte_at(text, stop, end) != _SLASH
        count = _put(tokens, count, SLASH + 2 * depth + is_last, place, place + 1)
        if stop > place + 1:
            role = VARYING if _is_an_id(text, place + 1, stop) else SEGMENT
            count = _put(tokens, count, role, place + 1, stop)
        place = stop
        if byte_at(text, place, end) != _SLASH:
            break
    return count, place


@inlined
def _put_rest(text: Array, start: int, stop: int, tokens: Integers, count: int) -> int:
    """What lies between the parts of a request varies."""
    while start < stop and text[start] in (32, _QUOTE, 35, 44, 59, 63, _SLASH):
        start += 1
    while start < stop and text[stop - 1] in (32, _QUOTE):
        stop -= 1
    return _put(tokens, count, VARYING, start, stop) if start < stop else count


@kernel
def split_routes(
    text: Array,
    bounds: Integers,
    offsets: Integers,
    tokens: Integers,
    routed: Integers,
    ends: Integers,
    signatures: Integers,
) -> None:
    """Copy each message's `tokens` to `routed`, with its first request split, and sign it afresh."""
    count = 0
    for row in range(len(ends)):
        end, at, last, has_route = bounds[row + 1], offsets[row], offsets[row + 1], False
        while at < last:
            value, start, stop = tokens[at, HASH], tokens[at, START], tokens[at, STOP]
            count, at = _put(routed, count, value, start, stop), at + 1
            if has_route or not is_among(value, METHODS):
                continue
            # As in `method=GET path=/a`, the path may have a name.
            is_named = at + 1 < last and byte_at(text, tokens[at, STOP], end) == ord("=")
            own = at + is_named
            if own == last or tokens[own, HASH] != VARYING or tokens[at, START] - stop > 2:
                continue
            path = _path_start(text, tokens[own, START], end)
            target_end = _target_end(text, path, end)
            status = _status_start(text, target_end, end)
            # Like any text in quotes it is a value, unless a status shows this to be an access log.
            is_quoted = start > bounds[row] and text[start - 1] == _QUOTE and not is_named
            if path == end or (is_quoted and status == end):
                continue
            first, has_route = count, True
            routed[count - 1, HASH] = METHOD
            if is_named:
                count = _put(routed, count, tokens[at, HASH], tokens[at, START], tokens[at, STOP])
                at += 1
            count = _put_rest(text, tokens[at, START], path, routed, count)
            count, place = _put_path(text, path, target_end, routed, count)
            if status < end:
                count = _put_rest(text, place, status, routed, count)
                count, place = _put(routed, count, STATUS, status, status + 3), status + 3
            # The rest of an access log's line is the client's own words.
            reach = end if is_quoted else max(target_end, place)
            stop = place
            while at < last and tokens[at, START] < reach:
                stop, at = max(stop, tokens[at, STOP]), at + 1
            count = _put_rest(text, place, max(stop, target_end), routed, count)
            signature = np.uint64(signatures[row])
            for added in range(first, count):
                role = np.uint64(routed[added, HASH])
                if routed[added, HASH] in (SEGMENT, STATUS):
                    role = hash_of(text, routed[added, START], routed[added, STOP])
                signature = signed(signature, role)
            signatures[row] = signature
        ends[row] = count
