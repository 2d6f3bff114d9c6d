"""Messages split into tokens."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..kernels.tokens import split_tokens

#: Tokens past this many play no part in a distance.
MOST_TOKENS = 256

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

    @classmethod
    def of(cls, messages: Array, *, spans: bool = False) -> "Tokenised":
        _, offset_buffer, text_buffer = pa.array(messages, pa.large_string()).buffers()
        starts = np.frombuffer(offset_buffer, np.int64, len(messages) + 1)
        room = int(np.minimum(np.diff(starts) // 2 + 1, MOST_TOKENS).sum())
        hashes, offsets = np.empty(room, np.uint64), np.zeros(len(starts), np.int64)
        places = np.empty((room if spans else 0, 2), np.int64)
        text = np.frombuffer(text_buffer, np.uint8)
        if text.max(initial=0) >= 0x80:
            # Byte for byte, so that the spans still fit the messages.
            plain = _WIDE_SPACES.sub(lambda space: b" " * len(space[0]), text.tobytes())
            text = np.frombuffer(plain, np.uint8)
        split_tokens(text, starts, MOST_TOKENS, hashes, places, offsets[1:])
        return cls(hashes[: offsets[-1]], offsets, places[: offsets[-1]])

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

    def signatures(self) -> Array:
        """A hash of each message's whole sequence."""
        return self.totals(self.placed(self.hashes))


_POSITION_KEYS = np.random.default_rng(0).integers(
    2**64, size=MOST_TOKENS, dtype=np.uint64
) | np.uint64(1)
