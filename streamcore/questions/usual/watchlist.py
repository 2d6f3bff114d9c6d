"""All the series of a stream, judged a stretch of periods at a time.

Clusters and tails are defined by the events before a stretch, so no period is judged by a later one.
The stretches are fixed in time, so a period is judged alike whenever it is asked about.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...records.names import match_field
from ...records.periods import no_times
from ...state.state import State
from ..clusters.identity import IdSource
from ..clusters.question import Question
from ..range.keys import key_fields
from ..range.scope import stream_of
from ..range.selecting import select_by_period
from ..range.window import Window, covered, time_bounds
from .gaps import past_any_gap
from .groups import all_events
from .judged import Judged
from .of_clusters import cluster_series
from .of_counts import key_series, pattern_series, rejected_series, total_series
from .of_features import feature_series
from .of_shares import outcome_series
from .periods import HOUR, WEEK, Calendar
from .series import Series, Survey

#: How the false alarms are shared. Over half is left for tails that are heavier than they seem.
_TOTAL, _KEYS, _GROUPS, _FEATURES = 1 / 3, 1 / 12, 1 / 40, 1 / 40
_OUTCOMES = _REJECTED = 1 / 100
#: A stretch is two weeks, within these numbers of periods. It is judged by so many before it.
_SHORTEST, _LONGEST, _REMEMBERED = 20, 10_080, 3
#: The ages, in periods, at which a stream begins a stretch besides.
_YOUNG = 1, 4, 16, 64, 256, 1024, 4096
#: With many keys or patterns, stretches are halved until their series have about so many values.
_MOST_CELLS = 5_100_000


class Stretch(NamedTuple):
    survey: Survey
    #: The total's come first.
    judged: list[Judged]


@dataclass(frozen=True, eq=False)
class Watchlist:
    state: State
    #: Its range is not used.
    question: Question
    by: Sequence[str] | None
    calendar: Calendar
    false_alarms: float
    #: Called only if a cluster must be named.
    ids: Callable[[], IdSource | None]

    @cached_property
    def first(self) -> int:
        """The number of the first period that the stream covers whole."""
        if not (stream := stream_of(self.state)).timed:
            raise no_times("the usual needs")
        begun = covered(stream, time_bounds(stream, Window()))[0]
        begun = begun if stream.lacks_to is None else max(begun, stream.lacks_to + 1)
        number = self.calendar.number(begun)
        start = self.calendar.start(number)
        is_whole = covered(stream, (start, begun))[0] == start and stream.lacks_to is None
        return number if is_whole else number + 1

    def stretches(self, first: int, stop: int) -> Iterator[Stretch]:
        """In which these periods are judged. The stream's first has nothing to be judged by."""
        for survey in self._surveys(first, stop):
            yield Stretch(survey, [self._judged(each, survey) for each in self._series(survey)])

    def totals(self, first: int, stop: int) -> Iterator[Stretch]:
        """The same stretches with the total alone, and with its band in every period."""
        for survey in self._surveys(first, stop):
            bands = len(survey.periods) - survey.judged
            yield Stretch(survey, [self._judged(total_series(survey, _TOTAL), survey, bands)])

    def _judged(self, series: Series, survey: Survey, bands: int = 1) -> Judged:
        threads = stream_of(self.state).settings.threads
        return Judged.of(series, survey.periods, self.false_alarms, threads, bands)

    def _surveys(self, first: int, stop: int) -> Iterator[Survey]:
        number, by = max(first, self.first + 1), self._key_fields
        while number < stop:
            start, end = self._stretch_of(number)
            survey = self._survey(start, end, stop, by)
            if len(survey.events) or not survey.selection.exact:
                yield survey
                number = end
            else:
                number = past_any_gap(stream_of(self.state), self.calendar, end, stop)

    @cached_property
    def _length(self) -> int:
        length = min(max(2 * WEEK // self.calendar.step.length, _SHORTEST), _LONGEST)
        count = len(stream_of(self.state).coded.timeline.keys)
        if self.state.has_patterns:
            count = max(count, len(self.state.pattern_counts().settled.entries.counts) // 2)
        while length > _SHORTEST and (_REMEMBERED + 1) * length * count > _MOST_CELLS:
            length //= 2
        return length

    def _stretch_of(self, number: int) -> tuple[int, int]:
        """Its first period and the one after its last. A young stream's are short, and grow."""
        start = number // self._length * self._length
        ages = [age for age in _YOUNG if age < self._length]
        edges = [start, start + self._length, *(self.first + age for age in ages)]
        return max(e for e in edges if e <= number), min(e for e in edges if e > number)

    def _survey(self, start: int, end: int, stop: int, by: tuple[str, ...]) -> Survey:
        """Of a stretch as far as `stop`, and of its reference."""
        earliest = max(self.first, start - _REMEMBERED * self._length)
        periods, stream = self.calendar.periods(earliest, min(end, stop)), stream_of(self.state)
        window = Window(since=int(periods.starts[0]), until=int(periods.ends[-1]))
        scope = self.question.scope._replace(window=window)
        # The rest of the last slice shows how finely it was sampled.
        wider = window._replace(until=int(periods.ends[-1]) + HOUR)
        selection = select_by_period(stream, wider, scope.where)
        return Survey(self.state, scope, periods, start - earliest, end - earliest, selection, by)

    @cached_property
    def _key_fields(self) -> tuple[str, ...]:
        own = self.state.schema.by
        if self.by is None:
            return own
        if not self.state.has_patterns:
            return tuple(key_fields(self.state, self.by))
        # A log's patterns may also be by its level, which is no key.
        return tuple(dict.fromkeys(filter(None, (match_field(name, own) for name in self.by))))

    def _series(self, survey: Survey) -> Iterator[Series]:
        yield (total := total_series(survey, _TOTAL))
        if by_key := key_series(survey, _KEYS, total) if survey.by else None:
            yield by_key
        whole = all_events(survey, total)
        if self.state.has_patterns:
            yield pattern_series(survey, self.by, _GROUPS + _FEATURES, total)
        else:
            is_by_key = self.by is not None
            yield from cluster_series(survey, self.question, self.ids, is_by_key, _GROUPS, total)
            yield from feature_series(survey, _FEATURES, whole, by_key)
        yield from outcome_series(survey, _OUTCOMES, whole)
        # A rejected record may have no key or field to filter it by.
        if self.state.tally.rejected and survey.scope.where is None:
            yield rejected_series(survey, _REJECTED, total)
