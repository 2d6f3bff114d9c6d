"""Messages as one template, for a pattern and for a cluster alike."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .._types import Array, Floats
from ..sketch.grid import first_places, numbered, sums
from ..spaces.tokens import MOST_TOKENS, Tokenised, signatures
from ..spaces.traces import gist
from .forms import forms_of

_MARK = b"<*>"
_AT_ONCE = 4096
_CONSTANT_SHARE, _MOST_KINDS = 0.95, 1000


def templates(examples: Array, constants: Iterable[set[str]]) -> Iterator[str]:
    """Each example, with `<*>` for its numbers and ids, and for the words that are not constant.

    >>> lines = np.array(["user ann left after 5 s", "user bob left after 12 s"], object)
    >>> list(templates(lines[:1], [usual_words(lines, np.ones(2))]))
    ['user <*> left after <*>']
    """
    constants = iter(constants)
    for start in range(0, len(examples), _AT_ONCE):
        tokens = Tokenised.of(examples[start : start + _AT_ONCE], spans=True)
        spans = (tokens.spans - tokens.bounds[tokens.owners, None]).tolist()
        for place, (form, constant) in enumerate(zip(forms_of(tokens), constants, strict=False)):
            own = spans[tokens.offsets[place] : tokens.offsets[place + 1]]
            stays = [token in constant for token in form.tokens]
            yield _blanked(examples[start + place], own, stays).rstrip()


def usual_words(messages: Array, weights: Floats) -> set[str]:
    """The words of a `Form` that nearly all of these messages have."""
    kinds = numbered(signatures(messages).view(np.int64))[1]
    reached = np.cumsum(sums(kinds, weights))
    # Evenly spaced draws stand for any number of kinds.
    drawn = np.searchsorted(reached, (np.arange(_MOST_KINDS) + 0.5) * reached[-1] / _MOST_KINDS)
    drawn, times = np.unique(drawn, return_counts=True)
    forms = forms_of(Tokenised.of(messages[first_places(kinds)[drawn]], spans=True))
    uses = Counter[str]()
    for form, count in zip(forms, times.tolist(), strict=True):
        uses.update(dict.fromkeys(form.words, count))
    return {word for word, count in uses.items() if count >= _CONSTANT_SHARE * _MOST_KINDS}


def _blanked(example: str, spans: Sequence[Sequence[int]], stays: Sequence[bool]) -> str:
    """The example, with one `<*>` for each run of the tokens that do not stay."""
    text, copied = (gist(example) if "\n" in example else example).encode(), 0
    pieces: list[bytes] = []
    for (start, stop), is_constant in zip(spans, stays, strict=True):
        if not is_constant:
            if not pieces or text[copied:start].decode().strip():
                pieces += [text[copied:start], _MARK]
            hidden = text[start:stop]
            # A run of numbers may have opened a bracket.
            copied = stop + (
                text[stop : stop + 1] == b")" and hidden.count(b"(") > hidden.count(b")")
            )
    if len(spans) == MOST_TOKENS:
        return b"".join([*pieces, text[copied : spans[-1][1]], b" ..."]).decode()
    return b"".join([*pieces, text[copied:]]).decode()
