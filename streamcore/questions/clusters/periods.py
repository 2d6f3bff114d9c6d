"""Each cluster's weight, period by period."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...records.periods import period_step
from ...records.quantities import Duration
from ...records.times import iso
from ...sketch.grid import sums
from ...zones import offsets
from ..counts.counting import count
from ..counts.counts import Counts
from ..range.noise import around, margins
from .answer import Answer


class Periods(NamedTuple):
    #: In UTC, and as the clocks of the answer's zone showed them.
    instants: Integers
    starts: Integers
    #: (periods, clusters), and with a last axis for the two ends.
    weights: Floats
    intervals: Floats
    totals: Counts


def weights_by_period(answer: Answer, every: Duration) -> Periods:
    (selection, labels), step = answer.finest, period_step(every)._replace(zone=answer.zone)
    totals, events, coverage = count(selection, step), selection.events, selection.coverage
    places, shape = (
        np.searchsorted(totals.periods, step.numbers(events.clock)),
        (len(totals.periods), len(answer.fit.centres)),
    )
    # Where a period's total is known, its stored events give only the clusters' shares of it.
    are_fixed = totals.exact & (not coverage.is_decayed)
    found, known = sums(places, events.weights, shape[0]), totals.weights
    scale = np.where(are_fixed & (found > 0), known / np.maximum(found, 1e-300), 1.0)[places]
    scaled = events.scaled(scale)
    weights = sums(places * shape[1] + labels, scaled.weights, shape[0] * shape[1]).reshape(shape)
    exact = coverage.sampled.spare(step, totals.periods, by_kind=not coverage.is_decayed)
    exact |= totals.exact & (totals.counts == 0)
    margin = margins(selection.noise, scaled, False, places, labels, shape, are_fixed)
    margin[exact | (are_fixed & (shape[1] == 1))] = 0
    intervals = around(weights, margin, np.where(are_fixed, known, np.inf)[:, None])
    # Where every event was sampled away, the range's shares are the best guess, and any is possible.
    lost, shares = (found == 0) & ~exact, weights.sum(axis=0) / weights.sum()
    most = totals.weight_intervals[:, 1]
    weights[lost] = np.outer((known * are_fixed)[lost], shares)
    intervals[lost, :, 1] = np.where(are_fixed, known, most)[lost, None]
    factor, starts = selection.factor, step.starts(totals.periods)
    return Periods(
        starts, starts + offsets(starts, step.zone), weights * factor, intervals * factor, totals
    )


def periods_report(answer: Answer, every: Duration, order: list[int]) -> list[dict[str, Any]]:
    """With the clusters in this order."""
    periods = weights_by_period(answer, every)
    columns = periods.instants, periods.weights[:, order], periods.intervals[:, order]
    return [
        {
            "start": iso(start, answer.zone),
            "weights": weights,
            "intervals": intervals,
            "count": total["count"],
            "count_interval": total["interval"],
        }
        for start, weights, intervals, total in zip(
            *(column.tolist() for column in columns), periods.totals.figures(), strict=True
        )
    ]
