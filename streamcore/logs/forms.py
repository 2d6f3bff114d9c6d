"""A kind of message as a string with a character for each token, which Python compares quickly."""

import re
from typing import NamedTuple

import numpy as np

from .._types import Array
from ..kernels import spelling

#: A run of numbers, ids and paths. The characters from 1 to `WIDEST` are slots for so many words.
NUMBER, ONE_WORD, WIDEST = chr(spelling.NUMBER), chr(1), 8
#: Words come next, and last those that no slot takes.
FIRST_WORD, FIRST_FIXED = chr(spelling.FIRST_WORD), chr(spelling.FIRST_FIXED)
#: The cues, as `kernels/spelling.py` gives them.
PLAIN, VALUE, FIRM, KEY = map(chr, (spelling.PLAIN, spelling.VALUE, spelling.FIRM, spelling.KEY))
HEADER, LEVEL = chr(spelling.HEADER), chr(spelling.LEVEL)

_SLOT, _NOT_WORD = (re.compile(f"[{first}-{chr(WIDEST)}]") for first in (ONE_WORD, NUMBER))


class Form(NamedTuple):
    tokens: str
    #: One for each token.
    cues: str

    @property
    def words(self) -> str:
        return _NOT_WORD.sub("", self.tokens)

    @property
    def has_slots(self) -> bool:
        return _SLOT.search(self.tokens) is not None

    @property
    def header(self) -> str:
        """The words that say who wrote the line."""
        pairs = zip(self.tokens, self.cues[: self._lead], strict=False)
        return "".join([token for token, cue in pairs if cue == HEADER and token >= FIRST_WORD])

    @property
    def statement(self) -> "Form":
        """What the line says, with its level. Lines that say the same are one pattern."""
        if not (lead := self._lead):
            return self
        tokens, cues = self.tokens[lead:], self.cues[lead:]
        for place in range(lead - 2, -1, -1):
            if self.cues[place] != HEADER:
                tokens, cues = self.tokens[place] + tokens, self.cues[place] + cues
        return Form(tokens, cues)

    @property
    def _lead(self) -> int:
        return self.cues.rfind(HEADER) + 1

    def saying(self, statement: "Form") -> "Form":
        """With this header, and a statement that begins with the same level."""
        lead, start = self._lead, 0
        for token, cue in zip(self.tokens[:lead], self.cues, strict=False):
            start = start if cue == HEADER else statement.tokens.find(token, start) + 1
        pairs = zip(self, statement, strict=True)
        return Form(*(own[:lead] + other[start:] for own, other in pairs))

    def loosened(self, header: str) -> "Form":
        """With a slot for each word of its header that this one lacks."""
        tokens, reached = list(self.tokens), 0
        for place, (token, cue) in enumerate(zip(*self, strict=True)):
            if cue == HEADER and token >= FIRST_WORD:
                found = header.find(token, reached)
                tokens[place], reached = (ONE_WORD, reached) if found < 0 else (token, found + 1)
        return Form("".join(tokens), self.cues)


def as_codes(tokens: str) -> Array:
    return np.frombuffer(tokens.encode("utf-32-le", "surrogatepass"), np.uint32)


def as_tokens(codes: Array) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")
