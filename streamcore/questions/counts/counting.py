"""How many events a selection stands for, by group and period: exactly, where totals are known."""

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...errors import UsageError
from ...records.periods import Step, no_times
from ...sketch.grid import sums
from ..range.noise import around, margins
from ..range.window import Selection
from .counts import MOST_COUNTS, Counts


def count(
    selection: Selection,
    step: Step | None = None,
    by_key: Integers | None = None,
    by_row: Integers | None = None,
) -> Counts:
    """Groups are given for each key, or else for each stored event, or there is one.

    Every group has a row for every period, even one with no events.
    """
    events, coverage, counted = selection.events, selection.coverage, selection.coverage.counted
    clock, (first, last) = events.clock, selection.bounds
    firsts, lasts = np.maximum(counted.firsts, first), np.minimum(counted.lasts, last)
    periods, places = np.zeros(1, np.int64), np.zeros(len(events), np.int64)
    lows = highs = np.zeros(len(firsts), np.int64)
    if step is not None:
        if events.times is None:
            raise no_times()
        # A slice that was rolled up far is wider than its events.
        seen = np.clip([firsts, lasts], *coverage.extent)
        numbers, (lows, highs) = step.numbers(clock), map(step.numbers, seen)
        periods = step.shown(np.concatenate([numbers, lows, highs]))
        places, lows, highs = (np.searchsorted(periods, each) for each in (numbers, lows, highs))
    owners, groups = np.zeros(len(lows), np.int64), np.zeros(len(events), np.int64)
    if by_key is not None:
        owners, groups = by_key[counted.keys], by_key[coverage.keys]
    groups = groups if by_row is None else by_row
    shape = int(max(groups.max(initial=0), owners.max(initial=0))) + 1, len(periods)
    if shape[0] * shape[1] > MOST_COUNTS:
        raise UsageError(
            f"that makes over {MOST_COUNTS:,} counts: choose a longer period, or fewer keys"
        )

    def table(rows: Integers, columns: Integers, values: Floats) -> Floats:
        flat = rows.astype(np.int64) * (shape[1] + 1) + columns
        return sums(flat, values, shape[0] * (shape[1] + 1)).reshape(shape[0], -1)[:, :-1]

    is_by_totals = by_row is None and not (coverage.is_filtered or selection.exact)
    known = counted.are_known & (lows == highs) & is_by_totals
    loose = ~np.append(known, False)[coverage.places]
    counts = table(owners, lows, counted.counts * known) + table(
        groups, places, events.counts * loose
    )
    # Totals know nothing of decay.
    by_totals, by_rows = known & (not coverage.is_decayed), loose | coverage.is_decayed
    weights = table(owners, lows, counted.weights * by_totals)
    weights += table(groups, places, events.weights * by_rows)

    def margin_of(of_counts: bool, are_estimated: Mask) -> Floats:
        flat, size = groups.astype(np.int64) * shape[1] + places, (shape[0] * shape[1], 2)
        found = margins(selection.noise, events, of_counts, flat, ~are_estimated, size, False)
        return found[:, 0].reshape(shape)

    def with_intervals(counts: Floats, exact: Mask, intervals: Floats) -> Counts:
        has_weight = (exact & (counts == 0)) | is_spared if coverage.is_decayed else exact
        margin = np.zeros(shape) if has_weight.all() else margin_of(False, by_rows) * ~has_weight
        labels = np.repeat(np.arange(shape[0]), shape[1]), np.tile(periods, shape[0])
        figures: tuple[Array, ...] = counts, exact, intervals, weights, around(weights, margin)
        return Counts(*labels, *(each.reshape(-1, *each.shape[2:]) for each in figures))

    is_spared = np.full(shape[1], selection.exact)
    if step is not None:
        is_spared = coverage.sampled.spare(step, periods, by_kind=False)
    if selection.exact or (coverage.is_complete and step is None and shape[0] == 1):
        return with_intervals(counts, np.ones(shape, bool), around(counts, np.zeros(shape)))
    # The slices that are not known may have given a period none of their events, or all.
    doubtful = counted.counts * ~known
    doubts = np.cumsum(table(owners, lows, doubtful) - table(owners, highs + 1, doubtful), axis=1)
    doubts = doubts if by_row is None else np.broadcast_to(doubts[:1], shape)
    unsure = loose & (coverage.places >= 0)
    least = counts - table(groups, places, events.counts * unsure)
    if (span := coverage.uncounted) is not None:
        ends = (0, 0) if step is None else step.numbers(np.clip(span, *coverage.extent))
        is_unbounded = (periods >= ends[0]) & (periods <= ends[1])
        doubts, least = np.where(is_unbounded, np.inf, doubts), np.where(is_unbounded, 0, least)
    exact, counts = (doubts < 0.5) | is_spared, np.minimum(counts, least + doubts)
    intervals = around(counts, margin_of(True, loose) * ~exact, least + doubts)
    return with_intervals(counts, exact, np.maximum(intervals, least[..., None]))
