"""Tables as lines of plain text. Whatever came from users' data is made inert first."""

import re
import sys
from collections.abc import Sequence
from typing import Any

from .clusters.wording import cluster_rows, headline, record_text, verdict

# Control characters, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"~?[<#-]?[\d,.]+(e[+-]\d+)?%?( ±\S+)?|\.\.\.|")


def inert(text: str) -> str:
    r"""One line of plain text.

    >>> print(inert("red\x1b[31m\nnext"))
    red\x1b[31m\nnext
    """
    text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def table_lines(
    header: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[Sequence[str]] = ()
) -> list[str]:
    """Aligned columns. `notes` has some lines to go under each row."""
    from rich.cells import cell_len

    table = [[inert(cell) for cell in row] for row in (header, *rows)]
    columns = list(zip(*table, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    numeric, lines = [all(map(_NUMERIC.fullmatch, column[1:])) for column in columns], []
    for index, row in enumerate(table):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, gaps, numeric, strict=True)
        padded = (gap + cell if right else cell + gap for cell, gap, right in cells)
        lines.append("  ".join(padded).rstrip())
        for note in notes[index - 1] if index and notes else ():
            lines.append(" " * (widths[0] + 4) + inert(note))
    return lines


def answer_lines(answer: dict[str, Any], with_examples: bool = False) -> list[str]:
    """The headline and the table of clusters. Medoids always show their examples."""
    keys, notes = answer.get("key", ()), []
    clusters = [  # A heading has the key.
        own | {"top_values": {n: tops for n, tops in own["top_values"].items() if n not in keys}}
        for own in answer["clusters"]
    ]
    if with_examples or answer["method"] == "kmedoids":
        field = text_field_of(answer)
        notes = [[record_text(each, field)[:1000] for each in c["examples"]] for c in clusters]
    table = table_lines(*cluster_rows(answer | {"clusters": clusters}), notes)
    return [*filter(None, (headline(answer), verdict(answer))), "", *table]


def text_field_of(answer: dict[str, Any]) -> str | None:
    return answer["features"][0] if "template" in answer["clusters"][0] else None
