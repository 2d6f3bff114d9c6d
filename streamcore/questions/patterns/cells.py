"""Counting patterns in a range and its periods: from their totals by minute, or from the sample."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...errors import UsageError
from ...logs.pattern_counts import PatternCounts
from ...records.periods import MOST_PERIODS, Step
from ...sketch.grid import keys_of, sums, taken
from ...sketch.totals import Totals
from ..counts.counting import count
from ..counts.counts import MOST_COUNTS, Counts
from ..range.window import Selection


class Cells(NamedTuple):
    """Runs of events, each known by its group, its span and its count."""

    groups: Integers
    firsts: Integers
    lasts: Integers
    counts: Floats

    @classmethod
    def of_patterns(cls, counted: PatternCounts, groups: Integers) -> "Cells":
        """`groups` has one for each entry, or -1 to leave it out."""
        totals = Totals.joined(counted.totals, counted.grid)
        totals = totals.where(groups[keys_of(totals.codes)] >= 0)
        entries, (firsts, lasts) = keys_of(totals.codes), counted.grid.spans(totals.codes)
        seen = counted.entries.firsts[entries], counted.entries.lasts[entries]
        return cls(groups[entries], np.clip(firsts, *seen), np.clip(lasts, *seen), totals.counts)


def count_cells(cells: Cells, bounds: tuple[int, int], step: Step | None) -> Counts:
    """A cell that an edge cuts is shared out by time, and may have given all of its events, or none."""
    is_reached = (cells.lasts >= bounds[0]) & (cells.firsts <= bounds[1])
    cells = taken(cells, is_reached)
    firsts, lasts = np.maximum(cells.firsts, bounds[0]), np.minimum(cells.lasts, bounds[1])
    periods = np.zeros(len(firsts), np.int64)
    if step is not None and len(firsts):
        periods = step.numbers(firsts)
        reach = step.numbers(lasts) - periods + 1
        if reach.max() > MOST_PERIODS or reach.sum() > MOST_COUNTS:
            raise UsageError(
                "that makes too many counts: choose a longer period, or a shorter range"
            )
        rows = np.repeat(np.arange(len(reach)), reach)
        periods = periods[rows] + np.arange(len(rows)) - (np.cumsum(reach) - reach)[rows]
        cells = taken(cells, rows)
        firsts = np.maximum(firsts[rows], step.starts(periods))
        lasts = np.minimum(lasts[rows], step.starts(periods + 1) - 1)
    is_whole = (firsts == cells.firsts) & (lasts == cells.lasts)
    shares = (lasts - firsts + 1) / (cells.lasts - cells.firsts + 1)
    order = np.lexsort((periods, cells.groups))
    groups, periods = cells.groups[order], periods[order]
    is_first = (np.diff(groups, prepend=-1) != 0) | (np.diff(periods, prepend=periods[:1]) != 0)
    figures = (
        sums(np.cumsum(is_first) - 1, (cells.counts * f)[order]) for f in (shares, is_whole, 1)
    )
    return Counts.between(groups[is_first], periods[is_first], *figures)


def count_sample(selection: Selection, groups: Integers, step: Step | None) -> Counts:
    """From the stored events, which are in these groups."""
    events = selection.events
    if selection.exact or not len(events):
        cells = Cells(groups, events.clock, events.clock, events.counts)
        return count_cells(cells, selection.bounds, step)
    present, places = np.unique(groups, return_inverse=True)
    found = count(selection, step, None, places)
    return taken(found._replace(groups=present[found.groups]), found.counts > 0)
