"""The slots of patterns as JSON."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Integers, Mask
from ...kernels.values import UNITS
from ...logs.pieces import ORIGINS
from ...logs.templates import Template
from ...records.log_lines import Stamps
from ..range.noise import whole_ends
from .slot_figures import Bounded, SlotFigures

_TOP, _LEVELS = 10, (0.5, 0.9, 0.99)
_LAST_WORD_BACKWARD = re.compile(r"\W*([\w.-]*[^\W\d])")


def slot_reports(
    figures: SlotFigures, places: Integers, are_sought: Mask | None = None
) -> Iterator[dict[str, Any]]:
    """For the patterns at these places. The rows that `are_sought` come before the commonest."""
    slots = figures.slots
    tops = _top_values(figures, top_rows(figures, places, _TOP, are_sought))
    distinct, units = figures.distinct, figures.units.tolist()
    estimates, ends = distinct.values.round().tolist(), _whole_ends(distinct)
    levels = [np.column_stack(figures.quantiles(level)).tolist() for level in _LEVELS]
    are_whole = ((slots.unknown == 0) & np.isinf(slots.sample_sizes)).tolist()
    most = np.ceil(slots.totals.intervals[:, 1]).astype(int).tolist()

    def report(place: int, cell: int | None) -> dict[str, Any]:
        if cell is None:
            count, interval = (0, [0, 0]) if are_whole[place] else (None, [0, most[place]])
            return {"top_values": [], "distinct": count, "distinct_interval": interval}
        count = None if math.isnan(estimates[cell]) else int(estimates[cell])
        found = {
            "top_values": tops.get(cell, []),
            "distinct": count,
            "distinct_interval": ends[cell],
        }
        if units[cell] < 0:
            return found
        quantiles = [_quantile(q, *own[cell]) for q, own in zip(_LEVELS, levels, strict=True)]
        return found | {"unit": UNITS[units[cell]] or None, "quantiles": quantiles}

    origins = {n: slot for n, slot in ORIGINS.items() if (slots.values.cells.slots == slot).any()}
    shown = [slots.templates[place] for place in places.tolist()]
    values = pa.array([value for template in shown for value in template.values], pa.string())
    are_times = iter(Stamps.of(values).are_stamped.tolist())

    def slot_report(place: int, name: str | None, slot: int) -> dict[str, Any]:
        if next(are_times) and slots.cell(place, slot) is None:
            unknown = {"top_values": [], "distinct": None, "distinct_interval": [0, most[place]]}
            return {"name": name, **unknown, "withheld": "it is the line's own time"}
        return {"name": name, **report(place, slots.cell(place, slot))}

    for place, template in zip(places.tolist(), shown, strict=True):
        cells = {name: slots.cell(place, slot) for name, slot in origins.items()}
        yield {
            "slots": [
                slot_report(place, name, slot)
                for name, slot in zip(slot_names(template), template.slots, strict=True)
            ],
            "origins": {name: report(place, at) for name, at in cells.items() if at is not None},
        }


def slot_names(template: Template) -> list[str | None]:
    """The word before each slot, if there is one."""
    words = (_LAST_WORD_BACKWARD.match(text[:-80:-1]) for text in template.between[:-1])
    return [word and word[1][::-1] for word in words]


def top_rows(
    figures: SlotFigures, places: Integers, most: int, are_sought: Mask | None = None
) -> Integers:
    """At most so many of each cell of these patterns, the commonest first."""
    (cells, rows, *_), owners = figures.slots.values, figures.owners
    starts = np.cumsum(cells.sizes) - cells.sizes
    ranks = rows.counts if are_sought is None else rows.counts + 2.0**53 * are_sought
    # Most rows came once, and there is no need to sort those.
    may_lead = (ranks > 1) | (np.arange(len(owners)) - starts[owners] < most)
    chosen = np.flatnonzero(may_lead & np.isin(cells.codes, places)[owners])
    chosen = chosen[np.lexsort((-rows.counts[chosen], -ranks[chosen], owners[chosen]))]
    own = owners[chosen]
    return np.asarray(chosen[np.arange(len(own)) - np.searchsorted(own, own) < most])


def _top_values(figures: SlotFigures, rows: Integers) -> dict[int, list[dict[str, Any]]]:
    counts, tops = figures.counts(rows), dict[int, list[dict[str, Any]]]()
    values = figures.slots.values.rows.values.take(rows).to_pylist()
    each = figures.owners[rows].tolist(), values, counts.values.round().astype(int).tolist()
    for cell, value, count, interval in zip(*each, _whole_ends(counts), strict=True):
        tops.setdefault(cell, []).append({"value": value, "count": count, "interval": interval})
    return tops


def _whole_ends(bounded: Bounded) -> list[list[int]]:
    return list(whole_ends(np.column_stack([bounded.lows, bounded.highs])).tolist())


def _quantile(level: float, value: float, low: float, high: float) -> dict[str, Any]:
    """Six digits are all that a bucket has, and an exact value keeps its own."""
    shown, *ends = (
        None if math.isinf(each) else float(f"{each:.{15 if low == high else 6}g}")
        for each in (value, low, high)
    )
    return {"q": level, "value": shown, "interval": ends, "exact": low == high}
