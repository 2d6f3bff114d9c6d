"""The alerts of a summary's periods that have closed: of incidents, or else of each change."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ..questions.changes.baseline import baseline_of
from ..questions.changes.comparison import comparison_for
from ..questions.incidents.incident import Incident
from ..questions.incidents.replay import Progress, Replay
from ..questions.range.scope import Scope, stream_of
from ..questions.range.window import Window
from ..questions.usual.gaps import past_any_gap
from ..records.times import as_datetime, iso
from ..store.watch_record import Alert

_MOST_NOTICES = 5


class Done(NamedTuple):
    """The periods up to this time are compared."""

    to: int
    alerts: list[Alert]
    #: The one that is open then.
    incident: Incident | None = None


@dataclass(frozen=True)
class Alerter:
    #: As `read_watch_options` gives them.
    asked: Mapping[str, Any]
    against: str
    #: The name of the watch's record, which tells its alerts from another watch's; and the file's.
    watch: str
    source: str
    dashboard: str | None
    notify: Callable[[str], None]
    #: The last look's notices, which the next need not repeat.
    _told: set[str] = field(default_factory=set)

    def through(
        self, replay: Replay, first: int, stop: int, incident: Incident | None, is_new: bool
    ) -> Iterator[Done]:
        """`incident` was open before these periods, unless the watch `is_new` and cannot know."""
        if self.against == "usual":
            yield from self._of_incidents(replay, first, stop, incident, is_new)
            for notice in set(notices := replay.notices()) - self._told:
                self.notify(notice)
            self._told.clear()
            self._told.update(notices)
        else:
            yield from self._of_changes(replay, first, stop)

    def silence(self, since: str, reasons: list[str], is_held: bool) -> list[Alert]:
        what = "has been held back" if is_held else "has taken no event"
        text = ": ".join([f"{self.source} {what} since {since}", *reasons])
        return self._wanted(
            [{"change": "silent", "since": since, "summary": text, "description": text}]
        )

    def _of_incidents(
        self, replay: Replay, first: int, stop: int, incident: Incident | None, is_new: bool
    ) -> Iterator[Done]:
        progress, earlier = replay.progress(first, stop, incident), incident
        if is_new:  # What is over by now is not news.
            progress = iter([Progress(stop, replay.open_at(stop), "opened")])
        for number, incident, status in progress:
            alerts = []
            if incident is not None and status is not None:
                alert = incident.lead | incident.report(status != "closed", replay.zone)
                alert |= {"status": status, "watch": self.watch.rpartition("-")[2]}
                if status == "closed":
                    alert["was_over"] = earlier is None or earlier.id != incident.id
                ends = alert["since"], iso(incident.departed_to, replay.zone)
                alerts = [self._finished(alert, (incident.id, status, incident.tellings), *ends)]
            yield Done(
                replay.calendar.start(number), alerts, None if status == "closed" else incident
            )

    def _of_changes(self, replay: Replay, first: int, stop: int) -> Iterator[Done]:
        state, calendar = replay.watchlist.state, replay.calendar
        number = first
        # Two empty periods do not differ, and a long gap has too many to compare one by one.
        while (
            number := max(number, past_any_gap(stream_of(state), calendar, number - 1, stop))
        ) < stop:
            start, end = calendar.start(number), calendar.start(number := number + 1)
            scope = Scope(Window(since=start, until=end), zone=replay.zone)
            is_full = baseline_of(state, scope, self.against).is_full
            yield Done(end, self._changes(replay, start, end) if is_full else [])
        yield Done(calendar.start(stop), [])

    def _changes(self, replay: Replay, start: int, end: int) -> list[Alert]:
        state, span = replay.watchlist.state, {"since": iso(start), "until": iso(end)}
        comparison = comparison_for(
            state,
            None if state.has_patterns else replay.watchlist.ids(),
            **{name: self.asked[name] for name in ("k", "by", "where", "tz")},
            against=self.against,
            since=as_datetime(start),
            until=as_datetime(end),
        )
        report = comparison.report(with_causes=False)
        for notice in report["warnings"][:_MOST_NOTICES]:
            self.notify(f"from {iso(start)}: {notice}")
        alerts = self._wanted([change | span for change in report["changes"]])
        return [alert | {"causes": comparison.causes} for alert in alerts]

    def _wanted(self, alerts: list[Alert]) -> list[Alert]:
        return [
            self._finished(
                a, (a["since"], a["change"], a.get("id"), a.get("key")), a["since"], a.get("until")
            )
            for a in alerts
            if a["change"] in self.asked["on"]
        ]

    def _finished(
        self, alert: Alert, name: tuple[Any, ...], since: str, until: str | None
    ) -> Alert:
        """With an id that is the same if it has to be sent again, and a link to its span."""
        digest = hashlib.sha256(ascii((self.watch, *name)).encode()).hexdigest()
        alert = {"alert_id": digest[:24], **alert, "source": self.source}
        if self.dashboard is None:
            return alert
        view = {"since": until and since, "until": until, "where": self.asked["where"]}
        query = urlencode({part: value for part, value in view.items() if value})
        return alert | {"link": f"{self.dashboard}?{query}".rstrip("?")}
