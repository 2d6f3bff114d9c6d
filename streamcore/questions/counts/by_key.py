"""A range's counts by key, or by kept field."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...records.periods import Step
from ...sketch.grid import keys_of, sums, taken
from ...sketch.keys import OTHERS
from ...sketch.snapshot import Snapshot
from ...spelling import setting
from ...state.notices import about_lag, about_strays
from ...state.state import State
from ..range.grouping import Grouping, grouping_fields
from ..range.keys import key_fields, key_groups
from ..range.scope import Scope, stream_of
from ..range.selecting import select_to_count
from ..range.where import Where
from ..range.window import Selection, Window, complete_to, is_asked_past, spelt
from .counting import count
from .counts import Counts


class KeyCounts(NamedTuple):
    #: The key of each group.
    keys: list[dict[str, Any]]
    #: The largest key's first.
    counts: Counts
    notices: list[str]
    #: Whether a value may be missing because its events were sampled away.
    is_sampled: bool = False


def counts_by_key(
    state: State, scope: Scope, by: Sequence[str] | None, step: Step | None = None
) -> KeyCounts:
    """With keys, empty periods are left out. With none, there is one group, whose key is empty."""
    fields = grouping_fields(state, by)
    if (stream := state.stream) is None or not stream.parts:
        return KeyCounts([], Counts.none(), [])
    found = counts_in(state, select_to_count(stream, scope.window, scope.where), fields, step)
    if (end := complete_to(stream)) is None:
        return found
    is_past, is_named = is_asked_past(stream, scope.window), bool(about_lag(stream))
    if is_past and not is_named:
        found.notices.append(f"the slowest shard has read only as far as {spelt(end)}")
    if step is None or not (is_past or (is_named and scope.window.until == end + 1)):
        return found
    # A period that a shard has only begun would look like a drop.
    return found._replace(
        counts=taken(found.counts, step.starts(found.counts.periods + 1) <= end + 1)
    )


def counts_in(
    state: State, selection: Selection, fields: list[str], step: Step | None = None
) -> KeyCounts:
    stream = stream_of(state)
    names, by_key, by_row = grouping = Grouping.of(state, selection, fields)
    notices = [*selection.notices, *about_strays(state)]
    if stream.horizon is not None and selection.bounds[1] <= stream.horizon:
        return KeyCounts([], Counts.none(), notices)

    found = count(selection, step, by_key, by_row)
    if stream.lacks_to is not None and selection.bounds[0] <= stream.lacks_to:
        lacking = slice(None) if step is None else step.starts(found.periods) <= stream.lacks_to
        found.exact[lacking], found.intervals[lacking, 1] = False, stream.count
    is_shown, are_others = (found.counts > 0) | (not fields), found.groups == OTHERS
    if by_key is not None:
        is_shown |= ~found.exact & (found.intervals[:, 1] > 0)
        is_shown[are_others] &= stream.coded.timeline.keys.is_full
    if is_sampled := by_row is not None and not selection.exact:
        notices.append(
            f"{','.join(fields)} is not a key, so a value that is not listed may have had a few "
            "events, which were sampled away. For exact counts, build the summary with "
            f"{setting('by')}"
        )
    if fields and found.counts[are_others].any():
        notices.append(grouping.about_others())

    found = taken(found, is_shown)
    found = found._replace(
        weights=found.weights * selection.factor,
        weight_intervals=found.weight_intervals * selection.factor,
    )
    order = np.argsort(-sums(found.groups, found.counts, len(names))[found.groups], kind="stable")
    return KeyCounts(names, taken(found, order), notices, is_sampled)


def scopes_by_key(
    state: State, scope: Scope, by: Sequence[str]
) -> list[tuple[dict[str, Any], Scope]]:
    """Each key that may have events in the range, largest first, with the range narrowed to it."""
    stream = stream_of(state)
    names, places = key_groups(stream.coded.timeline.keys, key_fields(state, by))
    groups, counts = _groups_with_events(stream, scope, places)
    return [
        (names[group], narrowed(state, scope, np.flatnonzero(places == group).tolist()))
        for group in groups[np.argsort(-counts, kind="stable")].tolist()
    ]


def _groups_with_events(
    stream: Snapshot, scope: Scope, places: Integers
) -> tuple[Integers, Floats]:
    """And their counts. `places` has each key's group."""
    unsliced = stream.coded.timeline.unsliced
    if scope[:2] == (Window(), None) and stream.horizon is None and unsliced is None:
        counts = sums(places, key_totals(stream)[0])
        return np.flatnonzero(counts), counts[counts > 0]
    found = count(select_to_count(stream, scope.window, scope.where), None, places)
    found = taken(found, found.intervals[:, 1] > 0)
    return found.groups, found.counts


def key_totals(stream: Snapshot) -> tuple[Floats, Floats]:
    """Each key's count in the whole stream, and how far it may be out. No sample is selected.

    Only a total that expiry has cut through is in doubt. Its events are taken to have come evenly.
    """
    timeline, _, raw = stream.coded
    counts, margins = np.zeros((2, size := len(timeline.keys)))
    for run in timeline.totals:
        left = np.ones(len(run.codes))
        if stream.horizon is not None:
            firsts, lasts = timeline.totals_grid.spans(timeline.totals_grid.starts(run.codes))
            left = np.clip((lasts - stream.horizon) / (lasts - firsts + 1), 0, 1)
        doubts = np.maximum(left, 1 - left) * ((left > 0) & (left < 1))
        counts += sums(keys_of(run.codes), run.counts * left, size)
        margins += sums(keys_of(run.codes), run.counts * doubts, size)
    for block in raw:
        counts += sums(keys_of(block.codes), block.events.counts, size)
    return counts, margins


def narrowed(state: State, scope: Scope, key_numbers: Sequence[int]) -> Scope:
    text, schema = (scope.where.text, scope.where.schema) if scope.where else (None, state.schema)
    return scope._replace(where=Where(text, tuple(key_numbers), schema))
