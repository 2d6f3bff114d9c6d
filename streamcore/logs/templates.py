"""A cluster of messages as one template."""

from collections.abc import Sequence

import numpy as np

from .._types import Array, Floats
from ..kernels.tokens import VARYING
from ..spaces.tokens import MOST_TOKENS, Tokenised
from ..spaces.traces import gist

_MARK = b"<*>"
_CONSTANT_SHARE = 0.95


def template(example: str, messages: Array, weights: Floats) -> str:
    """The example, with `<*>` for its numbers and ids, and for words that the others lack.

    >>> lines = np.array(["user ann left after 5 s", "user bob left after 12 s"], object)
    >>> template(lines[0], lines, np.ones(2))
    'user <*> left after <*>'
    """
    own, others = Tokenised.of(np.array([example], object), spans=True), Tokenised.of(messages)
    least = _CONSTANT_SHARE * weights.sum()
    stays = [t != VARYING and _weight_with(t, others, weights) >= least for t in own.hashes]
    return blanked(example, own.spans.tolist(), stays)


def blanked(example: str, spans: Sequence[Sequence[int]], stays: Sequence[bool]) -> str:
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


def _weight_with(token: np.uint64, messages: Tokenised, weights: Floats) -> float:
    holds = np.zeros(len(weights), bool)
    holds[messages.owners[messages.hashes == token]] = True
    return float(weights[holds].sum())
