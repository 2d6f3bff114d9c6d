"""Lines of a log, sorted into kinds, with each kind spelt out once."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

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
    #: Each line's.
    kinds: Integers
    #: The codes and the brief cues of the kinds' tokens, end to end; and where each kind's are.
    codes: Array
    cues: Array
    offsets: Integers
    #: Each line's leading time stamp, as `find_stamps` gives it. Empty if none has one.
    stamps: Integers
    #: Gives the cues in full.
    full_cues: Callable[[], Array]

    @classmethod
    def of(cls, messages: Array | pa.Array) -> "Lines":
        return cls.of_tokens(Tokenised.of(messages))

    @classmethod
    def of_tokens(cls, tokens: Tokenised, *, with_routes: bool = True) -> "Lines":
        kinds = numbered(tokens.signatures)[1]
        firsts = first_places(kinds)
        starts, lengths = (
            tokens.offsets[firsts],
            tokens.offsets[firsts + 1] - tokens.offsets[firsts],
        )
        offsets = np.append(0, np.cumsum(lengths))
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        if with_routes and (tokens.table[places, HASH][:, None] == METHODS).any():
            return cls.of_tokens(_with_routes(tokens), with_routes=False)
        spelt = partial(_spelt, tokens, _in_frames(tokens), firsts, offsets[-1])
        codes, cues = spelt(False)
        stamps = np.empty((len(kinds) * (HEADER in cues), 2), np.int64)
        find_stamps(tokens.text, tokens.bounds, stamps, stamps[:0])
        return cls(tokens, kinds, codes, cues, offsets, stamps, cache(lambda: spelt(True)[1]))

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: slice) -> "Lines":
        """It keeps all the kinds."""
        if rows.stop - rows.start == len(self):
            return self
        return replace(
            self, tokens=self.tokens[rows], kinds=self.kinds[rows], stamps=self.stamps[rows]
        )

    @property
    def kind_count(self) -> int:
        return len(self.offsets) - 1

    def form(self, kind: int) -> Form:
        own = slice(self.offsets[kind], self.offsets[kind + 1])
        return Form(as_tokens(self.codes[own]), self.full_cues()[own].tobytes().decode())

    def forms(self) -> list[Form]:
        """Each line's, with brief cues."""
        tokens, cues, ends = (
            as_tokens(self.codes),
            self.cues.tobytes().decode(),
            self.offsets.tolist(),
        )
        spans = (slice(ends[kind], ends[kind + 1]) for kind in self.kinds.tolist())
        return [Form(tokens[span], cues[span]) for span in spans]


def _spelt(
    tokens: Tokenised, are_frames: Mask, rows: Integers, count: int, in_full: bool
) -> tuple[Array, Array]:
    codes, cues = np.empty(count, np.uint32), np.empty(count, np.uint8)
    given = tokens.text, tokens.bounds, tokens.offsets, tokens.table
    spell_tokens(*given, are_frames, rows, in_full, codes, cues)
    return codes, cues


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
