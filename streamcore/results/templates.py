"""A cluster of messages as one template."""

import numpy as np

from .._types import Array, Floats
from ..kernels.tokens import VARYING
from ..spaces.tokens import MOST_TOKENS, Tokenised

_MARK = b"<*>"
_CONSTANT_SHARE = 0.95


def template(example: str, messages: Array, weights: Floats) -> str:
    """The example, with `<*>` for its numbers and ids, and for words that the others lack.

    >>> lines = np.array(["user ann left after 5 s", "user bob left after 12 s"], object)
    >>> template(lines[0], lines, np.ones(2))
    'user <*> left after <*>'
    """
    own, others = Tokenised.of(np.array([example], object), spans=True), Tokenised.of(messages)
    text, copied = example.encode(), 0
    pieces: list[bytes] = []
    for token, (start, stop) in zip(own.hashes, own.spans.tolist(), strict=True):
        if (
            token == VARYING
            or _weight_with(token, others, weights) < _CONSTANT_SHARE * weights.sum()
        ):
            if not pieces or text[copied:start].decode().strip():
                pieces += [text[copied:start], _MARK]
            copied = stop
    if len(own.hashes) == MOST_TOKENS:
        return b"".join([*pieces, text[copied : own.spans[-1, 1]], b" ..."]).decode()
    return b"".join([*pieces, text[copied:]]).decode()


def _weight_with(token: np.uint64, messages: Tokenised, weights: Floats) -> float:
    holds = np.zeros(len(weights), bool)
    holds[messages.owners[messages.hashes == token]] = True
    return float(weights[holds].sum())
