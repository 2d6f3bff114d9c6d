"""Quantiles as JSON."""

from typing import Any, Unpack

import numpy as np

from ..._types import Floats
from ...sketch.keys import OTHERS
from ...state.notices import about_strays
from ...state.state import State
from ..counts.report import period_starts
from ..range.auto_period import about_periods, chosen_period
from ..range.grouping import Grouping, grouping_fields
from ..range.scope import scope_of
from ..range.selecting import select_finest
from ..reading import read_options
from .by_group import Quantiles, quantiles_of
from .field import number_field, numbers_of
from .options import QuantileOptions
from .wording import level_name

# Fewer than for counts, since a quantile needs many stored events in each.
_MOST_PERIODS = 48


def quantiles_report(
    state: State, field: str, **options: Unpack[QuantileOptions]
) -> dict[str, Any]:
    asked = read_options(QuantileOptions, options)
    scope, fields = scope_of(state, asked), grouping_fields(state, asked["by"])
    if (stream := state.stream) is None or not stream.parts:
        return {"quantiles": [], "warnings": []}
    field, levels = number_field(state, field), asked["q"]
    every = chosen_period(state, scope.window, asked["every"], _MOST_PERIODS)
    selection = select_finest(stream, scope.window, scope.where)
    grouping = Grouping.of(state, selection, fields)
    values, notices = numbers_of(selection.events, state.schema, field)
    found = quantiles_of(selection, values, levels, grouping, scope.step(every))
    notices = [*selection.notices, *about_strays(state), *notices]
    if fields and (found.groups == OTHERS).any():
        notices.append(grouping.about_others())
    if not len(found.groups):
        notices.append(f"no stored event of the range has a value for {field}")
    notices += _about_thin_samples(found, levels)

    columns = (
        found.groups.tolist(),
        period_starts(found.periods, scope, every),
        found.exact.tolist(),
    )
    figures = map(_with_nulls, (found.values, found.lows, found.highs))
    rows = [
        {
            "key": grouping.names[group],
            "start": start,
            "q": level,
            "value": value,
            "interval": [low, high],
            "exact": exact,
        }
        for group, start, exact, *own in zip(*columns, *figures, strict=True)
        for level, value, low, high in zip(levels, *own, strict=True)
    ]
    chosen = about_periods(state, scope.window, every) if asked["every"] == "auto" else {}
    return {"quantiles": rows, "warnings": notices, **chosen}


def _with_nulls(figures: Floats) -> Any:
    return np.where(np.isfinite(figures), figures, np.array(None)).tolist()


def _about_thin_samples(found: Quantiles, levels: list[float]) -> list[str]:
    notices = []
    are_open = np.isinf(found.lows) | np.isinf(found.highs)
    if count := np.count_nonzero(are_open):
        names = ", ".join(map(level_name, np.compress(are_open.any(axis=0), levels).tolist()))
        withheld = np.count_nonzero(np.isnan(found.values))
        notices.append(
            f"too few events are stored to bound {names}, so the interval has an open end in "
            f"{count:,} of {are_open.size:,} figures"
            + (f", and the value is withheld in {withheld:,}" if withheld else "")
            + ". A longer period or a wider range has more"
        )
    if found.may_lack_rows:
        notices.append("whatever is not listed may have had a few events, which were sampled away")
    return notices
