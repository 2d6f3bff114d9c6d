"""Telling whoever waits how many keys have been answered."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from ...kernels.abandon import stop_if_abandoned

Key = TypeVar("Key")
#: It is given how many keys are done, and how many there are.
Listener = Callable[[int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def keys_reported_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def one_by_one(keys: Sequence[Key]) -> Iterator[Key]:
    """The keys, for as long as anybody waits for their answers."""
    for done, key in enumerate(keys):
        stop_if_abandoned()
        if (listener := _listener.get()) is not None:
            listener(done, len(keys))
        yield key
