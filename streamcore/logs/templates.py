"""Messages as one template, for a pattern and for a cluster alike."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from http.client import responses
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats
from ..sketch.grid import sums
from ..spaces.tokens import MOST_TOKENS, Tokenised
from .lines import Lines
from .pieces import Words, by_line, pieces_of
from .routes import SLASH

MARK = "<*>"
_AT_ONCE = 4096
_CONSTANT_SHARE, _MOST_KINDS = 0.95, 1000
_STATUS = re.compile(r"(\d{3}) (\D+)$")


class Template(NamedTuple):
    """One message, cut at its slots."""

    #: The text before each slot, and after the last.
    between: list[str]
    #: Each slot's number, and what this message has there.
    slots: list[int]
    values: list[str]

    @property
    def text(self) -> str:
        return MARK.join(self.between).rstrip()


def templates(examples: Array, constants: Sequence[str]) -> Iterator[Template]:
    """Each example has a slot for its numbers and ids, and for the words that are not its constants.

    >>> lines = np.array(["user ann left after 5 s", "user bob left after 12 s"], object)
    >>> next(templates(lines[:1], [usual_words(lines, np.ones(2), lines[0])])).text
    'user <*> left after <*>'
    """
    for first in range(0, len(examples), _AT_ONCE):
        words = constants[first : first + _AT_ONCE]
        tokens = Tokenised.of(examples[first : first + _AT_ONCE])
        found = _templates(lines := Lines.of_tokens(tokens), words)
        if lines.tokens is tokens:
            yield from found
            continue
        # A cluster's words know no routes, and neither do the forms of a released state.
        unrouted = _templates(Lines.of_tokens(tokens, with_routes=False), words)
        for form, own, *both in zip(lines.forms(), words, found, unrouted, strict=True):
            is_routed = SLASH in form.cues and form.tokens[form.cues.index(SLASH)] in own
            yield _without_phrase(both[0]) if is_routed else both[1]


def _templates(lines: Lines, constants: Sequence[str]) -> Iterator[Template]:
    tokens, text = lines.tokens, lines.tokens.text.tobytes()
    pieces = by_line(pieces_of(lines, Words.of(constants), has_stamps=True), len(lines))
    ends, are_long = tokens.bounds[1:].copy(), tokens.lengths >= MOST_TOKENS
    ends[are_long] = tokens.spans[tokens.offsets[1:][are_long] - 1, 1]
    extents = zip(tokens.bounds.tolist(), ends.tolist(), are_long.tolist(), strict=False)
    for own, (start, end, is_long) in zip(pieces, extents, strict=True):
        template = _cut(text, start, end, own)
        template.between[-1] += " ..." * is_long
        yield template


def _without_phrase(template: Template) -> Template:
    """The access layout spells a status out, since to a distance all numbers are alike."""
    if (found := _STATUS.search(last := template.between[-1])) and (
        responses.get(int(found[1])) == found[2]
    ):
        template.between[-1] = last[: found.end(1)]
    return template


def usual_words(messages: Array, weights: Floats, example: str) -> str:
    """The words of the example's form that nearly all of these messages have."""
    lines = Lines.of_tokens(Tokenised.of(messages), with_routes=False)
    reached = np.cumsum(sums(lines.kinds, weights))
    # Evenly spaced draws stand for any number of kinds.
    drawn = np.searchsorted(reached, (np.arange(_MOST_KINDS) + 0.5) * reached[-1] / _MOST_KINDS)
    drawn, times = np.unique(drawn, return_counts=True)
    uses = Counter[str]()
    for kind, count in zip(drawn.tolist(), times.tolist(), strict=True):
        uses.update(dict.fromkeys(lines.form(kind).words, count))
    own = Lines.of_tokens(Tokenised.of(np.array([example], object)), with_routes=False).form(0)
    return "".join(word for word in own.words if uses[word] >= _CONSTANT_SHARE * _MOST_KINDS)


def _cut(text: bytes, start: int, end: int, pieces: list[list[int]]) -> Template:
    between, values = [], []
    for _, first, stop in pieces:
        value = text[first:stop]
        between.append(text[start:first].decode())
        values.append(value.decode())
        # A run of numbers may have opened a bracket.
        start = stop + (
            text[stop : min(stop + 1, end)] == b")" and value.count(b"(") > value.count(b")")
        )
    return Template([*between, text[start:end].decode()], [each[0] for each in pieces], values)
