"""Kinds of message that differ only in words that behave like parameters.

The tokeniser knows a number when it sees one, but not a user's name. What gives a name away is
that many different words take turns in one place while the rest of the message stays the same.
"""

import numpy as np
import pyarrow as pa

from .._types import Array, Integers, Mask
from ..kernels.tokens import VARYING
from .tokens import Tokenised

# How many different words must share a place for it to count as a parameter, weakest first.
_EVIDENCE = (3, 4, 5, 6, 8)
_ROUNDS = 4
_LEAST_CONTEXT = 2


def find_families(tokens: Tokenised, least: int) -> Integers:
    """A family number for each of these distinct messages, in the order that they come.

    Weak evidence is used only while `least` families remain.
    """
    for evidence in _EVIDENCE:
        hashes = _without_rare_words(tokens)
        for _ in range(_ROUNDS):
            if not (parameters := _parameters(tokens, hashes, evidence)).any():
                break
            hashes = np.where(parameters, np.uint64(VARYING), hashes)
        signatures = pa.array(tokens.totals(tokens.placed(hashes)))
        families = np.array(signatures.dictionary_encode().indices, np.int64)
        if families.max() + 1 >= least:
            break
    return families


def _parameters(tokens: Tokenised, hashes: Array, evidence: int) -> Mask:
    """In each message, the word whose place the most others compete for, if enough do."""
    owners, placed, is_word = tokens.owners, tokens.placed(hashes), hashes != VARYING
    signatures = tokens.totals(placed)
    distinct = np.zeros(len(signatures), bool)
    distinct[np.unique(signatures, return_index=True)[1]] = True
    contexts = np.unique(signatures[owners] - placed, return_inverse=True)[1]
    # A place that holds a number in some message is already half shown to be a parameter.
    rivals = np.bincount(contexts, distinct[owners] * np.where(is_word, 1, 2))[contexts]
    rivals *= is_word & (tokens.totals(is_word.astype(np.int64)) > _LEAST_CONTEXT)[owners]
    most = np.zeros(len(signatures))
    np.maximum.at(most, owners, rivals)
    chosen = np.flatnonzero((rivals >= evidence) & (rivals == most[owners]))
    parameters = np.zeros(len(hashes), bool)
    parameters[chosen[np.unique(owners[chosen], return_index=True)[1]]] = True
    return parameters


def _without_rare_words(tokens: Tokenised) -> Array:
    """Blank the words that are far rarer than their neighbours, where that unites many messages.

    With two names in a message, no two messages may differ in only one place.
    """
    owners, is_word = tokens.owners, tokens.hashes != VARYING
    _, words, counts = np.unique(
        tokens.placed(tokens.hashes), return_inverse=True, return_counts=True
    )
    commonness = np.log(counts[words]) * is_word
    typical = tokens.totals(commonness) / np.maximum(tokens.totals(is_word.astype(np.int64)), 1)
    hashes = np.where(commonness < typical[owners] - 1.5, np.uint64(VARYING), tokens.hashes)
    _, groups, sizes = np.unique(
        tokens.totals(tokens.placed(hashes)), return_inverse=True, return_counts=True
    )
    context = tokens.totals((hashes != VARYING).astype(np.int64))
    united = (sizes[groups] >= 2 * _EVIDENCE[-1]) & (context >= _LEAST_CONTEXT)
    return np.where(united[owners], hashes, tokens.hashes)
