"""The gauges of the largest keys: their counts, and the quantiles of their recent events."""

from collections.abc import Iterator

import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric

from .._types import Floats, Integers
from ..questions.counts.by_key import key_totals
from ..questions.counts.counting import count
from ..questions.quantiles.by_group import quantiles_of
from ..questions.quantiles.field import numbers_of
from ..questions.range.grouping import Grouping
from ..questions.range.scope import stream_of
from ..questions.range.selecting import select_finest
from ..questions.range.window import Selection, Window, lacks_shards
from ..records.gaps import is_scalar
from ..runtime.labels import label_names
from ..sketch.grid import sums
from ..sketch.keys import OTHERS, spelt
from ..sketch.snapshot import Snapshot
from ..state.state import State

MOST_KEYS, MOST_FEATURES = 50, 8
_LEVELS = 0.5, 0.99
# A slice's sample is for an hour, and a shorter window would often have too little of it for p99.
_RECENT_MINUTES, _RECENT_EVENTS = 15, 10_000

Labels = dict[str, str]


def by_key(state: State) -> list[Metric]:
    stream = stream_of(state)
    labels, groups, metrics = [Labels()], None, list[Metric]()
    # A key that is the message itself would put its text in a label.
    if state.schema.by and state.schema.text not in state.schema.by:
        totals, margins = key_totals(stream)
        margins += np.inf if lacks_shards(stream, Window(), is_by_period=False) else 0
        labels, groups = _largest(stream, totals)
        whole = _Gauge("key_events", f"Events of the {MOST_KEYS} largest keys, and of the other.")
        for own, total, margin in zip(
            labels, sums(groups, totals), sums(groups, margins), strict=True
        ):
            whole.add(own, round(total), margin)
        metrics += whole.families
    window, span = _recent(stream)
    selection, grouping = select_finest(stream, window), Grouping(labels, groups)
    counts = _Gauge("recent_events", f"Events of {span}, by key.")
    for own, *figures in _counts(selection, grouping):
        counts.add(own, *figures)
    quantiles = _Gauge("recent_quantile", f"A feature's quantile over {span}, in its own units.")
    for feature in _features(state):
        values = numbers_of(selection.events, state.schema, feature)[0]
        found = quantiles_of(selection, values, _LEVELS, grouping)
        reaches = _reaches(found.values, found.lows, found.highs)
        for (row, column), value in np.ndenumerate(found.values):
            own = labels[found.groups[row]] | {"feature": feature, "q": str(_LEVELS[column])}
            quantiles.add(own, float(value), float(reaches[row, column]))
    return [*metrics, *counts.families, *quantiles.families]


class _Gauge:
    """With a second beside it, for the margins."""

    def __init__(self, name: str, about: str) -> None:
        self.families = (
            GaugeMetricFamily(f"streamcore_{name}", about),
            GaugeMetricFamily(f"streamcore_{name}_margin", "How far each may be out; 0 if exact."),
        )

    def add(self, labels: Labels, value: float, margin: float) -> None:
        for family, figure in zip(self.families, (value, margin), strict=True):
            family.add_sample(family.name, labels, figure)


def _largest(stream: Snapshot, totals: Floats) -> tuple[list[Labels], Integers]:
    """Each series' labels, and each key's series. The first is for all the other keys.

    That one has a label of its own, since a key may have any value. A missing value has no label.
    """
    keys, order = stream.coded.timeline.keys, np.argsort(-totals, kind="stable")
    shown = order[(order != OTHERS) & (totals[order] > 0)][:MOST_KEYS]
    groups = np.zeros(len(keys), np.int64)
    groups[shown] = 1 + np.arange(len(shown))
    names = label_names(keys.fields, in_snake_case=True).values()
    labels = [
        {
            name: value
            for name, value in zip(names, spelt(keys.values[key - 1]), strict=True)
            if value
        }
        for key in shown
    ]
    return [{"other": "true"}, *labels], groups


def _recent(stream: Snapshot) -> tuple[Window, str]:
    if stream.timed:
        return Window(last=_RECENT_MINUTES * 60_000_000), f"the last {_RECENT_MINUTES} minutes"
    if stream.merged:  # Its events have no order.
        return Window(), "the whole stream"
    return Window(last_events=_RECENT_EVENTS), f"the last {_RECENT_EVENTS:,} events"


def _counts(selection: Selection, grouping: Grouping) -> Iterator[tuple[Labels, int, float]]:
    """A key that has gone quiet has a count of 0, so that an alert can see it."""
    found = count(selection, None, grouping.by_key)
    reaches = _reaches(found.counts, *found.intervals.T)
    for group, labels in enumerate(grouping.names):
        is_seen = group < len(reaches)
        yield (labels, round(found.counts[group]), reaches[group]) if is_seen else (labels, 0, 0)


def _features(state: State) -> list[str]:
    """No single column of a list, or of a wide array, tells much."""
    if axes := state.schema.axes:
        return list(dict.fromkeys(each.field for each in axes if is_scalar(each)))[:MOST_FEATURES]
    is_narrow = stream_of(state).like.ndim == 2 and len(state.feature_names) <= MOST_FEATURES
    return state.feature_names if is_narrow else []


def _reaches(values: Floats, lows: Floats, highs: Floats) -> Floats:
    """To the farther end of each interval."""
    return np.where(np.isnan(values), np.inf, np.maximum(values - lows, highs - values))
