"""The stored events of a range and of its baselines, in one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...._types import Floats, Integers, Mask
from ....records.columns import event_columns
from ....records.schema import Schema
from ....records.values import column_of, flat
from ....sketch.filled import users_fields
from ....sketch.kept import stacked
from ....sketch.keys import OTHERS, Values
from ....sketch.stored import StoredEvents
from ....state.state import State
from ...counts.by_key import counts_by_key
from ...range.scope import Scope
from ...range.selecting import select_finest
from ...range.window import EmptyRangeError
from ..baseline import Baseline

#: For the range, and for all of its baselines together.
_MOST_ROWS = 40_000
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


def sample_of(state: State, scope: Scope, baselines: Sequence[Baseline]) -> Sample | None:
    """None if the range or all of its baselines have no stored event."""
    baselines = [each for each in baselines if each.share > 0]
    sides = [(state, scope, _MOST_ROWS)]
    sides += [(each.state, each.scope, _MOST_ROWS // len(baselines)) for each in baselines]
    lengths, parts, tables, are_exact = [], [], [], []
    for side, length in zip(sides, [1.0, *(each.share for each in baselines)], strict=True):
        if (found := _stored(*side)) is not None:
            lengths.append(length)
            parts.append(found[0])
            tables.append(_table(found[0], side[0].schema))
            are_exact.append(found[1])
        elif not parts:
            return None
    if len(parts) < 2:
        return None
    shared = [n for n in tables[0].column_names if all(n in each.column_names for each in tables)]
    table = stacked([each.select(shared) for each in tables])
    weights = np.concatenate([part.weights for part in parts])
    return Sample(
        np.repeat(np.arange(len(parts)), list(map(len, parts))),
        weights,
        np.concatenate([part.variance for part in parts]),
        np.square(weights),
        np.array(lengths),
        np.array(are_exact),
        {name: flat(table[name]) for name in shared},
    )


def key_totals(state: State, scope: Scope, baselines: Sequence[Baseline]) -> Sample | None:
    """With a row for each key in each window, if all of their counts are exact."""
    sides = [Baseline(state, scope, 1.0, []), *(each for each in baselines if each.share > 0)]
    fields = [name for name in state.schema.by if all(name in s.state.schema.by for s in sides)]
    if not fields:
        return None
    keys, counts = list[Values](), []
    for side in sides:
        found = counts_by_key(side.state, side.scope, fields)
        if not found.counts.exact.all() or OTHERS in found.counts.groups:
            return None
        keys += [tuple(found.keys[group].values()) for group in found.counts.groups.tolist()]
        counts.append(found.counts)
    weights = np.concatenate([each.weights for each in counts])
    return Sample(
        np.repeat(np.arange(len(sides)), [len(each.weights) for each in counts]),
        weights,
        np.zeros(len(weights)),
        weights**2 / np.concatenate([each.counts for each in counts]),
        np.array([side.share for side in sides]),
        np.ones(len(sides), bool),
        {name: column_of([key[place] for key in keys]) for place, name in enumerate(fields)},
    )


def _stored(state: State, scope: Scope, most: int) -> tuple[StoredEvents, bool] | None:
    """And whether they are all of its events."""
    if state.stream is None or not state.stream.parts:
        return None
    try:
        selection = select_finest(state.stream, scope.window, scope.where)
    except EmptyRangeError:
        return None
    if not len(events := selection.events):
        return None
    if len(events) > most:
        return _thinned(events, most).scaled(selection.factor), False
    return events.scaled(selection.factor), selection.exact


def _thinned(events: StoredEvents, size: int) -> StoredEvents:
    """Half of a row's chance goes by its weight, so that light, odd events are still there."""
    chances = np.minimum(1, size / 2 * (events.weights / events.weights.sum() + 1 / len(events)))
    rows = np.flatnonzero(np.random.default_rng(0).random(len(events)) < chances)
    taken = events.take(rows).scaled(1 / chances[rows])
    added = (taken.weights**2 - taken.variance) * (1 - chances[rows])
    return replace(taken, variance=taken.variance + np.maximum(added, 0))


def _table(events: StoredEvents, schema: Schema) -> pa.Table:
    """The fields that a condition can name, but for the time, the weight, and texts and vectors."""
    columns = {}
    if events.points.ndim == 2 and events.points.shape[1] <= _MOST_COORDINATES:
        derived = {feature.field for feature in schema.axes if feature.circle or feature.length}
        known = event_columns(replace(events, times=None), schema)
        columns = {name: column for name, column in known.items() if name not in derived}
    if (kept := users_fields(events.kept)) is not None and (schema.fill or not columns):
        columns |= {name: kept[name] for name in kept.column_names}  # These still have their gaps.
    others = schema.time, schema.weight, schema.label, schema.text
    return pa.table({name: column for name, column in columns.items() if name not in others})
