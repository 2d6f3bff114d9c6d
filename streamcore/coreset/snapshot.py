"""All that is known of a stream at one moment: the tree, the raw events after it, and the totals.

A snapshot never changes, so a reader needs no lock. `Writer` makes the next one.
"""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._types import Array
from ..spaces.base import Space
from ..spaces.scaling import Moments
from .clock import Clock, Reading
from .leaf import Leaf
from .reduce import node_rng, reduce_events
from .settings import Budget, TreeSettings
from .stored import ROW_OVERHEAD, StoredEvents
from .tree import Tree, expire


def finished(tree: Tree) -> "Future[Tree]":
    future: Future[Tree] = Future()
    future.set_result(tree)
    return future


@dataclass(frozen=True, eq=False)
class Snapshot:
    settings: TreeSettings
    budget: Budget
    leaf: Leaf
    #: The last full leaf. It stays raw until `leaf` is a quarter full, so that the newest events
    #: are always held exactly.
    held: Leaf | None = None
    #: The trees still being built, each from the one before. The last is this snapshot's.
    trees: "tuple[Future[Tree], ...]" = field(default_factory=lambda: (finished(()),))
    count: int = 0
    clock: Clock = field(default_factory=Clock)
    #: Of the events in the tree, where there is scaling. With retention they would never forget,
    #: so the stored events set the scale instead.
    moments: Moments | None = None
    merged: bool = False

    @classmethod
    def empty(cls, settings: TreeSettings, like: Array, timed: bool) -> "Snapshot":
        """For points with the type and width of `like`."""
        budget = settings.budget(like.itemsize * int(np.prod(like.shape[1:])) + ROW_OVERHEAD)
        return cls(settings, budget, Leaf.empty(budget.leaf_rows, like, timed))

    @property
    def timed(self) -> bool:
        return self.leaf.times is not None

    @cached_property
    def time(self) -> Reading:
        return self.clock.read(self.settings.retain)

    @property
    def horizon(self) -> int | None:
        """The time up to which events have expired."""
        now, retain = self.time.now, self.settings.retain
        return None if now is None or retain is None else now - retain

    @property
    def leaves(self) -> list[Leaf]:
        return [self.leaf] if self.held is None else [self.held, self.leaf]

    @cached_property
    def tree(self) -> Tree:
        return expire(self.trees[-1].result(), self.horizon)

    @cached_property
    def raw(self) -> list[StoredEvents]:
        return [leaf.events.after(self.horizon) for leaf in self.leaves]

    @property
    def parts(self) -> list[StoredEvents]:
        """Every event that is stored, oldest bucket first."""
        return [part for part in (*(b.events for b in self.tree), *self.raw) if len(part)]

    @cached_property
    def space(self) -> Space:
        """The space that questions are answered in: scaled by all the events that count."""
        settings = self.settings
        known, parts = (None, self.parts) if settings.retains else (self.moments, self.raw)
        return settings.scaled_by(settings.moments_of(parts, known), settings.threads)

    @cached_property
    def coreset(self) -> StoredEvents:
        events = StoredEvents.concat(self.parts or self.raw)
        return self.condense(events, self.settings.size, final=True)

    def condense(self, events: StoredEvents, size: int, final: bool = False) -> StoredEvents:
        """At most `size` events that stand for these, with no favour to the recent."""
        if len(events) <= size:
            return events
        rng = node_rng(self.settings.seed, 0, events)
        return reduce_events(events, self.space, size, self.settings.max_k, rng, final=final)[0]
