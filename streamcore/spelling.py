"""A message names an option through these, and the interface that is in use spells it.

>>> option("half_life"), setting("scale", "standard")
('half_life', "scale='standard'")
>>> with as_flags():
...     option("half_life"), setting("scale", "standard")
('--half-life', '--scale standard')
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ARGUMENTS = {"time": "times", "text": "features"}

# A command's own threads raise errors too, so this holds for the whole process.
_is_command = False
_is_request = ContextVar("is_request", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    """While a command runs."""
    global _is_command
    before, _is_command = _is_command, True
    try:
        yield
    finally:
        _is_command = before


@contextmanager
def as_parameters() -> Iterator[None]:
    """While this thread answers a question over HTTP."""
    token = _is_request.set(True)
    try:
        yield
    finally:
        _is_request.reset(token)


def flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def option(name: str, given: str | None = None) -> str:
    """One that the caller gave, or could give: a flag, an argument or a parameter."""
    spelt, between = (flag(name), " ") if _is_command and not _is_request.get() else (name, "=")
    return spelt if given is None else f"{spelt}{between}{given!r}"


def setting(name: str, value: str | int | None = None) -> str:
    """One to build the summary with. Over HTTP that is a flag of the server."""
    if _is_command:
        return flag(name) if value is None else f"{flag(name)} {value}"
    return f"{_ARGUMENTS.get(name, name)}={'' if value is None else repr(value)}"


def for_commands(advice: str) -> str:
    """Advice that Python has no argument for."""
    return advice if _is_command else ""
