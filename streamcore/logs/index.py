"""A miner's forms in the tables that `kernels/matching.py` searches."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .._types import Array, Integers, Mask
from ..kernels.matching import COLUMNS, START, STOP, list_forms, match_lines
from .forms import Form, as_codes
from .lines import Lines
from .pieces import Words

_FIRST_LINE = np.zeros(1, np.int32)


class Index:
    def __init__(self) -> None:
        self._codes, self._used = np.empty(64, np.uint32), 0
        self._forms, self._count = np.empty((8, COLUMNS), np.int64), 0
        self._lists = np.zeros((16, 2), np.int32)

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
        first, start, parts, places = self._count, self._used, [], []
        for form in forms:
            parts += (own := (form.words, form.header, form.statement.tokens))
            places.append(tuple(accumulate(map(len, own), initial=self._used)))
            self._used = places[-1][-1]
        self._count += len(places)
        if self._used > len(self._codes):
            self._codes = np.resize(self._codes, 2 * self._used)
        if self._count > len(self._forms):
            self._forms = np.resize(self._forms, (2 * self._count, COLUMNS))
        self._codes[start : self._used] = as_codes("".join(parts))
        self._forms[first : self._count, START : STOP + 1] = places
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
        codes, cues = (
            as_codes(form.tokens).copy(),
            np.frombuffer(bytearray(form.cues, "ascii"), "B"),
        )
        found, are_wanted = np.empty(1, np.int64), np.zeros(1, bool)
        ends = np.array([0, len(codes)])
        self._match(codes, cues, ends, _FIRST_LINE, new_memo(1), are_wanted, 0, found)
        return int(found[0])

    def _match(self, *arguments: Array | int) -> int:
        tables = self._codes, self._forms, self._lists, self._count
        return match_lines(*tables, *arguments)  # type: ignore[arg-type]


def new_memo(kinds: int) -> Integers:
    return np.full((kinds, 2), -1)
