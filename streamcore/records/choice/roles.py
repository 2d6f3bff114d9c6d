"""Telling a measurement from the other things that a column of numbers can be.

A name alone is never enough, since `key` may be a pitch and `time` a duration: the values must agree.
"""

import re
from enum import StrEnum

import numpy as np

from ..._types import Floats
from ..names import unnumbered_words


class Role(StrEnum):
    """Each is worded as the reason for leaving a field out."""

    ID = "an id"
    CODE = "a code"
    TIME = "a time"
    CATEGORY = "a category"
    CONSTANT = "constant"
    EMPTY = "mostly empty"
    MIXED = "partly text"
    BESIDE_VECTOR = "beside a vector"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDS = _words("id ids uuid guid uid gid pid pk rowid rownames seq serial identifier")
#: These name an id only if few records share a value.
_NUMBERINGS = _words("index idx row offset key ref no nr num number nummer numero # sequence obs")
_CODES = _words(
    "zip zipcode postal postcode postalcode plz postleitzahl cep cp pincode pin fips code codigo phone "
    "telephone tel fax ssn sku ean upc isbn iban port naics icd mcc asn ip geoid barcode"
)
#: Things that are known by a number.
_THINGS = _words(
    "flight account customer client member user store shop branch order invoice ticket product item "
    "subject patient person participant student employee household station sensor device host node "
    "tenant route school firm company county tract district dept department site plot block batch "
    "session transaction vendor supplier merchant warehouse"
)
_KINDS = _words(
    "class label target cluster group category segment species outcome type kind status state region "
    "country city zone channel plan tier gender sex race flag version cultivar diagnosis "
    "province borough district precinct ward"
)
_AMOUNTS = _words(
    "per avg average mean median total sum count num n number amount min max sales revenue price "
    "cost spend income salary value balance bytes size population pop"
)
#: These are measured, though their values may climb evenly or lie where time stamps do.
_MEASURES = _AMOUNTS | _words(
    "height weight mass length width depth age temp temperature rss heap mem memory ram disk cap "
    "capacity gdp volume used free assets debt budget gross profit views energy kwh"
)
#: With one of these, the last word only says where or between what something was measured.
_UNITS = _words("mpg miles km distance dist rate score pct percent minutes hours days")
_SPANS = _UNITS | _words("diff delta since until between elapsed duration lag gap age")
_NOT_IDS = ("paid", "bid", "humid", "acid", "lipid", "solid", "fluid", "liquid", "valid", "grid")
_MOMENTS = _words("date datetime timestamp ts time t epoch created updated at dt datum fecha")
#: The largest value of each part of a date.
_CALENDAR = {"year": 2100, "yr": 2100, "quarter": 4, "month": 12, "week": 53, "day": 366, "weekday": 7,
             "dow": 7, "dayofweek": 7, "hour": 24, "minute": 59}  # fmt: skip
_YEARS = _words("year yr born birth built founded since season cohort vintage jahr annee année año")
#: With fewer records, values show nothing by themselves.
ENOUGH_RECORDS = 20
_FEW_LEVELS, _MOST_EVEN_LEVELS = 3, 30


def role_of(name: str, values: Floats, is_nameless: bool = False) -> Role | None:
    """None for a measurement. `values` have no gaps, and are in the order of their records.

    >>> role_of("zip", np.array([10115.0, 80331])), role_of("age", np.array([31.0, 58]))
    (<Role.CODE: 'a code'>, None)
    """
    words = unnumbered_words(name)
    if len(words) > 1 and words[-1] in ("x", "y"):  # As a join in pandas or R leaves them.
        words.pop()
    is_whole = bool((values == np.round(values)).all())
    if _is_time(words, values, is_whole and not is_nameless):
        return Role.TIME
    counts_up = is_whole and not _MEASURES.intersection(words) and is_counter(values)
    if counts_up or (is_whole and _is_id(words, values, is_nameless)):
        return Role.ID
    if is_whole and _is_code(words, values):
        return Role.CODE
    if words in (["target"], ["label"]) or _is_category(words, values, is_whole):
        return Role.CATEGORY
    return None


def is_counter(values: Floats) -> bool:
    """Whether they climb, and evenly. A measurement that the table is sorted by climbs unevenly."""
    steps = np.diff(values)
    if len(values) < ENOUGH_RECORDS:
        return len(values) >= 5 and bool((steps == 1).all())
    return bool(
        (steps > 0).mean() > 0.99
        and np.corrcoef(values - values[0], np.arange(len(values)))[0, 1] > 0.995
    )


def _is_time(words: list[str], values: Floats, is_whole: bool) -> bool:
    low, high = values.min(), values.max()
    is_amount = bool(_AMOUNTS.intersection(words))
    is_named = words[-1] in _MOMENTS or words[0] == "date"
    # The years 2000 to 2050, in seconds or in one of the finer units.
    if any(9.4e8 * unit < low and high < 2.6e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        # A measurement of that size would vary more than a few decades do.
        return is_named or (high < 1.8 * low and not _MEASURES.intersection(words))
    if {"date", "datetime", "timestamp"}.intersection(words[:1] + words[-1:]) and not is_amount:
        return not _SPANS.intersection(words)
    is_in_order = len(values) >= 5 and low < high and (np.diff(values) >= 0).mean() > 0.99
    # A table may be sorted by a duration, which is often called a time.
    if is_named and is_in_order and (words[-1] != "time" or is_counter(np.unique(values))):
        return True
    if low >= 1500 and high <= 2100 and _YEARS.intersection(words):
        return True
    if not is_whole or is_amount:
        return False
    if (part := _part_of_date(words)) is not None:
        return bool(low >= 0 and high <= _CALENDAR[part] and (len(words) == 1 or high <= 366))
    if len(values) < ENOUGH_RECORDS:
        return False
    if "time" in words and low >= 0 and 1200 < high <= 2400:  # A clock's 17:05 as 1705.
        return bool((values % 100 < 60).all())
    return bool(low >= 1900 and high <= 2035) or _are_compact_dates(values)


def _part_of_date(words: list[str]) -> str | None:
    """As in `order_month` and `day_of_week`. In `visits_month` it is the span of a count."""
    if words[1:2] == ["of"]:
        return words[0] if words[0] in _CALENDAR else None
    is_span = any(word.endswith("s") or word in ("last", "this", "next") for word in words[:-1])
    return words[-1] if words[-1] in _CALENDAR and not is_span else None


def _are_compact_dates(values: Floats) -> bool:
    """As 202403, 20240319, and on to the second."""
    date = r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?"
    return all(re.fullmatch(date, f"{value:.0f}") for value in values[:: len(values) // 200 + 1])


def _is_id(words: list[str], values: Floats, is_nameless: bool) -> bool:
    if _IDS.intersection((words[0], words[-1])) or words[0] == "unnamed":
        return True
    distinct = len(np.unique(values))
    if words[-1].endswith("id") and words[-1][:-2] in _THINGS | _KINDS:
        return True
    if words[-1] in _NUMBERINGS or words[-1].endswith(("id", "nummer")):
        if words[-1] in _NOT_IDS or words[-1].endswith("paid") or _AMOUNTS.intersection(words[:-1]):
            return False
        return distinct > 0.9 * len(values) or bool((_THINGS | _CODES).intersection(words[:-1]))
    if distinct < max(ENOUGH_RECORDS, 0.99 * len(values)) or _MEASURES.intersection(words):
        return False
    low, span = values.min(), np.ptp(values)
    if span < 1.1 * distinct:
        return True
    # Long numbers that are spread evenly were dealt out, and not measured.
    is_even = np.abs(np.sort(values - low) / span - np.linspace(0, 1, len(values))).max() < 0.1
    return bool(is_even and np.median(values) >= 1e6 and low >= 0 and not is_nameless)


def _is_code(words: list[str], values: Floats) -> bool:
    if _AMOUNTS.intersection(words) - {"number", "num"} or "of" in words or values.min() < -1:
        return False
    if _UNITS.intersection(words) and words[-1] != "code":
        return False
    is_postal = bool({"zip", "postal", "postcode", "plz", "fips"}.intersection(words))
    fused = re.fullmatch(r"(.+)(code|zip|fips)", words[-1])
    if is_postal or (fused and fused[1] in _THINGS | _KINDS):
        return True
    return words[-1] in _CODES or (len(words) == 1 and words[0] in _THINGS)


def _is_category(words: list[str], values: Floats, is_whole: bool) -> bool:
    counts = np.unique(values, return_counts=True)[1]
    if is_whole and words[-1] in _KINDS and (_AMOUNTS | _UNITS).isdisjoint(words):
        return True
    if len(values) < ENOUGH_RECORDS or len(counts) == 1:
        return False
    if len(counts) <= (_FEW_LEVELS if is_whole else 2):
        return True
    # Levels that are all as common were set by someone. What is measured has usual values.
    expected = len(values) / len(counts)
    unevenness = ((counts - expected) ** 2).sum() / expected
    is_even = expected >= 30 and unevenness < 3 * len(counts)
    return bool(is_whole and len(counts) <= _MOST_EVEN_LEVELS and is_even)
