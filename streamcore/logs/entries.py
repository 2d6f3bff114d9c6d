"""What is counted of a log. An entry is one form under one key, so patterns can join at no cost."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.matching import UNKNOWN
from ..sketch.grid import first_places, numbered, sums, taken

#: The form of the entries that count what has gone, or was never learnt.
OTHER = UNKNOWN
_KEY_BITS = 16


class Entries(NamedTuple):
    forms: Integers
    keys: Integers
    #: Times; or without times, places in the stream.
    firsts: Integers
    lasts: Integers
    counts: Floats
    #: The most events that an earlier entry for the same may have taken to the others.
    slack: Floats
    examples: Array

    @classmethod
    def none(cls) -> "Entries":
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(whole, whole, whole, whole, real, real, np.empty(0, object))

    def plus(self, other: "Entries") -> tuple["Entries", Integers]:
        """With each form and key once, and the number there of each of these and then the other's."""
        both = Entries(*map(np.concatenate, zip(self, other, strict=True)))
        numbers = paired(both.forms, both.keys)
        entries = taken(both, first_places(numbers))
        np.minimum.at(entries.firsts, numbers, both.firsts)
        np.maximum.at(entries.lasts, numbers, both.lasts)
        np.maximum.at(entries.slack, numbers, both.slack)
        return entries._replace(counts=sums(numbers, both.counts)), numbers

    @property
    def example_lengths(self) -> Integers:
        return np.fromiter(map(len, self.examples.tolist()), np.int64, len(self.examples))

    def worth_keeping(self, patterns: Integers, most: int, most_text: float) -> Mask:
        """`patterns` numbers each one's, from 0. The newest quarter stays, however rare, since what is
        new is what people look for. Then the commonest do."""
        counts, lasts = sums(patterns, self.counts), np.full(patterns.max() + 1, -(2**62))
        np.maximum.at(lasts, patterns, self.lasts)
        by_age = np.argsort(lasts, kind="stable")[::-1]
        newest, older = np.split(by_age, [min(len(by_age), most) // 4])
        order = np.append(newest, older[np.argsort(-counts[older], kind="stable")])
        fits = np.cumsum(sums(patterns, None)[order]) <= most
        fits &= np.cumsum(sums(patterns, self.example_lengths)[order]) <= most_text
        return np.isin(patterns, order[fits])


def paired(forms: Integers, keys: Integers) -> Integers:
    """A number for each distinct form and key, as they first come."""
    return numbered((forms + 1 << _KEY_BITS) + keys)[1]
