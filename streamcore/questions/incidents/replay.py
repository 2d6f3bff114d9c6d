"""Going through a stream's periods, and following its incidents. A watch and `incidents` both do."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ...errors import UsageError
from ...records.periods import Step
from ...records.quantities import microseconds
from ...records.times import iso
from ...spelling import option, setting
from ...state.shape import spelt_resolution
from ...state.state import State
from ..changes.causes.search import causes_of
from ..changes.departures import VERDICTS, Departures
from ..clusters.identity import IdSource
from ..clusters.question import make_question
from ..range.scope import stream_of
from ..range.window import is_never_complete, spelt
from ..reading import options_among, read_options
from ..usual.judged import Judged
from ..usual.periods import DAY, HOUR, SECOND, Calendar
from ..usual.watchlist import Watchlist
from .incident import MOST_CHANGES, Cause, Incident
from .options import WatchOptions

#: A departure becomes the usual after a week. So an incident seldom began earlier than this.
_LONGEST_INCIDENT, _FEWEST_LOOKED_BACK = 8 * DAY, 8


class Progress(NamedTuple):
    """All is done up to the period with this `number`."""

    number: int
    #: The one that is open, or that has just closed.
    incident: Incident | None
    status: Literal["opened", "updated", "closed"] | None = None


def read_watch_options(options: Mapping[str, Any]) -> dict[str, Any]:
    asked = read_options(WatchOptions, options_among(WatchOptions, options))
    known = (*VERDICTS, "silent")
    for verdict in set(asked["on"] or ()) - set(known):
        raise UsageError(f"{option('on')} takes {', '.join(known)}; not {verdict!r}")
    if asked["every"] is not None and asked["every"] < SECOND:
        raise UsageError(f"{option('every')} must be at least a second")
    return asked | {"on": sorted(asked["on"] or known)}


class Replay:
    def __init__(
        self, state: State, asked: Mapping[str, Any], ids: Callable[[], IdSource | None]
    ) -> None:
        """`asked` is as `read_watch_options` gives it."""
        question = make_question(state, k=asked["k"], where=asked["where"], tz=asked["tz"])
        self.length, self.zone = period_length(state, asked["every"]), question.scope.zone
        self.calendar = Calendar(Step(self.length, zone=self.zone))
        self.watchlist = Watchlist(
            state, question, asked["by"], self.calendar, asked["false_alarms"], ids
        )
        self._wanted, self._question = (
            asked["on"],
            ascii((self.length, asked["by"], asked["where"])),
        )
        #: The starts of the periods that the summary was too coarse to judge, and to judge by key.
        self._unjudged: dict[str, list[int]] = {"total": [], "key": []}
        self._are_keys_estimated = False

    def closed(self, lateness: int | None = None) -> int:
        """The number of the first period that may still take events."""
        if is_never_complete(stream_of(self.watchlist.state)):
            return self.watchlist.first
        lateness = self.length // 10 if lateness is None else lateness
        return self.calendar.number((self.watchlist.state.now or 0) - lateness)

    def open_at(self, number: int) -> Incident | None:
        """The incident that is open as this period begins."""
        *_, last = self.progress(self.calm_before(number), number)
        return last.incident

    def progress(
        self, first: int, stop: int, incident: Incident | None = None
    ) -> Iterator[Progress]:
        """Through these periods, before which the `incident` was open."""
        for stretch in self.watchlist.stretches(first, stop):
            found = Departures(stretch, self._wanted)
            periods, begun = found.periods, max(first - found.periods.first, found.survey.judged)
            self._note_unjudged(stretch.judged, begun)
            ends = np.diff(found.are_unsettled, prepend=True) & ~found.are_unsettled
            places = np.flatnonzero(found.are_departing | ends)
            for place in dict.fromkeys([begun, *places[places >= begun].tolist()]):
                number = periods.first + place + 1
                if (found.are_departing if incident else found.are_news)[place]:
                    later = self._including(incident, found, place)
                    if incident is None or later.tellings > incident.tellings:
                        yield Progress(number, later, "updated" if incident else "opened")
                    incident = later
                elif incident is not None and not found.are_unsettled[place]:
                    yield Progress(number, incident, "closed")
                    incident = None
            yield Progress(periods.first + len(periods), incident)
        yield Progress(stop, incident)

    def notices(self) -> list[str]:
        notices = []
        if self._are_keys_estimated:
            notices.append(
                "these periods cut through the summary's totals, so their counts are estimates, and "
                f"a small departure may not show. A {setting('resolution')} that divides them makes "
                "the counts exact"
            )
        for kind, starts in self._unjudged.items():
            if starts and (kind == "total" or len(starts) > len(self._unjudged["total"])):
                what = "the summary's counts" if kind == "total" else "the counts of most keys"
                notices.append(
                    f"{what} are too coarse to judge {len(starts):,} of the periods, from "
                    f"{spelt(starts[0])} to {spelt(starts[-1])}. Choose a longer period, or build with "
                    f"a narrower {setting('resolution')} or more {setting('memory')}"
                )
        return notices

    def calm_before(self, number: int) -> int:
        """A period, at or before this one, before which nothing was unsettled."""
        earliest = number - 4 * max(_LONGEST_INCIDENT // self.length, _FEWEST_LOOKED_BACK)
        while number > max(earliest, self.watchlist.first + 1):
            if (stretch := next(self.watchlist.stretches(number - 1, number), None)) is None:
                break
            judged = stretch.survey.judged
            settled = np.flatnonzero(~Departures(stretch, self._wanted).are_unsettled[judged:])
            number = stretch.survey.periods.first + judged
            if len(settled):
                return number + int(settled[-1]) + 1
        return number

    def _including(self, incident: Incident | None, found: Departures, place: int) -> Incident:
        start, end = int(found.periods.starts[place]), int(found.periods.ends[place])
        span = {"since": iso(start, self.zone), "until": iso(end, self.zone)}
        changes = [each | span for each in found.changes(place, MOST_CHANGES)]
        incident = incident or Incident.opening(self._question, start, changes)
        causes = partial(self._causes, found, place, span)
        return incident.including(changes, end, found.has_endured(place), causes)

    def _causes(self, found: Departures, place: int, span: dict[str, str]) -> list[Cause]:
        if not (baselines := found.baselines(place)):
            return []
        causes = causes_of(self.watchlist.state, found.scope_of(place), baselines)
        return [each | span for each in causes]

    def _cuts_totals(self, judged: Judged) -> bool:
        is_shorter = self.length < _resolution(self.watchlist.state)
        return is_shorter and bool(judged.series.amounts.errors.any())

    def _note_unjudged(self, judged: list[Judged], begun: int) -> None:
        for each in judged:
            if (starts := self._unjudged.get(each.series.kind)) is not None:
                self._are_keys_estimated |= each.series.kind == "key" and self._cuts_totals(each)
                values, grains = (part[:, begun:] for part in each.series.amounts[:2])
                are_coarse = (np.isnan(values) | (grains < 0)).sum(axis=0)
                are_coarse = 2 * are_coarse > (values != 0).sum(axis=0)
                starts += each.periods.starts[begun:][are_coarse].tolist()


def period_length(state: State, every: int | None) -> int:
    return every or max(HOUR, _resolution(state))


def _resolution(state: State) -> int:
    if (state.shape.resolution or 0) < 0:
        return 30 * DAY
    return microseconds(spelt_resolution(state.shape), "resolution")
