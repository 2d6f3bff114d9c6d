"""Telling whoever waits how far long work has got."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from .abandon import stop_if_abandoned

Key = TypeVar("Key")
#: It is given what is being done, how many parts of that are done, and how many there are, or 0.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_stage: ContextVar[str | None] = ContextVar("stage", default=None)


@contextmanager
def reported_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(what: str) -> Iterator[None]:
    """Names the work whose parts `advance` counts."""
    token = _stage.set(what)
    try:
        advance(0, 0)
        yield
    finally:
        _stage.reset(token)


def advance(done: int, total: int) -> None:
    if (what := _stage.get()) is not None:
        _report(what, done, total)


def one_by_one(keys: Sequence[Key]) -> Iterator[Key]:
    """The keys, for as long as anybody waits for their answers."""
    for done, key in enumerate(keys):
        stop_if_abandoned()
        _report(f"{done:,} of {len(keys):,} keys", done, len(keys))
        yield key


def _report(what: str, done: int, total: int) -> None:
    if (listener := _listener.get()) is not None:
        listener(what, done, total)
