"""`--pattern`: a user's regular expression, which must not backtrack for years on one line.

Arrow's RE2 takes linear time, and reads the lines on which it is sure to agree with Python. The rest
go to a backtracking engine, with a limit on the time for each.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from streamcore import DataError, UsageError
from streamcore.toolkit import mask

from ..arrays import Mask

_SECONDS_A_LINE, _MOST_SLOW_LINES = 0.5, 5
# RE2 has no unnamed groups here, and an older one has only one spelling for named ones.
_OPENING = regex.compile(
    r"(?:\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\])(*SKIP)(?!)|\((?!\?)|\(\?<(?=\w)"
)
# The two engines differ on which of these are spaces, digits and letters.
_UNUSUAL = r"[^\t -~]"


class Matches(NamedTuple):
    #: Null where the group, or the whole pattern, did not match.
    groups: dict[str, pa.Array]
    is_matched: Mask
    #: The lines that it gave up on.
    is_slow: Mask


class Pattern:
    def __init__(self, text: str) -> None:
        try:
            self._compiled = regex.compile(text)
        except (regex.error, RecursionError, OverflowError) as error:
            raise UsageError(f"--pattern is not a regular expression: {error}") from None
        places = self._compiled.groupindex
        self.names = sorted(places, key=places.__getitem__)
        if not self.names:
            raise UsageError("--pattern needs named groups, such as (?P<time>\\S+) (?P<message>.*)")
        self._linear = _for_re2(text, self.names)

    def search(self, lines: pa.Array) -> Matches:
        """A null line does not match."""
        is_unsure, is_matched = mask(lines.is_valid()), np.zeros(len(lines), bool)
        groups = dict.fromkeys(self.names, pa.nulls(len(lines), pa.string()))
        if self._linear is not None:
            found = pc.extract_regex(lines, self._linear)
            groups = {name: pc.struct_field(found, name) for name in self.names}
            is_matched = mask(found.is_valid())
            is_unsure = mask(pc.match_substring_regex(lines, _UNUSUAL))
            # RE2 gives the same for an empty group and an unused one.
            for group in groups.values():
                is_unsure = is_unsure | mask(pc.equal(group, ""))
        is_matched, is_slow = is_matched.copy(), np.zeros(len(lines), bool)
        if is_unsure.any():
            matches, is_slow[is_unsure] = self._backtrack(lines.filter(is_unsure).to_pylist())
            is_matched[is_unsure] = [match is not None for match in matches]
            for name, group in groups.items():
                values = pa.array([match and match[name] for match in matches], pa.string())
                groups[name] = pc.replace_with_mask(group, is_unsure, values)
        return Matches(groups, is_matched, is_slow)

    def _backtrack(self, lines: list[str]) -> tuple[list[regex.Match[str] | None], Mask]:
        found: list[regex.Match[str] | None] = []
        search, is_slow = self._compiled.search, np.zeros(len(lines), bool)
        for line in lines:
            try:
                found.append(search(line, concurrent=False, timeout=_SECONDS_A_LINE))
            except (TimeoutError, MemoryError):
                is_slow[len(found)] = True
                found.append(None)
                if is_slow.sum() > _MOST_SLOW_LINES:
                    raise DataError(
                        f"--pattern takes too long on many lines, such as {line[:60]!r}. Look for "
                        "a repeat inside a repeat, as in (\\w+\\s?)+"
                    ) from None
        return found, is_slow


def _for_re2(text: str, names: list[str]) -> str | None:
    """None if it uses what RE2 lacks, or reads otherwise."""
    text = _OPENING.sub(lambda opening: "(?:" if opening[0] == "(" else "(?P<", text)
    try:
        fields = pc.extract_regex(pa.array([""]), text).type
    except pa.ArrowInvalid:
        return None
    return text if [field.name for field in fields] == names and "{," not in text else None
