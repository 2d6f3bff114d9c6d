"""The survivors of the sieve, on their way to the tree and the timeline."""

from dataclasses import dataclass, replace
from functools import cached_property

from .._types import Integers
from ..spaces.scaling import Moments
from ..spaces.vectors import VectorSpace
from .by_kind import sifted_by_kind
from .new_events import Check, NewEvents
from .periods import PeriodCounts
from .queue import Queue
from .reduce import node_rng
from .rounds import loads_of
from .settings import LEAF_ROUNDS, Budget, TreeSettings
from .sieve import Sieve, pilot_of
from .stretch import Sharing, Stretch
from .timeline import Block
from .tree import Loss

#: Of a long stream, about one event in so many survives.
THINNEST = 48
# A short one is thinned less: at a rate that would leave so many buckets' worth of all its events.
_LEAST_BUCKETS = 3
# A leaf stands for as many events as came before it, until it has so many buckets' worth of survivors.
_MOST_BUCKETS = 2
# It is full past so many rounds, which leaves room for one more, and for the round that is filling.
_FULL_ROUNDS = LEAF_ROUNDS - 2
_LANES, _SHORTEST_LANE = 4, 256
_PLACE = -2


@dataclass(frozen=True, eq=False)
class Leaf:
    #: The share of events that is to survive; the events that it is to stand for; and those that it does.
    rate: float
    span: int
    count: int = 0
    #: That of all its survivors. Expiry leaves it, so that a restart does not move the leaf's end.
    load: int = 0
    #: The stretches that have ended, or their survivors once weighed; and the stretch that goes on.
    ended: tuple[Stretch | Block, ...] = ()
    stretch: Stretch | None = None
    #: That of all its events, and whether any was sampled away.
    extent: Loss | None = None
    is_thinned: bool = False
    #: None without times or keys, and until the first round.
    periods: PeriodCounts | None = None

    @classmethod
    def following(cls, before: float, size: int, budget: Budget) -> "Leaf":
        """An empty one, after so many events that are still held."""
        span = int(min(max(2 * budget.leaf_rows, before), _MOST_BUCKETS * size * THINNEST))
        rate = min(size / budget.leaf_rows, _LEAST_BUCKETS * size / (before + span / 2))
        return cls(min(1.0, max(1 / THINNEST, rate)), span)

    @property
    def loss(self) -> Loss | None:
        return self.extent if self.is_thinned else None

    @property
    def blocks(self) -> list[Block]:
        """The survivors of the stretches that have ended."""
        return [each if isinstance(each, Block) else each.weighed for each in self.ended]

    @cached_property
    def block(self) -> Block | None:
        """All the survivors, with their weights."""
        blocks = [block for block in self.without_stretch().blocks if len(block)]
        return Block.concat(blocks) if blocks else None

    def without_stretch(self) -> "Leaf":
        if self.stretch is None:
            return self
        ended = [self.stretch] if self.stretch.survivors else []
        return replace(self, ended=(*self.ended, *ended), stretch=None)

    def after(self, horizon: int | None) -> "Leaf":
        """Without what has expired. Cells are events too, so their stretch ends as they expire."""
        if horizon is None or self.periods is None:
            return self
        leaf = self.without_stretch() if self.has_expired_stretch(horizon) else self
        blocks = (block.after(horizon) for block in leaf.blocks)
        return replace(
            leaf, ended=tuple(b for b in blocks if len(b)), periods=self.periods.after(horizon)
        )

    def has_expired_stretch(self, horizon: int) -> bool:
        oldest = None if self.stretch is None else self.stretch.oldest
        return oldest is not None and oldest <= horizon

    def is_full(self, budget: Budget) -> bool:
        return self._room(budget) < 0 or self.count >= self.span

    def rounds_with_room(self, ends: Integers, budget: Budget) -> int:
        """How many of the rounds that end at these rows it can take, even if all events survive."""
        by_load = max(0, self._room(budget)) // budget.round_load
        return min(by_load, int(ends.searchsorted(self.span - self.count))) + 1

    def _room(self, budget: Budget) -> int:
        return _FULL_ROUNDS * budget.round_load - self.load

    def with_stretch(
        self,
        coming: Queue,
        settings: TreeSettings,
        budget: Budget,
        known: Moments | None,
        check: Check | None,
    ) -> "Leaf":
        """With a new sieve, for events like those that are coming. A log needs none."""
        if settings.space.signs:
            return self
        if not isinstance(settings.space, VectorSpace):
            return replace(self, stretch=Stretch.new(Sieve.open(), 1.0, 0, None, 1))
        pilot = pilot_of(coming, settings, check)
        rng = node_rng(settings.seed, _PLACE, pilot)
        oldest = None if pilot.times is None else pilot.span[0]
        sieve = Sieve.fitted(pilot, settings, known, self.rate, rng)
        # Keys have many light groups, and lanes would make those lighter still.
        lanes = 1 if settings.by or budget.round_rows < _LANES * _SHORTEST_LANE else _LANES
        stretch = Stretch.new(sieve, self.rate, int(rng.integers(2**62)), oldest, lanes)
        return replace(self, stretch=stretch)

    def sifted(
        self,
        queue: Queue,
        ends: Integers,
        settings: TreeSettings,
        budget: Budget,
        sharing: Sharing,
    ) -> tuple["Leaf", int]:
        """With the survivors of the rounds that end at these rows; and how many of those it took
        before its sieve was stale."""
        if self.stretch is None:
            return self._sifted_by_kind(queue, ends, settings, budget), len(ends)
        rate, tails = self.stretch.rate, self.stretch.sieve.tails
        counted = self.periods and self.periods.counting(queue, ends, rate, tails, settings)
        drawing = self.stretch.drawing(queue, ends, counted, settings.space, sharing)
        # The lanes and the counts that went past that round have to be done again.
        if (rounds := drawing.fewest_rounds) < (len(ends) if counted else drawing.most_rounds):
            shorter = queue.view(0, int(ends[rounds - 1]))
            return self.sifted(shorter, ends[:rounds], settings, budget, sharing)
        stretch, survivors = self.stretch.with_drawing(drawing, queue, ends[:rounds], counted)
        count = int(ends[rounds - 1])
        sifted = queue if rounds == len(ends) else queue.view(0, count)
        extent, is_timed = _extent_of(sifted), sifted.parts[-1].times is not None
        if is_timed and (stretch.oldest is None or extent.first_clock < stretch.oldest):
            stretch = replace(stretch, oldest=extent.first_clock)
        leaf = replace(
            self,
            count=self.count + count,
            load=self.load + sum(_load(part, budget) for part in survivors),
            stretch=stretch,
            extent=Loss.total([self.extent, extent]),
            is_thinned=self.is_thinned or stretch.is_thinned,
            periods=counted and counted.counts,
        )
        return leaf.without_stretch() if stretch.is_stale else leaf, rounds

    def _sifted_by_kind(
        self, queue: Queue, ends: Integers, settings: TreeSettings, budget: Budget
    ) -> "Leaf":
        counted = self.periods and self.periods.counting(queue, ends, self.rate, 0, settings)
        blocks, taken = sifted_by_kind(queue, ends, counted, self.rate, settings)
        return replace(
            self,
            count=self.count + queue.count,
            load=self.load + sum(_load(part, budget) for part in taken),
            ended=(*self.ended, *blocks),
            extent=Loss.total([self.extent, _extent_of(queue)]),
            is_thinned=self.is_thinned or sum(map(len, blocks)) < queue.count,
            periods=counted and counted.counts,
        )


def _extent_of(queue: Queue) -> Loss:
    places = queue.parts[-1].sequence
    assert places is not None
    return Loss(*queue.span, int(places[-1]))


def _load(events: NewEvents, budget: Budget) -> int:
    loads = loads_of(events, budget)
    return len(events.points) * budget.least_load if loads is None else int(loads.sum())
