"""Which keys and patterns have counts that differ from the range before's by more than chance."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._types import Floats
from ..patterns.in_range import PatternsInRange
from ..patterns.report import described
from .baseline import Baseline, baseline_of
from .rates import FALSE_ALARMS, Rates, are_clear, direction

_NOTHING_BEFORE = "the summary does not hold the range before this one, so counts are not compared"


def about_comparing(baseline: Baseline) -> list[str]:
    """Counts are compared only with a full baseline."""
    return baseline.notices if baseline.is_full or not baseline.is_reached else [_NOTHING_BEFORE]


def pattern_changes(after: PatternsInRange) -> Iterator[dict[str, Any]]:
    """A pattern that was never seen before has appeared, however few its lines."""
    window = after.question.window
    if not (baseline := baseline_of(after.stream, window)).is_full:
        return
    before = replace(after, question=after.question._replace(window=baseline.window))
    then, now = _of_patterns(before)._replace(length=baseline.share), _of_patterns(after)
    start = (
        after.bounds[0] if after.stream.timed else after.stream.count - (window.last_events or 0)
    )
    are_new = (after.seen[0] >= start) & (now.weights > 0) & (then.weights == 0)
    are_new &= not (after.stream.timed and window.last_events)
    rows = np.flatnonzero((are_new | are_clear(then, now, FALSE_ALARMS))[:-1])
    for row, about in zip(rows.tolist(), described(after, rows), strict=True):
        figures = _figures(then, now, row)
        if verdict := "appeared" if are_new[row] else figures["change"]:
            about = {name: about[name] for name in ("id", "key", "template", "example")}
            yield (
                figures
                | about
                | {"change": verdict, "description": about["template"], "new": bool(are_new[row])}
            )


def key_changes(
    before: list[dict[str, Any]], after: list[dict[str, Any]], share: float
) -> list[dict[str, Any]]:
    """From each range's rows of counts. The earlier range is `share` times as long."""
    keys = {repr(row["key"]): row["key"] for row in (*after, *before)}

    def rates(rows: list[dict[str, Any]]) -> Rates:
        found = {repr(row["key"]): (row["count"], *row["interval"]) for row in rows}
        return _rates(
            *np.array([found.get(key, (0, 0, 0)) for key in keys], float).reshape(-1, 3).T
        )

    then, now = rates(before)._replace(length=share), rates(after)
    clear = zip(keys.values(), are_clear(then, now, FALSE_ALARMS).tolist(), strict=True)
    changes = (
        {"key": key} | _figures(then, now, row)
        for row, (key, is_clear) in enumerate(clear)
        if is_clear
    )
    return [change for change in changes if change["change"]]


def _figures(then: Rates, now: Rates, row: int) -> dict[str, Any]:
    counts = {"before": float(then.per_unit[row].round()), "after": float(now.weights[row].round())}
    is_exact = bool(then.dispersions[row] == now.dispersions[row] == then.length == 1)
    return {"change": direction(**counts), **counts, "exact": is_exact}


def _of_patterns(listing: PatternsInRange) -> Rates:
    totals, figures = listing.totals, np.zeros((3, len(listing.catalogue)))
    if listing.question.new is not None:
        totals = listing.tallies(None, np.ones(len(listing.catalogue), bool))
    figures[:, totals.groups] = totals.counts, totals.lows, totals.highs
    return _rates(*figures)


def _rates(counts: Floats, lows: Floats, highs: Floats) -> Rates:
    return Rates(counts, 1 + ((highs - lows) / 2) ** 2 / np.maximum(counts, 1), 1.0)
