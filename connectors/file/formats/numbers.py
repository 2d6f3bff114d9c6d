"""Numbers as spreadsheets write them: decimal commas, grouped thousands, currency and per cent."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from streamcore import DataError
from streamcore.toolkit import MISSING, NUMBER, mask

UNKNOWN = "?"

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


def are_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING]
    are_mostly = 2 * sum(map(is_number, present)) >= len(present)
    return bool(present) and (are_mostly or (len(cells) < 10 and is_number(present[-1])))


def decimal_marks(columns: list[list[str]], delimiter: str) -> str:
    """Each column's, or none at all if no cell shows one.

    A column that shows none takes that of the other numeric ones. One cell may be a stray, so it
    can only confirm the mark that the delimiter suggests, and never makes the other mark a grouping.
    """
    leads = list(map(_lead_of_commas, columns))
    if not any(leads):
        return ""
    total = sum(
        lead for lead, cells in zip(leads, columns, strict=True) if lead and are_numbers(cells)
    )

    def mark(lead: int, cells: list[str]) -> str:
        is_confirmed = total > 0 and delimiter == ";" and not any("." in cell for cell in cells)
        is_confirmed |= total < 0 and delimiter != ";"
        evidence = lead or (total if abs(total) > 1 or is_confirmed else 0)
        return UNKNOWN if not evidence else "," if evidence > 0 else "."

    return "".join(map(mark, leads, columns))


def _lead_of_commas(cells: list[str]) -> int:
    """Over points, among the cells that can be read in only one way."""
    bare = (_bare(cell) for cell in cells if ("." in cell or "," in cell) and is_number(cell))
    return sum(1 if re.match(_COMMA_FORM, c) else -1 for c in bare if not re.match(_EITHER_WAY, c))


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
