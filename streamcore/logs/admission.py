"""Which new kinds of line are learnt. In a log of random text, learning them all would never end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._types import Integers, Mask
from ..sketch.grid import first_places, numbered
from .lines import Lines

#: In units of effort, one of which is a form that resembles no other. That is enough to reach the
#: limit on patterns. It comes back as lines pass.
MOST_EFFORT, _LINES_A_UNIT = 64_000, 128
#: Each block of lines may take this much more, for the kinds that come in it twice.
_FOR_REPEATS = 4096


class Admission(NamedTuple):
    #: The effort that is left.
    allowance: int = MOST_EFFORT
    #: The signatures of this block's lines that were not learnt.
    refused: Integers = np.empty(0, np.int64)

    def allowances(self, lines: Lines) -> Iterator[tuple[Mask, int]]:
        """As `Miner.learning` takes them."""
        yield np.ones(len(lines), bool), self.allowance
        numbers = numbered(np.append(self.refused, lines.tokens.signatures))[1]
        are_repeats = np.ones(len(numbers), bool)
        are_repeats[first_places(numbers)] = False
        yield are_repeats[len(self.refused) :], self.allowance + _FOR_REPEATS

    def after(self, lines: Lines, are_refused: Mask, effort: int) -> "Admission":
        refused = self.refused
        if are_refused.any():
            refused = np.append(refused, lines.tokens.signatures[are_refused])
        return Admission(self.allowance - effort, refused)

    def renewed(self, lines: int) -> "Admission":
        """For the next block, after one of so many lines."""
        return Admission(min(MOST_EFFORT, max(0, self.allowance) + lines // _LINES_A_UNIT))

    @property
    def most_lost(self) -> int:
        """The most lines of one kind that were refused."""
        return int(np.unique(self.refused, return_counts=True)[1].max(initial=0))
