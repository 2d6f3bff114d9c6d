"""Printing. Whatever came from users' data is made inert first."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import StreamcoreWarning
from ..questions.tables import inert as inert


def say(*lines: str) -> None:
    """Progress, warnings and errors go to standard error."""
    # The line's end is written with it, or another thread's line could come between them.
    print("\n".join(map(inert, lines)) + "\n", end="", file=sys.stderr, flush=True)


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


def print_lines(lines: Sequence[str]) -> None:
    print("\n".join(lines))


def print_facts(facts: dict[str, str]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{inert(name):<{width}}  {inert(value)}")


def print_report(report: dict[str, Any], as_json: bool, lines: Callable[[], Sequence[str]]) -> None:
    """A question's answer, after its warnings."""
    for warning in report.get("warnings", []):
        warn(warning)
    if as_json:
        print_json(report)
    else:
        print_lines(lines())
