"""The stored events of a range and of its baselines, in one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...._types import Floats, Integers, Mask
from ....records.schema import Schema
from ....records.values import column_of, flat
from ....sketch.filled import users_fields
from ....sketch.grid import sums
from ....sketch.keys import OTHERS, Values
from ....sketch.snapshot import Snapshot
from ....sketch.stored import StoredEvents
from ....state.state import State
from ...counts.by_key import counts_in
from ...range.scope import Scope, stream_of
from ...range.selecting import select_finest
from ...range.window import EmptyRangeError, Selection, time_bounds
from ..baseline import Baseline
from .evidence import effective_size

#: For the range, and for all of its baselines together.
_MOST_ROWS, _MOST_CELLS = 40_000, 400_000
#: With fewer rows than this from the timeline, those that the tree has are worth adding.
_AMPLE_ROWS = 3000
#: More coordinates than this are pixels or an embedding, of which no single one tells much.
_MOST_COORDINATES = 64


@dataclass(frozen=True)
class Sample:
    """The range is window 0, and its baselines are the windows from 1."""

    windows: Integers
    weights: Floats
    #: The sampling variance of each weight.
    variance: Floats
    #: Its variance if events come by chance too. For one stored event, that is its square.
    squares: Floats
    #: Each window's, over that of the range.
    lengths: Floats
    #: For each window, whether no event was sampled away.
    are_exact: Mask
    columns: dict[str, pa.Array]

    @cached_property
    def now(self) -> Mask:
        return np.asarray(self.windows == 0)

    @cached_property
    def then(self) -> Mask:
        return ~self.now

    @property
    def baseline_length(self) -> float:
        """That of all the baselines together, over the range's."""
        return float(self.lengths[1:].sum())

    @cached_property
    def shares(self) -> Floats:
        """The share of all events that each row stands for. A window counts as far as it is precise."""
        totals, squares = (np.bincount(self.windows, own) for own in (self.weights, self.squares))
        return np.asarray(
            self.weights * (totals / squares / (totals**2 / squares).sum())[self.windows]
        )


class Selected(NamedTuple):
    """The range or one of its baselines, with its stored events. There may be none."""

    asked: Baseline
    selection: Selection


class _Window(NamedTuple):
    events: StoredEvents
    fields: list[str]
    length: float
    is_exact: bool


def select_ranges(state: State, scope: Scope, baselines: Sequence[Baseline]) -> list[Selected]:
    """The range's comes first. There are none if it cannot be selected."""
    if (own := _selected(Baseline(state, scope, 1.0, []))) is None:
        return []
    return [own, *filter(None, (_selected(each) for each in baselines if each.share > 0))]


def _selected(asked: Baseline) -> Selected | None:
    if (stream := asked.state.stream) is None or not stream.parts:
        return None
    try:
        return Selected(asked, select_finest(stream, asked.scope.window, asked.scope.where))
    except EmptyRangeError:
        return None


def sample_of(ranges: Sequence[Selected]) -> Sample | None:
    """None if the range or all of its baselines have no stored event."""
    if not (baselines := ranges[1:]):
        return None
    schema = ranges[0].asked.state.schema
    columns = len(schema.kept_fields) + min(len(schema.axes), _MOST_COORDINATES)
    most = min(_MOST_ROWS, _MOST_CELLS // max(1, columns))
    if (own := _stored(ranges[0], most)) is None:
        return None
    windows = [own, *filter(None, (_stored(each, most // len(baselines)) for each in baselines))]
    if len(windows) < 2:
        return None
    events = StoredEvents.concat([window.events for window in windows])
    assert events.kept is not None
    shared = [name for name in own.fields if all(name in window.fields for window in windows)]
    return Sample(
        np.repeat(np.arange(len(windows)), [len(window.events) for window in windows]),
        events.weights,
        events.variance,
        np.square(events.weights),
        np.array([window.length for window in windows]),
        np.array([window.is_exact for window in windows]),
        {name: flat(events.kept[name]) for name in shared},
    )


def key_totals(ranges: Sequence[Selected]) -> Sample | None:
    """With a row for each key in each window, if all of their counts are exact."""
    keyed_by = [selected.asked.state.schema.by for selected in ranges]
    if not (fields := [name for name in keyed_by[0] if all(name in by for by in keyed_by)]):
        return None
    keys, counts = list[Values](), []
    for selected in ranges:
        found = counts_in(selected.asked.state, selected.selection, fields)
        if not found.counts.exact.all() or OTHERS in found.counts.groups:
            return None
        keys += [tuple(found.keys[group].values()) for group in found.counts.groups.tolist()]
        counts.append(found.counts)
    weights = np.concatenate([each.weights for each in counts])
    return Sample(
        np.repeat(np.arange(len(ranges)), [len(each.weights) for each in counts]),
        weights,
        np.zeros(len(weights)),
        weights**2 / np.concatenate([each.counts for each in counts]),
        np.array([selected.asked.share for selected in ranges]),
        np.ones(len(ranges), bool),
        {name: column_of([key[place] for key in keys]) for place, name in enumerate(fields)},
    )


def _stored(selected: Selected, most: int) -> _Window | None:
    """None if it has no stored event, or they have no fields."""
    asked, selection = selected
    stream, schema, (window, where, _) = stream_of(asked.state), asked.state.schema, asked.scope
    if not len(selection.events) or (events := _as_fields(selection.events, schema)).kept is None:
        return None
    fields, is_exact = events.kept.column_names, selection.exact and len(events) <= most
    is_plain = where is None and window.half_life is None and window.last_events is None
    if len(events) > most:
        events = _thinned(events, most)
    elif is_plain and not is_exact and len(events) < _AMPLE_ROWS:
        parts = [_as_fields(part, schema) for part in _in_tree(stream, time_bounds(stream, window))]
        events = _with_tree(events, StoredEvents.concat(parts)) if parts else events
    return _Window(events.scaled(selection.factor), fields, asked.share, is_exact)


def _in_tree(stream: Snapshot, bounds: tuple[int, int]) -> Iterator[StoredEvents]:
    for part in stream.parts:
        is_near = part.span[0] <= bounds[1] and part.span[1] >= bounds[0]
        if is_near and (rows := (part.clock >= bounds[0]) & (part.clock <= bounds[1])).any():
            yield part.where(rows)


def _with_tree(events: StoredEvents, others: StoredEvents) -> StoredEvents:
    """Two samples of the same events as one, in which each counts as far as it is precise."""
    if np.isin(others.sequence, events.sequence).all():
        return events
    sizes = np.array([effective_size(each.weights) for each in (events, others)])
    factors = sizes / sizes.sum() * [1, events.weights.sum() / others.weights.sum()]
    both = StoredEvents.concat([events.scaled(factors[0]), others.scaled(factors[1])])
    _, firsts, places = np.unique(both.sequence, return_index=True, return_inverse=True)
    weights = sums(places, both.weights)
    variance = sums(places, np.sqrt(both.variance)) ** 2
    return replace(both.take(firsts), weights=weights, variance=variance)


def _thinned(events: StoredEvents, size: int) -> StoredEvents:
    """Half of a row's chance goes by its weight, so that light, odd events are still there."""
    chances = np.minimum(1, size / 2 * (events.weights / events.weights.sum() + 1 / len(events)))
    rng = np.random.default_rng([len(events), abs(events.span[0])])
    rows = np.flatnonzero(rng.random(len(events)) < chances)
    taken = events.take(rows).scaled(1 / chances[rows])
    added = (taken.weights**2 - taken.variance) * (1 - chances[rows])
    return replace(taken, variance=taken.variance + np.maximum(added, 0))


def _as_fields(events: StoredEvents, schema: Schema) -> StoredEvents:
    """With no points, and as kept fields those that a condition can name, but for times and vectors."""
    kept = users_fields(events.kept)
    columns = {} if kept is None else {name: kept[name] for name in kept.column_names}
    starts = accumulate((feature.width for feature in schema.axes), initial=0)
    numbers = {
        feature.field: start
        for feature, start in zip(schema.axes, starts, strict=False)
        if feature.kind == "number" and not (feature.length or feature.is_formula)
    }
    for name, start in numbers.items() if len(numbers) <= _MOST_COORDINATES else ():
        if name not in columns:
            gaps = None if events.gaps is None else events.gaps[:, start]
            columns[name] = pa.array(events.points[:, start].astype(np.float64), mask=gaps)
    others = {schema.time, schema.weight, schema.label, schema.text}.difference(schema.by)
    columns = {name: column for name, column in columns.items() if name not in others}
    return replace(events, points=np.empty((len(events), 0)), kept=pa.table(columns) or None)
