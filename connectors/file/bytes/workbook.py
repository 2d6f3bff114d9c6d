"""A workbook's sheet as the CSV that a spreadsheet would save, with every digit of its numbers.

Titles, blank rows and cells of mixed types are then read just as they are in any other table.
"""

import logging
import re
from functools import lru_cache
from typing import Any, NamedTuple
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.compute as pc

from streamcore import DataError, UsageError
from streamcore.toolkit import NUMBER, match_field, require

MOST_CELLS = 100_000_000
_MIDNIGHT, _CLOCK = r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"

# Otherwise it prints a remark of its own about each sheet that holds a chart.
logging.getLogger("calamine").addHandler(logging.NullHandler())


class Sheet(NamedTuple):
    name: str
    csv: bytes
    #: The workbook's other sheets.
    others: tuple[str, ...]


class UnreadableError(Exception):
    """The bytes are not those of a whole workbook."""


def require_small_sheets(archive: ZipFile, file: str) -> None:
    """A sheet takes memory for every cell up to its farthest, and running out ends the process."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as sheet:
                end = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096))
            letters = reversed(end[1]) if end else ()
            width = sum((letter - 64) * 26**place for place, letter in enumerate(letters))
            if end and width * int(end[2]) > MOST_CELLS:
                raise DataError(
                    f"{file} has a sheet that reaches to {end[1].decode()}{int(end[2])}, and the limit "
                    f"is {MOST_CELLS:,} cells. Delete what is beyond the table, or save it as CSV"
                )


# A file is opened once to sample it, again to recognise it, and again to read it.
@lru_cache(maxsize=1)
def sheet_of(data: bytes, file: str, asked: str | None) -> Sheet:
    """The one asked for, by name or number; or else the visible one with the most rows and columns."""
    try:
        fastexcel = require("fastexcel")
    except ImportError as error:
        raise DataError(f"{file} is a workbook, and {error}. Or save it as CSV") from None
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        name = _largest(book) if asked is None else _named(asked, names, file)
        csv = _as_csv(*(_load(book, name, kind).to_arrow() for kind in ("string", "float")))
    except BaseException as error:
        # A fault in its Rust code is raised as a class that cannot be imported.
        if isinstance(error, fastexcel.FastExcelError) or "Panic" in type(error).__name__:
            raise UnreadableError(str(error).partition("\n")[0]) from error
        raise
    return Sheet(name, csv, tuple(other for other in names if other != name))


def _load(book: Any, name: str, kind: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _largest(book: Any) -> str:
    def size(name: str) -> tuple[bool, int]:
        sheet = _load(book, name, "string")
        return sheet.visible == "visible" and sheet.width > 0, sheet.width * sheet.height

    names: list[str] = book.sheet_names
    if not names:
        raise UnreadableError("it has no sheets")
    return names[0] if len(names) == 1 else max(names, key=size)


def _named(asked: str, names: list[str], file: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if (name := match_field(asked, names) or by_number.get(asked)) is None:
        raise UsageError(f"{file} has no sheet {asked!r}. It has {', '.join(map(repr, names))}")
    return name


def _as_csv(texts: pa.RecordBatch, numbers: pa.RecordBatch) -> bytes:
    columns = [_cells(*pair) for pair in zip(texts.columns, numbers.columns, strict=True)]
    while columns and not _has(columns[-1], r"\S"):
        columns.pop()
    if not columns:
        return b""
    have_commas = [_has(column, r"^\W*\d[\d.]*,\d+\W*$") for column in columns]
    if any(have_commas):  # Beside text such as 1,5 the number 1.234 would pass for 1,234.
        columns = [
            column if has_commas else pc.replace_substring_regex(column, r"^-?\d+\.\d{3}$", r"\00")
            for column, has_commas in zip(columns, have_commas, strict=True)
        ]
    lines = pc.binary_join_element_wise(*map(_quoted, columns), ",")
    last = pc.indices_nonzero(pc.match_substring_regex(lines, r"[^,\s]"))[-1].as_py()
    return ("\n".join(lines[: last + 1].to_pylist()) + "\n").encode()


def _has(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _cells(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    # As text, a number has only nine decimals.
    spelt = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None).cast(pa.float64())
    is_rounded = pc.not_equal(spelt, numbers).fill_null(False)
    cells = pc.if_else(is_rounded, numbers.cast(pa.string()), texts).fill_null("")
    # A time of day comes on the day from which spreadsheets count, and a day comes with midnight.
    cells = pc.replace_substring_regex(cells, r"^1899-12-3[01] (\d\d:)", r"\1")
    if pc.match_substring_regex(cells, _MIDNIGHT).equals(pc.match_substring_regex(cells, _CLOCK)):
        cells = pc.replace_substring_regex(cells, _MIDNIGHT, r"\1")
    return cells


def _quoted(cells: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[",\r\n]'), quoted, cells)
