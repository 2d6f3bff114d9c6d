"""A kind of message as a string with a character for each token, which Python compares quickly."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._types import Array, Mask
from ..kernels.tokens import VARYING
from ..spaces.tokens import Tokenised
from ..spaces.traces import FRAME

#: A run of numbers, ids and paths. The characters from 1 to `WIDEST` are slots for so many words.
NUMBER, WIDEST = "\0", 8
#: Words come next, and last those that no slot takes.
FIRST_WORD, FIRST_FIXED = "\x10", "\U00100000"
#: What a token's spelling and punctuation say of it: nothing; that it is a value; that it is
#: seldom one; that it names one.
PLAIN, VALUE, FIRM, KEY = " vfk"

_FIXED = re.compile(
    r"(?i:warn(ing)?|err(ors?)?|severe|crit(ical)?|fatal|panic|fail(s|ed|ure)?"
    r"|denied|refused|rejected|timeout|aborted|crashed|not?|never|cannot|unable)"
    r"|.*[a-z](Exception|Error)|Exception"
)
_LITERAL = re.compile(r"true|false|null|nil|none", re.IGNORECASE)
# Verbs, and the names of states and methods, mostly tell one statement from another.
_FIRM = re.compile(
    r"[A-Za-z][a-z]{2,}(ed|ing)|[A-Z]{3,}"
    r"|(?i:up|down|on|off|ok|success|enable|disable|(in)?active|start|stop|open|close)"
)
_PROSE_KEYS = b"msg=", b"message=", b"event="


class Form(NamedTuple):
    tokens: str
    #: One for each token.
    cues: str

    @property
    def words(self) -> str:
        return self.tokens.translate(_NOT_WORDS)


_NOT_WORDS = dict.fromkeys(range(WIDEST + 1))


def forms_of(tokens: Tokenised) -> list[Form]:
    """`tokens` must have their spans."""
    text = tokens.text.tobytes()
    _, examples, places = np.unique(tokens.hashes, return_index=True, return_inverse=True)
    spellings = (text[start:stop] for start, stop in tokens.spans[examples].tolist())
    spelt = np.fromiter(map(_by_spelling, spellings), np.uint8, len(examples))[places]
    is_fixed = (spelt == 0) | _in_frames(tokens, text)
    plain, fixed = ord(FIRST_WORD), ord(FIRST_FIXED)
    codes = np.where(
        is_fixed, fixed + tokens.hashes % 0xFFFF, plain + tokens.hashes % (fixed - plain)
    )
    codes[tokens.hashes == VARYING] = ord(NUMBER)
    are_keys, are_values = _by_punctuation(tokens, text)
    cues = np.where((spelt == ord(PLAIN)) & are_values, ord(VALUE), spelt)
    cues[are_keys] = ord(KEY)
    all_tokens = codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    all_cues = np.where(is_fixed, ord(FIRM), cues).astype(np.uint8).tobytes().decode()
    return [Form(all_tokens[a:b], all_cues[a:b]) for a, b in pairwise(tokens.offsets.tolist())]


def _by_spelling(spelling: bytes) -> int:
    """A cue, or 0 for a fixed word."""
    word = spelling[-80:].decode(errors="replace")
    if _FIXED.fullmatch(word):
        return 0
    return ord(VALUE if _LITERAL.fullmatch(word) else FIRM if _FIRM.fullmatch(word) else PLAIN)


def _by_punctuation(tokens: Tokenised, text: bytes) -> tuple[Mask, Mask]:
    """The keys, before an equals sign. And the values: after one, alone in brackets or quotes, or before a port."""
    starts, stops = tokens.spans.T
    padded = np.append(tokens.text, np.zeros(2, np.uint8))
    before = padded[starts - 1] * (starts > tokens.bounds[tokens.owners])
    after = padded[stops] * (stops < tokens.bounds[tokens.owners + 1])
    is_enclosed = _among(before, b"([{<\"'") & _among(after, b")]}>\"'")
    has_port = (after == ord(":")) & _among(padded[stops + 1], b"0123456789")
    are_values = (before == ord("=")) | is_enclosed | has_port
    for place in np.flatnonzero(are_values).tolist():
        lead = text[max(0, starts[place] - 10) : starts[place]]
        are_values[place] = not lead.rstrip(b'"').endswith(_PROSE_KEYS)
    return after == ord("="), are_values


def _among(values: Array, characters: bytes) -> Mask:
    return np.isin(values, list(characters))


def _in_frames(tokens: Tokenised, text: bytes) -> Mask:
    if b"\n" not in text:
        return np.zeros(len(tokens.hashes), bool)
    frames = re.finditer(b"\n" + FRAME.pattern.encode() + b".*", text)
    starts, stops = np.array([(-1, -1), *(frame.span() for frame in frames)]).T
    places = tokens.spans[:, 0]
    latest = np.searchsorted(starts, places) - 1
    # The text runs on into the next message.
    return np.asarray((places < stops[latest]) & (starts[latest] >= tokens.bounds[tokens.owners]))
