"""Departures that are no news, because the like of them keeps happening."""

import heapq
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...kernels.surprise import COUNT
from .periods import DAY, Periods
from .series import Series

#: Once series have first come in so many periods, their coming and going is routine. Each is sized
#: by so many of its first periods.
_NEWCOMERS, _YOUTH = 5, 3
#: So is a rise, after so many of its own series, or of all those of its kind.
_OWN_RISES, _ALL_RISES = 5, 12
#: What is this many times as large as the last of those is news again.
_LARGER_NEWCOMER, _LARGER_RISE = 2, 1.5


class Runs(NamedTuple):
    """The cells of departures and of their recoveries, by series and then by period."""

    rows: Integers
    places: Integers
    departs: Mask
    #: The place at which each one's departure began.
    begun: Integers


def births_of(values: Floats) -> Integers:
    """The place of each series' first value above zero, or the number of places."""
    are_there = values > 0
    return np.asarray(np.where(are_there.any(axis=1), are_there.argmax(axis=1), values.shape[1]))


def are_routine(
    series: Series, periods: Periods, runs: Runs, verdicts: Array, expected: Floats
) -> Mask:
    """Each goes by earlier periods alone."""
    found = np.zeros(len(runs.rows), bool)
    if series.form != COUNT or not len(found):
        return found
    values = series.amounts.values[runs.rows, runs.places]
    grains = np.abs(series.amounts.grains[runs.rows, runs.places])
    found |= _are_bursts(runs, (values + grains / 2) / (expected + grains / 2))
    are_going = np.isin(verdicts, ["shrank", "vanished"])
    if series.kind == "cluster":  # That a passing group has gone is a recovery.
        came = np.full(len(series.amounts.values), len(periods))
        are_coming = runs.departs & (verdicts == "appeared")
        np.minimum.at(came, runs.rows[are_coming], runs.places[are_coming])
        found |= are_going & (came[runs.rows] < runs.places)
    elif series.kind != "total":
        found |= _are_turnover(
            series.amounts.values, periods, runs, are_going, np.maximum(values, expected)
        )
    return found


def _bars(places: Integers, sizes: Floats, rank: int, asked: Integers) -> Floats:
    """For each asked place, the size with this `rank` among the periods before it, or 0."""
    distinct, own = np.unique(places, return_inverse=True)
    largest, ranked, bars = np.zeros(len(distinct)), [0.0] * rank, [0.0]
    np.fmax.at(largest, own, sizes)
    for size in largest.tolist():
        heapq.heappushpop(ranked, size)
        bars.append(ranked[0])
    return np.array(bars)[np.searchsorted(distinct, asked)]


def _are_bursts(runs: Runs, ratios: Floats) -> Mask:
    """`ratios` are of each value to what was expected."""
    firsts = np.flatnonzero((runs.places == runs.begun) & (ratios > 1))
    bars = _bars(runs.begun[firsts], ratios[firsts], _ALL_RISES, runs.begun)
    for row in np.flatnonzero(np.bincount(runs.rows[firsts]) >= _OWN_RISES).tolist():
        own, earlier = (
            slice(*np.searchsorted(runs.rows, [row, row + 1])),
            firsts[runs.rows[firsts] == row],
        )
        bars[own] = np.maximum(
            bars[own], _bars(runs.begun[earlier], ratios[earlier], _OWN_RISES, runs.begun[own])
        )
    return (ratios > 1) & (ratios <= _LARGER_RISE * bars)


def _are_turnover(
    values: Floats, periods: Periods, runs: Runs, are_going: Mask, sizes: Floats
) -> Mask:
    """Where keys or patterns keep coming, as pods do, only a larger one's coming or going is news."""
    births, last = births_of(values), len(periods) - 1
    born = np.flatnonzero((births > 0) & (births <= last))
    youth = values[born[:, None], np.minimum(births[born, None] + np.arange(_YOUTH), last)]
    bars = _bars(births[born] + _YOUTH - 1, np.fmax.reduce(youth, axis=1), _NEWCOMERS, runs.places)
    day = max(_YOUTH, DAY // periods.step.length)
    # One has gone once it has been silent for a day.
    gone = np.sort(last - births_of(values[born, ::-1]) + day)
    are_going = are_going & (np.searchsorted(gone, runs.places, "right") >= _NEWCOMERS)
    are_coming = runs.places <= births[runs.rows] + max(day, 7) + _YOUTH
    return np.asarray(
        (births[runs.rows] > 0) & (are_coming | are_going) & (sizes <= _LARGER_NEWCOMER * bars)
    )
