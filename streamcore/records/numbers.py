"""Numbers as people write them: decimal commas, grouped thousands, currency and per cent."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from ..spelling import setting
from .values import MISSING, NUMBER, mask

DecimalMark: TypeAlias = Literal[".", ","]

# Python and Arrow read these patterns alike.
_CURRENCY = r"(?:(?:us|ca|au|nz|hk|[acrs])?\$|[€£¥₹₩₽₺₪₫₴฿]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|zł|kč|kr\.?)"
_DECORATED = (
    rf"^(?P<before>[-+(]? *(?:{_CURRENCY} *[-+(]? *)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[+-]?\d+)?)"
    rf"(?P<after> *\)? *(?:%|{_CURRENCY})? *[-)]?)$"
)
_SIGNS = r"^(?:\+?|-|\(\))$"
_QUOTED = r"""^(?:="|"|') *([^"]*?) *"?$"""
#: How a spreadsheet's accounting format shows zero.
_DASH = rf"^(?:{_CURRENCY} *-|- *{_CURRENCY})$"
_FIRST_GROUP, _EXPONENT = r"[1-9]\d{0,2}", r"(?:e[+-]?\d+)?$"
_SPACED = rf"\d*|{_FIRST_GROUP}(?:[ ']\d{{3}})+"
# India groups by two above the thousands.
_BY_POINT = (
    rf"^(?:{_SPACED}|{_FIRST_GROUP}(?:(?:,\d{{3}})+|(?:,\d\d)+,\d{{3}}))(?:\.\d*)?{_EXPONENT}"
)
_BY_COMMA = rf"^(?:{_SPACED}|{_FIRST_GROUP}(?:\.\d{{3}})+)(?:,\d+)?{_EXPONENT}"
#: Most cells are like this, and need no more thought.
_PLAIN = re.compile(r"-?[0-9]{1,100}(?:\.[0-9]{1,100})?")
_LONGEST = 400
_LOOKALIKES = {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u066b": ".", "\u066c": ","}


def _plain_letter(letter: str) -> str:
    """Normalising all of them would make 5² into 52."""
    if letter.isdecimal():
        return str(int(letter))
    is_wide = letter.isspace() or "\uff00" <= letter <= "\uffef"
    return unicodedata.normalize("NFKC", letter) if is_wide else _LOOKALIKES.get(letter, letter)


def _tidied(cell: str) -> str:
    return cell if cell.isascii() or len(cell) > _LONGEST else "".join(map(_plain_letter, cell))


def _digits(cell: str) -> str | None:
    bare = _tidied(cell).lower().strip() if len(cell) < _LONGEST else ""
    if re.match(NUMBER, bare) and "n" in bare:  # Infinity.
        return "0"
    bare = re.sub(_QUOTED, r"\1", bare)
    parts = re.match(_DECORATED, "0" if re.match(_DASH, bare) else bare)
    if not parts or ("e" in parts["digits"] and "%" in bare):
        return None
    signs = re.sub(r"[^-+()]", "", parts["before"] + parts["after"])
    return parts["digits"] if re.match(_SIGNS, signs) else None


def is_number(cell: str) -> bool:
    if _PLAIN.fullmatch(cell):
        return True
    digits = _digits(cell) or "?"
    return bool(re.match(_BY_POINT, digits) or ("," in digits and re.match(_BY_COMMA, digits)))


def are_numbers(cells: list[str]) -> bool:
    """Whether most of a column's cells are numbers."""
    present = [cell for cell in cells if cell.lower() not in MISSING]
    are_mostly = 2 * sum(map(is_number, present)) >= len(present)
    return bool(present) and (are_mostly or (len(cells) < 10 and is_number(present[-1])))


def decimal_marks(columns: list[list[str]], usual: DecimalMark) -> list[DecimalMark | None]:
    """Each column's decimal mark, where its cells show it.

    A column that shows none takes that of the other numeric ones. One cell may be a stray, so it
    can only confirm the mark that is `usual` in such a table, and never makes the other a grouping.
    """
    leads = list(map(_lead_of_commas, columns))
    total = sum(
        lead for lead, cells in zip(leads, columns, strict=True) if lead and are_numbers(cells)
    )

    def mark(lead: int, cells: list[str]) -> DecimalMark | None:
        is_confirmed = total > 0 and usual == "," and not any("." in cell for cell in cells)
        is_confirmed |= total < 0 and usual == "."
        evidence = lead or (total if abs(total) > 1 or is_confirmed else 0)
        return None if not evidence else "," if evidence > 0 else "."

    return list(map(mark, leads, columns))


def _lead_of_commas(cells: Iterable[str]) -> int:
    """How many more cells can be read only with a decimal comma than only with a decimal point."""
    lead = 0
    for cell in cells:
        if _PLAIN.fullmatch(cell):
            lead -= "." in cell and not re.match(_BY_COMMA, cell.lstrip("-"))
        elif ("." in cell or "," in cell) and is_number(cell):
            by_comma, by_point = (re.match(f, _digits(cell) or "") for f in (_BY_COMMA, _BY_POINT))
            lead += bool(by_comma) - bool(by_point)
    return lead


def plain_numbers(texts: pa.Array, decimal: DecimalMark | None, field: str | None) -> pa.Array:
    """Each number as Arrow reads one, and null for anything else.

    With no `decimal` to go by, 1,234 is an error about the `field`, unless that is None.

    >>> plain_numbers(pa.array(["($1,200.50)", "5 %", "12-", "abc"]), None, None).to_pylist()
    ['-1200.50', '5e-2', '-12', None]
    """
    words = pc.utf8_lower(pc.utf8_trim_whitespace(_in_ascii(texts)))
    is_plain = pc.match_substring_regex(words, NUMBER)
    plain = pc.if_else(is_plain, words, None)
    if decimal != "," and pc.all(pc.or_(is_plain, pc.is_in(words, pa.array(MISSING)))).as_py():
        return plain
    words = pc.replace_substring_regex(words, _QUOTED, r"\1")
    words = pc.if_else(pc.match_substring_regex(words, _DASH), "0", words)
    before, digits, after = pc.extract_regex(words, _DECORATED).flatten()
    around = pc.binary_join_element_wise(before, after, "")
    signs = pc.replace_substring_regex(around, r"[^-+()]", "")
    by_point, by_comma = (pc.match_substring_regex(digits, f) for f in (_BY_POINT, _BY_COMMA))
    if decimal != ",":
        by_comma = pc.and_(by_comma, pc.match_substring(digits, ","))
        # Nobody writes dollars or pounds to three places after a comma.
        unsure = mask(pc.and_(by_comma, by_point)) & ~mask(
            pc.match_substring_regex(around, "[$£¥₹]")
        )
        if decimal is None and field is not None and unsure.any():
            raise DataError(
                f"the column {field} has {texts[int(unsure.argmax())].as_py()!r}, where the comma "
                f"could be a decimal mark or could group thousands. Give {setting('decimal', ',')} or {setting('decimal', '.')}"
            )
        by_comma = pc.and_not(by_comma, by_point)
    swapped = pc.replace_substring(pc.replace_substring_regex(digits, "[. ']", ""), ",", ".")
    ungrouped = pc.if_else(by_point, pc.replace_substring_regex(digits, "[, ']", ""), None)
    spelt = pc.binary_join_element_wise(
        pc.if_else(pc.match_substring_regex(signs, r"[-(]"), "-", ""),
        pc.if_else(by_comma, swapped, ungrouped),
        pc.if_else(pc.match_substring(after, "%"), "e-2", ""),
        "",
    )
    is_sound = pc.and_(*map(pc.match_substring_regex, (signs, spelt), (_SIGNS, NUMBER)))
    return pc.coalesce(pc.if_else(is_sound, spelt, None), plain)


def _in_ascii(texts: pa.Array) -> pa.Array:
    others = mask(pc.invert(pc.string_is_ascii(texts)))
    if not others.any():
        return texts
    tidied = pa.array(map(_tidied, texts.filter(others).to_pylist()), pa.string())
    return pc.replace_with_mask(texts, pa.array(others), tidied)
