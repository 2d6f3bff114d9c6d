"""Each cluster's weight, period by period."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...records.periods import period_step
from ...records.quantities import Duration
from ...sketch.grid import sums
from ...zones import offsets
from ..counts.counting import Counts, count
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
    places, shape = totals.places, (len(totals.periods), len(answer.fit.centres))
    # Where a period's total is known, its stored events give only the clusters' shares of it.
    are_fixed = totals.exact[0] & (not coverage.is_decayed)
    found, known = sums(places, events.weights, shape[0]), totals.weights[0]
    scale = np.where(are_fixed & (found > 0), known / np.maximum(found, 1e-300), 1.0)[places]
    scaled = events.scaled(scale)
    weights = sums(places * shape[1] + labels, scaled.weights, shape[0] * shape[1]).reshape(shape)
    exact = coverage.sampled.spare(step, totals.periods, by_kind=not coverage.is_decayed)
    exact |= totals.exact[0] & (totals.counts[0] == 0)
    margin = margins(selection.noise, scaled, False, places, labels, shape, are_fixed)
    margin[exact | (are_fixed & (shape[1] == 1))] = 0
    intervals = around(weights, margin, np.where(are_fixed, known, np.inf)[:, None])
    # Where every event was sampled away, the range's shares are the best guess, and any is possible.
    lost, shares = (found == 0) & ~exact, weights.sum(axis=0) / weights.sum()
    most = totals.weight_intervals[0, :, 1]
    weights[lost] = np.outer((known * are_fixed)[lost], shares)
    intervals[lost, :, 1] = np.where(are_fixed, known, most)[lost, None]
    factor, starts = selection.factor, step.starts(totals.periods)
    return Periods(
        starts, starts + offsets(starts, step.zone), weights * factor, intervals * factor, totals
    )
