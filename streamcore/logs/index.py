"""A miner's forms in the tables that `kernels/matching.py` searches."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .._types import Array, Integers, Mask
from ..kernels.matching import COLUMNS, STOP, hold_forms, list_forms, match_lines
from .forms import HEADER, Form, as_codes
from .lines import Lines
from .pieces import Words

_FIRST_LINE = np.zeros(1, np.int32)


class Index:
    def __init__(self) -> None:
        self._codes = np.empty(64, np.uint32)
        self._forms, self._count = np.empty((8, COLUMNS), np.int64), 0
        self._lists, self._has_unheaded = np.zeros((16, 2), np.int32), False

    def __copy__(self) -> "Index":
        index = Index()
        vars(index).update(vars(self))
        index._codes, index._forms = self._codes.copy(), self._forms.copy()
        index._lists = self._lists.copy()
        return index

    @property
    def words(self) -> Words:
        return Words(self._codes, self._forms)

    def add(self, forms: Sequence[Form]) -> None:
        codes, cues, offsets = _end_to_end(forms)
        first, self._count = self._count, self._count + len(forms)
        if (most := (self._forms[first - 1, STOP] if first else 0) + 2 * len(codes)) >= len(
            self._codes
        ):
            self._codes = np.resize(self._codes, 2 * most)
        if self._count > len(self._forms):
            self._forms = np.resize(self._forms, (2 * self._count, COLUMNS))
        hold_forms(codes, cues, offsets, self._codes, self._forms, first)
        self._has_unheaded |= any(HEADER not in form.cues for form in forms)
        if 2 * self._count > len(self._lists):
            self._lists, first = np.zeros((4 << self._count.bit_length(), 2), np.int32), 0
        list_forms(self._codes, self._forms, first, self._count, self._lists)

    def match(
        self, lines: Lines, memo: Integers, are_wanted: Mask, first: int, found: Integers
    ) -> int:
        """As `match_lines`."""
        return self._match(
            lines.codes, lines.cues, lines.offsets, lines.kinds, memo, are_wanted, first, found
        )

    def find(self, form: Form) -> int:
        found, are_wanted = np.empty(1, np.int64), np.zeros(1, bool)
        self._match(*_end_to_end([form]), _FIRST_LINE, new_memo(1), are_wanted, 0, found)
        return int(found[0])

    def _match(self, *arguments: Array | int) -> int:
        tables = self._codes, self._forms, self._lists, self._count, self._has_unheaded
        return match_lines(*tables, *arguments)  # type: ignore[arg-type]


def _end_to_end(forms: Sequence[Form]) -> tuple[Array, Array, Integers]:
    """Their codes and cues, and where each one's are."""
    tokens, cues = zip(*forms, strict=True)
    offsets = np.array(list(accumulate(map(len, tokens), initial=0)))
    hints = np.frombuffer(bytearray("".join(cues), "ascii"), np.uint8)
    return as_codes("".join(tokens)).copy(), hints, offsets


def new_memo(kinds: int) -> Integers:
    return np.full((kinds, 2), -1)
