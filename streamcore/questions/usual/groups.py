"""The groups of events whose features and outcomes are followed: all of them, and the largest keys'."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...sketch.grid import sums
from .series import FEWEST_KNOWN, Series, Survey, ratio


class Groups(NamedTuple):
    keys: list[dict[str, Any]]
    #: Each stored event's, or -1.
    places: Integers
    #: By group and period, the share of its events that one more drawn row would stand for, or 0 if
    #: all are stored. A few rows may be alike by chance, and cannot show the error from such a row.
    missed: Floats


def all_events(survey: Survey, total: Series) -> Groups:
    return _groups(survey, [{}], np.zeros(len(survey.events), np.int64), total.amounts.values)


def largest_keys(survey: Survey, by_key: Series, most: int) -> Groups:
    keys, own = survey.keys[0], survey.key_places[survey.reference]
    counts = sums(own, survey.events.counts[survey.reference], len(keys))
    counts[sums(own, None, len(keys)) < FEWEST_KNOWN] = 0
    largest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    places = np.full(len(keys), -1)
    places[largest] = np.arange(len(largest))
    chosen = [keys[each] for each in largest.tolist()]
    return _groups(survey, chosen, places[survey.key_places], by_key.amounts.values[largest])


def _groups(survey: Survey, keys: list[dict[str, Any]], places: Integers, totals: Floats) -> Groups:
    table, counts = survey.tabulator(places, len(keys)), survey.events.counts
    rows, for_others = table(None), table(excess := np.abs(counts - 1))
    typical = ratio(np.cumsum(table(counts * excess), axis=1), np.cumsum(for_others, axis=1), 1.0)
    # A slice may be wider than a period, so that its rows in others stand for this one's events.
    missed = np.minimum(np.fmax(for_others, totals - rows), typical)
    return Groups(keys, places, np.minimum(1, ratio(missed, np.fmax(totals, rows), 0.0)))
