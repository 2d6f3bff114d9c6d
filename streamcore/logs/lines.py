"""Lines of a log, sorted into kinds, with each kind spelt out once."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from .._types import Array, Integers, Mask
from ..kernels.routes import METHODS, MORE_TOKENS, split_routes
from ..kernels.spelling import HEADER, spell_tokens
from ..kernels.stamps import find_stamps
from ..kernels.tokens import HASH
from ..sketch.grid import first_places, numbered
from ..spaces.tokens import Tokenised
from ..spaces.traces import FRAME
from .forms import Form, as_tokens

_FRAME_LINE = re.compile(b"\n" + FRAME.pattern.encode() + b".*")


@dataclass(frozen=True, eq=False)
class Lines:
    tokens: Tokenised
    #: Each line's, numbered as they first come; and the first line of each.
    kinds: Integers
    firsts: Integers

    @classmethod
    def of(cls, messages: Array | pa.Array) -> "Lines":
        return cls.of_tokens(Tokenised.of(messages))

    @classmethod
    def of_tokens(cls, tokens: Tokenised) -> "Lines":
        lines = cls.without_routes(tokens)
        return cls.without_routes(_with_routes(tokens)) if lines.has_methods else lines

    @classmethod
    def without_routes(cls, tokens: Tokenised) -> "Lines":
        kinds = numbered(tokens.signatures)[1]
        return cls(tokens, kinds, first_places(kinds))

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def offsets(self) -> Integers:
        """Where each kind's tokens are among the codes and the cues."""
        ends = self.tokens.offsets
        return np.append(0, np.cumsum(ends[self.firsts + 1] - ends[self.firsts]))

    @cached_property
    def stamps(self) -> Integers:
        """Each line's leading time stamp, as its start and stop in the text. Empty if none has one."""
        found = np.empty((len(self) * (HEADER in self.spelt[1]), 2), np.int64)
        find_stamps(self.tokens.text, self.tokens.bounds, found, np.empty((0, 2), np.int64))
        return found

    @cached_property
    def spelt(self) -> tuple[Array, Array]:
        """The codes and the cues of the kinds' tokens, end to end."""
        own, count = self.tokens, self.offsets[-1]
        codes, cues = np.empty(count, np.uint32), np.empty(count, np.uint8)
        frames = _in_frames(own)
        spell_tokens(own.text, own.bounds, own.offsets, own.table, frames, self.firsts, codes, cues)
        return codes, cues

    def form(self, kind: int) -> Form:
        codes, cues = (each[self.offsets[kind] : self.offsets[kind + 1]] for each in self.spelt)
        return Form(as_tokens(codes), cues.tobytes().decode())

    def forms(self) -> list[Form]:
        """Each line's."""
        (codes, cues), ends = self.spelt, self.offsets.tolist()
        tokens, hints = as_tokens(codes), cues.tobytes().decode()
        spans = (slice(ends[kind], ends[kind + 1]) for kind in self.kinds.tolist())
        return [Form(tokens[span], hints[span]) for span in spans]

    @property
    def has_methods(self) -> bool:
        """Whether some line has a word such as GET."""
        shifts = self.tokens.offsets[self.firsts] - self.offsets[:-1]
        places = np.arange(self.offsets[-1]) + np.repeat(shifts, np.diff(self.offsets))
        return bool(np.isin(self.tokens.table[places, HASH], METHODS).any())


def _with_routes(tokens: Tokenised) -> Tokenised:
    room = len(tokens.table) + MORE_TOKENS * len(tokens.signatures)
    table, offsets = np.empty((room, 3), tokens.table.dtype), np.zeros_like(tokens.offsets)
    given, signatures = (tokens.bounds, tokens.offsets, tokens.table), tokens.signatures.copy()
    split_routes(tokens.text, *given, table, offsets[1:], signatures)
    return replace(tokens, table=table[: offsets[-1]], offsets=offsets, signatures=signatures)


def _in_frames(tokens: Tokenised) -> Mask:
    """Empty if no message has a stack trace."""
    if not tokens.has_breaks:
        return np.zeros(0, bool)
    frames = _FRAME_LINE.finditer(tokens.text.data, *tokens.bounds[[0, -1]].tolist())
    starts, stops = np.array([(-1, -1), *(frame.span() for frame in frames)]).T
    places = tokens.spans[:, 0]
    latest = np.searchsorted(starts, places) - 1
    # The text runs on into the next message.
    return np.asarray((places < stops[latest]) & (starts[latest] >= tokens.bounds[tokens.owners]))
