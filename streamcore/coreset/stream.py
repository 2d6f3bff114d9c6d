"""All that is known of a stream: the tree, the raw events after it, and running totals.

A `Stream` never changes. Adding returns a new one, so a failed add leaves the old one as it was
and a reader needs no lock. Only the latest of a line of streams may be added to.
"""

from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.threads import pool
from ..spaces.base import Space
from ..spaces.scaling import Moments
from .clock import Clock, Reading
from .events import ROW_OVERHEAD, Events, variable_bytes
from .leaf import Check, Leaf, Rows
from .reduce import node_rng, reduce_events
from .settings import Budget, Settings
from .tree import Bucket, Folder, Loss, Tree, expire

# Each leaf in flight holds memory, and one producer cannot feed more than this.
_MOST_IN_FLIGHT = 4


def finished(tree: Tree) -> "Future[Tree]":
    future: Future[Tree] = Future()
    future.set_result(tree)
    return future


@dataclass(frozen=True, eq=False)
class Stream:
    settings: Settings
    budget: Budget
    leaf: Leaf
    #: The last full leaf. It stays raw until `leaf` is a quarter full, so that the newest events
    #: are always held exactly.
    held: Leaf | None = None
    #: The trees still being built, each from the one before. The last is this stream's.
    trees: "tuple[Future[Tree], ...]" = field(default_factory=lambda: (finished(()),))
    count: int = 0
    clock: Clock = field(default_factory=Clock)
    #: Of the events in the tree, where there is scaling. With retention they would never forget,
    #: so the stored events set the scale instead.
    moments: Moments | None = None
    #: The columns that scaling leaves alone.
    unscaled: Mask | None = None
    merged: bool = False

    @classmethod
    def empty(
        cls, settings: Settings, like: Array, timed: bool, unscaled: Mask | None = None
    ) -> "Stream":
        """A stream for points with the type and width of `like`."""
        budget = settings.budget(like.itemsize * int(np.prod(like.shape[1:])) + ROW_OVERHEAD)
        return cls(settings, budget, Leaf.empty(budget.leaf_rows, like, timed), unscaled=unscaled)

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
    def raw(self) -> list[Events]:
        return [leaf.events.after(self.horizon) for leaf in self.leaves]

    @property
    def parts(self) -> list[Events]:
        """Every event that is stored, oldest bucket first."""
        return [part for part in (*(b.events for b in self.tree), *self.raw) if len(part)]

    @cached_property
    def space(self) -> Space:
        """The space that questions are answered in: scaled by all the events that count."""
        if self._retains:
            return self._scaled(None, self.parts, self.settings.threads)
        return self._scaled(self.moments, self.raw, self.settings.threads)

    @cached_property
    def coreset(self) -> Events:
        return self.condense(Events.concat(self.parts or self.raw), self.settings.size, final=True)

    def condense(self, events: Events, size: int, final: bool = False) -> Events:
        """At most `size` events that stand for these, with no favour to the recent."""
        if len(events) <= size:
            return events
        rng = node_rng(self.settings.seed, 0, events)
        return reduce_events(events, self.space, size, self.settings.max_k, rng, final=final)[0]

    def add(self, rows: Rows, check: Check | None = None) -> "Stream":
        count = len(rows.points)
        sequence: Integers | range = range(self.count, self.count + count)
        if rows.weights is not None and not rows.weights.all():
            if check is not None:
                check(np.array(rows.points, self.leaf.points.dtype, order="C"))
            weighty = np.flatnonzero(rows.weights)
            rows, sequence = rows.take(weighty), self.count + weighty
        stream = self._widened(rows.points)._append(rows, sequence, check, tick=True)
        return replace(stream, count=self.count + count)

    def merge(self, other: "Stream") -> "Stream":
        """Both streams' events. The other's raw events stay raw, and its buckets join by level."""
        moments = None if other._retains else other.moments
        for bucket in other.tree if other._retains else ():
            moments = self._fold_moments(moments, bucket.events)
        moments = moments if self.moments is None else self.moments.plus(moments)
        stream = replace(
            self._widened(other.leaf.points),
            count=self.count + other.count,
            clock=self.clock.plus(other.clock, self._retains),
            moments=moments,
            merged=self.merged or other.merged or bool(self.count and other.count),
        )
        if other.tree:
            own = expire(stream.trees[-1].result(), stream.horizon)
            buckets = [*own, *(_shifted(bucket, self.count) for bucket in other.tree)]
            buckets = sorted((b for b in buckets if len(b.events)), key=_age)
            stream = replace(stream, trees=(finished(stream._folder().settle(buckets)),))
        for part in other.raw:
            stream = stream._reappend(part, self.count)
        return stream

    def _widened(self, points: Array) -> "Stream":
        """float32 stays float32 until points arrive that it might not hold."""
        if self.leaf.points.dtype != np.float32 or points.dtype == np.float32:
            return self
        fresh = Stream.empty(self.settings, np.empty((0, points.shape[1])), self.timed)
        stream = replace(self, budget=fresh.budget, leaf=fresh.leaf, held=None)
        for part in self.raw:
            stream = stream._reappend(part, 0)
        return stream

    def _reappend(self, events: Events, offset: int) -> "Stream":
        rows = Rows(events.points, events.weights, events.times, events.kept)
        return self._append(rows, events.sequence + offset, None, tick=False)

    def _append(
        self, rows: Rows, sequence: Integers | range, check: Check | None, tick: bool
    ) -> "Stream":
        stream, start, budget = self, 0, self.budget
        extra = variable_bytes(rows.points, rows.kept)
        ends = None if extra is None else np.append(0, np.cumsum(extra + budget.row_bytes))
        # A leaf that will be reduced before this call returns need not be copied.
        lendable = (
            ends is None and rows.points.flags.carray and budget.leaf_rows > self.settings.size + 4
        )
        lendable, borrowed = lendable and rows.points.dtype == self.leaf.points.dtype, False
        try:
            while start < len(sequence):
                if (
                    lendable
                    and not stream.leaf.rows_spent
                    and len(sequence) - start >= budget.leaf_rows * 5 // 4
                ):
                    lent = replace(
                        stream.leaf,
                        points=rows.points[start : start + budget.leaf_rows],
                        borrowed=True,
                    )
                    stream, borrowed = replace(stream, leaf=lent), True
                leaf, divisor = stream.leaf, 1 if stream.held is None else 4
                free_rows = max(1, budget.leaf_rows // divisor - leaf.rows_spent)
                free_bytes = budget.leaf_bytes // divisor - leaf.bytes_spent
                stop = min(len(sequence), start + free_rows)
                nbytes = (stop - start) * budget.row_bytes
                if ends is not None:
                    stop = min(stop, int(np.searchsorted(ends, ends[start] + max(1, free_bytes))))
                    nbytes = int(ends[stop] - ends[start])
                leaf = leaf.append(rows, sequence, slice(start, stop), nbytes, check)
                clock = stream.clock
                if tick and rows.times is not None:
                    clock = clock.advance(rows.times[start:stop], self._retains)
                stream = replace(stream, leaf=leaf, clock=clock)
                if stop - start == free_rows or (ends is not None and nbytes >= free_bytes):
                    stream = stream._turn_leaf()
                start = stop
        except BaseException:
            wait(stream.trees)  # They may be reading rows that the next add will write over.
            raise
        if borrowed:
            stream.trees[-1].result()
        return stream

    def _turn_leaf(self) -> "Stream":
        if self.held is None:
            fresh = Leaf.empty(self.budget.leaf_rows, self.leaf.points, self.timed)
            return replace(self, held=self.leaf, leaf=fresh)
        events = self.held.events.after(self.horizon)
        moments = None if self._retains else self._fold_moments(self.moments, events)
        stream = replace(self, held=None, moments=moments)
        folder, earlier = stream._folder(), self.trees[-1]

        def grow() -> Tree:
            if not len(events):
                return folder.settle(earlier.result())
            bucket = folder.reduce_leaf(events, earlier.result if self.timed else tuple)
            return folder.settle([*earlier.result(), bucket])

        threads = self.settings.threads
        if threads == 1:
            return replace(stream, trees=(finished(grow()),))
        trees = (*self.trees, pool("ingest", threads).submit(grow))
        fitting = max(1, self.budget.memory // max(1, 2 * self.held.bytes_spent))
        while len(trees) > min(threads + 1, _MOST_IN_FLIGHT, fitting + 1):
            trees[0].result()
            trees = trees[1:]
        return replace(stream, trees=trees)

    def _folder(self) -> Folder:
        def space_for(events: Events) -> Space:
            return self._scaled(None, [events]) if self._retains else self._scaled(self.moments, [])

        # Merged shards without times have no order, so no event is more recent than another.
        clocks = None if self.merged and not self.timed else self.leaf.events.clock
        return Folder(self.settings, self.budget, space_for, clocks, self.horizon)

    @property
    def _retains(self) -> bool:
        return self.settings.retain is not None

    def _scaled(self, moments: Moments | None, parts: list[Events], threads: int = 1) -> Space:
        for part in parts:
            moments = self._fold_moments(moments, part)
        return self.settings.space.tuned(units=self._units(moments), threads=threads)

    def _fold_moments(self, moments: Moments | None, events: Events) -> Moments | None:
        if not self.settings.scaled or not len(events):
            return moments
        added = Moments.of(events.points, events.weights)
        return added if moments is None else moments.plus(added)

    def _units(self, moments: Moments | None) -> Floats | None:
        if moments is None:
            return None
        return (
            moments.units()
            if self.unscaled is None
            else np.where(self.unscaled, 1, moments.units())
        )


def _age(bucket: Bucket) -> tuple[int, float]:
    return -bucket.level, float(np.median(bucket.events.clock))


def _shifted(bucket: Bucket, offset: int) -> Bucket:
    """The bucket as it would be if `offset` events had come before its stream."""
    events, loss = bucket.events, bucket.loss
    tick = offset if events.times is None else 0
    seen = None if events.seen is None else events.seen + tick
    if loss is not None:
        loss = Loss(loss.first_clock + tick, loss.last_clock + tick, loss.last_sequence + offset)
    return Bucket(replace(events, sequence=events.sequence + offset, seen=seen), bucket.level, loss)
