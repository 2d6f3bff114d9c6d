"""Which parts of a route vary, although they are words: a user's name, or an article's."""

from collections.abc import Iterator
from typing import NamedTuple

from ..kernels.spelling import MEMBER, PART, RESOURCE, ROUTE_SLASH, TURNED_AWAY
from .forms import NUMBER, ONE_WORD, PLAIN, Form

SLASH = chr(ROUTE_SLASH)
#: How many different words must have stood in a part of a path, by its cue. What follows a plural is
#: mostly a name, and a service may well have dozens of resources.
RIVALS = {chr(MEMBER): 8, chr(PART): 20, chr(RESOURCE): 64}
_MOST_REMEMBERED = 1024


class Rival(NamedTuple):
    word: str
    #: Its form, and its place there.
    number: int
    place: int
    #: Whether the request was redirected or refused. Scanners ask for any path.
    is_turned_away: bool


class Rivals:
    """The words that have stood after each beginning of a path, in paths of each depth."""

    def __init__(self) -> None:
        self._after: dict[str, tuple[Rival, ...]] = {}

    def __copy__(self) -> "Rivals":
        rivals = Rivals()
        rivals._after = self._after.copy()
        return rivals

    def add(self, form: Form, number: int) -> None:
        is_turned_away = chr(TURNED_AWAY) in form.cues
        for key, place in _parts(form):
            rival, known = Rival(form.tokens[place], number, place, is_turned_away), self._of(key)
            self._after[key] = (*known[1 - _MOST_REMEMBERED :], rival)

    def varying(self, form: Form) -> list[Rival]:
        """Those in the first of the form's parts that has had enough."""
        for key, place in _parts(form):
            known, needed = self._of(key), RIVALS[form.cues[place]]
            if len({each.word for each in known if not each.is_turned_away}) >= needed:
                return list(known)
            if known[-1].is_turned_away and len({each.word for each in known}) >= needed:
                return [each for each in known if each.is_turned_away]
        return []

    def _of(self, key: str) -> tuple[Rival, ...]:
        return self._after.get(key, ())


def with_slot(form: Form, place: int) -> Form:
    tokens, cues = form
    return Form(
        tokens[:place] + ONE_WORD + tokens[place + 1 :], cues[:place] + PLAIN + cues[place + 1 :]
    )


def _parts(form: Form) -> Iterator[tuple[str, int]]:
    """For each word of its path that might vary: the path's depth and what comes before; and its place."""
    first, last = form.cues.find(SLASH), form.cues.rfind(SLASH)
    for place in range(first, min(last + 2, len(form.cues))) if first >= 0 else ():
        if form.cues[place] in RIVALS:
            yield form.tokens[last] + form.tokens[first:place].replace(NUMBER, ONE_WORD), place
