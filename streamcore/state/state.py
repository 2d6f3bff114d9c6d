"""Everything that a summary is, as one immutable value.

The events and the source positions that they came from change together, in one new `State`. So
whichever state is saved, it counts each event once.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .._types import Array, Integers
from ..access import NO_FILE, OPEN, Access
from ..errors import DataError, UsageError
from ..kernels.threads import default_threads
from ..logs.pattern_counts import Limits, PatternCounts
from ..records.columns import coordinate_names
from ..records.features import unscaled_coordinates
from ..records.nearest import TypicalRecords
from ..records.periods import no_times
from ..records.quantities import whole_number
from ..records.schema import Schema
from ..sketch.new_events import Check, NewEvents
from ..sketch.segments import Archive
from ..sketch.settings import TreeSettings
from ..sketch.snapshot import Snapshot
from ..sketch.stored import ROW_OVERHEAD
from ..sketch.totals import bytes_of
from ..sketch.writer import Writer
from ..spaces.base import Space
from ..spaces.metrics import Metric, space_for
from ..spelling import option, setting
from ..zones import grain
from .input_rows import InputRows
from .lineage import Lineage
from .record_times import RecordTimes
from .reject_counts import RejectCounts, Rejected, Room
from .shape import OPEN_METRIC, Scale, Shape, require_scalable
from .shards import Standing

_MOST_CAUSES, _OTHER_CAUSES = 100, "other"


class WrongMetricError(UsageError):
    """Its message reads on from the summary's name."""


class Tally(msgspec.Struct, frozen=True):
    """What of the records did not become events, or not as they were."""

    rejected: dict[str, int] = {}
    filtered: int = 0
    #: For each field that was left out as idle, the events that show it not to be.
    overlooked: dict[str, int] = {}
    #: For each feature, the gaps that `--fill nearest` filled; and under "*", the events that were all gaps.
    filled: dict[str, int] = {}

    def plus(self, other: "Tally") -> "Tally":
        counts = Counter(self.rejected)
        for cause, count in other.rejected.items():
            has_room = cause in counts or len(counts) < _MOST_CAUSES
            counts[cause if has_room else _OTHER_CAUSES] += count
        overlooked = Counter(self.overlooked) + Counter(other.overlooked)
        filled = Counter(self.filled) + Counter(other.filled)
        return Tally(dict(counts), self.filtered + other.filtered, dict(overlooked), dict(filled))

    @property
    def passed(self) -> int:
        """How many records became no event."""
        return sum(self.rejected.values()) + self.filtered

    def name_of(self, cause: str) -> str:
        """The name under which a cause has been counted here."""
        return cause if cause in self.rejected else _OTHER_CAUSES


class Draft(NamedTuple):
    """What became of a file's last record, which its writer may not have finished."""

    events: tuple[NewEvents, ...]
    tally: Tally
    times: RecordTimes

    @property
    def size(self) -> int:
        return sum(len(each.points) for each in self.events)


@dataclass(frozen=True, eq=False)
class State:
    shape: Shape
    settings: TreeSettings
    schema: Schema
    #: None until the first event shows what the points are like.
    stream: Snapshot | None = None
    tally: Tally = field(default_factory=Tally)
    #: The reading options that a resumed run needs again.
    reading: Mapping[str, Any] = field(default_factory=dict)
    #: For each source by name, where its next unread record is.
    positions: Mapping[str, Any] = field(default_factory=dict)
    #: Of text under the tokens metric. A state from an old file has none until it is added to.
    patterns: PatternCounts | None = None
    #: False where nobody could ask for them.
    counts_patterns: bool = True
    #: False where nobody could ask for anything else. The stream then has only its count and clock.
    samples: bool = True
    lineage: Lineage = field(default_factory=Lineage)
    #: By source and key. They count in `whole`, and are kept apart so that they can be withdrawn.
    drafts: Mapping[str, Draft] = field(default_factory=dict)
    #: Who could read the events where they came from. A file's own mode stands for it once saved.
    access: Access = OPEN
    #: The tally's rejected records by time. Until some record has had a time, none of them is here.
    rejects: RejectCounts = field(default_factory=RejectCounts)
    #: That of the last record that had a time, even if it was rejected or filtered out.
    last_record_time: int | None = None
    input_rows: InputRows = InputRows()
    #: None unless it is a shard.
    standing: Standing | None = None

    @classmethod
    def new(
        cls,
        shape: Shape,
        schema: Schema,
        threads: int | None = None,
        metric: Metric | None = None,
    ) -> "State":
        """`metric` is the user's function, where the shape names none of ours."""
        if shape.metric == "callable" and not callable(metric):
            raise WrongMetricError(
                "uses a metric of your own: open it with Summary.load(path, metric=fn)"
            )
        if shape.metric != "callable" and metric not in (None, shape.metric):
            raise WrongMetricError(
                f"was built with the {shape.metric} metric, which cannot be changed"
            )
        space = space_for(metric or ("euclidean" if shape.metric == OPEN_METRIC else shape.metric))
        threads = default_threads() if threads is None else threads
        threads = whole_number(threads, "threads", 1, 1024)
        if space.name == "callable":
            threads = 1  # An error in the user's code must surface in the call that caused it.
        if schema.project and (
            shape.scale == "standard" or shape.metric not in ("euclidean", "cosine", OPEN_METRIC)
        ):
            raise UsageError(
                f"{setting('project')} needs the euclidean or the cosine metric, and no {setting('scale')}"
            )
        sizes, scaled = (shape.max_k, shape.size, shape.memory), shape.scale == "standard"
        settings = TreeSettings(space, *sizes, scaled, shape.retain, shape.seed, threads)
        settings = replace(settings, resolution=shape.resolution)
        settings.budget(ROW_OVERHEAD + 4)  # Refuses a cap that no events could meet.
        return cls(shape, settings, schema)

    @property
    def space(self) -> Space:
        return self.settings.space

    @property
    def count(self) -> int:
        return 0 if self.stream is None else self.stream.count

    @property
    def nbytes(self) -> int:
        if self.stream is None:
            return 0
        patterns = bytes_of(self.patterns.totals if self.patterns else ())
        return self.stream.nbytes + patterns + self.rejects.nbytes

    @property
    def history_fault(self) -> str | None:
        timeline = None if self.stream is None else self.stream.reductions().timeline
        if timeline is None or timeline.fault is None:
            return None
        return (
            f"{timeline.fault}. The history's slices wait in the state file, and thin if it lasts"
        )

    @property
    def like(self) -> Array | None:
        """No points, in the type and width that this state's have."""
        return None if self.stream is None else self.stream.like

    @property
    def now(self) -> int | None:
        return None if self.stream is None else self.stream.time.now

    @property
    def last_time(self) -> int | None:
        """That of the event added last, from which one with no year or no time takes its own."""
        if self.stream is None or not len(recent := self.stream.clock.recent):
            return self.now
        return int(recent[-1])

    @property
    def is_untimed(self) -> bool:
        return self.stream is not None and not self.stream.timed

    @property
    def horizon(self) -> int | None:
        return None if self.stream is None else self.stream.horizon

    @property
    def feature_names(self) -> list[str]:
        if (like := self.like) is None or like.ndim == 2:
            width = 0 if like is None else like.shape[1]
            return self.schema.names or [f"c{index}" for index in range(width)]
        return [self.schema.text or "text"]

    def add(self, rows: NewEvents, check: Check | None = None) -> "State":
        if not len(rows.points):
            return self
        if self.shape.is_size_open:
            return self.sized_for(rows.points).add(rows, check)
        timed = rows.times is not None
        stream = self.stream or self.empty_stream(rows.points, timed)
        if timed != stream.timed:
            have = "have times" if stream.timed else "have no times"
            raise DataError(f"the summary's events {have}: give times for every event or for none")
        if rows.points.shape[1:] != stream.like.shape[1:]:
            raise DataError(
                f"the summary's events have {len(self.feature_names)} features; these differ"
            )
        state = self if rows.times is None else self.with_first_time(int(rows.times[0]))
        state = replace(
            state.with_metric(self.space.name),
            stream=Writer(stream).add(rows, check) if self.samples else Writer(stream).count(rows),
            lineage=self.lineage.grown(len(rows.points)),
            access=self.access | NO_FILE,
            last_record_time=None if rows.times is None else int(rows.times[-1]),
        )
        if not self.has_patterns or state.stream is None:
            return state
        counted = (
            self.pattern_counts()
            if self.stream
            else PatternCounts.empty(self.schema.pattern_keys, timed)
        )
        return replace(state, patterns=counted.add(rows, self.count, Limits.of(state.stream)))

    def taking(
        self,
        events: Sequence[NewEvents],
        tally: Tally,
        times: RecordTimes | None,
        check: Check | None = None,
        passed: Integers | None = None,
    ) -> "State":
        """With all that became of a batch. It needs no `times` if every record became an event.

        `passed` has, for each record that did not, how many of the events came before it.
        """
        state = self._counting_rows(events, tally, passed)
        times = None if self.is_untimed else times
        if times is not None and times.first is not None:
            state = state.with_first_time(times.first)
        if tally != Tally():
            state = replace(state, tally=state.tally.plus(tally))
        if times and times.rejected and (previous := state.last_record_time) is not None:
            state = state._counting(times.after(previous).rejected)
        for each in events:
            state = state.add(each, check)
        if times is None or times.last in (None, state.last_record_time):
            return state
        return replace(state, last_record_time=times.last)

    def _counting_rows(
        self, events: Sequence[NewEvents], tally: Tally, passed: Integers | None
    ) -> "State":
        if not (self.drafts or tally.passed):
            return self
        has_events, rows = any(len(each.points) for each in events), self.input_rows
        # A draft joins the events later than it came.
        if (self.drafts and (has_events or tally.passed)) or (passed is None and has_events):
            return replace(self, input_rows=rows.lost_at(self.count))
        passed = np.zeros(tally.passed, np.int64) if passed is None else passed
        return replace(self, input_rows=rows.passing(self.count + passed))

    def with_first_time(self, time: int) -> "State":
        """If no record has had a time yet, those that were rejected are counted at this one."""
        if self.last_record_time is not None:
            return self
        earlier = self.tally.rejected.items()
        state = self._counting(Rejected(cause, np.array([time]), count) for cause, count in earlier)
        return replace(state, last_record_time=time)

    def settled_rejects(self) -> RejectCounts:
        return self.rejects.settled(Room.of(self.shape), self.horizon)

    def _counting(self, rejected: Iterable[Rejected]) -> "State":
        """These are in the tally already."""
        name_of = self.tally.name_of
        rejects = self.rejects.add(Rejected(name_of(r.cause), r.times, r.repeats) for r in rejected)
        if rejects.is_due:
            rejects = rejects.tidied(Room.of(self.shape), self.horizon)
        return replace(self, rejects=rejects)

    @property
    def whole(self) -> "State":
        """With the drafts counted: what questions are asked of."""
        # Cached, it would refer to itself, and keep its events until Python next looks for cycles.
        return self._with_drafts if self.drafts else self

    @cached_property
    def _with_drafts(self) -> "State":
        # Readers do this too, so it must write no segment.
        return self.with_archive(None).confirming(self.drafts).with_archive(self.settings.archive)

    def drafting(self, key: str, draft: Draft) -> "State":
        # An event that the state cannot take is refused now, not when the file is next opened.
        replace(self, drafts={key: draft}).whole  # noqa: B018
        drafts = {**self.drafts, key: draft}
        return replace(self, drafts=drafts, lineage=self.lineage.grown(draft.size))

    def withdrawing(self, key: str) -> "State":
        drafts = dict(self.drafts)
        lineage = self.lineage.grown(-drafts.pop(key).size) if key in drafts else self.lineage
        return replace(self, drafts=drafts, lineage=lineage)

    def confirming(self, keys: Iterable[str]) -> "State":
        """These drafts become events like any other. The lineage has them already."""
        drafts = dict(self.drafts)
        if not (confirmed := [drafts.pop(key) for key in keys if key in drafts]):
            return self
        state = replace(self, lineage=Lineage(), drafts={})
        for draft in confirmed:
            state = state.taking(draft.events, draft.tally, draft.times)
        return replace(state, drafts=drafts, lineage=self.lineage, access=self.access)

    def without_expired_drafts(self) -> "State":
        if (horizon := self.horizon) is None:
            return self
        return self.confirming(
            key
            for key, draft in self.drafts.items()
            if any(e.times is not None and e.times.max() <= horizon for e in draft.events)
        )

    def emptied(self) -> "State":
        """With the same options and schema, but no events."""
        blank = replace(self, stream=None, patterns=None, tally=Tally(), drafts={})
        blank = replace(blank, rejects=RejectCounts(), last_record_time=None, standing=None)
        return replace(blank, positions={}, lineage=Lineage(), input_rows=InputRows())

    @property
    def has_patterns(self) -> bool:
        return self.counts_patterns and self.space.name == "tokens"

    def pattern_counts(self) -> PatternCounts:
        assert self.stream is not None
        return self.patterns or PatternCounts.of_stream(self.stream, self.schema.pattern_keys)

    def sized_for(self, like: Array) -> "State":
        shape = self.shape.sized_for(like.shape[1] if like.ndim == 2 else 1)
        return replace(self, shape=shape, settings=replace(self.settings, size=shape.size))

    def with_typical(self, learnt: TypicalRecords | None) -> "State":
        if learnt is None:
            return self
        return replace(self, schema=msgspec.structs.replace(self.schema, typical=learnt))

    def with_position(self, source: str, position: Any) -> "State":
        return replace(self, positions={**self.positions, source: position})

    def with_metric(self, name: str) -> "State":
        """Settle the metric, if it is still open."""
        if self.shape.metric != OPEN_METRIC:
            return self
        require_scalable(self.shape.scale, name)
        shape = msgspec.structs.replace(self.shape, metric=name)
        return replace(self, shape=shape, settings=replace(self.settings, space=space_for(name)))

    def with_scale(self, scale: Scale | None) -> "State":
        """Settle the scaling, before any event."""
        is_scaled = scale == "standard"
        shape = msgspec.structs.replace(self.shape, scale="standard" if is_scaled else None)
        return replace(self, shape=shape, settings=replace(self.settings, scaled=is_scaled))

    def empty_stream(self, like: Array, timed: bool) -> Snapshot:
        if like.ndim == 2:
            self.space.check_width(like.shape[1])
        if self.shape.retain is not None and not timed:
            raise no_times(f"{option('retain')} needs")
        if not timed and (self.shape.resolution or self.settings.archive):
            raise no_times("periods need" if self.shape.resolution else "a history's periods need")
        names = coordinate_names(self.schema, like)
        unscaled = unscaled_coordinates(self.schema.axes)
        settings = replace(self.settings, unscaled=unscaled, by=self.schema.by)
        settings = replace(
            settings, zone_grain=grain(self.schema.tz), marks_gaps=self.schema.marks_gaps
        )
        settings = replace(settings, names=(self.schema.time or "time", *names))
        return Snapshot.empty(settings, like, timed)

    def with_archive(self, archive: Archive | None) -> "State":
        stream = self.stream
        if stream is not None:
            if archive is not None and not stream.timed:
                raise no_times("a history's periods need")
            stream = replace(stream, settings=replace(stream.settings, archive=archive))
        return replace(self, settings=replace(self.settings, archive=archive), stream=stream)

    def reshaped(self, shape: Shape) -> "State":
        """Under a new retention or memory; or resolution, if there is no timeline yet.

        What has been forgotten or thinned stays so.
        """
        if shape == self.shape:
            return self
        changes: dict[str, Any] = {n: getattr(shape, n) for n in ("retain", "memory", "resolution")}
        state = replace(self, shape=shape, settings=replace(self.settings, **changes))
        rejects = self.settled_rejects()
        is_as_fine = Room.of(shape).finest == Room.of(self.shape).finest
        state = replace(state, rejects=rejects if is_as_fine else rejects.in_whole_minutes())
        if self.stream is None:
            return state
        settings = state.empty_stream(self.stream.like, self.stream.timed).settings
        stream = Writer(self.stream).reshape(settings)
        counted = self.patterns and self.patterns.under(Limits.of(stream))
        return replace(state, stream=stream, patterns=counted)
