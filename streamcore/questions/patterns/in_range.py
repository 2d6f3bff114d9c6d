"""A log's patterns, and their counts in a range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np

from ..._types import Integers
from ...errors import UsageError
from ...logs.catalogue import Catalogue
from ...logs.pattern_counts import MOST_PATTERNS, PatternCounts
from ...records.names import comma_list, match_field
from ...records.periods import Step
from ...sketch.grid import taken
from ...sketch.keys import values_in
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...spelling import setting
from ...state.notices import about_lag, about_lost, about_strays
from ...state.state import State
from ..counts.counts import Counts
from ..range.keys import key_groups
from ..range.scope import Scope, stream_of
from ..range.selecting import select_to_count
from ..range.window import Selection, time_bounds
from .cells import Cells, count_cells, count_sample


@dataclass(frozen=True, eq=False)
class PatternsInRange:
    """Counts come from the patterns' own totals; or from the stored events, where only those can tell."""

    state: State
    scope: Scope
    #: The keys that keep patterns apart, or None for all that there are.
    by: Sequence[str] | None = None

    @property
    def stream(self) -> Snapshot:
        return stream_of(self.state)

    @cached_property
    def counted(self) -> PatternCounts:
        stream_of(self.state)
        return self.state.pattern_counts().settled

    @cached_property
    def catalogue(self) -> Catalogue:
        own, fields = self.counted.keys.fields, []
        for name in own if self.by is None else self.by:
            if (field := match_field(name, own)) is None:
                raise UsageError(
                    f"the patterns are not counted by {name!r}, but by {comma_list(own) if own else 'nothing'}. "
                    f"Build the summary with {setting('by', name)}"
                )
            fields.append(field)
        keys, places = key_groups(self.counted.keys, list(dict.fromkeys(fields)))
        return Catalogue(self.counted.miner, self.counted.entries, keys, places * bool(fields))

    @cached_property
    def bounds(self) -> tuple[int, int]:
        return time_bounds(self.stream, self.scope.window)

    @cached_property
    def seen(self) -> tuple[Integers, Integers]:
        return self.catalogue.seen()

    def counts(
        self, step: Step | None = None, rows: Integers | None = None, may_be_rough: bool = False
    ) -> Counts:
        """Groups are rows of the catalogue: these, or all."""
        are_wanted = np.full(len(self.catalogue), rows is None)
        are_wanted[[] if rows is None else rows] = True
        if (cells := self.cells) is not None:
            found = count_cells(taken(cells, are_wanted[cells.groups]), self.bounds, step)
            found = self._widened(found)
            if (
                may_be_rough
                or found.exact.all()
                or not (self.state.samples and self.selection.exact)
            ):
                return found
        found = count_sample(self.selection, self.sample_rows, step)
        return taken(found, are_wanted[found.groups])

    @property
    def is_sampled(self) -> bool:
        """Whether a pattern may be missing because its lines were sampled away."""
        return self.cells is None and not self.selection.exact

    def notices(self) -> list[str]:
        notices = about_strays(self.state)
        if self.is_sampled:
            notices += self.selection.notices
            notices.append(
                "these counts are estimated from the sample, and a rare pattern may be missing. They "
                "are exact for whole minutes, with a filter on keys alone, of lines that this release read"
            )
        else:
            notices += about_lag(self.stream, self.bounds[1])
        if self.counted.has_others:
            notices.append(
                f"there were too many kinds of line to keep (at most {MOST_PATTERNS:,}), so the "
                "rarest are counted together as other. One of those that comes back looks new"
            )
        if self._lacks_events:
            notices += about_lost(self.stream) or [
                "a summary that was merged in had forgotten some of this range"
            ]
        return notices

    @cached_property
    def cells(self) -> Cells | None:
        """None where the totals cannot answer."""
        rows = self.entry_rows
        return None if rows is None else Cells.of_patterns(self.counted, rows)

    @cached_property
    def entry_rows(self) -> Integers | None:
        """Each entry's, or -1 if the filter leaves it out. None where entries cannot answer."""
        counted, where, rows = self.counted, self.scope.where, self.catalogue.rows
        sampled, (first, last) = counted.sampled, self.bounds
        if self.scope.window.last_events or (
            sampled and first <= sampled[1] and last >= sampled[0]
        ):
            return None
        if where is not None:
            schema = msgspec.structs.replace(where.schema, by=counted.keys.fields)
            wanted, are_whole = replace(where, schema=schema).of_keys(counted.keys)
            if not are_whole:
                return None
            rows = np.where(wanted[counted.entries.keys], rows, -1)
        return rows

    @property
    def _lacks_events(self) -> bool:
        return self.stream.lacks_to is not None and self.bounds[0] <= self.stream.lacks_to

    def _widened(self, found: Counts) -> Counts:
        """By the events that a pattern may have lost to the others, or to a shard's retention."""
        slack = self.catalogue.slack() * (self.bounds[0] < self.seen[0])
        lacking = self.stream.count * self._lacks_events
        lows, highs = found.intervals.T
        highs = highs + slack[found.groups] + lacking
        return Counts.between(found.groups, found.periods, found.counts, lows, highs)

    @cached_property
    def selection(self) -> Selection:
        return select_to_count(self.stream, self.scope.window, self.scope.where)

    @cached_property
    def sample_rows(self) -> Integers:
        return self.rows_of(self.selection.events)

    def rows_of(self, events: StoredEvents) -> Integers:
        keys = self.counted.keys
        forms = self.counted.miner.find(events.points)
        numbers = keys.of(values_in(events, keys.fields))[1]
        return self.catalogue.rows_of(forms, self.catalogue.key_places[numbers])
