"""Joining kinds of message into patterns, one kind at a time.

A pattern is a set of forms: kinds that were new when they came, and the general forms that were
learnt from them. Patterns only ever join, so an id lasts. All that happens depends on the order of
the kinds alone, and the indexes on the forms alone, so batches and restarts change nothing.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from .._types import Array, Integers
from ..sketch.grid import first_places, numbered
from ..spaces.tokens import Tokenised, signatures
from .forms import FIRST_WORD, NUMBER, VALUE, Form, forms_of
from .likeness import Likeness, describes, likeness

# A form is listed under its first so many words, in an order that all share. One that differs from
# it in two words is under one of any three of those, so the three shortest lists will do.
_ANCHORS, _LISTS = 5, 3
# These bound the work for a kind, however many others resemble it.
_LONGEST_LIST, _MOST_COMPARED = 512, 24
_MOST_REMEMBERED, _AT_ONCE = 200_000, 4096
UNKNOWN = -1


class Miner:
    """It does not change once it is shared: learning gives a new one."""

    def __init__(self, forms: Sequence[Form] = (), roots: Sequence[int] = ()) -> None:
        self.forms: list[Form] = []
        self._parents = list(roots)
        self._numbers: dict[str, int] = {}
        self._words: list[str] = []
        self._by_anchor: dict[str, tuple[int, ...]] = {}
        self._general: dict[str, tuple[int, ...]] = {}
        #: The form for each signature that was lately seen, which saves looking it up.
        self._known: dict[int, int] = {}
        for form in forms:
            self._index(form)

    def roots(self) -> Integers:
        """For each form, the first of its pattern."""
        roots = np.array(self._parents, np.int64)
        while (roots != roots[roots]).any():
            roots = roots[roots]
        return roots

    def learning(self, signed: Integers, examples: Array) -> tuple["Miner", Integers]:
        """The miner that has seen these distinct kinds, and each one's form."""
        known = self._known.get
        numbers = np.array([known(each, UNKNOWN) for each in signed.tolist()], np.int64)
        if not len(fresh := np.flatnonzero(numbers == UNKNOWN)):
            return self, numbers
        draft = self._copy()
        numbers[fresh] = [draft._learn(form) for form in _forms(examples[fresh])]
        if len(draft._known) > _MOST_REMEMBERED:
            draft._known = {}
        draft._known.update(zip(signed.tolist(), numbers.tolist(), strict=True))
        return draft, numbers

    def find(self, messages: Array) -> Integers:
        """Each one's form, or `UNKNOWN`."""
        kinds = numbered(signatures(messages).view(np.int64))[1]
        found = [self._find(form) for form in _forms(messages[first_places(kinds)])]
        return np.array(found, np.int64).take(kinds)

    def plus(self, other: "Miner") -> tuple["Miner", Integers]:
        """Both miners' patterns, and the number here of each of the other's forms."""
        draft, numbers = self._copy(), []
        draft._known = {}
        for form, root in zip(other.forms, other.roots().tolist(), strict=True):
            if (number := draft._numbers.get(form.tokens)) is None:
                number = draft._adopt(form)
            numbers.append(number)
            draft._unite(number, numbers[root])
        return draft, np.array(numbers, np.int64)

    def keeping(self, roots: Integers) -> tuple["Miner", Integers]:
        """With only these patterns, and each form's new number."""
        own = self.roots()
        kept = np.flatnonzero(np.isin(own, roots))
        numbers = np.full(len(own), UNKNOWN)
        numbers[kept] = np.arange(len(kept))
        return Miner([self.forms[at] for at in kept.tolist()], numbers[own[kept]].tolist()), numbers

    def _copy(self) -> "Miner":
        draft = Miner()
        vars(draft).update({name: copy.copy(value) for name, value in vars(self).items()})
        return draft

    def _learn(self, form: Form) -> int:
        number = self._find(form)
        return self._adopt(form) if number == UNKNOWN else number

    def _find(self, form: Form) -> int:
        if (number := self._numbers.get(form.tokens)) is not None:
            return number
        words = set(form.tokens)
        listed = (number for word in words for number in self._general.get(word, ()))
        for number in sorted(n for n in listed if words.issuperset(self._words[n])):
            if describes(self.forms[number].tokens, form.tokens):
                return number
        return UNKNOWN

    def _adopt(self, form: Form) -> int:
        """Add a form, and join it to all that it shows to be the same."""
        describer = self._find(form)
        self._parents.append(number := self._index(form))
        if describer != UNKNOWN:
            self._unite(number, describer)
            return number
        if is_general(form):
            for other in self._listed_under(form.words):
                if describes(form.tokens, self.forms[other].tokens):
                    self._unite(number, other)
        if (found := self._generalised(number)) is not None:
            general, members = found
            known = self._numbers.get(general.tokens)
            for member in members:
                self._unite(number, member)
            self._unite(number, self._adopt(general) if known is None else known)
        return number

    def _generalised(self, number: int) -> tuple[Form, list[int]] | None:
        """The most specific general form that there is evidence for, and the forms that give it."""
        form, words, root = self.forms[number], self._words[number], self._root(number)
        rarest = sorted(_anchors(form), key=lambda word: len(self._by_anchor[word]))[:_LISTS]
        if not (others := [n for n in self._listed_under(rarest) if n != number]):
            return None
        from rapidfuzz import distance, process  # Slow to import, and only text needs it.

        near = process.extract(
            words,
            [self._words[other] for other in others],
            scorer=distance.Indel.normalized_similarity,
            score_cutoff=0.5,
            limit=_MOST_COMPARED,
        )
        groups: dict[str, dict[int, Likeness]] = defaultdict(dict)
        for other in (others[place] for _, _, place in near):
            if self._root(other) != root and (alike := likeness(form, self.forms[other])):
                groups[alike.form.words][other] = alike
        for group in groups.values():
            if members := _convinced(group):
                return _widest([group[member].form for member in members]), members
        return None

    def _listed_under(self, words: Iterable[str]) -> list[int]:
        return sorted({n for word in words for n in self._by_anchor.get(word, ())}, reverse=True)

    def _index(self, form: Form) -> int:
        number = self._numbers[form.tokens] = len(self.forms)
        self.forms.append(form)
        self._words.append(form.words)
        anchors = _anchors(form)
        for word in anchors:
            self._by_anchor[word] = (*self._by_anchor.get(word, ())[1 - _LONGEST_LIST :], number)
        if is_general(form):
            word = min(form.words, key=lambda word: len(self._general.get(word, ())))
            self._general[word] = (*self._general.get(word, ()), number)
        return number

    def _root(self, number: int) -> int:
        while number != self._parents[number]:
            number = self._parents[number]
        return number

    def _unite(self, one: int, other: int) -> None:
        first, last = sorted((self._root(one), self._root(other)))
        self._parents[last] = first


def is_general(form: Form) -> bool:
    return min(form.tokens.replace(NUMBER, ""), default=FIRST_WORD) < FIRST_WORD


def _forms(messages: Array) -> Iterable[Form]:
    for start in range(0, len(messages), _AT_ONCE):
        yield from forms_of(Tokenised.of(messages[start : start + _AT_ONCE], spans=True))


def _anchors(form: Form) -> list[str]:
    words = {t for t, cue in zip(*form, strict=True) if t >= FIRST_WORD and cue != VALUE}
    return sorted(words)[:_ANCHORS]


def _convinced(group: dict[int, Likeness]) -> list[int]:
    """Those of the forms that share the same words, whose doubts the group as a whole settles."""
    fillings: dict[int, set[str]] = defaultdict(set)
    for alike in group.values():
        for doubt in alike.doubts:
            fillings[doubt.place].update(doubt.fillings)
    return [
        member
        for member, alike in group.items()
        if all(len(fillings[doubt.place]) >= doubt.rivals for doubt in alike.doubts)
    ]


def _widest(forms: list[Form]) -> Form:
    widest = forms[0]
    for form in forms[1:]:
        widest = alike.form if (alike := likeness(widest, form)) else widest
    return widest
