"""Threads that take turns at Python, and overlap only in long kernels.

NumPy lets go of Python's lock in most calls. Two threads that make many small ones would spend more
time handing that lock over than working.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import TypeVar

from .progress import reported_to
from .threads import pool

Result = TypeVar("Result")

# Enough that a thread seldom waits for the last task of a round.
_ROUND = 32

_turn: ContextVar["threading.Lock | None"] = ContextVar("turn", default=None)


def in_turns(tasks: Iterable[Callable[[], Result]], threads: int) -> Iterator[Future[Result]]:
    """Each task's outcome, in order. None runs while the caller does."""
    turn, waiting = threading.Lock(), iter(tasks)

    def run(task: Callable[[], Result]) -> Result:
        _turn.set(turn)
        with turn, reported_to(None):  # The caller counts the tasks instead.
            return task()

    while some := list(islice(waiting, _ROUND)):
        begun = [pool("turns", threads).submit(copy_context().run, run, task) for task in some]
        try:
            wait(begun)
        finally:
            for each in begun:
                each.cancel()
        yield from begun


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Lets another task go on, during a kernel that needs no Python."""
    if (turn := _turn.get()) is None:
        yield
        return
    turn.release()
    try:
        yield
    finally:
        turn.acquire()
