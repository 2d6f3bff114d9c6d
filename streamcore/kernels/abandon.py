"""Dropping long work that nobody waits for any more."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_unwanted: ContextVar[threading.Event | None] = ContextVar("unwanted", default=None)


class AbandonedError(Exception):
    pass


@contextmanager
def abandoned_on(event: threading.Event) -> Iterator[None]:
    token = _unwanted.set(event)
    try:
        yield
    finally:
        _unwanted.reset(token)


def stop_if_abandoned() -> None:
    """Solvers reach this at least once in each pass over their points."""
    if (event := _unwanted.get()) is not None and event.is_set():
        raise AbandonedError
