"""The counted entries gathered into the patterns that users see, each with its id."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from ..sketch.grid import first_places, numbered, sums
from ..sketch.keys import Values, spelt
from .entries import OTHER, Entries
from .likeness import common_words
from .miner import Miner

OTHER_ID = "other"


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A row is one pattern under one of `keys`. The last row is for all that is not known."""

    miner: Miner
    entries: Entries
    keys: list[dict[str, Any]]
    #: The place among `keys` of each of the entries' key numbers.
    key_places: Integers

    @cached_property
    def _roots(self) -> Integers:
        return np.append(self.miner.roots(), OTHER)

    @cached_property
    def _codes(self) -> Integers:
        codes = self._code(self.entries.forms, self.key_places[self.entries.keys])
        return np.append(numbered(codes[codes != OTHER])[0], OTHER)

    def __len__(self) -> int:
        return len(self._codes)

    @cached_property
    def rows(self) -> Integers:
        """Each entry's."""
        return self.rows_of(self.entries.forms, self.key_places[self.entries.keys])

    def rows_of(self, forms: Integers, key_places: Integers) -> Integers:
        places = numbered(np.append(self._codes, self._code(forms, key_places)))[1]
        return np.minimum(places[len(self) :], len(self) - 1).astype(np.int64)

    def _code(self, forms: Integers, key_places: Integers) -> Integers:
        return np.where(forms == OTHER, OTHER, self._roots[forms] * len(self.keys) + key_places)

    def root(self, row: int) -> int:
        return int(self._codes[row]) // len(self.keys)

    def key(self, row: int) -> dict[str, Any]:
        return {} if row == len(self) - 1 else self.keys[int(self._codes[row]) % len(self.keys)]

    def seen(self) -> tuple[Integers, Integers]:
        firsts, lasts = np.full(len(self), 2**62), np.full(len(self), -(2**62))
        np.minimum.at(firsts, self.rows, self.entries.firsts)
        np.maximum.at(lasts, self.rows, self.entries.lasts)
        return firsts, lasts

    def slack(self) -> Floats:
        """Nothing can have been lost of a pattern since its first entry was made."""
        slack = np.zeros(len(self))
        is_known = self.rows < len(self) - 1
        slack[:-1] = self.entries.slack[is_known][first_places(self.rows[is_known])]
        return slack

    def counts(self) -> Floats:
        return sums(self.rows, self.entries.counts, len(self))

    def examples(self, horizon: int | None) -> Array:
        """Each row's first that has not expired."""
        live = np.flatnonzero(self.entries.lasts > (-(2**62) if horizon is None else horizon))[::-1]
        examples = np.full(len(self), "", object)
        examples[self.rows[live]] = self.entries.examples[live]
        return examples

    @cached_property
    def _members(self) -> dict[int, list[int]]:
        members = defaultdict(list)
        for number, root in enumerate(self._roots[:-1].tolist()):
            members[root].append(number)
        return members

    def constant_words(self, row: int) -> str:
        """Those that all of its forms have, in their order."""
        if row == len(self) - 1:
            return ""
        forms = (self.miner.forms[number] for number in self._members[self.root(row)])
        return reduce(common_words, (form.words for form in forms))

    def ids(self, row: int) -> list[str]:
        """The row's id, and then those of the patterns that it has absorbed."""
        if row == len(self) - 1:
            return [OTHER_ID]
        forms = (self.miner.forms[number] for number in self._members[self.root(row)])
        values = tuple(self.key(row).values())
        return [_id(form.tokens, values) for form in forms if not form.has_slots]


def _id(tokens: str, key: Values) -> str:
    text = "\x0f".join([tokens, *(value for value in spelt(key) if value is not None)])
    if None in key and any(value is not None for value in key):
        text += repr([value is None for value in key])
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).hexdigest()
