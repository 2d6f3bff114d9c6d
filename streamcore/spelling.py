"""A message names an option through these, and the interface that is in use spells it.

>>> option("half_life"), setting("scale", "standard")
('half_life', "scale='standard'")
>>> with as_flags():
...     option("half_life"), setting("scale", "standard")
('--half-life', '--scale standard')
>>> with as_parameters(is_for_page=True):
...     option("half_life"), setting("scale", "standard")
('Half-life', '“scale: standard”')
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ARGUMENTS = {"time": "times", "text": "features"}
#: The dashboard's names for its controls.
_CONTROLS = {
    "where": "the filter",
    "last": "Last",
    "last_events": "Last events",
    "since": "From",
    "until": "To",
    "half_life": "Half-life",
    "every": "Period",
}

# A command's own threads raise errors too, so this holds for the whole process.
_is_command = False
_is_request = ContextVar("is_request", default=False)
_is_for_page = ContextVar("is_for_page", default=False)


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
def as_parameters(is_for_page: bool = False) -> Iterator[None]:
    """While this thread answers a question over HTTP, which the dashboard may have asked."""
    request, page = _is_request.set(True), _is_for_page.set(is_for_page)
    try:
        yield
    finally:
        _is_request.reset(request)
        _is_for_page.reset(page)


def interface() -> Hashable:
    """Messages are worded alike wherever this is equal."""
    return _is_command, _is_request.get(), _is_for_page.get()


def flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def option(name: str, given: str | None = None) -> str:
    """One that the caller gave, or could give: a flag, an argument or a parameter."""
    spelt, between = (flag(name), " ") if _is_command and not _is_request.get() else (name, "=")
    if _is_for_page.get():
        spelt, between = _CONTROLS.get(name, name), " "
    return spelt if given is None else f"{spelt}{between}{given!r}"


def setting(name: str, value: str | int | None = None) -> str:
    """One to build the summary with. Over HTTP that is a flag of the server."""
    if _is_for_page.get():
        return f"“{name.replace('_', ' ')}{'' if value is None else f': {value}'}”"
    if _is_command:
        return flag(name) if value is None else f"{flag(name)} {value}"
    return f"{_ARGUMENTS.get(name, name)}={'' if value is None else repr(value)}"


def for_commands(advice: str) -> str:
    """Advice that Python has no argument for, and the dashboard no control."""
    return advice if _is_command and not _is_for_page.get() else ""
