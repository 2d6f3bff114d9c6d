"""Cutting clusters in two, across the axis along which each spreads most.

The arguments are as in `moves.py`.
"""

import numpy as np

from .._types import Array, Floats, Integers, Mask
from .compile import inlined, kernel
from .moves import AHEAD, fetch_row, fill_offset

_GLANCE, _POWER_STEPS, _BINS = 96, 3, 32


@kernel
def halve_clusters(
    rows: Array,
    weights: Floats,
    units: Array,
    centres: Array,
    evenness: float,
    clusters: Integers,
    order: Integers,
    starts: Integers,
    gaps: Floats,
    uniforms: Floats,
    are_beyond: Mask,
    steps: Array,
    masses: Floats,
) -> None:
    """Mark the rows of each cluster's second half. `masses` (k, 2) gets the halves' weights, and
    `steps` (k, 2, d) the sums of their weighted offsets from the centre, times `units`."""
    width = rows.shape[1]
    glance, loads = np.empty((_GLANCE + 1, width), np.float32), np.empty(_GLANCE + 1, np.float32)
    axis, spare = np.empty(width, np.float32), np.empty(width, np.float32)
    bins = np.empty((_BINS, 2))
    for cluster in clusters:
        members, centre = order[starts[cluster] : starts[cluster + 1]], centres[cluster]
        # The glance begins with a costly row, or it would miss a few far ones.
        seed = _drawn(members, weights, gaps, uniforms[cluster])
        stride = len(members) // _GLANCE + 1
        fill_offset(rows, seed, centre, units, glance, 0)
        loads[0], count = weights[seed] / stride, 1
        for place in range(0, len(members), stride):
            row = members[place]
            if row != seed:
                fill_offset(rows, row, centre, units, glance, count)
                loads[count], count = weights[row], count + 1
        _find_main_axis(glance[:count], loads, axis, spare)
        places = np.empty(len(members), np.float32)
        for place in range(len(members)):
            fetch_row(rows, members, place + AHEAD)
            gaps[members[place]] = fill_offset(rows, members[place], centre, units, glance, 0)
            places[place] = _product(glance, 0, axis)
        cut = _best_cut(places, members, weights, evenness, bins)
        for place in range(len(members)):
            row, side = members[place], 1 if places[place] > cut else 0
            are_beyond[row] = side
            masses[cluster, side] += weights[row]
            _add_offset(rows, row, weights[row], centre, units, steps, cluster, side)


@inlined
def _add_offset(
    rows: Array,
    row: int,
    weight: float,
    centre: Array,
    units: Array,
    steps: Array,
    cluster: int,
    side: int,
) -> None:
    own, total, factor = rows[row], steps[cluster, side], units.dtype.type(weight)
    for axis in range(len(units)):
        total[axis] += factor * ((own[axis] - centre[axis]) * units[axis])


@inlined
def _drawn(members: Integers, weights: Floats, gaps: Floats, uniform: float) -> int:
    remaining = 0.0
    for row in members:
        remaining += uniform * weights[row] * gaps[row]
    for row in members:
        remaining -= weights[row] * gaps[row]
        if remaining < 0:
            return int(row)
    return int(members[0])


@inlined
def _find_main_axis(offsets: Array, loads: Array, axis: Array, spare: Array) -> None:
    """By a few steps of power iteration, from the first offset."""
    _fill_unit(offsets[0], axis)
    for _ in range(_POWER_STEPS):
        for index in range(len(spare)):
            spare[index] = 0
        for row in range(len(offsets)):
            own = offsets[row]
            pull = loads[row] * _product(offsets, row, axis)
            for index in range(len(spare)):
                spare[index] += pull * own[index]
        _fill_unit(spare, axis)


@inlined
def _fill_unit(vector: Array, unit: Array) -> None:
    square = 0.0
    for index in range(len(vector)):
        square += np.float64(vector[index]) ** 2
    factor = 1 / np.sqrt(square) if square > 0 else 0.0
    for index in range(len(vector)):
        unit[index] = vector[index] * factor


@inlined
def _product(rows: Array, row: int, second: Array) -> np.float32:
    total, first = np.float32(0), rows[row]
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def _best_cut(
    places: Array, members: Integers, weights: Floats, evenness: float, bins: Floats
) -> float:
    """The place on the axis at which a cut gains most. None lies beyond it if all are alike."""
    low, high = np.inf, -np.inf
    for place in places:
        low, high = min(low, place), max(high, place)
    if not 0 < high - low < np.inf:
        return np.inf
    for index in range(_BINS):
        bins[index, 0] = bins[index, 1] = 0
    for member in range(len(places)):
        weight, place = weights[members[member]], places[member]
        index = min(_BINS - 1, max(0, int((place - low) / (high - low) * _BINS)))
        bins[index, 0] += weight
        bins[index, 1] += weight * place
    mass, moment = bins[:, 0].sum(), bins[:, 1].sum()
    most, cut, below, below_moment = -1.0, low, 0.0, 0.0
    for index in range(_BINS - 1):
        below, below_moment = below + bins[index, 0], below_moment + bins[index, 1]
        above = mass - below
        if above > 1e-12 * mass:
            apart = (moment - below_moment) / above - below_moment / below
            gain = below * above * (apart * apart / mass + 2 * evenness)
            if gain > most:
                most, cut = gain, low + (high - low) * (index + 1) / _BINS
    return cut
