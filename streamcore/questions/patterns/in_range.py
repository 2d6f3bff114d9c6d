"""A question about a log's patterns, and their counts for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Unpack

import msgspec
import numpy as np

from ..._types import Integers, Mask
from ...errors import UsageError
from ...logs.catalogue import Catalogue
from ...logs.pattern_counts import MOST_PATTERNS, PatternCounts
from ...records.names import comma_list, match_field
from ...records.periods import Step, no_times
from ...records.quantities import Duration, microseconds
from ...records.schema import field_names
from ...sketch.grid import taken
from ...sketch.keys import values_in
from ...sketch.snapshot import Snapshot
from ...spelling import for_commands, option, setting
from ...state.notices import about_strays
from ...state.shape import OPEN_METRIC
from ...state.state import State
from ..clusters.answer import stream_of
from ..options import SORTS, EventOptions
from ..range.scope import make_scope, step_for
from ..range.selecting import select_finest
from ..range.where import Where, key_groups
from ..range.window import Selection, Window, now_of, time_bounds
from .cells import Cells, Tallies, tally, tally_sample


class PatternQuestion(NamedTuple):
    window: Window
    where: Where | None
    #: In microseconds.
    new: int | None
    step: Step | None
    by: tuple[str, ...] | None
    sort: str


def pattern_question(
    state: State,
    new: Duration | None,
    every: Duration | None,
    by: str | Sequence[str] | None,
    sort: str | None,
    **options: Unpack[EventOptions],
) -> PatternQuestion:
    if state.shape.metric not in ("tokens", OPEN_METRIC):
        raise UsageError(
            f"patterns are for text under the tokens metric, and this summary's is {state.shape.metric}"
        )
    if sort not in (None, *SORTS):
        raise UsageError(f"sort must be {', '.join(SORTS)}; not {sort!r}")
    window, where = make_scope(state, **options)
    if window.half_life is not None:
        raise UsageError(
            f"patterns are counted, not weighted, so {option('half_life')} does not apply"
        )
    return PatternQuestion(
        window,
        where,
        None if new is None else microseconds(new, "new"),
        step_for(state, every, options.get("tz")),
        None if by is None else field_names(by),
        sort or ("weight" if new is None else "new"),
    )


@dataclass(frozen=True, eq=False)
class PatternsInRange:
    """Counts come from the ledger; or from the stored events, where only those can tell."""

    state: State
    stream: Snapshot
    counted: PatternCounts
    question: PatternQuestion

    @classmethod
    def of(cls, state: State, question: PatternQuestion) -> "PatternsInRange":
        stream = stream_of(state)
        if not stream.timed and (question.new or question.step):
            raise _no_times_for_new() if question.new else no_times()
        return cls(state, stream, state.pattern_counts().settled, question)

    @cached_property
    def catalogue(self) -> Catalogue:
        own, fields = self.counted.keys.fields, []
        for name in own if self.question.by is None else self.question.by:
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
        return time_bounds(self.stream, self.question.window)

    @cached_property
    def seen(self) -> tuple[Integers, Integers]:
        return self.catalogue.seen()

    @cached_property
    def totals(self) -> Tallies:
        return self.tallies(None, self._are_wanted())

    def tallies(self, step: Step | None, are_wanted: Mask, may_be_rough: bool = False) -> Tallies:
        """For the wanted rows of the catalogue."""
        if (cells := self._cells) is not None:
            found = self._widened(tally(taken(cells, are_wanted[cells.groups]), self.bounds, step))
            if may_be_rough or found.are_exact or not self.selection.exact:
                return found
        found = tally_sample(self.selection, self.sample_rows, step)
        return taken(found, are_wanted[found.groups])

    def notices(self) -> list[str]:
        notices = about_strays(self.state)
        if self._cells is None and not self.selection.exact:
            notices += self.selection.notices
            notices.append(
                "these counts are estimated from the sample, and a rare pattern may be missing. They "
                "are exact for whole minutes, with a filter on keys alone, of lines that this release read"
            )
        if self.counted.slack:
            notices.append(
                f"there were too many patterns to keep (the limit is {MOST_PATTERNS:,}), so the "
                "rarest old ones are counted together as other. One of those that comes back looks new"
            )
        if self._lacks_events:
            notices.append("a summary that was merged in had forgotten some of this range")
        return notices

    def _are_wanted(self) -> Mask:
        if (new := self.question.new) is None:
            return np.ones(len(self.catalogue), bool)
        now = min(now_of(self.stream, self.question.window), self.bounds[1])
        are_new = self.seen[0] > now - new
        are_new[-1] = False
        return are_new

    @cached_property
    def _cells(self) -> Cells | None:
        """None where the ledger cannot answer."""
        counted, where, rows = self.counted, self.question.where, self.catalogue.rows
        sampled, (first, last) = counted.sampled, self.bounds
        if self.question.window.last_events or (
            sampled and first <= sampled[1] and last >= sampled[0]
        ):
            return None
        if where is not None:
            schema = msgspec.structs.replace(where.schema, by=counted.keys.fields)
            wanted, are_whole = replace(where, schema=schema).of_keys(counted.keys)
            if not are_whole:
                return None
            rows = np.where(wanted[counted.entries.keys], rows, -1)
        return Cells.of_patterns(counted, rows)

    @property
    def _lacks_events(self) -> bool:
        return self.stream.lacks_to is not None and self.bounds[0] <= self.stream.lacks_to

    def _widened(self, found: Tallies) -> Tallies:
        """By the events that a pattern may have lost to the others, or to a shard's retention."""
        slack = self.catalogue.slack() * (self.bounds[0] < self.seen[0])
        lacking = self.stream.count * self._lacks_events
        return found._replace(highs=found.highs + slack[found.groups] + lacking)

    @cached_property
    def selection(self) -> Selection:
        return select_finest(self.stream, self.question.window, self.question.where)

    @cached_property
    def sample_rows(self) -> Integers:
        events, keys = self.selection.events, self.counted.keys
        forms = self.counted.miner.find(events.points)
        numbers = keys.of(values_in(events, keys.fields))[1]
        return self.catalogue.rows_of(forms, self.catalogue.key_places[numbers])


def _no_times_for_new() -> UsageError:
    by_pattern = for_commands(r"with --pattern, as in '^(?P<time>\S+ \S+) (?P<message>.*)', or ")
    return UsageError(
        f"{option('new')} needs the lines' times, and none were found. Say where they are "
        f"{by_pattern}with {setting('time')}"
    )
