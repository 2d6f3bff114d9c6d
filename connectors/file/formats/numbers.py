"""Numbers as spreadsheets write them: decimal commas, grouped thousands, currency and per cent."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from streamcore import DataError
from streamcore.toolkit import NUMBER, mask

_SIGN = "^[+-]?"
_GROUPS = r"[1-9]\d{0,2}"
_EXPONENT = r"(?:[eE][+-]?\d+)?$"
_COMMA_FORM = rf"{_SIGN}(?:\d*|{_GROUPS}(?:\.\d{{3}})+),\d+{_EXPONENT}"
_POINT_GROUPED = rf"{_SIGN}{_GROUPS}(?:(?:,\d{{3}})+|(?:,\d\d)+,\d{{3}})(?:\.\d+)?$"
_COMMA_GROUPED = rf"{_SIGN}{_GROUPS}(?:\.\d{{3}})+$"
_EITHER_WAY = rf"{_SIGN}{_GROUPS}[.,]\d{{3}}$"
# Each is a pattern and its replacement, with no group or one.
_DECORATIONS = (
    ("^[\\s\u00a0]+|[\\s\u00a0]+$", ""),
    ('^(?:="|"|\')([^"]*)"?$', r"\1"),
    ("^[$€£¥][ \u00a0]?|[ \u00a0]?[$€£¥]$", ""),
    ("^[-\u2212][$€£¥]?", "-"),
    (r"^\([$€£¥]?([\d.,]+)\)$", r"-\1"),
    ("[ \u00a0\u202f'\u2019](\\d{3})", r"\1"),
)
_PER_CENT = "[ \u00a0]?%$"


def _bare(cell: str) -> str:
    for pattern, replacement in (*_DECORATIONS, (_PER_CENT, "")):
        cell = re.sub(pattern, replacement, cell)
    return cell


def is_number(cell: str) -> bool:
    forms = (NUMBER, _COMMA_FORM, _POINT_GROUPED)
    return len(cell) < 400 and any(re.match(form, _bare(cell), re.IGNORECASE) for form in forms)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the cells which can be read in only one way use."""
    lead = 0
    for cell in cells:
        if (
            ("." in cell or "," in cell)
            and is_number(cell)
            and not re.match(_EITHER_WAY, bare := _bare(cell))
        ):
            lead += 1 if re.match(_COMMA_FORM, bare) else -1
    return None if lead == 0 else "," if lead > 0 else "."


def plain_numbers(column: pa.Array, decimal: str | None, where: str | None) -> pa.Array:
    """The column with its numbers written plainly, and its other cells as they were.

    With no `decimal` to go by, 1,234 is an error about `where`, unless that is None.
    """
    if decimal != "," and _all_plain(column):
        return column
    bare = column
    for pattern, replacement in _DECORATIONS:
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    per_cent = pc.ends_with(bare, "%")
    bare = pc.replace_substring_regex(bare, _PER_CENT, "")
    by_comma = pc.match_substring_regex(bare, _COMMA_FORM)
    grouped = pc.match_substring_regex(bare, _POINT_GROUPED)
    if decimal is None and where is not None and (unsure := mask(pc.and_(by_comma, grouped))).any():
        raise DataError(
            f"{where} has {column[int(unsure.argmax())].as_py()!r}, where the comma could be a decimal "
            "mark or could group thousands. Give --decimal , or --decimal ."
        )
    if decimal == ",":
        by_comma = pc.or_(by_comma, pc.match_substring_regex(bare, _COMMA_GROUPED))
    else:
        by_comma = pc.and_not(by_comma, grouped)
    swapped = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    ungrouped = pc.if_else(grouped, pc.replace_substring(bare, ",", ""), bare)
    bare = pc.if_else(by_comma, swapped, ungrouped)
    bare = pc.if_else(per_cent, pc.binary_join_element_wise(bare, "e-2", ""), bare)
    return pc.if_else(pc.match_substring_regex(bare, NUMBER, ignore_case=True), bare, column)


def _all_plain(column: pa.Array) -> bool:
    return not pc.any(pc.match_substring_regex(column, r"[^\w.+-]")).as_py()
