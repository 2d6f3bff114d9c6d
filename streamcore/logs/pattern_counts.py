"""Every pattern of a stream, with its exact count by key and minute. Nothing here changes once built."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..sketch.grid import ALL_TIME, MINUTE, Grid, ladder, numbered, pack, sums, taken
from ..sketch.keys import Keys, values_in
from ..sketch.new_events import NewEvents
from ..sketch.snapshot import Snapshot
from ..sketch.stored import StoredEvents
from ..sketch.texts import as_strings, texts_apart
from ..sketch.totals import Runs, Totals, unexpired, with_run, within
from .admission import Admission
from .entries import OTHER, Entries, paired
from .lines import Lines
from .miner import Miner
from .pieces import values_in_slots
from .slots import Room, Slots
from .tally import Tally
from .values import Grouped

#: Past the first of these many entries, the rarest old ones go until the second is left.
MOST_PATTERNS, _FEWER_PATTERNS = 60_000, 50_000
#: In characters: of one example, and of them all.
LONGEST_EXAMPLE, _MOST_TEXT = 8000, 50_000_000
# Upkeep comes after each so many events, whatever the batches; and sooner where memory is short.
_BLOCK, _SHORTEST_BLOCK, _BYTES_A_LINE = 131_072, 1024, 256
# Small batches wait until they make this many characters, or this many batches.
_WAITING_TEXT, _WAITING_BATCHES = 65_536, 256
# The totals of each batch are a run of their own until upkeep, or until there are so many.
_MOST_RUNS = 32
#: The share of the memory that the slots' values may take, beside it.
_SLOTS_SHARE = 1 / 12
#: Portions have many of the same values, so together they may take so many times as much.
_PORTIONS_ROOMS = 8


class Limits(NamedTuple):
    #: For the counts by period.
    nbytes: int
    #: The time up to which events have expired, where there is retention.
    horizon: int | None
    for_slots: Room

    @property
    def block(self) -> int:
        return min(_BLOCK, max(_SHORTEST_BLOCK, self.nbytes // _BYTES_A_LINE))

    @classmethod
    def of(cls, stream: Snapshot) -> "Limits":
        room = Room(int(_SLOTS_SHARE * stream.budget.memory), stream.settings.retain)
        return cls(stream.budget.for_patterns, stream.horizon, room)


@dataclass(frozen=True, eq=False)
class PatternCounts:
    keys: Keys
    grid: Grid
    slots: Slots
    miner: Miner = field(default_factory=Miner)
    entries: Entries = field(default_factory=Entries.none)
    totals: Runs = ()
    #: The events taken, and the `slack` that a new entry gets.
    count: int = 0
    slack: float = 0.0
    #: The span of the events that were sampled before patterns were counted. Their counts are estimates.
    sampled: tuple[int, int] | None = None
    admission: Admission = field(default_factory=Admission)
    #: Small batches that are yet to be taken. Whoever reads these counts calls `settled` first.
    waiting: tuple[StoredEvents, ...] = ()
    waiting_text: int = 0
    limits: Limits = field(default_factory=lambda: Limits(2**62, None, Room(2**62, None)))

    @classmethod
    def empty(cls, fields: tuple[str, ...], timed: bool) -> "PatternCounts":
        grid = Grid.new(ladder(MINUTE if timed else ALL_TIME))
        return cls(Keys(fields), grid, Slots.empty(timed))

    @classmethod
    def of_stream(cls, stream: Snapshot, fields: tuple[str, ...]) -> "PatternCounts":
        """From the stored events of a stream that kept none."""
        counted, limits = cls.empty(fields, stream.timed), Limits.of(stream)
        for part in stream.parts:
            counted = replace(counted, limits=limits)._taking(part, part.points)
        ends = [end for bucket in stream.tree if bucket.loss for end in bucket.loss[:2]]
        if not ends:
            return counted
        # A sample cannot bound how often a value came.
        return replace(counted, sampled=(min(ends), max(ends)), slots=Slots.empty(stream.timed))

    def under(self, limits: Limits) -> "PatternCounts":
        return replace(self.settled, limits=limits)._tidied()

    def portion(self, share: float) -> "PatternCounts":
        """To be joined again and again with others, of all whose lines it has this share."""
        counted, room = self.settled, self.limits.for_slots
        room = room._replace(nbytes=int(room.nbytes * min(1, _PORTIONS_ROOMS * share)))
        return replace(counted, slots=counted.slots.folded_into(room))

    def add(self, rows: NewEvents, first: int, limits: Limits) -> "PatternCounts":
        """`first` events came before these."""
        if len(rows.points) > _WAITING_BATCHES:
            texts, kept = texts_apart(rows.kept)
            events = rows._replace(kept=kept).stored(first)
            texts = rows.points if texts is None else texts
            return replace(self.settled, limits=limits)._taking(events, texts, rows.lines)
        events = rows.stored(first)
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
        events = StoredEvents.concat(self.waiting)
        return replace(self, waiting=(), waiting_text=0)._taking(events, events.points)

    def plus(self, other: "PatternCounts", offset: int) -> "PatternCounts":
        """The patterns of both. Without times, `offset` events come before the other's."""
        own, other = self.settled._block_ended(), other.settled._block_ended()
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

    @property
    def has_others(self) -> bool:
        """Whether some lines are counted under no pattern of their own."""
        return bool((self.entries.forms == OTHER).any())

    def first_seen(self, messages: Array) -> Integers:
        """When each one's pattern was, under any key. Far in the future if that is not known."""
        roots = np.append(self.miner.roots(), OTHER)
        firsts = np.full(len(roots), 2**62)
        np.minimum.at(firsts, roots[self.entries.forms], self.entries.firsts)
        firsts[OTHER] = 2**62
        return np.asarray(firsts[roots[self.miner.find(messages)]])

    def unexpired(self, horizon: int | None) -> "PatternCounts":
        """Without the counts, the examples and the values that have expired. First times stay."""
        if horizon is None:
            return self
        examples = np.where(self.entries.lasts > horizon, self.entries.examples, "")
        return replace(
            self,
            entries=self.entries._replace(examples=examples),
            totals=unexpired(self.totals, self.grid, horizon),
            slots=self.slots.unexpired(horizon),
        )

    def _taking(
        self, events: StoredEvents, texts: Array | pa.Array, lines: Lines | None = None
    ) -> "PatternCounts":
        """The events' own points are not read."""
        counted, start, block = self, 0, self.limits.block
        while start < len(events):
            part = slice(start, min(len(events), start + block - counted.count % block))
            own = Lines.of(texts[part]) if lines is None else lines[part]
            counted, start = counted._counting(events.view(part), texts[part], own), part.stop
            if counted.count % block == 0:
                counted = counted._tidied()
        return counted if len(counted.totals) <= _MOST_RUNS else counted._with_fewer_runs()

    def _counting(
        self, events: StoredEvents, texts: Array | pa.Array, lines: Lines
    ) -> "PatternCounts":
        admission = self.admission
        miner, forms, effort = self.miner.learning(lines, admission.allowances(lines))
        keys, key_numbers = self.keys.of(values_in(events, self.keys.fields))
        tally, are_refused = Tally.of(events, forms, key_numbers), forms == OTHER
        # A kind that is learnt after a line was refused may have been that line's.
        refused_at = -1 if len(admission.refused) else np.append(are_refused, True).argmax()
        slack, counts = self.slack + (tally.rows > refused_at), sums(tally.pairs, tally.counts)
        pairs, examples = (
            (forms[tally.rows], key_numbers[tally.rows]),
            np.full(len(slack), "", object),
        )
        added = Entries(*pairs, tally.firsts, tally.lasts, counts, slack, examples)
        entries, numbers = self._entered(added, tally, texts)

        codes = pack(numbers[tally.pairs], tally.seconds)
        periods, groups = numbered(self.slots.grid.starts(codes))
        grouped = Grouped(
            periods, groups.take(tally.places), None if events.are_raw else events.counts
        )
        values = values_in_slots(lines, miner.index.words, forms, events.kept, grouped)
        return replace(
            self,
            keys=keys,
            miner=miner,
            entries=entries,
            totals=(*self.totals, Totals(codes, tally.counts, tally.weights)),
            slots=self.slots.adding(values),
            count=self.count + len(events),
            admission=admission.after(lines, are_refused, effort),
        )

    def _entered(
        self, added: Entries, tally: Tally, texts: Array | pa.Array
    ) -> tuple[Entries, Integers]:
        """The entries with these, which have yet to get their examples; and the number there of each."""
        entries, numbers = self.entries.plus(added)
        numbers = numbers[(old := len(self.entries.forms)) :]
        entries.slack[:old] = self.entries.slack
        rows, are_renewed = tally.rows, numbers >= old
        if self.limits.horizon is not None:  # An example must expire with its event.
            rows, are_renewed = tally.latest, added.lasts == entries.lasts[numbers]
        renewed = np.flatnonzero(are_renewed & (added.forms != OTHER))
        examples = as_strings(texts, rows[renewed])
        entries.examples[numbers[renewed]] = [text[:LONGEST_EXAMPLE] for text in examples]
        return entries, numbers

    def _with_fewer_runs(self) -> "PatternCounts":
        *earlier, last = self.totals or [Totals.none()]
        totals = with_run(tuple(earlier), last, self.grid)
        return replace(self, totals=totals if len(totals[-1].codes) else totals[:-1])

    def _block_ended(self) -> "PatternCounts":
        slack = self.slack + self.admission.most_lost
        return replace(self, slack=slack, admission=self.admission.renewed(self.limits.block))

    def _tidied(self) -> "PatternCounts":
        counted = self._block_ended()._with_fewer_runs().unexpired(self.limits.horizon)
        entries = counted.entries
        is_crowded = (entries.forms != OTHER).sum() > MOST_PATTERNS
        if is_crowded or entries.example_lengths.sum() > _MOST_TEXT:
            counted = counted._without_the_rarest()
        totals, grid = within(counted.totals, counted.grid, self.limits.nbytes)
        slots = counted.slots.tidied(self.limits.for_slots)
        return replace(counted, totals=totals, grid=grid, slots=slots)

    def _without_the_rarest(self) -> "PatternCounts":
        old, own = self.entries, np.flatnonzero(self.entries.forms != OTHER)
        roots = self.miner.roots()[old.forms[own]]
        patterns = paired(roots, old.keys[own])
        stays = taken(old, own).worth_keeping(patterns, _FEWER_PATTERNS, 0.8 * _MOST_TEXT)
        miner, forms = self.miner.keeping(roots[stays])
        moved = taken(old, np.arange(len(old.forms)))
        moved.forms[own] = np.where(stays, forms[old.forms[own]], OTHER)
        moved.examples[moved.forms == OTHER] = ""
        entries, numbers = moved.plus(Entries.none())
        lost = sums(patterns, old.counts[own])[patterns[~stays]] + old.slack[own[~stays]]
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
    own = [np.where(entries.forms[each] == OTHER, -1, each) for each in numbers]
    slots = Slots.joined([each.slots for each in parts], own, len(entries.forms))
    return replace(parts[0], entries=entries, grid=grid, totals=totals, slots=slots)
