"""Where a stream is cut into rounds, and which of them are due to leave the tail.

The cuts depend on the events alone. The sieve takes whole rounds, so batches change nothing.
"""

from typing import NamedTuple

import numpy as np

from .._types import Integers, Mask
from .filled import users_fields
from .kept import most_row_bytes
from .new_events import NewEvents
from .settings import LEAF_ROUNDS, Budget
from .stored import variable_bytes
from .texts import texts_apart

#: So many whole rounds always stay in the tail, as the newest events are held exactly.
NEWEST_ROUNDS = 2
#: No round leaves until there are so many, so that a short stream is held whole.
FIRST_ROUNDS = LEAF_ROUNDS + NEWEST_ROUNDS


class Rounds(NamedTuple):
    #: The row at which each whole round ends. Expiry moves these, and never changes their number.
    ends: tuple[int, ...] = ()
    #: The load of the round that is filling.
    load: int = 0
    #: Whether any round has left.
    have_begun: bool = False

    @property
    def due(self) -> int:
        """How many leave now."""
        is_time = self.have_begun or len(self.ends) >= FIRST_ROUNDS
        return max(0, len(self.ends) - NEWEST_ROUNDS) if is_time else 0

    def due_at(self, count: int) -> int:
        """The row at whose arrival the first `count` rounds had become due."""
        return self.ends[max(count + NEWEST_ROUNDS, 0 if self.have_begun else FIRST_ROUNDS) - 1]

    def start_of(self, number: int) -> int:
        return self.ends[number - 1] if number else 0

    def extended(self, held: int, events: NewEvents, budget: Budget) -> "Rounds":
        """With these events after the `held` rows."""
        count, loads = len(events.points), loads_of(events, budget)
        reached = None if loads is None else np.append(0, np.cumsum(loads))
        ends, start, load = list(self.ends), 0, self.load
        while True:
            free = max(1, budget.round_load - load)
            if reached is None:
                stop, rest = start - -free // budget.least_load, (count - start) * budget.least_load
            else:
                stop = int(np.searchsorted(reached, reached[start] + free))
                rest = int(reached[count] - reached[start])
            if stop > count:
                return Rounds(tuple(ends), load + rest, self.have_begun)
            ends.append(held + stop)
            start, load = stop, 0

    def without_first(self, count: int) -> "Rounds":
        gone = self.start_of(count)
        return Rounds(tuple(end - gone for end in self.ends[count:]), self.load, True)

    def where(self, mask: Mask) -> "Rounds":
        return self._replace(ends=tuple(int(np.count_nonzero(mask[:end])) for end in self.ends))


def loads_of(events: NewEvents, budget: Budget) -> Integers | None:
    """Each event's load, or None if all have the least."""
    # Where a round ends must not depend on which batches had gaps.
    kept, spare = users_fields(texts_apart(events.kept)[1]), budget.least_load - budget.row_bytes
    if kept is not None and events.points.dtype != object and most_row_bytes(kept) <= spare:
        return None
    extra = variable_bytes(events.points, kept, events.lengths)
    if extra is None or extra.max(initial=0) <= spare:
        return None
    return np.maximum(extra + budget.row_bytes, budget.least_load)
