"""The merge-and-reduce tree: an immutable row of buckets, oldest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._types import Floats, Integers
from ..spaces.base import Space
from .recency import ages_by_arrival, ages_by_time
from .reduce import Reduced, node_rng, reduce_events
from .settings import Budget, TreeSettings
from .stored import StoredEvents

# Four buckets fold into one: a third of the work of folding pairs, and half as many levels of
# error. The newest two of a level are spared, so that recent ranges stay finely sampled.
_FAN_IN, _SPARED = 4, 2
MOST_AT_A_LEVEL = _FAN_IN + _SPARED - 1
#: What the sieve has sampled already stays as it is in a bucket, up to so many times `size`.
SIEVED_SIZES = 3


class Loss(NamedTuple):
    """The span of the events that a bucket sampled away. A range outside it is exact."""

    first_clock: int
    last_clock: int
    last_sequence: int

    @classmethod
    def of(cls, events: StoredEvents) -> "Loss":
        first, last = events.span
        return cls(first, last, last if events.times is None else int(events.sequence.max()))

    @classmethod
    def total(cls, losses: Sequence["Loss | None"]) -> "Loss | None":
        known = [loss for loss in losses if loss is not None]
        if not known:
            return None
        firsts, lasts, sequences = zip(*known, strict=True)
        return cls(min(firsts), max(lasts), max(sequences))


@dataclass(frozen=True, eq=False)
class Bucket:
    events: StoredEvents
    level: int
    loss: Loss | None


Tree: TypeAlias = tuple[Bucket, ...]


@dataclass(frozen=True)
class TreeBuilder:
    """Reduces and folds buckets at one moment of the stream."""

    settings: TreeSettings
    budget: Budget
    #: The space to reduce some events in, under the scaling known at this moment.
    space_for: Callable[[StoredEvents], Space]
    #: The events that come after those being reduced. None turns recency off.
    raw: StoredEvents | None
    #: Whether the latest events are those that came last, so that arrival tells their age.
    is_live: bool
    #: The time up to which events have expired.
    horizon: int | None

    def reduce_leaf(self, leaf: Bucket, earlier: Callable[[], Tree]) -> tuple[Bucket, Reduced]:
        """`earlier` waits for the tree before this leaf, and is called only if times are out of order."""
        events = leaf.events
        return self._reduce(
            events, 0, [leaf.loss], lambda: [events, *(b.events for b in earlier())]
        )

    def settle(self, buckets: Sequence[Bucket]) -> Tree:
        """Drop what has expired, carry full levels upward, and fold down to the memory cap."""
        tree = [bucket for bucket in expire(buckets, self.horizon) if len(bucket.events)]
        for place, bucket in enumerate(tree):
            if len(bucket.events) > SIEVED_SIZES * self.settings.size:  # A merged summary's leaf.
                tree[place], _ = self._reduce(bucket.events, 0, [bucket.loss], None)
        level = 0
        while any(bucket.level >= level for bucket in tree):
            places = [place for place, bucket in enumerate(tree) if bucket.level == level]
            if len(places) > MOST_AT_A_LEVEL:
                self._fold(tree, places[:_FAN_IN], lambda: [b.events for b in tree])
            else:
                level += 1
        while len(tree) > 1 and sum(b.events.nbytes for b in tree) > self.budget.tree_bytes:
            older = _cheapest_fold(tree)
            self._fold(tree, [older, older + 1], None)
        return tuple(tree)

    def _fold(
        self, tree: list[Bucket], places: list[int], stream: Callable[[], list[StoredEvents]] | None
    ) -> None:
        buckets = [tree[place] for place in places]
        levels = {bucket.level for bucket in buckets}
        events = StoredEvents.concat([bucket.events for bucket in buckets])
        losses = [bucket.loss for bucket in buckets]
        tree[places[0]], _ = self._reduce(events, max(levels) + (len(levels) == 1), losses, stream)
        for place in reversed(places[1:]):
            del tree[place]

    def _reduce(
        self,
        events: StoredEvents,
        level: int,
        losses: list[Loss | None],
        stream: Callable[[], list[StoredEvents]] | None,
    ) -> tuple[Bucket, Reduced]:
        settings, raw = self.settings, self.raw
        is_sieved = len(losses) == 1 and losses[0] is not None
        size = self._size_for(events, is_sieved, is_leaf=is_sieved and stream is not None)
        ages = None if stream is None or raw is None else partial(self._ages, raw, stream)
        rng = node_rng(settings.seed, level, events)
        reduced = reduce_events(events, self.space_for(events), size, settings.max_k, rng, ages)
        loss = Loss.total([*losses, Loss.of(events) if len(reduced.sample) < len(events) else None])
        return Bucket(reduced.sample, level, loss), reduced

    def _size_for(self, events: StoredEvents, is_sieved: bool, is_leaf: bool) -> int:
        """Long strings leave room for fewer rows. Measuring them is slow, and a leaf has a bound."""
        # A log's kinds have exact totals however few lines stand for them.
        size = self.settings.size * (
            SIEVED_SIZES if is_sieved and not self.settings.space.signs else 1
        )
        room = len(events) * self.budget.tree_bytes // 2
        if (events.are_raw or is_leaf) and room >= 2 * size * self.budget.leaf_bytes:
            return size
        return min(size, max(1, room // events.nbytes))

    def _ages(
        self,
        raw: StoredEvents,
        stream: Callable[[], list[StoredEvents]],
        events: StoredEvents,
        order: Integers | None,
    ) -> Floats:
        if events.times is None or (self.is_live and order is None):
            return ages_by_arrival(events, raw.sequence[-1] if len(raw) else events.sequence.max())
        return ages_by_time(events, order, [*stream(), raw])


def most_buckets(leaves: int) -> int:
    """The most that a tree holds at any moment while it takes in this many leaves."""
    if leaves <= MOST_AT_A_LEVEL:
        return leaves
    folds, over = divmod(leaves - _SPARED, _FAN_IN)
    return max(_SPARED + over + most_buckets(folds), MOST_AT_A_LEVEL + most_buckets(folds - 1))


def expire(buckets: Sequence[Bucket], horizon: int | None) -> Tree:
    if horizon is None:
        return tuple(buckets)
    return tuple(replace(bucket, events=bucket.events.after(horizon)) for bucket in buckets)


def _cheapest_fold(tree: list[Bucket]) -> int:
    """The neighbours whose fold coarsens history least: small, and far from the present."""
    counts = np.array([bucket.events.counts.sum() for bucket in tree])
    from_here_on = np.cumsum(counts[::-1])[::-1]
    return int(np.argmin((counts[:-1] + counts[1:]) / np.sqrt(from_here_on[:-1])))
