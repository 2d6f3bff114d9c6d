"""The names of the months, in English and in the other languages that logs and exports come in."""

import unicodedata
from functools import cache

ENGLISH = ("january", "february", "march", "april", "may", "june", "july", "august", "september",
           "october", "november", "december")  # fmt: skip
_LANGUAGES = "de fr es it pt nl sv da nb fi is et lv pl cs sk sl hu ro ca ru uk bg el tr id"


def month_named(word: str) -> int:
    """From 1, for a lower-case name or the start of one. It is 0 unless the languages agree.

    >>> [month_named(word) for word in ("sept", "mär", "août", "jui", "market")]
    [9, 3, 8, 0, 0]
    """
    for number, name in enumerate(ENGLISH, 1):
        if name.startswith(word):
            return number
    found = _other_languages().get(unicodedata.normalize("NFC", word), set())
    return next(iter(found)) if len(found) == 1 else 0


@cache
def _other_languages() -> dict[str, set[int]]:
    from dateparser.languages.loader import default_loader  # It is slow to import.

    whole: dict[str, set[int]] = {}
    begun: dict[str, set[int]] = {}
    for language in _LANGUAGES.split():
        names = default_loader.get_locale(language).info
        for number, month in enumerate(ENGLISH, 1):
            for name in map(str.lower, names[month]):
                whole.setdefault(name, set()).add(number)
                for length in (3, 4, 5):
                    begun.setdefault(name[:length], set()).add(number)
    # French has both juin and juillet, whatever a list of short names says.
    return begun | whole | {"jui": {6, 7}}
