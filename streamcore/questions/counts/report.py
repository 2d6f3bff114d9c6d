"""Totals by key and period, with no clustering."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ..._types import Mask
from ...errors import UsageError
from ...records.periods import Step
from ...records.quantities import Duration
from ...records.schema import field_names
from ...records.times import iso
from ...sketch.keys import MOST_KEYS, OTHERS, Keys, values_in
from ...spelling import option, setting
from ...state.notices import about_strays
from ...state.state import State
from ..options import EventOptions
from ..range.noise import whole_ends
from ..range.scope import make_scope, step_for
from ..range.selecting import select_finest
from ..range.where import Where, key_groups, stored_field
from ..range.window import Window
from .counting import Counts, count


def counts_for(
    state: State,
    by: str | Sequence[str] | None,
    every: Duration | None,
    **options: Unpack[EventOptions],
) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each key and period, and the warnings. With keys, empty periods are left out."""
    return counts_in(
        state, by, step_for(state, every, options.get("tz")), *make_scope(state, **options)
    )


def counts_in(
    state: State,
    by: str | Sequence[str] | None,
    step: Step | None,
    window: Window,
    where: Where | None,
) -> tuple[list[dict[str, Any]], list[str]]:
    fields = list(dict.fromkeys(stored_field(state, name, "by") for name in field_names(by)))
    if (stream := state.stream) is None or not stream.parts:
        return [], []
    selection = select_finest(stream, window, where)
    names: list[dict[str, Any]] = [{}]
    by_key = by_row = None
    if fields and set(fields) <= set(state.schema.by):
        names, by_key = key_groups(stream.coded.timeline.keys, fields)
    elif fields:
        kept = selection.events.kept
        if len(selection.events) and (kept is None or set(fields) - set(kept.column_names)):
            raise UsageError(f"{option('by')} takes keys and kept fields, not features or the time")
        keys, by_row = Keys(tuple(fields)).of(values_in(selection.events, tuple(fields)))
        names = key_groups(keys, fields)[0]
    notices = [*selection.notices, *about_strays(state)]
    if stream.horizon is not None and selection.bounds[1] <= stream.horizon:
        return [], notices
    table = count(selection, step, by_key, by_row)
    starts = None if step is None else step.starts(table.periods)
    if stream.lacks_to is not None and selection.bounds[0] <= stream.lacks_to:
        lacking = np.ones(1, bool) if starts is None else starts <= stream.lacks_to
        table.exact[:, lacking], table.intervals[:, lacking, 1] = False, stream.count
    is_shown = (table.counts > 0) | (not fields)
    if by_key is not None:
        is_shown |= ~table.exact & (table.intervals[..., 1] > 0)
        is_shown[OTHERS] &= stream.coded.timeline.keys.is_full
    if by_row is not None and not selection.exact:
        notices.append(
            f"{','.join(fields)} is not a key, so a value that is not listed may have had a few "
            f"events, which were sampled away. For exact counts, build the summary with {setting('by')}"
        )
    if fields and table.counts[OTHERS].any():
        others = names[OTHERS][fields[0]]
        notices.append(f"the keys after the first {MOST_KEYS:,} are counted together, as {others}")
    return _rows(table, is_shown, names, step, selection.factor), notices


def _rows(
    table: Counts,
    is_shown: Mask,
    keys: list[dict[str, Any]],
    step: Step | None,
    factor: float,
) -> list[dict[str, Any]]:
    """The largest key's first."""
    order = np.argsort(-table.counts.sum(axis=1), kind="stable")
    places, periods = np.nonzero(is_shown[order])
    shown = order[places], periods
    spelt = (
        [None]
        if step is None
        else [iso(at, step.zone) for at in step.starts(table.periods).tolist()]
    )
    columns = {
        "key": [keys[group] for group in order[places].tolist()],
        "start": [spelt[period] for period in periods.tolist()],
        "count": table.counts[shown].round().astype(int).tolist(),
        "exact": table.exact[shown].tolist(),
        "interval": whole_ends(table.intervals[shown]).tolist(),
        "weight": (table.weights[shown] * factor).tolist(),
        "weight_interval": (table.weight_intervals[shown] * factor).tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
