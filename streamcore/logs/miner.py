"""Joining kinds of message into patterns, one kind at a time.

A pattern is a set of forms: kinds that were new when they came, and the general forms that were
learnt from them. Patterns only ever join, so an id lasts. All that happens depends on the order of
the lines alone, and the indexes on the forms alone, so batches and restarts change nothing.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from .._types import Array, Integers, Mask
from ..kernels.matching import OTHER_HEADER, UNKNOWN, describes
from ..spaces.tokens import Tokenised
from .forms import FIRM, FIRST_WORD, LEVEL, VALUE, Form, as_codes
from .index import Index, new_memo
from .likeness import Likeness, likeness
from .lines import Lines
from .routes import SLASH, Rivals, with_slot

# A form is listed under its first so many words, in an order that all share. One that differs from
# it in two words is under one of any three of those, so the three shortest lists will do.
_ANCHORS, _LISTS = 5, 3
# These bound the work for a kind, however many others resemble it.
_LONGEST_LIST, _MOST_COMPARED = 512, 24
_AT_ONCE = 32_768
# A unit of effort is a form, or a close comparison, or so many glances.
_GLANCES_A_UNIT, _FRUITFUL_SHARE = 128, 0.25


class Miner:
    """It does not change once it is shared: learning gives a new one."""

    def __init__(self, forms: Sequence[Form] = (), roots: Sequence[int] = ()) -> None:
        self.forms = list(forms)
        self._parents = list(roots)

    def roots(self) -> Integers:
        """For each form, the first of its pattern."""
        roots = np.array(self._parents, np.int64)
        while (roots != roots[roots]).any():
            roots = roots[roots]
        return roots

    @cached_property
    def index(self) -> Index:
        """It is made when it is first needed, which for most questions is never."""
        index = Index()
        if self.forms:
            index.add(self.forms)
        return index

    def learning(
        self, lines: Lines, allowances: Iterable[tuple[Mask, int]]
    ) -> tuple["Miner", Integers, int]:
        """The miner that has seen these lines; each one's form, or `UNKNOWN`; and the effort that took.

        Each allowance in turn says which lines may be learnt, until the effort has reached so much.
        """
        found, memo = np.empty(len(lines), np.int64), new_memo(lines.kind_count)
        miner, draft, line, effort = self, None, 0, 0
        for are_wanted, most in allowances:
            while effort < most:
                if (line := miner.index.match(lines, memo, are_wanted, line, found)) == len(lines):
                    return miner, np.maximum(found, UNKNOWN), effort
                miner = draft = draft or self._draft()
                kind = lines.kinds[line]
                found[line], taken = draft.learn(lines.form(kind), int(found[line]))
                memo[kind], line, effort = (found[line], len(draft.forms)), line + 1, effort + taken
        miner.index.match(lines, memo, np.zeros(len(lines), bool), line, found)
        return miner, np.maximum(found, UNKNOWN), effort

    def find(self, messages: Array) -> Integers:
        """Each one's form, or `UNKNOWN`."""
        found = np.empty(len(messages), np.int64)
        for start in range(0, len(messages), _AT_ONCE):
            tokens = Tokenised.of(messages[start : start + _AT_ONCE])
            own = self._find(lines := Lines.of_tokens(tokens))
            if lines.tokens is not tokens:  # The forms of a released state know no routes.
                own = np.where(
                    own == UNKNOWN, self._find(Lines.of_tokens(tokens, with_routes=False)), own
                )
            found[start : start + _AT_ONCE] = own
        return found

    def plus(self, other: "Miner") -> tuple["Miner", Integers]:
        """Both miners' patterns, and the number here of each of the other's forms."""
        draft, numbers = self._draft(), []
        for form, root in zip(other.forms, other.roots().tolist(), strict=True):
            numbers.append(number := draft.adopt(form))
            draft.unite(number, numbers[root])
        return draft, np.array(numbers, np.int64)

    def keeping(self, roots: Integers) -> tuple["Miner", Integers]:
        """With only these patterns, and each form's new number."""
        own = self.roots()
        kept = np.flatnonzero(np.isin(own, roots))
        numbers = np.full(len(own), UNKNOWN)
        numbers[kept] = np.arange(len(kept))
        return Miner([self.forms[at] for at in kept.tolist()], numbers[own[kept]].tolist()), numbers

    def _find(self, lines: Lines) -> Integers:
        found, none = np.empty(len(lines), np.int64), np.zeros(len(lines), bool)
        self.index.match(lines, new_memo(lines.kind_count), none, 0, found)
        return np.where(found <= OTHER_HEADER, OTHER_HEADER - found, found)

    def _draft(self) -> "_Draft":
        draft = _Draft((), self._parents)
        for form in self.forms:
            draft.remember(form)
        draft.index = copy.copy(self.index)
        return draft


class _Draft(Miner):
    """A miner that also has what learning needs. Only the call that made it may change it."""

    def __init__(self, forms: Sequence[Form], roots: Sequence[int]) -> None:
        super().__init__(forms, roots)
        self._numbers: dict[str, int] = {}
        #: Each form's statement, and the words of that but for its level.
        self._statements: list[Form] = []
        self._words: list[str] = []
        self._by_anchor: dict[str, tuple[int, ...]] = {}
        self._rivals = Rivals()
        #: The effort of the comparisons for the latest form.
        self._compared = 0.0
        #: For each pattern of several forms, by its first: the words that all of them have.
        self._constants: dict[int, frozenset[str]] = {}

    def _draft(self) -> "_Draft":
        draft = _Draft((), ())
        vars(draft).update({name: copy.copy(value) for name, value in vars(self).items()})
        return draft

    def learn(self, form: Form, found: int) -> tuple[int, int]:
        """The form of a line that none describes, and the effort. `found` is what the index gave for it."""
        if (number := self._numbers.get(form.tokens)) is not None:
            return number, 0
        if found != UNKNOWN:
            form = self.forms[OTHER_HEADER - found].loosened(form.header)
        self._compared, count = 0.0, len(self.forms)
        number = self.adopt(form, found)
        # A real log's comparisons mostly come to something, and must not use up its allowance.
        share = 1 if self._root(number) == number else _FRUITFUL_SHARE
        return number, len(self.forms) - count + int(share * self._compared)

    def adopt(self, form: Form, found: int | None = None) -> int:
        """Add a form, and join it to all that it shows to be the same."""
        if (number := self._numbers.get(form.tokens)) is not None:
            return number
        found = self.index.find(form) if found is None else found
        self._parents.append(len(self.forms))
        number = self.remember(form)
        statement = self._statements[number]
        self.index.add([form])
        if found != UNKNOWN:
            self.unite(number, max(found, OTHER_HEADER - found))
            return number
        if statement.has_slots:
            self._absorb(number)
        for rival in self._rivals.varying(form):
            self.unite(rival.number, self.adopt(with_slot(self.forms[rival.number], rival.place)))
        if (learnt := self._generalised(number)) is not None:
            general, members = learnt
            for member in members:
                if self._may_join(general, member):
                    self.unite(number, member)
            self.unite(number, self.adopt(form.saying(general)))
        return number

    def remember(self, form: Form) -> int:
        number = self._numbers[form.tokens] = len(self.forms)
        self.forms.append(form)
        self._statements.append(statement := form.statement)
        self._words.append(statement.words[statement.cues.startswith(LEVEL) :])
        for word in _anchors(statement):
            self._by_anchor[word] = (*self._by_anchor.get(word, ())[1 - _LONGEST_LIST :], number)
        if (root := self._root(number)) != number:
            self._constants[root] = self._constants_of(root).intersection(self._words[number])
        if SLASH in form.cues:
            self._rivals.add(form, number)
        return number

    def unite(self, one: int, other: int) -> None:
        first, last = sorted((self._root(one), self._root(other)))
        self._parents[last] = first
        self._constants[first] = self._constants_of(first) & self._constants_of(last)

    def _absorb(self, number: int) -> None:
        """Join a general form to those that it describes."""
        general, words = as_codes(self._statements[number].tokens), set(self._words[number])
        others = self._listed_under(words)
        self._compared += len(others) / _GLANCES_A_UNIT
        for other in others:
            if (
                words.issubset(self._words[other])
                and self._root(other) != self._root(number)
                and self._may_join(self._statements[number], other)
                and describes(general, as_codes(self._statements[other].tokens))
            ):
                self.unite(number, other)

    def _generalised(self, number: int) -> tuple[Form, list[int]] | None:
        """The most specific general statement that there is evidence for, and the forms that give it."""
        form, words, root = self._statements[number], self._words[number], self._root(number)
        rarest = sorted(_anchors(form), key=lambda word: len(self._by_anchor[word]))[:_LISTS]
        if not (others := [other for other in self._listed_under(rarest) if other != number]):
            return None
        from rapidfuzz import distance, process  # Slow to import, and only text needs it.

        near = process.extract(
            words,
            [self._words[other] for other in others],
            scorer=distance.Indel.normalized_similarity,
            score_cutoff=0.5,
            limit=_MOST_COMPARED,
        )
        self._compared += len(near) + len(others) / _GLANCES_A_UNIT
        groups: dict[str, dict[int, Likeness]] = defaultdict(dict)
        for other in (others[place] for _, _, place in near):
            if self._root(other) != root and (alike := likeness(form, self._statements[other])):
                groups[alike.form.words][other] = alike
        for group in groups.values():
            if members := _convinced(group):
                return _widest([group[member].form for member in members]), members
        return None

    def _may_join(self, general: Form, other: int) -> bool:
        """Not if the other's pattern has lost a verb or a state that the general form keeps.

        One package that has been in every state would otherwise join the lines of all states.
        """
        constants = self._constants_of(self._root(other))
        return all(t in constants for t, cue in zip(*general, strict=True) if cue == FIRM)

    def _constants_of(self, root: int) -> frozenset[str]:
        known = self._constants.get(root)
        return frozenset(self._words[root]) if known is None else known

    def _listed_under(self, words: Iterable[str]) -> list[int]:
        """The newest first."""
        return sorted(set().union(*(self._by_anchor.get(word, ()) for word in words)), reverse=True)

    def _root(self, number: int) -> int:
        while number != self._parents[number]:
            number = self._parents[number]
        return number


def _anchors(form: Form) -> list[str]:
    words = {
        t for t, cue in zip(*form, strict=True) if t >= FIRST_WORD and cue not in (VALUE, LEVEL)
    }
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
