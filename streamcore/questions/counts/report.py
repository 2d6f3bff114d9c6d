"""Counts as JSON."""

from typing import Any, Unpack

from ..._types import Integers
from ...records.times import iso
from ...sketch.grid import numbered
from ...state.state import State
from ..range.auto_period import about_periods, fitting_periods
from ..range.scope import Scope, scope_of
from ..range.window import lacks_shards
from ..reading import read_options
from .by_key import KeyCounts, counts_by_key
from .counts import open_above
from .options import CountOptions


def counts_report(state: State, **options: Unpack[CountOptions]) -> dict[str, Any]:
    asked = read_options(CountOptions, options)
    scope, every = scope_of(state, asked), asked["every"]
    if every == "auto":
        every, (keys, counts, notices, _) = _by_fitting_period(state, scope, asked["by"])
    else:
        keys, counts, notices, _ = counts_by_key(state, scope, asked["by"], scope.step(every))
    starts = period_starts(counts.periods, scope, every)
    are_least = state.stream is not None and lacks_shards(state.stream, scope.window, bool(every))
    weight_ends = open_above(counts.weight_intervals) if are_least else counts.weight_intervals
    weights = counts.weights.tolist(), weight_ends.tolist()
    columns = counts.groups.tolist(), starts, counts.figures(are_least), *weights
    rows = [
        {"key": keys[group], "start": start, **figures, "weight": weight, "weight_interval": ends}
        for group, start, figures, weight, ends in zip(*columns, strict=True)
    ]
    chosen = about_periods(state, scope.window, every) if asked["every"] == "auto" else {}
    return {"counts": rows, "warnings": notices, **chosen}


def period_starts(periods: Integers, scope: Scope, every: Any) -> list[str | None]:
    """As text."""
    if (step := scope.step(every)) is None:
        return [None] * len(periods)
    numbers, places = numbered(periods)
    starts = [iso(start, step.zone) for start in step.starts(numbers).tolist()]
    return [starts[place] for place in places.tolist()]


def _by_fitting_period(state: State, scope: Scope, by: Any) -> tuple[str | None, KeyCounts]:
    """The finest period whose whole periods have exact counts, if there is one."""
    periods: list[Any] = fitting_periods(state, scope.window) or [None]
    tried = []
    for every in periods:
        tried.append((every, found := counts_by_key(state, scope, by, scope.step(every))))
        if found.counts.exact[1:-1].all():
            return every, found
    return tried[0]
