"""A name for each cluster: the words of a kept text that set it apart."""

import math
from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np

from ..._types import Integers
from ...records.values import as_text, flat
from ...sketch.stored import StoredEvents
from ...solvers.alternate import members_of
from ...spelling import option
from ...state.state import State
from ..range.where import stored_field

_WORDS, _MOST_TEXTS, _LONGEST = 4, 1000, 2000
# A word that is not this much commoner here than in the other clusters is everyone's.
_LEAST_LIFT = 2.0
_WORD = r"(?V1)\p{Han}{2}|[\p{L}--\p{Han}][[\p{L}\p{M}\d]--\p{Han}]+"
# These can mark a cluster's style, but say nothing of its subject.
_GLUE = frozenset(
    """an and are as at be but by can for from had has have he her his in is it its me my no not of on
    or our she so that the their they this to was we were which will with you your""".split()  # noqa: SIM905
)


def labels(events: StoredEvents, groups: Integers, count: int, field: str) -> list[str]:
    """`groups` numbers each event's, and none is empty."""
    if events.kept is None or field not in events.kept.column_names:
        return [""] * count
    import regex  # Slow to import, and only text needs it.

    find_words = regex.compile(_WORD).findall
    texts, shares, uses = as_text(flat(events.kept[field])), [], []
    for members in members_of(groups, count):
        members = members[:: len(members) // _MOST_TEXTS + 1]
        weights = events.weights[members] / events.weights[members].sum()
        share, used = dict[str, float](), Counter[str]()
        for text, weight in zip(texts.take(members).to_pylist(), weights.tolist(), strict=True):
            words = set(find_words((text or "")[:_LONGEST].lower())) - _GLUE
            used.update(words)
            share.update({word: share.get(word, 0) + weight for word in words})
        shares.append(share)
        uses.append({word for word, times in used.items() if times >= min(2, len(members) - 1)})
    sizes = (np.bincount(groups, events.weights) / events.weights.sum()).tolist()
    overall: dict[str, float] = {}
    for share, size in zip(shares, sizes, strict=True):
        overall.update({word: overall.get(word, 0) + size * own for word, own in share.items()})
    return [_label(*own, overall) for own in zip(shares, uses, sizes, strict=True)]


def _label(
    shares: dict[str, float], words: set[str], size: float, overall: dict[str, float]
) -> str:
    """Ranked by each word's part in the divergence of this cluster from the rest."""

    def lift(word: str) -> float:
        elsewhere = (overall[word] - size * shares[word]) / max(1 - size, 1e-9)
        return shares[word] / (max(elsewhere, 0) + 0.005)

    telling = (word for word in sorted(words) if lift(word) >= _LEAST_LIFT)
    return ", ".join(sorted(telling, key=lambda w: -shares[w] * math.log(lift(w)))[:_WORDS])


def with_label(state: State, name: str | None) -> State:
    """The state, set to name its clusters by the words of this kept field."""
    if name is None:
        return state
    label = stored_field(state, name, option("label"))
    return replace(state, schema=msgspec.structs.replace(state.schema, label=label))
