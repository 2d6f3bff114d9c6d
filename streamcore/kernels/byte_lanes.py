"""Intrinsics that read many bytes of a text at once. Places are not checked."""

from typing import Any

import numpy as np
from llvmlite import ir

from .._types import Array
from .compile import inlined
from .emit import address_of, intrinsic, repeat, types

#: The bytes that one mask covers. A text must have at least so many.
WINDOW = 64
#: What `copy_bytes` may write beyond its length.
SPARE = 24
#: Compiled code needs this cast, and to a type checker the result is an int like any other.
int64: Any = np.int64
_BYTE, _MASK = ir.IntType(8), ir.IntType(WINDOW)


def _window(context: Any, builder: Any, kind: Any, text: Any, place: Any) -> Any:
    address = address_of(context, builder, kind, text, place)
    return builder.load(
        builder.bitcast(address, ir.VectorType(_BYTE, WINDOW).as_pointer()), align=1
    )


@intrinsic
def bytes_between(typing: Any, text: Any, place: Any, low: Any, high: Any) -> Any:
    """A bit for each byte of the window at `place`, which is set if it is from `low` to `high`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, last = (repeat(builder, builder.trunc(end, _BYTE), WINDOW) for end in arguments[2:])
        above = builder.sub(_window(context, builder, text, *arguments[:2]), first)
        return builder.bitcast(builder.icmp_unsigned("<=", above, builder.sub(last, first)), _MASK)

    return types.uint64(text, types.intp, types.intp, types.intp), emit


@intrinsic
def equal_bytes(typing: Any, text: Any, one: Any, other: Any) -> Any:
    """A bit for each byte that is the same in the windows at these places."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        windows = (_window(context, builder, text, arguments[0], at) for at in arguments[1:])
        return builder.bitcast(builder.icmp_unsigned("==", *windows), _MASK)

    return types.uint64(text, types.intp, types.intp), emit


@intrinsic
def eight_bytes(typing: Any, text: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, text, *arguments)
        return builder.load(builder.bitcast(address, _MASK.as_pointer()), align=1)

    return types.uint64(text, types.intp), emit


@intrinsic
def _put_eight_bytes(typing: Any, text: Any, place: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, text, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, _MASK.as_pointer()), align=1)

    return types.void(text, types.intp, types.uint64), emit


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """Its place, or 64 if no bit is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@intrinsic
def bit_length(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_MASK(WINDOW), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.uint64), emit


@intrinsic
def bit_count(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def all_bits(typing: Any, condition: Any) -> Any:
    """Or none, if it is false. The compiler cannot see through this, and so makes no branch of it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.sext(arguments[0], _MASK)
        return builder.asm(ir.FunctionType(_MASK, [_MASK]), "", "=r,0", [mask], False)

    return types.uint64(types.boolean), emit


@inlined
def first_bytes(text: Array, start: int, stop: int) -> np.uint64:
    """Up to eight bytes of `text[start:stop]`, which is not empty, as one number."""
    place = min(start, len(text) - 8)
    word = eight_bytes(text, place) >> np.uint64(8 * (start - place))
    return np.uint64(word & (~np.uint64(0) >> np.uint64(64 - 8 * min(stop - start, 8))))


@inlined
def copy_bytes(text: Array, start: int, length: int, out: Array, place: int) -> None:
    """It may write `SPARE` bytes more, so that the usual lengths all take the same branches."""
    done = 0
    if start + SPARE <= len(text):
        for done in (0, 8, 16):
            _put_eight_bytes(out, place + done, eight_bytes(text, start + done))
        done = SPARE
    while done < length:
        _put_eight_bytes(out, place + done, first_bytes(text, start + done, start + length))
        done += 8


def packed(word: str) -> int:
    """What `first_bytes` gives for it."""
    return int.from_bytes(word.encode()[:8], "little")


@inlined
def is_among(value: np.uint64, values: Array) -> bool:
    found = False
    for place in range(len(values)):
        found |= value == values[place]
    return found


def padded(text: Array) -> Array:
    """The text, long enough for any of these. It is read-only, so that one compiled form serves all."""
    text = text.view() if len(text) >= WINDOW else np.pad(text, (0, WINDOW))
    text.flags.writeable = False
    return text
