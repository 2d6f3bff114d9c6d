"""Messages split into tokens."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers
from ..kernels.byte_lanes import padded
from ..kernels.sharing import SharedJobs
from ..kernels.tokens import HASH, START, split_tokens
from .strings import bytes_in
from .traces import gist

#: Tokens past this many play no part in a distance.
MOST_TOKENS = 256
_AT_ONCE = 12_288

_WIDE_SPACES = re.compile(
    b"|".join(chr(code).encode() for code in range(0x80, 0x3001) if chr(code).isspace())
)


@dataclass(frozen=True)
class Tokenised:
    #: Every message's tokens, end to end, as `kernels/tokens.py` lays them out.
    table: Integers
    #: Message i has the tokens from `offsets[i]` up to `offsets[i + 1]`.
    offsets: Integers
    #: The messages, as `plain_bytes` gives them; and where each message starts in them.
    text: Array
    bounds: Integers
    #: A hash of each message's whole sequence of tokens.
    signatures: Integers

    @classmethod
    def of(cls, messages: Array | pa.Array) -> "Tokenised":
        text, starts = plain_bytes(messages)
        offsets, signed = np.zeros(len(starts), np.int64), np.empty(len(messages), np.int64)
        # Most words are long enough for the first, and a table that is too large is slow to get.
        most = np.minimum(np.diff(starts) // 2 + 1, MOST_TOKENS).sum()
        for room in (min(most, len(text) // 5), most):
            table: Array = np.empty(
                (room + MOST_TOKENS + 1, 3), np.int32 if len(text) < 2**31 else np.int64
            )
            if split_tokens(text, starts, MOST_TOKENS, table, offsets[1:], signed) == len(signed):
                break
        return cls(table[: offsets[-1]], offsets, text, starts, signed)

    def __getitem__(self, rows: slice) -> "Tokenised":
        """Some of the messages, which keep their places in the text."""
        offsets = self.offsets[(ends := slice(rows.start, rows.stop + 1))]
        table, bounds = self.table[offsets[0] : offsets[-1]], self.bounds[ends]
        return Tokenised(table, offsets - offsets[0], self.text, bounds, self.signatures[rows])

    @cached_property
    def hashes(self) -> Array:
        return self.table[:, HASH].astype(np.uint64)

    @property
    def spans(self) -> Integers:
        """Each token's start and stop in `text`."""
        return self.table[:, START:]

    @property
    def has_breaks(self) -> bool:
        """Whether a message has several lines."""
        own = self.text[self.bounds[0] : self.bounds[-1]]
        return bool(own.min(initial=255) <= ord("\n") and (own == ord("\n")).any())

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


def signatures(messages: Array | pa.Array, threads: int = 1) -> Integers:
    """Those of `Tokenised`, in little memory."""
    found, none = np.empty(len(messages), np.int64), np.empty((0, 3), np.int32)

    def sign(rows: slice) -> None:
        text, starts = plain_bytes(messages[rows])
        split_tokens(text, starts, MOST_TOKENS, none, np.empty(len(starts) - 1, int), found[rows])

    jobs = [partial(sign, slice(at, at + _AT_ONCE)) for at in range(0, len(found), _AT_ONCE)]
    SharedJobs(jobs, min(threads, len(jobs))).start().results()
    return found


def plain_bytes(messages: Array | pa.Array) -> tuple[Array, Integers]:
    """The messages end to end, and where each starts.

    A stack trace is cut to its gist, and a letter with an accent has one spelling.
    """
    kind = pa.large_string()
    column = pa.array(messages, kind) if isinstance(messages, np.ndarray) else messages
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.cast(kind).combine_chunks()
    text, starts = bytes_in(column)
    if text.view(np.int8).min(initial=127) > ord("\n"):  # Most text is ASCII, and on one line.
        return padded(text), starts
    column = column.cast(kind)
    if (several := pc.match_substring(column, "\n")).true_count:
        gists = pa.array(map(gist, column.filter(several).to_pylist()), kind)
        column = pc.replace_with_mask(column, several, gists)
    if text.max() < 0x80:
        text, starts = bytes_in(column)
        return padded(text), starts
    if (are_others := pc.invert(pc.string_is_ascii(column))).true_count:
        composed = pc.utf8_normalize(column.filter(are_others), "NFC")
        column = pc.replace_with_mask(column, are_others, composed)
    text, starts = bytes_in(column)
    # Byte for byte, so that the spans still fit the messages.
    plain = _WIDE_SPACES.sub(lambda space: b" " * len(space[0]), text.tobytes())
    return padded(np.frombuffer(plain, np.uint8)), starts


_POSITION_KEYS = np.random.default_rng(0).integers(
    2**64, size=MOST_TOKENS, dtype=np.uint64
) | np.uint64(1)
