"""The quantiles of a selection's values, by group and period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...errors import UsageError
from ...records.periods import Step, no_times
from ...sketch.grid import sums
from ..counts.counts import MOST_COUNTS
from ..range.grouping import Grouping
from ..range.noise import GroupNoise
from ..range.window import Selection
from .estimates import estimates
from .ranked import Ranked


class Quantiles(NamedTuple):
    """A row for each group and period that has a stored value, the largest group's first."""

    groups: Integers
    #: As `Step.numbers` gives them, or 0 where the range is not cut into periods.
    periods: Integers
    exact: Mask
    #: As in `Estimates`, with a column for each level.
    values: Floats
    lows: Floats
    highs: Floats
    #: Whether a group or a period may lack a row because its events were sampled away.
    may_lack_rows: bool


def quantiles_of(
    selection: Selection,
    values: Floats,
    levels: Sequence[float],
    grouping: Grouping,
    step: Step | None = None,
) -> Quantiles:
    """`values` has one for each stored event, with NaN for a gap. `levels` are in rising order."""
    events, coverage = selection.events, selection.coverage
    if step is not None and events.times is None:
        raise no_times()
    groups = numbers = np.zeros(len(events), np.int64)
    if grouping.by_key is not None:
        groups = grouping.by_key[coverage.keys]
    elif grouping.by_row is not None:
        groups = grouping.by_row
    periods = np.zeros(1, np.int64)
    if step is not None and len(events):
        periods = step.shown(numbers := step.numbers(events.clock))
    codes = groups.astype(np.int64) * len(periods) + periods.searchsorted(numbers)
    if not len(rows := _in_order(codes, values)):
        none, nothing = np.empty(0, np.int64), np.empty((0, len(levels)))
        return Quantiles(none, none, none > 0, nothing, nothing, nothing, not selection.exact)
    firsts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
    if len(firsts) * len(levels) > MOST_COUNTS:
        raise UsageError(
            f"that makes over {MOST_COUNTS:,} quantiles: choose a longer period, or fewer keys"
        )
    ranked = Ranked(values[rows], events.weights[rows], np.diff(firsts, append=len(rows)))
    codes = codes[rows[firsts]]
    are_sampled, may_lack_rows = _sampled(selection, grouping, step, periods, codes)
    owners, places = np.divmod(codes, len(periods))

    noise = None
    if selection.noise is not None and are_sampled.any():
        is_picked = coverage.is_filtered or grouping.by_row is not None
        noise = GroupNoise(selection.noise, events, rows, ranked.sizes, owners, is_picked)
    found = [estimates(ranked, noise, ~are_sampled, level) for level in levels]
    middles, lows, highs = np.transpose(found, (1, 2, 0))
    # Each level was smoothed alone, so two that are close could cross.
    middles = np.where(np.isnan(middles), np.nan, np.fmax.accumulate(middles, axis=1))
    order = np.argsort(-sums(groups, events.counts)[owners].round(), kind="stable")
    columns = owners, periods[places], ~are_sampled, middles, lows, np.fmax(highs, middles)
    return Quantiles._make([*(column[order] for column in columns), may_lack_rows])


def _in_order(codes: Integers, values: Floats) -> Integers:
    """The rows that have a value, by their code and then by that."""
    rows = np.flatnonzero(~np.isnan(values))
    return rows[np.lexsort((values[rows], codes[rows]))]


def _sampled(
    selection: Selection, grouping: Grouping, step: Step | None, periods: Integers, codes: Integers
) -> tuple[Mask, bool]:
    """Which of these groups and periods may have lost events, and whether any other may have."""
    if selection.exact:
        return np.zeros(len(codes), bool), False
    sampled = selection.coverage.sampled
    firsts = lasts = np.zeros(len(sampled.firsts), np.int64)
    if step is not None:
        # A slice that was rolled up far is wider than its events.
        spans = np.clip([sampled.firsts, sampled.lasts], *selection.coverage.extent)
        firsts, lasts = map(step.numbers, spans)
    begins, ends = periods.searchsorted(firsts), periods.searchsorted(lasts, "right")
    owners = np.full(len(begins), -1 if len(grouping.names) > 1 else 0)
    if grouping.by_key is not None and sampled.keys is not None:
        owners = np.where(sampled.keys < 0, -1, grouping.by_key[sampled.keys])
    of_any = owners < 0
    by_period = _are_within(codes % len(periods), begins[of_any], ends[of_any])
    begins, ends = (owners * len(periods) + each for each in (begins, ends))
    listed = codes.searchsorted(ends) - codes.searchsorted(begins)
    are_sampled = by_period | _are_within(codes, begins[~of_any], ends[~of_any])
    return are_sampled, bool(of_any.any() or (listed <= lasts - firsts).any())


def _are_within(points: Integers, begins: Integers, ends: Integers) -> Mask:
    """Which are in any of these spans, each of which stops short of its end."""
    begun, ended = (np.sort(each).searchsorted(points, "right") for each in (begins, ends))
    return np.asarray(begun > ended)
