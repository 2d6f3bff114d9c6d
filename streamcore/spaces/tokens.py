"""Messages split into tokens."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..kernels.tokens import sign_messages, split_tokens
from .traces import gist

#: Tokens past this many play no part in a distance.
MOST_TOKENS = 256
_AT_ONCE = 32_768

_WIDE_SPACES = re.compile(
    b"|".join(chr(code).encode() for code in range(0x80, 0x3001) if chr(code).isspace())
)


@dataclass(frozen=True)
class Tokenised:
    #: Every message's tokens, end to end.
    hashes: Array
    #: Message i has the tokens from `offsets[i]` up to `offsets[i + 1]`.
    offsets: Integers
    #: Each token's first and last byte in the messages, end to end. Empty unless asked for.
    spans: Integers
    #: Those bytes, with each stack trace cut to its gist; and where each message starts in them.
    text: Array
    bounds: Integers

    @classmethod
    def of(cls, messages: Array, *, spans: bool = False) -> "Tokenised":
        text, starts = _utf8(messages)
        room = int(np.minimum(np.diff(starts) // 2 + 1, MOST_TOKENS).sum())
        hashes, offsets = np.empty(room, np.uint64), np.zeros(len(starts), np.int64)
        places = np.empty((room if spans else 0, 2), np.int64)
        split_tokens(text, starts, MOST_TOKENS, hashes, places, offsets[1:])
        return cls(hashes[: offsets[-1]], offsets, places[: offsets[-1]], text, starts)

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Integers:
        """The message that each token is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def placed(self, hashes: Array) -> Array:
        """A hash of each of these tokens together with its position in its message."""
        positions = np.arange(len(hashes)) - np.repeat(self.offsets[:-1], self.lengths)
        mixed: Array = (hashes + np.uint64(1)) * _POSITION_KEYS[positions]
        mixed ^= mixed >> np.uint64(29)
        return mixed

    def totals(self, values: Array) -> Array:
        """The sum of a value of each token, for each message."""
        return np.diff(np.append(values.dtype.type(0), np.cumsum(values))[self.offsets])


def signatures(messages: Array | pa.Array) -> Array:
    """A hash of each message's whole sequence of tokens."""
    found = np.empty(len(messages), np.uint64)
    for start in range(0, len(messages), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        sign_messages(*_utf8(messages[part]), MOST_TOKENS, found[part])
    return found


def _utf8(messages: Array | pa.Array) -> tuple[Array, Integers]:
    """The messages end to end, and where each starts."""
    kind = pa.large_string()
    column = messages.cast(kind) if isinstance(messages, pa.Array) else pa.array(messages, kind)
    text, starts = _buffers(column)
    if text.min(initial=255) <= ord("\n"):
        several = pc.match_substring(column, "\n")
        gists = pa.array(map(gist, column.filter(several).to_pylist()), kind)
        text, starts = _buffers(pc.replace_with_mask(column, several, gists))
    if text.max(initial=0) >= 0x80:
        # Byte for byte, so that the spans still fit the messages.
        plain = _WIDE_SPACES.sub(lambda space: b" " * len(space[0]), text.tobytes())
        text = np.frombuffer(plain, np.uint8)
    text.flags.writeable = False  # So that one compiled form serves all.
    return text, starts


def _buffers(column: pa.Array) -> tuple[Array, Integers]:
    _, offset_buffer, text_buffer = column.buffers()
    starts = np.frombuffer(offset_buffer, np.int64, len(column) + 1, 8 * column.offset)
    return np.frombuffer(text_buffer, np.uint8)[starts[0] : starts[-1]], starts - starts[0]


_POSITION_KEYS = np.random.default_rng(0).integers(
    2**64, size=MOST_TOKENS, dtype=np.uint64
) | np.uint64(1)
