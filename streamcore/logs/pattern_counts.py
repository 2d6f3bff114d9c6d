"""Every pattern of a stream, with its exact count by key and minute. Nothing here changes once built.

An entry is one form under one key. Counts are kept by entry, so patterns can join at no cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..sketch.grid import ALL_TIME, MINUTE, Grid, first_places, ladder, numbered, pack, sums, taken
from ..sketch.keys import Keys, values_in
from ..sketch.snapshot import Snapshot
from ..sketch.stored import StoredEvents
from ..sketch.totals import Runs, Totals, unexpired, with_run, within
from ..spaces.tokens import signatures
from .miner import UNKNOWN, Miner

#: Past the first of these many entries, the rarest old ones go until the second is left.
MOST_PATTERNS, _FEWER_PATTERNS = 60_000, 50_000
#: In characters: of one example, and of them all.
LONGEST_EXAMPLE, _MOST_TEXT = 8000, 50_000_000
#: The form of the entries that count what has gone.
OTHER = UNKNOWN
# Upkeep comes after each so many events, whatever the batches.
_BLOCK = 32_768
# Small batches wait until they make this many characters, or this many batches.
_WAITING_TEXT, _WAITING_BATCHES = 65_536, 256
_KEY_BITS = 16


class Entries(NamedTuple):
    forms: Integers
    keys: Integers
    #: Times; or without times, places in the stream.
    firsts: Integers
    lasts: Integers
    counts: Floats
    #: The most events that an earlier entry for the same may have taken to the others.
    slack: Floats
    examples: Array

    @classmethod
    def none(cls) -> "Entries":
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(whole, whole, whole, whole, real, real, np.empty(0, object))

    def plus(self, other: "Entries") -> tuple["Entries", Integers]:
        """With each form and key once, and the number there of each of these and then the other's."""
        both = Entries(*map(np.concatenate, zip(self, other, strict=True)))
        _, numbers = numbered((both.forms + 1 << _KEY_BITS) + both.keys)
        entries = taken(both, first_places(numbers))
        np.minimum.at(entries.firsts, numbers, both.firsts)
        np.maximum.at(entries.lasts, numbers, both.lasts)
        np.maximum.at(entries.slack, numbers, both.slack)
        return entries._replace(counts=sums(numbers, both.counts)), numbers


class Limits(NamedTuple):
    #: For the counts by period.
    nbytes: int
    #: The time up to which events have expired, where there is retention.
    horizon: int | None

    @classmethod
    def of(cls, stream: Snapshot) -> "Limits":
        return cls(stream.budget.for_patterns, stream.horizon)


@dataclass(frozen=True, eq=False)
class PatternCounts:
    keys: Keys
    grid: Grid
    miner: Miner = field(default_factory=Miner)
    entries: Entries = field(default_factory=Entries.none)
    totals: Runs = ()
    #: The events taken, and the `slack` that a new entry gets.
    count: int = 0
    slack: float = 0.0
    #: The span of the events that were sampled before patterns were counted. Their counts are estimates.
    sampled: tuple[int, int] | None = None
    #: Small batches that are yet to be taken. Whoever reads these counts calls `settled` first.
    waiting: tuple[StoredEvents, ...] = ()
    waiting_text: int = 0
    limits: Limits = field(default_factory=lambda: Limits(2**62, None))

    @classmethod
    def empty(cls, fields: tuple[str, ...], timed: bool) -> "PatternCounts":
        return cls(Keys(fields), Grid.new(ladder(MINUTE if timed else ALL_TIME)))

    @classmethod
    def of_stream(cls, stream: Snapshot, fields: tuple[str, ...]) -> "PatternCounts":
        """From the stored events of a stream that kept none."""
        counted, limits = cls.empty(fields, stream.timed), Limits.of(stream)
        for part in stream.parts:
            counted = counted.add(part, limits)
        ends = [end for bucket in stream.tree if bucket.loss for end in bucket.loss[:2]]
        return replace(counted.settled, sampled=(min(ends), max(ends)) if ends else None)

    def under(self, limits: Limits) -> "PatternCounts":
        return replace(self.settled, limits=limits)._tidied()

    def add(self, events: StoredEvents, limits: Limits) -> "PatternCounts":
        if len(events) > _WAITING_BATCHES:
            return replace(self.settled, limits=limits)._taking(events)
        text = self.waiting_text + sum(map(len, events.points.tolist()))
        own = events.take(np.arange(len(events)))  # The caller may change its arrays.
        counted = replace(self, waiting=(*self.waiting, own), waiting_text=text, limits=limits)
        is_due = text > _WAITING_TEXT or len(counted.waiting) > _WAITING_BATCHES
        return counted.settled if is_due else counted

    @property
    def settled(self) -> "PatternCounts":
        return self._settled if self.waiting else self

    @cached_property
    def _settled(self) -> "PatternCounts":
        return replace(self, waiting=(), waiting_text=0)._taking(StoredEvents.concat(self.waiting))

    def plus(self, other: "PatternCounts", offset: int) -> "PatternCounts":
        """The patterns of both. Without times, `offset` events come before the other's."""
        own, other = self.settled, other.settled
        keys, (miner, forms) = own.keys.union(other.keys), own.miner.plus(other.miner)
        ours, theirs = own.entries, other.entries
        entries, numbers = ours._replace(
            keys=keys.renumbering(own.keys)[ours.keys], slack=ours.slack + other.slack
        ).plus(
            theirs._replace(
                forms=np.append(forms, OTHER)[theirs.forms],
                keys=keys.renumbering(other.keys)[theirs.keys],
                firsts=theirs.firsts + offset,
                lasts=theirs.lasts + offset,
                slack=theirs.slack + own.slack,
            )
        )
        ends = [*(own.sampled or ()), *(end + offset for end in other.sampled or ())]
        return replace(
            _recounted([own, other], np.split(numbers, [len(ours.forms)]), entries),
            keys=keys,
            miner=miner,
            count=own.count + other.count,
            slack=own.slack + other.slack,
            sampled=(min(ends), max(ends)) if ends else None,
        )._tidied()

    def first_seen(self, messages: Array) -> Integers:
        """When each one's pattern was, under any key. Far in the future if that is not known."""
        roots = np.append(self.miner.roots(), OTHER)
        firsts = np.full(len(roots), 2**62)
        np.minimum.at(firsts, roots[self.entries.forms], self.entries.firsts)
        firsts[OTHER] = 2**62
        return np.asarray(firsts[roots[self.miner.find(messages)]])

    def unexpired(self, horizon: int | None) -> "PatternCounts":
        """Without the counts and the examples that have expired. First times stay."""
        if horizon is None:
            return self
        examples = np.where(self.entries.lasts > horizon, self.entries.examples, "")
        return replace(
            self,
            entries=self.entries._replace(examples=examples),
            totals=unexpired(self.totals, self.grid, horizon),
        )

    def _taking(self, events: StoredEvents) -> "PatternCounts":
        counted, start = self, 0
        signed = events.signatures
        signed = signatures(events.points).view(np.int64) if signed is None else signed
        while start < len(events):
            part = slice(start, start + _BLOCK - counted.count % _BLOCK)
            counted, start = counted._counting(events.view(part), signed[part]), part.stop
            if counted.count % _BLOCK == 0:
                counted = counted._tidied()
        return counted

    def _counting(self, events: StoredEvents, signed: Integers) -> "PatternCounts":
        distinct, kinds = numbered(signed)
        miner, forms = self.miner.learning(distinct, events.points[first_places(kinds)])
        keys, key_numbers = self.keys.of(values_in(events, self.keys.fields))
        (firsts, lasts), none = events.spans.T, np.zeros(len(events))
        entries, numbers = self.entries.plus(
            Entries(forms[kinds], key_numbers, firsts, lasts, events.counts, none, events.points)
        )
        old, numbers = len(self.entries.forms), numbers[len(self.entries.forms) :]
        entries.slack[old:] = self.slack
        renewed = np.arange(old, len(entries.forms))
        if self.limits.horizon is not None:  # An example must expire with its event.
            latest = np.flatnonzero(lasts == entries.lasts[numbers])
            entries.examples[renewed := numbers[latest]] = events.points[latest]
        entries.examples[renewed] = [text[:LONGEST_EXAMPLE] for text in entries.examples[renewed]]
        minutes = (
            np.zeros(len(events), np.int64) if events.times is None else events.times // 60_000_000
        )
        added = Totals(pack(numbers, MINUTE * minutes), events.counts, events.weights)
        return replace(
            self,
            keys=keys,
            miner=miner,
            entries=entries,
            totals=with_run(self.totals, Totals.joined([added], self.grid), self.grid),
            count=self.count + len(events),
        )

    def _tidied(self) -> "PatternCounts":
        counted = self.unexpired(self.limits.horizon)
        examples = counted.entries.examples
        lengths = np.fromiter(map(len, examples.tolist()), np.int64, len(examples))
        if (counted.entries.forms != OTHER).sum() > MOST_PATTERNS or lengths.sum() > _MOST_TEXT:
            counted = counted._without_the_rarest(lengths)
        totals, grid = within(counted.totals, counted.grid, self.limits.nbytes)
        return replace(counted, totals=totals, grid=grid)

    def _without_the_rarest(self, lengths: Integers) -> "PatternCounts":
        """The newest quarter stays, however rare, since what is new is what people look for."""
        old, own = self.entries, np.flatnonzero(self.entries.forms != OTHER)
        roots = self.miner.roots()[old.forms[own]]
        _, patterns = numbered((roots << _KEY_BITS) + old.keys[own])
        counts, lasts = sums(patterns, old.counts[own]), np.full(patterns.max() + 1, -(2**62))
        np.maximum.at(lasts, patterns, old.lasts[own])
        by_age = np.argsort(lasts, kind="stable")[::-1]
        newest, older = np.split(by_age, [min(len(by_age), _FEWER_PATTERNS) // 4])
        order = np.append(newest, older[np.argsort(-counts[older], kind="stable")])
        fits = np.cumsum(sums(patterns, None)[order]) <= _FEWER_PATTERNS
        fits &= np.cumsum(sums(patterns, lengths[own])[order]) <= 0.8 * _MOST_TEXT
        stays = np.isin(patterns, order[fits])
        miner, forms = self.miner.keeping(roots[stays])
        moved = taken(old, np.arange(len(old.forms)))
        moved.forms[own] = np.where(stays, forms[old.forms[own]], OTHER)
        moved.examples[moved.forms == OTHER] = ""
        entries, numbers = moved.plus(Entries.none())
        lost = counts[patterns[~stays]] + old.slack[own[~stays]]
        slack = max(self.slack, float(lost.max(initial=0)))
        return replace(_recounted([self], [numbers], entries), miner=miner, slack=slack)


def _recounted(
    parts: Sequence[PatternCounts], numbers: Sequence[Integers], entries: Entries
) -> PatternCounts:
    """The first part with these entries, and with the totals of all under their new numbers."""
    grid = Grid.widest([each.grid for each in parts], numbers, len(entries.forms))
    pairs = zip(parts, numbers, strict=True)
    runs = [run.renumbered(own) for counted, own in pairs for run in counted.totals]
    totals = (Totals.joined(runs, grid),) if runs else ()
    return replace(parts[0], entries=entries, grid=grid, totals=totals)
