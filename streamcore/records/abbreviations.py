"""Zones as times abbreviate them, such as CET and CST."""

from ..zones import abbreviations

#: In hours east of UTC.
_USUAL = {"z": 0, "utc": 0, "gmt": 0, "ut": 0, "est": -5, "edt": -4, "cdt": -5, "mst": -7,
          "mdt": -6, "pst": -8, "pdt": -7, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9,
          "wet": 0, "west": 1, "bst": 1, "msk": 3, "sast": 2, "akst": -9, "akdt": -8, "hst": -10, "kst": 9,
          "hkt": 8, "sgt": 8, "awst": 8, "awdt": 9, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11,
          "nzst": 12, "nzdt": 13}  # fmt: skip
#: All that each of these may mean.
_MEANINGS = {"cst": (-6, -5, 8, 9.5), "ist": (5.5, 1, 2), "ast": (-4, 3), "bst": (1, 6)}
_AMERICAN = {"est", "edt", "cdt", "mst", "mdt", "pst", "pdt"}

#: The forms of a field whose first times abbreviated their zones, and what each makes of an
#: abbreviation with several meanings that comes later: a log that began in CDT goes on in CST.
ZONE_FORMS = {"zoned": {}, "american": {"cst": -6, "ast": -4}}
# Where the first times named no zone, these are more likely words of a log's message.
_IGNORED = {"cst": 0, "ist": 0, "ast": 0}


def form_for(names: set[str]) -> str | None:
    if names <= {"z", "utc"}:
        return None
    return "american" if names <= _AMERICAN else "zoned"


def has_several_meanings(name: str) -> bool:
    return name in _MEANINGS and name not in _USUAL


def offset_of(name: str, zone: str | None, form: str | None) -> int | None:
    """In seconds. The zone's own meaning comes first.

    >>> offset_of("cst", "Asia/Shanghai", None), offset_of("cst", "Europe/Paris", None)
    (28800, None)
    """
    if zone is not None:
        if name in (own := abbreviations(zone)):
            return own[name]
        for spelling, offset in own.items():  # Riyadh's is spelt +03.
            if not spelling.isalpha() and offset / 3600 in _MEANINGS.get(name, ()):
                return offset
    unsure = ZONE_FORMS.get(form or "", _IGNORED if zone is None else {})
    hours = _USUAL.get(name, unsure.get(name))
    return None if hours is None else round(3600 * hours)


def is_unlisted(name: str) -> bool:
    """Whether it is spelt as a zone is, such as BRT, and only `--tz` can say what it means."""
    return len(name) > 2 and name.endswith("t") and name not in _USUAL and name not in _MEANINGS
