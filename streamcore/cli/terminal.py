"""Printing. Whatever came from users' data is made inert first."""

import json
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import StreamcoreWarning

# Control characters, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"~?[<#-]?[\d,.]+(e[+-]\d+)?%?( ±\S+)?|\.\.\.|")


def inert(text: str) -> str:
    r"""One line of plain text.

    >>> print(inert("red\x1b[31m\nnext"))
    red\x1b[31m\nnext
    """
    text = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(*lines: str) -> None:
    """Progress, warnings and errors go to standard error."""
    print("\n".join(map(inert, lines)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"warning: {text}")


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Our own warnings become lines like the others, each once."""
    usual, seen = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if not issubclass(category, StreamcoreWarning):
            usual(message, category, *rest, **more)
        elif str(message) not in seen:
            seen.add(str(message))
            warn(str(message))

    with warnings.catch_warnings(action="always", category=StreamcoreWarning):
        warnings.showwarning = show
        yield


def print_json(value: Any) -> None:
    print(json.dumps(value))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[Sequence[str]] = ()
) -> None:
    """Aligned columns. `notes` has some lines to go under each row."""
    from rich.cells import cell_len

    lines = [[inert(cell) for cell in row] for row in (header, *rows)]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    numeric = [all(map(_NUMERIC.fullmatch, column[1:])) for column in columns]
    for index, line in enumerate(lines):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())
        for note in notes[index - 1] if index and notes else ():
            print(" " * (widths[0] + 4) + inert(note))


def print_facts(facts: dict[str, str]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{inert(name):<{width}}  {inert(value)}")
