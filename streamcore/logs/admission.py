"""Which new kinds of line are learnt. In a log of random text, learning them all would never end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._types import Integers, Mask
from ..sketch.grid import first_places, numbered
from .lines import Lines

#: Once patterns are past their limit, each block of lines may add so many forms; and so many more
#: for kinds that come in it twice.
_ANY_KINDS, _REPEATED_KINDS = 1024, 4096


class Admission(NamedTuple):
    """For one block of lines."""

    #: Any line may be learnt until there are so many forms.
    open_until: int
    #: The signatures of the lines that were not.
    refused: Integers = np.empty(0, np.int64)

    @classmethod
    def after(cls, forms: int, limit: int) -> "Admission":
        return cls(max(forms + _ANY_KINDS, limit))

    def allowances(self, lines: Lines) -> Iterator[tuple[Mask, int]]:
        """As `Miner.learning` takes them."""
        yield np.ones(len(lines), bool), self.open_until
        numbers = numbered(np.append(self.refused, lines.tokens.signatures))[1]
        are_repeats = np.ones(len(numbers), bool)
        are_repeats[first_places(numbers)] = False
        yield are_repeats[len(self.refused) :], self.open_until + _REPEATED_KINDS

    def refusing(self, lines: Lines, are_refused: Mask) -> "Admission":
        if not are_refused.any():
            return self
        return self._replace(refused=np.append(self.refused, lines.tokens.signatures[are_refused]))

    @property
    def most_lost(self) -> int:
        """The most lines of one kind that were refused."""
        return int(np.unique(self.refused, return_counts=True)[1].max(initial=0))
