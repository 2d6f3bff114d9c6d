"""What two forms have in common, and how much evidence it takes to call them one pattern."""

from typing import NamedTuple

from .forms import FIRM, FIRST_FIXED, FIRST_WORD, KEY, LEVEL, PLAIN, VALUE, WIDEST, Form
from .routes import RIVALS

#: How many different words must have stood in one place for it to be a slot.
_RIVALS, _FIRM_RIVALS = 3, 6
_MOST_DOUBTS, _WIDEST_DOUBT = 2, 3
#: The words that must stay, for each that is in doubt; and for a word to stand in for a number.
_CONTEXT, _NUMBER_CONTEXT = 2, 3
#: The cues of words that tell two forms apart. The parts of routes have rules of their own.
_TELLING = {KEY, LEVEL, *RIVALS}


class Doubt(NamedTuple):
    """A place where the two differ, and nothing but more rivals could show it to be a slot."""

    #: How many shared words come before it.
    place: int
    fillings: tuple[str, str]
    rivals: int


class Likeness(NamedTuple):
    #: With a slot wherever they differ.
    form: Form
    doubts: tuple[Doubt, ...]


def common_words(one: str, other: str) -> str:
    from rapidfuzz.distance import LCSseq  # Slow to import, and only text needs it.

    blocks = LCSseq.opcodes(one, other).as_matching_blocks()
    return "".join(one[start : start + size] for start, _, size in blocks)


def _width(tokens: str) -> int:
    return sum(1 if token >= FIRST_WORD else ord(token) for token in tokens)


def likeness(one: Form, other: Form) -> Likeness | None:
    """None if no evidence could join them."""
    from rapidfuzz.distance import LCSseq  # Slow to import, and only text needs it.

    places = [[at for at, t in enumerate(f.tokens) if t >= FIRST_WORD] for f in (one, other)]
    blocks = LCSseq.opcodes(one.words, other.words).as_matching_blocks()
    shared = [(places[0][a + n], places[1][b + n]) for a, b, size in blocks for n in range(size)]
    context = len(shared) - (LEVEL in one.cues)
    tokens, cues, doubts, doubted, start, other_start = "", "", [], 0, 0, 0
    for place, (stop, other_stop) in enumerate([*shared, (len(one.tokens), len(other.tokens))]):
        gaps = _part(one, start, stop), _part(other, other_start, other_stop)
        if filled := gaps[0].tokens + gaps[1].tokens:
            width = max(_width(gap.tokens) for gap in gaps)
            if max(filled) >= FIRST_FIXED or width > WIDEST:
                return None
            if (rivals := _rivals_needed(*gaps, context)) is None:
                return None
            if rivals:
                doubts.append(Doubt(place, (gaps[0].words, gaps[1].words), rivals))
                doubted += width
                if width > _WIDEST_DOUBT or len(doubts) > _MOST_DOUBTS:
                    return None
            tokens, cues = tokens + chr(width), cues + PLAIN
        tokens, cues = tokens + one.tokens[stop : stop + 1], cues + one.cues[stop : stop + 1]
        start, other_start = stop + 1, other_stop + 1
    is_firm = len(doubts) > 1 and any(doubt.rivals == _FIRM_RIVALS for doubt in doubts)
    if is_firm or context < max(1, _CONTEXT * doubted):
        return None
    return Likeness(Form(tokens, cues), tuple(doubts))


def _part(form: Form, start: int, stop: int) -> Form:
    return Form(form.tokens[start:stop], form.cues[start:stop])


def _rivals_needed(one: Form, other: Form, context: int) -> int | None:
    """Zero where a slot or the punctuation explains the difference, and None where nothing could."""
    cues = [cue for gap in (one, other) for t, cue in zip(*gap, strict=True) if t >= FIRST_WORD]
    if all(cue == VALUE for cue in cues):
        return 0
    if not _TELLING.isdisjoint(cues):
        return None
    for gap, rival in ((one, other), (other, one)):
        if gap.tokens and not gap.words and _width(rival.tokens) <= _width(gap.tokens):
            return 0
    lengths = {len(one.words), len(other.words)} - {0}
    if lengths != {max(_width(one.tokens), _width(other.tokens))}:
        return None  # A longer phrase is more often another statement than a longer value.
    if FIRM in cues:
        return _FIRM_RIVALS
    is_for_a_number = len(cues) == len(one.tokens) == len(other.tokens) == 1
    return 0 if is_for_a_number and context >= _NUMBER_CONTEXT else _RIVALS
