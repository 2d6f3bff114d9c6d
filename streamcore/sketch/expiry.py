"""Leaving out expired rows, with the same result for as long as no more expire."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from .._types import Integers, Mask

Rows = TypeVar("Rows")


class Expiry(Generic[Rows]):
    """Of one set of rows. It spares a copy, and lets a save see that they have not changed."""

    def __init__(self) -> None:
        #: The horizons for which the last result stands. It is kept only while it is in use.
        self._last: tuple[range, weakref.ref[Rows]] | None = None

    def rest(self, times: Integers, horizon: int, where: Callable[[Mask], Rows]) -> Rows:
        last = self._last
        if last and horizon in last[0] and (rows := last[1]()) is not None:
            return rows
        rows = where(are_live := times > horizon)
        next_expiry = int(times.min(where=are_live, initial=2**62))
        self._last = range(horizon, next_expiry), weakref.ref(rows)
        return rows

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Expiry, ()
