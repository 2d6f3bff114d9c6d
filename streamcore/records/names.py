"""Finding the field that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..errors import UsageError


def fold(name: str) -> str:
    """A name without its letter case, stray spaces and choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words_of(name: str) -> list[str]:
    """
    >>> words_of("order.customerID2")
    ['order', 'customer', 'id', '2']
    """
    return re.findall(r"[^\W\d_]+|\d+|#", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def unnumbered_words(name: str) -> list[str]:
    """There is always at least one, though it may be empty."""
    return [word for word in words_of(name) if not word.isdigit()] or [""]


def match_field(name: str, available: Iterable[str]) -> str | None:
    """The field spelt so; else the one that folds to it, ends in `.name`, or is column `c<name>`."""
    fields = list(available)
    if name in fields:
        return name
    wanted, folded = fold(name), [(fold(field), field) for field in fields]
    for matches in (
        [field for key, field in folded if key == wanted],
        [field for key, field in folded if key.endswith(f".{wanted}")],
        [field for key, field in folded if wanted.isdigit() and key == f"c{wanted}"],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def require_field(name: str, available: Sequence[str], place: str) -> str:
    if (match := match_field(name, available)) is not None:
        return match
    by_fold = {fold(field): field for field in available}
    if near := difflib.get_close_matches(fold(name), by_fold, n=3, cutoff=0.6):
        hint = f"Did you mean {' or '.join(repr(by_fold[match]) for match in near)}?"
    else:
        hint = f"It has {comma_list(available)}"
    raise UsageError(f"{place} has no field {name!r}. {hint}")


def comma_list(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(name[:60] for name in names[:most]) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
