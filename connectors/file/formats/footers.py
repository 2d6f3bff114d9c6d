"""The row of totals with which a spreadsheet ends a table, and any notes under it."""

import re

from streamcore.toolkit import is_number, is_totals_label

_MOST_NOTES, _TAIL = 8, 64 * 1024


def footer_start(lines: bytes, end: int, delimiter: str, head: bytes) -> int | None:
    """Where it begins, if `lines[:end]` ends with one. `head` is the start of the file."""
    for line in lines[max(0, end - _TAIL) : end].splitlines(keepends=True)[: -_MOST_NOTES - 2 : -1]:
        end -= len(line)
        cells = [cell.strip(' "\r\n') for cell in line.decode(errors="replace").split(delimiter)]
        first, *others = [cell for cell in cells if cell] or [""]
        if any(map(is_number, others[:20])):
            return (
                end
                if is_totals_label(first) and not _is_a_value(first, delimiter, lines[:end], head)
                else None
            )
        if is_number(first):
            return None
    return None


def _is_a_value(label: str, delimiter: str, *texts: bytes) -> bool:
    """As where each country has a row for men, for women and for the total."""
    mark = re.escape(delimiter)
    start = re.compile(rf'(?m)^(?:{mark}|[ "])*{re.escape(label)}[ "]*{mark}'.encode())
    return bool(start.search(texts[0])) or len(start.findall(texts[1])) > 1
