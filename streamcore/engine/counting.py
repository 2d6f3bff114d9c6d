"""Totals by key and period, with no clustering."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ..coreset.keys import MOST_KEYS, OTHERS, Keys, values_in
from ..errors import UsageError
from ..query.counts import count
from ..query.selecting import select_finest
from ..records.quantities import Duration
from ..records.schema import field_names
from ..records.times import iso
from .asking import make_scope
from .question import EventOptions
from .shape import period_step
from .state import State
from .subsets import key_groups, stored_field


def counts_for(
    state: State,
    by: str | Sequence[str] | None,
    every: Duration | None,
    **options: Unpack[EventOptions],
) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each key and period, and the warnings. With keys, empty periods are left out."""
    step, scope = None if every is None else period_step(every), make_scope(state, **options)
    fields = list(dict.fromkeys(stored_field(state, name, "by") for name in field_names(by)))
    if (stream := state.stream) is None or not stream.parts:
        return [], []
    selection = select_finest(stream, *scope)
    names: list[dict[str, Any]] = [{}]
    by_key = by_row = None
    if fields and set(fields) <= set(state.schema.by):
        names, by_key = key_groups(stream.coded.timeline.keys, fields)
    elif fields:
        kept = selection.events.kept
        if len(selection.events) and (kept is None or set(fields) - set(kept.column_names)):
            raise UsageError("by takes keys and kept fields, not features or the time")
        keys, by_row = Keys(tuple(fields)).of(values_in(selection.events, tuple(fields)))
        names = key_groups(keys, fields)[0]
    table = count(selection, step, by_key, by_row)
    starts = [None] if step is None else [iso(s) for s in step.starts(table.periods).tolist()]
    is_shown = (table.counts > 0) | (not fields)
    if by_key is not None:
        is_shown |= ~table.exact & (table.intervals[..., 1] > 0)
    order = np.argsort(-table.counts.sum(axis=1), kind="stable")
    places, periods = np.nonzero(is_shown[order])
    groups = order[places]
    columns = (
        table.counts.round().astype(int),
        table.exact,
        table.intervals.round().astype(int),
        table.weights * selection.factor,
    )
    cells = zip(
        groups.tolist(),
        periods.tolist(),
        *(c[groups, periods].tolist() for c in columns),
        strict=True,
    )
    rows = [
        {
            "key": names[group],
            "start": starts[period],
            "count": number,
            "exact": exact,
            "interval": interval,
            "weight": weight,
        }
        for group, period, number, exact, interval, weight in cells
    ]
    notices = list(selection.notices)
    if fields and table.counts[OTHERS].any():
        notices.append(
            f"the keys after the first {MOST_KEYS:,} are counted together, as {names[OTHERS][fields[0]]}"
        )
    return rows, notices
