"""A delimited file's delimiter, header and quoting, going by its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from streamcore import DataError
from streamcore.runtime import ReadOptions
from streamcore.toolkit import MISSING, MOST_COLUMNS, are_numbers, decimal_marks, fold, is_number

UNKNOWN = "?"
#: Stands for any run of spaces and tabs.
SPACES = " "
# In a tie the earlier wins: a comma may be only a decimal mark.
_DELIMITERS = ("\t", ";", "|", ",")
_MOST_ROWS, _MOST_CELLS = 200, 4000
_ID = r"(?i:(?:.*[\W_])?(?:id|index|idx|row|no|nr|key|name))|.*[a-z]I[dD]"


class _Row(NamedTuple):
    cells: list[str]
    #: In characters.
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Dialect(msgspec.Struct, frozen=True, omit_defaults=True):
    """It is saved for each file, so it says where the names are and does not repeat them."""

    delimiter: str
    width: int = 0
    #: The bytes before the first record, and before the header if there is one.
    start: int = 0
    header: int | None = None
    #: Whether the header lacks a cell for the first column, as R writes it.
    is_shifted: bool = False
    #: Each column's decimal mark, or `UNKNOWN`. Empty until the first lines show one.
    decimals: str = ""
    #: Whether a backslash escapes a quote, as Spark and MySQL write it.
    has_backslashes: bool = False

    def names(self, head: bytes) -> list[str]:
        """One for each column. One with a blank heading has the name `""`."""
        if self.header is None:
            return [f"c{column}" for column in range(self.width)]
        text = head[self.header : self.start].decode(errors="replace")
        first, *others = _unmarked(_rows(text, self.delimiter)[0], self.width).cells
        cells = [*[""] * self.is_shifted, re.sub(r"^# +", "", first), *others, ""]
        seen: Counter[str] = Counter()
        names = []
        for cell in cells[: self.width]:
            seen[cell] += 1
            names.append(cell if seen[cell] == 1 or not cell else f"{cell}_{seen[cell]}")
        return names

    def with_decimals(self, head: bytes) -> "Dialect":
        if self.decimals or not self.width:
            return self
        rows = _filled_rows(head.decode(errors="surrogateescape"), self.delimiter)
        rows = [row for row in rows if len(row.cells) == self.width]
        rows = rows[: max(3, _MOST_CELLS // self.width)]
        columns = [[row.cells[column] for row in rows] for column in range(self.width)]
        marks = decimal_marks(columns, "," if self.delimiter == ";" else ".")
        decimals = "".join(mark or UNKNOWN for mark in marks) if any(marks) else ""
        return msgspec.structs.replace(self, decimals=decimals)


def with_doubled_quotes(text: bytes) -> bytes:
    """For those that a backslash escapes. Every byte keeps its place."""
    return re.sub(rb'\\[\\"]', lambda pair: b'""' if pair[0] == b'\\"' else pair[0], text)


def sniff(
    head: bytes, name: str, options: ReadOptions, wanted: Sequence[str]
) -> tuple[Dialect, bool]:
    """Also whether the lines are too regular, and too full of numbers, to be a log."""
    text = head.decode(errors="surrogateescape")
    declared = re.match(r'"?sep=(.)"?[^\w\n]*\n', text)
    skipped = declared.end() if declared else 0
    delimiter = options.delimiter or (declared and declared[1]) or _find_delimiter(text)
    doubled = with_doubled_quotes(head).decode(errors="surrogateescape")
    has_backslashes = options.backslash
    if has_backslashes is None:
        has_backslashes = doubled != text and _soundness(doubled, delimiter) > _soundness(
            text, delimiter
        )
    rows = _filled_rows(doubled if has_backslashes else text, delimiter, skipped)
    if not rows:
        return Dialect(delimiter, start=len(head)), False
    width, agreement = _usual_width(rows)
    if width > MOST_COLUMNS:
        raise DataError(f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}")
    rows = [_unmarked(row, width) for row in rows]
    full = [row for row in rows if len(row.cells) == width]
    glance = full[-max(3, _MOST_CELLS // width) :]
    numeric = [at for at in range(width) if are_numbers([row.cells[at] for row in glance])]
    header, first = _find_header(rows, width, numeric, set(map(fold, wanted)), options.header)
    if header is not None and re.search("[\udc80-\udcff]", delimiter.join(header.cells)):
        raise DataError(
            f"the header of {name} is not UTF-8. Name its encoding, as in --encoding cp1252"
        )
    is_offset = header is not None and _is_offset(header, full, numeric, options.row_names)
    if header is not None and len(header.cells) != width and not is_offset:
        width = len(header.cells)
        full = [row for row in rows if len(row.cells) == width]
    places = (first.start,) if header is None else (header.end, header.start)
    start, *above = (len(text[:place].encode(errors="surrogateescape")) for place in places)
    is_short = header is not None and len(header.cells) < width
    is_shifted = is_short and header is not None and _has_row_names(header, full, options.row_names)
    dialect = Dialect(
        delimiter, width, start, above[0] if above else None, is_shifted, "", has_backslashes
    )
    asked_for = bool(wanted) and set(map(fold, wanted)) <= set(map(fold, dialect.names(head)))
    all_numbers = len(numeric) == width
    regular = agreement >= 0.7 and (all_numbers if delimiter == SPACES else bool(numeric))
    return dialect, regular or (asked_for and width > 1)


def _rows(text: str, delimiter: str, start: int = 0, strict: bool = False) -> list[_Row]:
    reached = start
    rows: list[_Row] = []

    def lines() -> Iterator[str]:
        nonlocal reached
        for line in re.compile(r"[^\n]*\n|[^\n]+").finditer(text, start):
            reached = line.end()
            plain = line[0].replace("\0", " ").replace("\r", " ")
            yield " ".join(plain.split()) if delimiter == SPACES else plain

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    while len(rows) < _MOST_ROWS:
        begun = reached
        try:
            rows.append(_Row([cell.strip() for cell in next(reader)], begun, reached))
        except StopIteration:
            break
        except csv.Error:  # A cell longer than this module likes, which Arrow will read.
            rows.append(_Row([""], begun, reached))
    return rows


def _filled_rows(text: str, delimiter: str, start: int = 0, strict: bool = False) -> list[_Row]:
    return [row for row in _rows(text, delimiter, start, strict) if row.filled]


def _soundness(text: str, delimiter: str) -> int:
    """How many of the first rows are well quoted and of the usual width."""
    rows = _filled_rows(text, delimiter, strict=True)
    width = _usual_width(rows)[0] if rows else 0
    return sum(len(row.cells) == width for row in rows)


def _unmarked(row: _Row, width: int) -> _Row:
    """A header in a comment, without a mark such as `#Fields:` that is a cell too many."""
    is_marked = len(row.cells) == width + 1 and re.fullmatch(r"#\w*:?", row.cells[0])
    return row._replace(cells=row.cells[1:]) if is_marked and row.cells[-1] else row


def _usual_width(rows: list[_Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows from the first such that have it."""
    uncommented = [row for row in rows if not row.cells[0].startswith("#")]
    widths = [len(row.cells) for row in uncommented or rows[:1]]
    counts = Counter(widths)
    # One-cell rows are usually titles and notes, however many they are.
    width = max(
        counts, key=lambda width: (counts[width] / (4 if width == 1 else 1), -widths.index(width))
    )
    return width, counts[width] / (len(widths) - widths.index(width))


def _find_delimiter(text: str) -> str:
    scores, headed, headless = {}, [], []
    for delimiter in (*_DELIMITERS, SPACES):
        rows = _filled_rows(text, delimiter)
        width, agreement = _usual_width(rows) if rows else (1, 0)
        matching = [row for row in rows if len(row.cells) == width]
        if width > 1 and (delimiter != SPACES or any(map(is_number, matching[-1].cells[:50]))):
            scores[delimiter] = len(matching) * agreement * (0.5 if delimiter == SPACES else 1)
            has_numbers = any(map(is_number, matching[0].cells[:50]))
            if matching[0] is rows[0] and not has_numbers:
                headed.append(delimiter)
            elif len(rows[0].cells) == 1 and has_numbers:
                headless.append(delimiter)
            # One heading over rows such as 1,5 is one column with decimal commas.
            one_column = len(rows[0].cells) == 1 and " " not in rows[0].cells[0]
            if (
                delimiter == ","
                and one_column
                and all(is_number(",".join(r.cells)) for r in rows[1:])
            ):
                return ";"
    if SPACES in scores and "," in scores and _has_decimal_commas(_rows(text, SPACES)):
        del scores[","]
    best = max(scores.values(), default=0)
    close = [delimiter for delimiter, score in scores.items() if score >= 0.9 * best]
    # A mark that the header lacks is within the cells, as in a date.
    if any(delimiter in headed for delimiter in close):
        close = [delimiter for delimiter in close if delimiter not in headless]
    return next(iter(close), ",")


def _has_decimal_commas(rows: list[_Row]) -> bool:
    return all(is_number(cell) for row in rows[1:20] for cell in row.cells[:20])


def _find_header(
    rows: list[_Row], width: int, numeric: list[int], wanted: set[str], has_header: bool | None
) -> tuple[_Row | None, _Row]:
    """The header, if there is one, and the first row that holds data."""

    def is_data(row: _Row) -> bool:
        cells = [row.cells[column] for column in numeric] if len(row.cells) == width else []
        values = [cell for cell in cells if cell.lower() not in MISSING]
        return bool(values) and all(map(is_number, values))

    def has_only_gaps(row: _Row) -> bool:
        cells = [row.cells[column].lower() for column in numeric] if len(row.cells) == width else []
        return any(cells) and all(cell in MISSING for cell in cells)

    def merit(row: _Row) -> tuple[int, bool, bool, int, bool, bool]:
        named = len(wanted.intersection(fold(cell.lstrip("# ")) for cell in row.cells))
        words = sum(bool(cell) and not is_number(cell) for cell in row.cells)
        following = next((other for other in rows if other.start >= row.end), row)
        is_comment = row.cells[0].startswith("# ")
        fits, adjoins = len(row.cells) == width, following.start == row.end
        return (
            named,
            fits,
            not has_only_gaps(row),
            min(words, width) - is_comment,
            not is_comment,
            adjoins,
        )

    fitting = [row for row in rows if len(row.cells) == width]
    first = next(filter(is_data, rows), fitting[0] if has_header is False else None)
    above = [row for row in rows[:30] if first is None or row.start < first.start]
    above = [
        row
        for row in above
        if 2 * row.filled > min(width, len(row.cells)) and 2 * len(row.cells) > width
    ] or [row for row in above if len(row.cells) == width and (first is None or merit(row)[0])]
    if has_header is False or (
        first is not None and not above and not has_header and not _is_counting(first)
    ):
        return None, next(
            row for row in fitting if not row.cells[0].startswith("#") or row is fitting[-1]
        )
    header = max(above, key=merit) if above else first or rows[0]
    return header, first or header


def _is_counting(row: _Row) -> bool:
    """Whether these are the headings that pandas gives to unnamed columns."""
    cells = row.cells[1:] if row.cells[0] == "" else row.cells
    return len(cells) > 2 and cells == [str(index) for index in range(len(cells))]


def _is_offset(header: _Row, full: list[_Row], numeric: list[int], row_names: bool | None) -> bool:
    """Whether the header lacks or has an extra cell by custom: R's row names, or a last delimiter."""
    width = len(full[0].cells)
    if len(header.cells) > width:
        return not any(header.cells[width:])
    labels = [row.cells[0] for row in full]
    numbered = labels == [str(number + 1) for number in range(len(labels))] or 0 not in numeric
    is_explained = numbered or row_names is not None or not any(row.cells[-1] for row in full)
    return len(header.cells) == width - 1 and is_explained


def _has_row_names(header: _Row, full: list[_Row], asked: bool | None) -> bool:
    """Else the column with no heading is the last: it is blank, or the first heading is the rows' id."""
    if asked is not None:
        return asked
    return any(row.cells[-1] for row in full) and not re.fullmatch(_ID, header.cells[0])
