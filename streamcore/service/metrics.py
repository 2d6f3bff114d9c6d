"""Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from .served import ServedSummary


class Metrics(Collector):
    def __init__(self, served: ServedSummary) -> None:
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
                "Time since the state file was written.",
                health["checkpoint_age_seconds"],
            ),
            ("unsaved_events", "Events that no checkpoint holds yet.", health["unsaved_events"]),
            ("summary_bytes", "Memory that the stored events take.", state.nbytes),
            (
                "ready",
                "1 unless a source or the state file has a fault.",
                int(not health["problems"]),
            ),
        ):
            yield GaugeMetricFamily(
                f"streamcore_{name}", about, float("nan") if value is None else value
            )
