"""All that is known of a stream at one moment: the tree, the timeline, the leaf and the tail.

A snapshot never changes, so a reader needs no lock. `Writer` makes the next one.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._types import Array, Integers
from ..spaces.base import Space
from ..spaces.scaling import Moments
from .clock import Clock, Reading, Shortfall
from .keys import Keys, values_in
from .leaf import Leaf
from .reduce import node_rng, reduce_events
from .settings import Budget, TreeSettings
from .stored import ROW_OVERHEAD, StoredEvents
from .tail import Tail
from .timeline import Block, Timeline
from .tree import Bucket, Tree, expire


class Reductions(NamedTuple):
    """What the full leaves have become."""

    tree: Tree = ()
    #: None until a leaf of events with times or keys has been reduced.
    timeline: Timeline | None = None

    @property
    def event_count(self) -> float:
        """How many events the tree stands for."""
        return sum(float(bucket.events.counts.sum()) for bucket in self.tree)

    def timeline_for(self, stream: "Snapshot") -> Timeline:
        """The timeline, or the one that the stream would begin with."""
        return self.timeline or Timeline.of_tree(self.tree, stream.settings, stream.timed)


class Coded(NamedTuple):
    """The stored events with their keys and periods, and the timeline with every key."""

    timeline: Timeline
    buckets: list[Block]
    raw: list[Block]


def finished(reductions: Reductions) -> "Future[Reductions]":
    future: Future[Reductions] = Future()
    future.set_result(reductions)
    return future


def free_threads(settings: TreeSettings, pending: "Sequence[Future[Reductions]]") -> int:
    """A job that had to share a core with a leaf's reduction would keep the rest waiting."""
    return max(1, settings.threads - (not pending[-1].done()))


@dataclass(frozen=True, eq=False)
class Snapshot:
    settings: TreeSettings
    budget: Budget
    tail: Tail
    leaf: Leaf
    #: Those still being built, each from the one before. The last is this snapshot's.
    pending: "tuple[Future[Reductions], ...]" = field(
        default_factory=lambda: (finished(Reductions()),)
    )
    count: int = 0
    clock: Clock = field(default_factory=Clock)
    #: Of the events that have left the tail, where there is scaling. With retention they would never forget,
    #: so the stored events set the scale instead.
    moments: Moments | None = None
    merged: bool = False
    #: The time up to which events are gone, even if the retention grows or now falls back.
    forgotten: int | None = None
    #: The time up to which a summary that was merged in had lost its events to expiry.
    lacks_to: int | None = None
    #: Where that is for want of earlier shards' states, the names of those.
    lost: tuple[str, ...] = ()
    shortfall: Shortfall | None = None

    @classmethod
    def empty(cls, settings: TreeSettings, like: Array, timed: bool) -> "Snapshot":
        """For points with the type and width of `like`."""
        budget = cls.budget_for(settings, like, timed)
        leaf = Leaf.following(0, settings.size, budget)
        return cls(settings, budget, Tail.empty(like, timed), leaf)

    @staticmethod
    def budget_for(settings: TreeSettings, like: Array, timed: bool) -> Budget:
        row_bytes = like.itemsize * math.prod(like.shape[1:]) + ROW_OVERHEAD
        return settings.budget(row_bytes, timed or bool(settings.by))

    def counting(self, other: "Snapshot") -> "Snapshot":
        """With the other's count, clock and moments, though not yet its events."""
        moments = other.moments
        if other.settings.retains and not self.settings.retains:
            moments = self.settings.moments_of([bucket.events for bucket in other.with_leaf.tree])
        gaps = self.lacks_to, other.lacks_to, other.horizon if other.has_lost_events else None
        return replace(
            self,
            count=self.count + other.count,
            lost=self.lost + other.lost,
            lacks_to=max((gap for gap in gaps if gap is not None), default=None),
            clock=self.clock.plus(other.clock, other.settings.retain),
            moments=moments if self.moments is None else self.moments.plus(moments),
            merged=self.merged or other.merged or bool(self.count and other.count),
        )

    @property
    def like(self) -> Array:
        """No points, in the type and width of this stream's."""
        return self.tail.points[:0]

    @property
    def timed(self) -> bool:
        return self.tail.times is not None

    @property
    def is_sliced(self) -> bool:
        return self.timed or bool(self.settings.by)

    @cached_property
    def own_time(self) -> Reading:
        return self.clock.read(self.settings.retain)

    @cached_property
    def time(self) -> Reading:
        """What questions go by. Now is no later than the slowest shard has read."""
        (first, last, strays), shortfall = self.own_time, self.shortfall
        if shortfall is None or shortfall.complete_to is None or first is None or last is None:
            return self.own_time
        now = min(last.time, shortfall.complete_to)
        return Reading(first._replace(time=min(first.time, now)), last._replace(time=now), strays)

    @property
    def horizon(self) -> int | None:
        """The time up to which events have expired."""
        if (retain := self.settings.retain) is None or (now := self.own_time.now) is None:
            return None
        return now - retain if self.forgotten is None else max(now - retain, self.forgotten)

    def reductions(self) -> Reductions:
        """Waits for them. Workers call this, since in Python 3.11 a cached property holds one lock
        for all snapshots, which a reader may hold while it waits for that worker."""
        tree, timeline = self.pending[-1].result()
        timeline = timeline and timeline.after(self.horizon)
        if timeline is not None and self.leaf.periods is not None:
            timeline = replace(timeline, keys=self.leaf.periods.guide.keys)
        return Reductions(expire(tree, self.horizon), timeline)

    @cached_property
    def with_leaf(self) -> Reductions:
        """With the leaf as it stands, as one more bucket and one more block of the timeline."""
        (tree, timeline), leaf = (earlier := self.reductions()), self._live_leaf
        if leaf.count and leaf.periods is not None:
            timeline = leaf.periods.added_to(earlier.timeline_for(self))
        if (block := leaf.block) is None:
            return Reductions(tree, timeline)
        return Reductions(self._tree_with_leaf, timeline and timeline.with_block(block))

    @property
    def _tree_with_leaf(self) -> Tree:
        tree, leaf = expire(self.pending[-1].result().tree, self.horizon), self._live_leaf
        return tree if leaf.block is None else (*tree, Bucket(leaf.block.events, 0, leaf.loss))

    @cached_property
    def _live_leaf(self) -> Leaf:
        return self.leaf.after(self.horizon)

    @cached_property
    def _reductions(self) -> Reductions:
        """What questions see. A leaf that has lost no event is among the raw ones instead."""
        return self.with_leaf if self.leaf.is_thinned else self.reductions()

    @cached_property
    def tree(self) -> Tree:
        return self._tree_with_leaf if self.leaf.is_thinned else self.reductions().tree

    @property
    def timeline(self) -> Timeline | None:
        return self._reductions.timeline

    @cached_property
    def coded(self) -> Coded:
        timeline = self._reductions.timeline_for(self)
        buckets = [bucket.events for bucket in self.tree if len(bucket.events)]
        timeline, blocks = timeline.coded([*buckets, *self.raw])
        return Coded(timeline, blocks[: len(buckets)], blocks[len(buckets) :])

    @cached_property
    def keys(self) -> Keys:
        """Those of `coded`, found with less work: only the raw events can have new ones."""
        periods = self.leaf.periods
        keys = (periods.guide if periods else self.reductions().timeline_for(self)).keys
        for events in self.raw if keys.fields else ():
            keys = keys.including(values_in(events, keys.fields).values)[0]
        return keys

    @cached_property
    def cell_sizes(self) -> tuple[Integers, Integers]:
        """The tags of the tree's cells, in order, and the number of rows of each."""
        tags = np.concatenate([bucket.events.tags for bucket in self.tree])
        return np.unique(tags, return_counts=True)

    @cached_property
    def raw(self) -> list[StoredEvents]:
        """The events since the last sample, none of which was lost."""
        block = None if self.leaf.is_thinned else self._live_leaf.block
        return [self.newest] if block is None else [block.events, self.newest]

    @cached_property
    def newest(self) -> StoredEvents:
        return self.tail.events.after(self.horizon)

    @property
    def nbytes(self) -> int:
        """The leaf is held once, though questions see it in both the tree and the timeline."""
        timeline = self.reductions().timeline
        return sum(part.nbytes for part in self.parts) + (timeline.nbytes if timeline else 0)

    @property
    def parts(self) -> list[StoredEvents]:
        """The tree's events, oldest bucket first, and the raw ones."""
        return [part for part in (*(b.events for b in self.tree), *self.raw) if len(part)]

    @property
    def retained_count(self) -> float:
        """How many events the stored ones stand for."""
        return sum(float(part.counts.sum()) for part in self.parts)

    @property
    def has_lost_events(self) -> bool:
        """Whether some have expired. Events of weight zero are taken for such too."""
        if self.horizon is None:
            return False
        return abs(self.retained_count - self.count) > 0.5

    @cached_property
    def space(self) -> Space:
        """The space that questions are answered in: scaled by all the events that count."""
        settings = self.settings
        known, parts = (None, self.parts) if settings.retains else (self.moments, [self.newest])
        return settings.scaled_by(settings.moments_of(parts, known), settings.threads)

    @cached_property
    def coreset(self) -> StoredEvents:
        events = StoredEvents.concat(self.parts or self.raw, self.settings.threads)
        return self.condense(events, self.settings.size, final=True)

    def condense(self, events: StoredEvents, size: int, final: bool = False) -> StoredEvents:
        """At most `size` events that stand for these, with no favour to the recent."""
        if len(events) <= size:
            return events
        rng = node_rng(self.settings.seed, 0, events)
        return reduce_events(events, self.space, size, self.settings.max_k, rng, final=final).sample
