"""Hartigan's moves: a row goes to another cluster if that lowers the cost, once both means have moved.

Cluster c has the rows `order[starts[c]:starts[c + 1]]`. `centres` and `units` have the rows' type.
The cost includes `evenness` times the square of each cluster's mass.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .groups import LANES, transpose
from .lanes import LANE_BYTES, prefetch
from .panels import ROWS, six_from, six_products, store_six

# A move that all but pays is proposed too, since earlier moves may tip it. One that is further off
# is worth another look in the next pass.
_HOPE, _DOUBT = np.float32(1.01), np.float32(1.12)
# A cluster keeps a row that is all of its mass but this share.
_LEAST_REST = 1e-6
#: Rows are fetched so many before they are needed.
AHEAD = 4


@inlined
def fill_offset(
    rows: Array, row: int, centre: Array, units: Array, offsets: Array, place: int
) -> np.float32:
    """Write `(rows[row] - centre) * units` to `offsets[place]` in float32, and return its square."""
    square, own, offset = np.float32(0), rows[row], offsets[place]
    for axis in range(len(units)):
        offset[axis] = value = np.float32((own[axis] - centre[axis]) * units[axis])
        square += value * value
    return square


@inlined
def fetch_row(rows: Array, listed: Integers, place: int) -> None:
    width, row = rows.shape[1], listed[min(place, len(listed) - 1)]
    for axis in range(0, width, LANE_BYTES // rows.itemsize):
        prefetch(rows, row * width + axis)


@kernel
def propose_moves(
    rows: Array,
    weights: Floats,
    units: Array,
    centres: Array,
    masses: Floats,
    evenness: float,
    clusters: Integers,
    order: Integers,
    starts: Integers,
    neighbours: Integers,
    rivals: Integers,
    targets: Integers,
    gaps: Floats,
) -> None:
    """For each row of these clusters: its own gap; the best of its cluster's neighbours, if that is a close
    rival; and that one as its target, if it is to move. Otherwise they are -1.

    The products are taken about the cluster's own centre, where float32 loses nothing that matters.
    """
    width, count = rows.shape[1], neighbours.shape[1]
    padded = (width + LANES - 1) // LANES * LANES
    others, squares = np.empty((count, width), np.float32), np.empty(count, np.float32)
    members, tile = np.zeros((LANES, padded), np.float32), np.empty((padded, LANES), np.float32)
    products, unchanged = np.empty((count, LANES), np.float32), np.zeros((2, padded), np.float32)
    unchanged[1] = 1
    own, loads = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    falls, prices = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    least, best = np.zeros(LANES, np.float32), np.zeros(LANES, np.int32)
    for cluster in clusters:
        centre, mass, end = centres[cluster], masses[cluster], starts[cluster + 1]
        for place in range(count if starts[cluster] < end else 0):
            other = neighbours[cluster, place]
            squares[place] = fill_offset(centres, other, centre, units, others, place)
        for first in range(starts[cluster], end, LANES):
            for lane in range(min(LANES, end - first)):
                row = order[first + lane]
                fetch_row(rows, order, first + lane + AHEAD)
                gaps[row] = own[lane] = fill_offset(rows, row, centre, units, members, lane)
                loads[lane], rest = weights[row], max(mass - weights[row], _LEAST_REST * mass)
                falls[lane], prices[lane] = own[lane] * mass / rest, 2 * evenness * rest
                least[lane], best[lane] = _DOUBT * falls[lane] + prices[lane], -1
            for axis in range(0, padded, LANES):
                transpose(tile, axis * LANES, members, 0, axis, unchanged)
            for place in range(0, count, ROWS):
                chosen = six_from(place, count)
                store_six(products, chosen, 0, six_products(tile, 0, others, chosen))
            for place in range(count):
                other = neighbours[cluster, place]
                held, price = np.float32(masses[other]), np.float32(2 * evenness * masses[other])
                for lane in range(LANES if other != cluster else 0):
                    gap = own[lane] - np.float32(2) * products[place, lane] + squares[place]
                    rise = gap * held / (held + loads[lane]) + price
                    best[lane] = other if rise < least[lane] else best[lane]
                    least[lane] = rise if rise < least[lane] else least[lane]
            for lane in range(min(LANES, end - first)):
                row, pays = order[first + lane], least[lane] < _HOPE * falls[lane] + prices[lane]
                rivals[row], targets[row] = best[lane], best[lane] if pays else -1


@kernel
def make_moves(
    rows: Array,
    weights: Floats,
    units: Array,
    centres: Array,
    masses: Floats,
    evenness: float,
    is_spherical: bool,
    movers: Integers,
    targets: Integers,
    labels: Integers,
) -> float:
    """Make in turn each move that still pays, and return what they gained."""
    total = 0.0
    for index in range(len(movers)):
        row = movers[index]
        fetch_row(rows, movers, index + AHEAD)
        old, new, weight = labels[row], targets[row], weights[row]
        rest = masses[old] - weight
        if rest <= _LEAST_REST * masses[old]:
            continue
        fall = gap_between(rows, row, centres, old, units) * masses[old] / rest
        rise = gap_between(rows, row, centres, new, units) * masses[new] / (masses[new] + weight)
        gain = fall - rise + 2 * evenness * (rest - masses[new])
        if gain > 0:
            _shift(centres, masses, old, rows, row, -weight, is_spherical)
            _shift(centres, masses, new, rows, row, weight, is_spherical)
            labels[row], total = new, total + weight * gain
    return total


@inlined
def gap_between(rows: Array, row: int, centres: Array, centre: int, units: Array) -> float:
    gap, first, second = units.dtype.type(0), rows[row], centres[centre]
    for axis in range(len(first)):
        offset = (first[axis] - second[axis]) * units[axis]
        gap += offset * offset
    return np.float64(gap)


@inlined
def _shift(
    centres: Array,
    masses: Floats,
    cluster: int,
    rows: Array,
    row: int,
    weight: float,
    is_spherical: bool,
) -> None:
    """Add a row to a cluster. On a sphere, a cluster's mass is the length of its rows' sum."""
    centre, point = centres[cluster], rows[row]
    masses[cluster] += weight
    step, square = centre.dtype.type(weight / masses[cluster]), centre.dtype.type(0)
    for axis in range(len(centre)):
        centre[axis] += step * (point[axis] - centre[axis])
        square += centre[axis] * centre[axis]
    if is_spherical and square > 1e-12:
        masses[cluster] *= np.sqrt(square)
        factor = centre.dtype.type(1 / np.sqrt(square))
        for axis in range(len(centre)):
            centre[axis] *= factor
