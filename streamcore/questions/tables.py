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
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: Some lines to go under each row.
    notes: Sequence[Sequence[str]] = ()

    def lines(self) -> list[str]:
        """In aligned columns, with figures to the right."""
        table = [[inert(cell) for cell in row] for row in (self.header, *self.rows)]
        columns = list(zip(*table, strict=True))
        widths = [max(map(_width, column)) for column in columns]
        numeric, lines = [all(map(_NUMERIC.fullmatch, column[1:])) for column in columns], []
        for index, row in enumerate(table):
            gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
            cells = zip(row, gaps, numeric, strict=True)
            padded = (gap + cell if right else cell + gap for cell, gap, right in cells)
            lines.append("  ".join(padded).rstrip())
            for note in self.notes[index - 1] if index and self.notes else ():
                lines.append(" " * (widths[0] + 4) + inert(note))
        return lines

    def html(self, caption: str) -> str:
        def line(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        title, head = f"<caption>{html.escape(caption)}</caption>", line("th", self.header)
        body = "".join(line("td", row) for row in self.rows)
        return f"<table>{title}<thead>{head}</thead><tbody>{body}</tbody></table>"
