"""Metrics over strings."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers
from .base import Space
from .families import find_families
from .tokens import MOST_TOKENS, Tokenised, signatures

#: Characters past this many play no part in a Levenshtein distance.
MOST_CHARACTERS = 1000


@dataclass(frozen=True)
class TextSpace(Space):
    threads: int = 1
    is_text = True

    def tuned(self, *, units: Floats | None = None, threads: int = 1) -> "TextSpace":
        return replace(self, threads=threads)


class Levenshtein(TextSpace):
    name = "levenshtein"
    affordable = 2_000_000

    def distances(self, points: Array, centres: Array) -> Floats:
        from rapidfuzz import distance, process  # Slow to import, and only text needs it.

        scorer = distance.Levenshtein.distance
        return process.cdist(
            _cut(centres), _cut(points), scorer=scorer, dtype=np.float64, workers=self.threads
        )

    def kinds(self, points: Array) -> Integers:
        codes = pa.array(_cut(points), pa.large_string()).dictionary_encode().indices
        return np.array(codes, np.int32)

    def cut_notice(self, points: Array) -> str | None:
        if max(map(len, points)) <= MOST_CHARACTERS:
            return None
        return f"some messages are long: distances use their first {MOST_CHARACTERS:,} characters"


class Tokens(TextSpace):
    """The share of two messages' tokens that their longest common subsequence leaves out."""

    name = "tokens"
    affordable = 4_000_000
    novelty = 0.4
    signs = True

    def distances(self, points: Array, centres: Array) -> Floats:
        from rapidfuzz import distance, process

        words = _one_character_a_token(Tokenised.of(np.concatenate([centres, points])))
        return process.cdist(
            words[: len(centres)],
            words[len(centres) :],
            scorer=distance.Indel.normalized_distance,
            dtype=np.float64,
            workers=self.threads,
        )

    def nearest(self, points: Array, centres: Array) -> tuple[Integers, Floats]:
        kinds = self.kinds(points)
        labels, distances = super().nearest(points[np.unique(kinds, return_index=True)[1]], centres)
        return labels[kinds], distances[kinds]

    def kinds(self, points: Array) -> Integers:
        return np.array(pa.array(self.signatures(points)).dictionary_encode().indices, np.int32)

    def signatures(self, texts: Array | pa.Array) -> Integers:
        return signatures(texts, self.threads)

    def families(self, points: Array, least: int) -> Integers:
        return find_families(Tokenised.of(points), least)

    def cut_notice(self, points: Array) -> str | None:
        long = np.array([text for text in points if len(text) > MOST_TOKENS], object)
        if not len(long) or Tokenised.of(long).lengths.max() < MOST_TOKENS:
            return None
        return f"some messages are long: distances use their first {MOST_TOKENS} tokens"


def _cut(strings: Array) -> list[str]:
    return [text[:MOST_CHARACTERS] for text in strings]


def _one_character_a_token(tokens: Tokenised) -> list[str]:
    """So that rapidfuzz's bit-parallel string code compares sequences of tokens."""
    codes = np.array(pa.array(tokens.hashes).dictionary_encode().indices, "<u4") % 0x110000
    joined = codes.tobytes().decode("utf-32-le", "surrogatepass")
    return [joined[start:stop] for start, stop in pairwise(tokens.offsets.tolist())]
