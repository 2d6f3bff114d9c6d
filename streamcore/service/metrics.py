"""Prometheus metrics. A label holds an id or a key, and never a message's text, which may hold a secret."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..errors import DataError
from ..questions.clusters.answer import Answer
from ..questions.clusters.intervals import total_intervals
from ..questions.incidents.replay import Replay, read_watch_options
from ..questions.patterns.report import PatternQuestion
from ..questions.usual.periods import DAY
from ..sketch.grid import sums
from ..state.notices import about_lag
from ..state.state import State
from ..store.watch_record import memories_beside
from .key_metrics import by_key
from .served import ServedSummary

MOST_SERIES = 100
# Scrapes take at most a tenth of a core, but their figures are never a minute old.
_REST_PER_QUERY, _LONGEST_REST = 10, 60
#: In microseconds of the stream: a watch that is further behind than this has been given up.
_LONGEST_BEHIND = 2 * DAY

Query = Callable[[State], list[Metric]]


class Metrics(Collector):
    def __init__(self, served: ServedSummary, whole: Callable[[State], Answer]) -> None:
        self._whole, self._grouping, self._rest = whole, threading.Lock(), 0.0
        #: The count and the time at which they were last asked, and what each query gave.
        self._asked = 0, 0.0
        self._groups: dict[Query, list[Metric]] = {
            self._by_kind: [],
            by_key: [],
        }
        #: The last period that was judged, and whether an incident was open then.
        self._judged: tuple[int, bool] | None = None
        self._served, self._registry = served, CollectorRegistry()
        self.query_seconds = Histogram(
            "streamcore_query_seconds", "Time to answer a query.", registry=self._registry
        )
        self._registry.register(self)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        state, health = self._served.state, self._served.health()
        for name, about, count in (
            ("events", "Events taken.", state.count),
            ("rejected", "Records rejected.", sum(state.tally.rejected.values())),
            ("filtered", "Records that --where left out.", state.tally.filtered),
            ("drift", "Changes detected in the stream.", self._served.drift.count),
        ):
            yield CounterMetricFamily(f"streamcore_{name}", about, count)
        for name, about, value in (
            (
                "events_per_second",
                "The rate over the last five seconds.",
                health["events_per_second"],
            ),
            ("lag", "Messages waiting in Kafka.", health["lag"] or 0),
            (
                "checkpoint_age_seconds",
                "How long events have waited for a checkpoint; 0 if none do.",
                self._served.unsaved_seconds(),
            ),
            (
                "newest_event_age_seconds",
                "The clock's time less the newest event's.",
                None if state.now is None else time.time() - state.now / 1e6,
            ),
            (
                "held_back",
                "1 while a shard is missing or lags.",
                int(bool(about_lag(state.stream))),
            ),
            ("unsaved_events", "Events that no checkpoint holds yet.", health["unsaved_events"]),
            ("stored_bytes", "Memory that the stored events take.", state.nbytes),
            (
                "ready",
                "1 unless a source or the state file has a fault.",
                int(not health["problems"]),
            ),
        ):
            yield GaugeMetricFamily(
                f"streamcore_{name}", about, float("nan") if value is None else value
            )
        yield from self._by_group(state)
        yield self._incidents(state)

    def _by_group(self, state: State) -> list[Metric]:
        """They take a query, so a scrape may be given the last one's."""
        with self._grouping:
            counted, found_at = self._asked
            waited = time.monotonic() - found_at
            if state.count and state.count != counted and waited >= self._rest:
                begun = time.monotonic()
                for query in self._groups:
                    with suppress(DataError):
                        self._groups[query] = query(state)
                with suppress(DataError):
                    self._judge(state)
                self._asked = state.count, time.monotonic()
                self._rest = _REST_PER_QUERY * (time.monotonic() - begun)
                self._rest = min(self._rest, _LONGEST_REST)
            return [metric for metrics in self._groups.values() for metric in metrics]

    def _by_kind(self, state: State) -> list[Metric]:
        return _patterns(state) if state.has_patterns else _clusters(self._whole(state))

    def _judge(self, state: State) -> None:
        if state.now is not None:
            replay = Replay(state, read_watch_options({}), lambda: None)
            closed = replay.closed()
            if self._judged is None or self._judged[0] != closed:
                self._judged = closed, replay.open_at(closed) is not None

    def _incidents(self, state: State) -> Metric:
        about = "1 while a watch of this file has an incident open, or one with the defaults would."
        family = GaugeMetricFamily("streamcore_open_incidents", about, labels=["watch"])
        if self._judged is not None:
            family.add_metric(["default"], int(self._judged[1]))
        for name, memory in memories_beside(self._served.saved.stem):
            if (memory.done_to or 0) > (state.now or 0) - _LONGEST_BEHIND:
                family.add_metric([name], int(memory.incident is not None))
        return family


def _patterns(state: State) -> list[Metric]:
    answer = PatternQuestion(state, {"by": [], "limit": MOST_SERIES}).report()
    shown = [each for each in answer["patterns"] if each["id"] != "other"]
    rows = [(each["id"], each["interval"], each["count"]) for each in shown]
    return _families("pattern", rows, answer["count"])


def _clusters(answer: Answer) -> list[Metric]:
    fit, k = answer.fit, len(answer.fit.centres)
    counts = sums(fit.labels, fit.selection.events.counts, k).round()
    intervals = total_intervals(fit.selection, fit.labels, k, of_counts=True)
    rows = [
        (str(i), ends, n) for i, ends, n in zip(answer.identity.ids, intervals, counts, strict=True)
    ]
    return _families("cluster", rows[:MOST_SERIES], round(fit.selection.events.counts.sum()))


def _families(what: str, rows: list[Any], total: int) -> list[Metric]:
    """Gauges, since a group may lose events to another."""
    name = f"streamcore_{what}_events"
    counts = GaugeMetricFamily(
        name, f"Events of the {MOST_SERIES} largest, and of the other.", labels=[what]
    )
    margins = GaugeMetricFamily(
        f"{name}_margin", "How far each may be out; 0 if exact.", labels=[what]
    )
    for id_, (low, high), count in rows:
        counts.add_metric([id_], count)
        margins.add_metric([id_], math.inf if high is None else (high - low) / 2)
    counts.add_metric(["other"], max(0, total - sum(row[2] for row in rows)))
    return [counts, margins]
