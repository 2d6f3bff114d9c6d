"""A table, as lines for a terminal or as HTML. Whatever came from users' data is made inert."""

import html
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Control characters, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"~?[<#-]?[\d,.]+(e[+-]\d+)?%?( ±\S+)?|\.\.\.|")


def inert(text: str) -> str:
    r"""One line of plain text.

    >>> print(inert("red\x1b[31m\nnext"))
    red\x1b[31m\nnext
    """
    if text.isascii() and text.isprintable():
        return text
    text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _width(text: str) -> int:
    """In a terminal's cells, of text that is inert."""
    if text.replace("±", "").isascii():  # Most estimates have that sign.
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _aligned(column: Sequence[str]) -> list[str]:
    """A heading and its cells, inert and all of one width."""
    is_plain = (joined := "".join(column)).isascii() and joined.isprintable()
    cells = column if is_plain else list(map(inert, column))
    widths = list(map(len if is_plain else _width, cells))
    pad, widest = str.rjust if all(map(_NUMERIC.fullmatch, cells[1:])) else str.ljust, max(widths)
    return [pad(cell, len(cell) + widest - own) for cell, own in zip(cells, widths, strict=True)]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: Some lines to go under each row.
    notes: Sequence[Sequence[str]] = ()

    def lines(self) -> list[str]:
        """In aligned columns, with figures to the right."""
        columns = map(_aligned, zip(self.header, *self.rows, strict=True))
        lines = []
        for index, row in enumerate(zip(*columns, strict=True)):
            lines.append("  ".join(row).rstrip())
            for note in self.notes[index - 1] if index and self.notes else ():
                lines.append(" " * (_width(row[0]) + 4) + inert(note))
        return lines

    def html(self, caption: str) -> str:
        def line(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        title, head = f"<caption>{html.escape(caption)}</caption>", line("th", self.header)
        body = "".join(line("td", row) for row in self.rows)
        return f"<table>{title}<thead>{head}</thead><tbody>{body}</tbody></table>"
